package replication

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

const (
	second = time.Second
	milli  = time.Millisecond
)

// script changes a reading of an idle link into that of a made-up one, so long after the start.
type script func(at time.Duration, r *Reading)

// setting is a pair of servers, and how often they are sampled.
type setting struct {
	major        int
	retry, every time.Duration
}

func eachSetting(t *testing.T, test func(*testing.T, setting)) {
	for _, major := range []int{14, 18} {
		for _, retry := range []time.Duration{100 * milli, 5 * second} {
			for _, every := range []time.Duration{100 * milli, 2 * second} {
				s := setting{major, retry, every}
				t.Run(fmt.Sprint(major, "/", retry, "/", every), func(t *testing.T) { test(t, s) })
			}
		}
	}
}

func (s setting) reading(at time.Duration, play script) Reading {
	r := Reading{
		At:        time.Unix(1e9, 0).Add(at),
		Publisher: PublisherReading{Flushed: 1000, MaxSlotWAL: -1, Slot: &SlotReading{Slot: catalog.Slot{Active: true, Confirmed: 1000, Restart: 900}}},
		Subscriber: SubscriberReading{
			Enabled: true, Worker: WorkerReading{PID: 1, Received: 1000}, SyncRoom: 2, RetryInterval: s.retry, OriginHidden: true,
		},
	}
	play(at, &r)
	if r.Subscriber.Counted = s.major >= 15; !r.Subscriber.Counted {
		r.Subscriber.ApplyErrors, r.Subscriber.SyncErrors = 0, 0
	} else if !r.Publisher.Slot.Active {
		r.Publisher.Slot.Released = time.Unix(r.Publisher.Slot.Decoded+1, 0)
	}
	return r
}

// play returns the health after each reading of five minutes.
func (s setting) play(play script) (series []Health) {
	var a Assessor
	for at := time.Duration(0); at < 5*time.Minute; at += s.every {
		series = append(series, a.Add(s.reading(at, play)))
	}
	return series
}

// decided lists the states that a series goes through, but for Undecided.
func decided(series []Health) (states []State) {
	for _, h := range series {
		if h.State != Undecided {
			states = append(states, h.State)
		}
	}
	return slices.Compact(states)
}

func behind(r *Reading) { r.Publisher.Flushed = 5000 }

func workerless(r *Reading) {
	behind(r)
	r.Subscriber.Worker, r.Publisher.Slot.Active = WorkerReading{}, false
}

// failed has so many attempts end in an error.
func failed(r *Reading, attempts time.Duration) {
	r.Subscriber.ApplyErrors, r.Publisher.Slot.Decoded = int64(attempts), int64(attempts)
}

func (s setting) halt(at time.Duration, r *Reading) { workerless(r); failed(r, at/s.retry) }

func TestSeries(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		unreachable := CannotConnect
		if s.major == 14 {
			unreachable = Halted
		}
		between := func(from, to time.Duration, play script) script {
			return func(at time.Duration, r *Reading) {
				if at >= to {
					r.Subscriber.Worker.PID = 2
				} else if at >= from {
					play(at-from, r)
				}
			}
		}
		for name, test := range map[string]struct {
			play script
			want []State
		}{
			"a worker that has not been spoken to": {func(_ time.Duration, r *Reading) { r.Subscriber.Worker.Received = 0 }, []State{Idle}},
			"one restart, as slow as can be": {between(10*second, 11*second+2*s.retry, func(at time.Duration, r *Reading) {
				workerless(r)
				r.Publisher.Slot.Active = at == 0
				failed(r, 1)
			}), []State{Idle}},
			"halted and repaired": {between(10*second, time.Minute, s.halt), []State{Idle, Halted, Idle}},
			"unreachable":         {between(10*second, time.Hour, func(_ time.Duration, r *Reading) { workerless(r) }), []State{Idle, unreachable}},
			"unreachable with nothing to apply": {func(_ time.Duration, r *Reading) {
				workerless(r)
				r.Publisher.Flushed, r.Subscriber.Worker.PID = 1000, 7 // it hangs while connecting
			}, []State{CannotConnect}},
			"the slot in other hands": {func(at time.Duration, r *Reading) {
				r.Subscriber.Worker = WorkerReading{}
				r.Publisher.Slot.Confirmed += catalog.LSN(at)
				r.Publisher.Flushed += catalog.LSN(at) + 1
			}, []State{CannotConnect}},
			"a backlog that is not confirmed": {func(at time.Duration, r *Reading) {
				r.Publisher.Flushed = 1<<50 + 1
				r.Subscriber.Worker = WorkerReading{PID: 1, Received: 1000 + catalog.LSN(at), XID: uint32(at / milli)}
			}, []State{Flowing}},
			"one large transaction": {func(at time.Duration, r *Reading) {
				r.Publisher.Flushed = 1<<50 + 1
				r.Subscriber.Worker = WorkerReading{PID: 1, Received: 1000 + catalog.LSN(at), XID: 7}
			}, []State{Slow}},
			"one large transaction that fails each time": {func(at time.Duration, r *Reading) {
				cycle := 30*second + s.retry
				behind(r)
				if r.Subscriber.Worker.PID += int(at / cycle); at%cycle >= 30*second {
					workerless(r)
				}
				failed(r, (at+s.retry)/cycle)
			}, []State{Slow, Halted}},
			"workers that die but get further": {func(at time.Duration, r *Reading) {
				s.halt(at, r)
				r.Publisher.Flushed = 1<<50 + 1
				r.Publisher.Slot.Confirmed += catalog.LSN(at / s.retry)
			}, []State{Flowing}},
			"part of a record": {func(_ time.Duration, r *Reading) { r.Publisher.Flushed = 8192 }, []State{Idle}},
			"a publisher that restarts often": {func(at time.Duration, r *Reading) {
				s.halt(at, r)
				r.Publisher.Started = r.At
			}, nil},
		} {
			if got := decided(s.play(test.play)); !slices.Equal(got, test.want) {
				t.Errorf("%s: %v, want %v", name, got, test.want)
			}
		}
	})
}

func TestUnobservedTimeProvesNothing(t *testing.T) {
	s := setting{major: 14, retry: 5 * second}
	var a Assessor
	a.Add(s.reading(0, s.halt))
	if h := a.Add(s.reading(time.Hour, s.halt)); h.State != Undecided || !h.Suspect {
		t.Errorf("after two readings an hour apart: %+v", h)
	}
}

func TestSyncSeries(t *testing.T) {
	eachSetting(t, func(t *testing.T, s setting) {
		table := func(r *Reading, name string, state catalog.SyncState, pid int) {
			r.Subscriber.Syncs = append(r.Subscriber.Syncs, SyncReading{catalog.SubscribedTable{Name: public(name), State: state}, pid})
		}
		for name, test := range map[string]struct {
			play script
			want []string // the failing tables, whenever they change
		}{
			"failing at once, ahead of another": {func(at time.Duration, r *Reading) {
				table(r, "a", catalog.SyncCopying, 0)
				table(r, "b", catalog.SyncWaiting, 0)
				r.Subscriber.SyncErrors = int64(at / s.retry)
			}, []string{"[]", "[public.a]"}},
			"failing to connect": {func(_ time.Duration, r *Reading) { table(r, "a", catalog.SyncWaiting, 0) }, []string{"[]", "[public.a]"}},
			"failing late, then repaired": {func(at time.Duration, r *Reading) {
				table(r, "a", catalog.SyncCopying, 10+int(min(at/(20*second), 4)))
			}, []string{"[]", "[public.a]", "[]"}},
			"failing once": {func(at time.Duration, r *Reading) {
				pid := 10 + int(min(at/time.Minute, 1))
				if at >= time.Minute && at < time.Minute+s.retry+second {
					pid = 0
				}
				table(r, "a", catalog.SyncCopying, pid)
				r.Subscriber.SyncErrors = int64(min(at/time.Minute, 1))
			}, []string{"[]"}},
			"queued behind long copies": {func(_ time.Duration, r *Reading) {
				table(r, "a", catalog.SyncCopying, 10)
				table(r, "b", catalog.SyncWaiting, 0)
				r.Subscriber.SyncRoom = 0
			}, []string{"[]"}},
			"queued behind many short ones": {func(at time.Duration, r *Reading) {
				table(r, fmt.Sprint("a", int64(at/second)), catalog.SyncWaiting, 0)
				table(r, "b", catalog.SyncWaiting, 0)
			}, []string{"[]"}},
			"waiting for a halted leader": {func(at time.Duration, r *Reading) {
				s.halt(at, r)
				table(r, "a", catalog.SyncWaiting, 0)
			}, []string{"[]"}},
		} {
			var got []string
			series := s.play(test.play)
			for _, h := range series {
				got = append(got, fmt.Sprint(h.FailingSyncs))
			}
			if got = slices.Compact(got); !slices.Equal(got, test.want) || !series[len(series)-1].Decided() {
				t.Errorf("%s: %v, want %v; at last %+v", name, got, test.want, series[len(series)-1])
			}
		}
	})
}

func TestRetention(t *testing.T) {
	s := setting{major: 18, retry: 5 * second}
	var a Assessor
	var h Health
	for at := time.Duration(0); at <= 2*time.Hour; at += 2 * second {
		h = a.Add(s.reading(at, func(at time.Duration, r *Reading) {
			s.halt(at, r)
			written := 500 * int64(max(at-time.Hour, 0)/second) // nothing in the first hour
			r.Publisher.Flushed += catalog.LSN(written)
			r.Publisher.MaxSlotWAL, r.Publisher.Slot.SafeWAL = 1<<30, 2_100_000-written
		}))
		if at == time.Hour && (h.RunsOut || h.Growth != 0) {
			t.Errorf("while nothing is written: %+v", h)
		}
	}
	if h.Retained != 1_804_100 || h.Growth != 500 || !h.RunsOut || h.TimeLeft != 10*time.Minute || !h.Since.Equal(time.Unix(1e9, 0)) {
		t.Errorf("after an hour of writing: %+v", h)
	}
	if n := len(a.retention.marks); n > growthMarks+1 {
		t.Errorf("%d marks are kept", n)
	}
}

// The clock is synctest's, so the times are exact.
func TestOneShot(t *testing.T) {
	for _, major := range []int{14, 18} {
		s := setting{major: major, retry: 5 * second}
		for _, test := range []struct {
			play           script
			glance, decide State
			quick, slow    time.Duration
		}{
			{func(time.Duration, *Reading) {}, Idle, Idle, 0, 0},
			{func(_ time.Duration, r *Reading) { behind(r) }, Slow, Slow, 500 * milli, 500 * milli},
			{s.halt, Undecided, Halted, 0, 12 * second},
		} {
			synctest.Test(t, func(t *testing.T) {
				var a Assessor
				began := time.Now()
				sample := func(context.Context) (Reading, error) { return s.reading(time.Since(began), test.play), nil }
				if h, err := a.Glance(t.Context(), sample); err != nil || h.State != test.glance || time.Since(began) > test.quick {
					t.Errorf("Glance() = %+v, %v after %s", h, err, time.Since(began))
				}
				if h, err := a.Decide(t.Context(), sample); err != nil || h.State != test.decide || time.Since(began) > test.slow {
					t.Errorf("Decide() = %+v, %v after %s", h, err, time.Since(began))
				}
			})
		}
	}

	synctest.Test(t, func(t *testing.T) {
		var a Assessor
		s, began := setting{major: 14, retry: time.Hour}, time.Now()
		sample := func(context.Context) (Reading, error) { return s.reading(time.Since(began), s.halt), nil }
		if h, err := a.Decide(t.Context(), sample); err != nil || !h.Suspect || time.Since(began) != longestBurst {
			t.Errorf("with a long retry interval, Decide() = %+v, %v after %s", h, err, time.Since(began))
		}
		ctx, cancel := context.WithTimeout(t.Context(), second)
		defer cancel()
		if h, err := a.Decide(ctx, sample); !errors.Is(err, context.DeadlineExceeded) || !h.Suspect {
			t.Errorf("out of time, Decide() = %+v, %v", h, err)
		}
	})
}

func TestOriginIsAheadOnlyPastTheEndOfTheLog(t *testing.T) {
	for origin, ahead := range map[catalog.LSN]bool{1000: false, 1200: false, 1201: true} {
		var a Assessor
		h := a.Add(setting{major: 18}.reading(0, func(_ time.Duration, r *Reading) {
			r.Publisher.Timeline, r.Publisher.Inserted, r.Subscriber.Origin = 1, 1200, origin
		}))
		if h.OriginAhead != ahead {
			t.Errorf("at %d: ahead is %v", origin, h.OriginAhead)
		}
	}
}
