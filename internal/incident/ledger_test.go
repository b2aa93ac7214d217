package incident

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

// TestAnyHistory adds to the checks that the harness makes at every step.
func TestAnyHistory(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	a, b := withCause("c", halting("public.t.a")), withCause("c", narrow("public.t.b"))
	pool := append(many(5, halting), a, b, reproduced(a), reproduced(b), open(b.Rule, "public.t.b"), narrow("public.u.a"),
		open(tableLocked, "public.t"), open("undecided", "public.u"), open("no-stream", link))
	rapid.Check(t, func(t *rapid.T) {
		durations := rapid.SampledFrom([]time.Duration{0, time.Minute, time.Hour})
		d := newDaemon(t, Policy{Grace: durations.Draw(t, "grace"), Remind: durations.Draw(t, "remind")})
		ids, last, heard := map[string]bool{}, map[ThreadID]notify.Kind{}, map[string]bool{}
		hear := func(messages []Message) {
			for _, m := range messages {
				if ids[m.ID] || last[m.Thread].Final() || m.Thread != "" && last[m.Thread] == "" && m.Kind != notify.Alert {
					t.Fatalf("a repeated ID, or %q after %q: %+v", m.Kind, last[m.Thread], m)
				}
				ids[m.ID], last[m.Thread] = true, m.Kind
				for _, item := range m.Items {
					heard[item.ID+item.Status] = heard[item.ID+item.Status] || m.Kind == notify.Alert
				}
			}
			for _, f := range d.view.Findings {
				if f.Status == diff.Reproduced && d.ledger.live[f.ID].State != Closed && !d.acks.Holds(f, d.now) && !heard[string(f.ID)+string(f.Status)] {
					t.Fatalf("%s is reproduced and has not alerted", f.ID)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"check": func(t *rapid.T) {
				d.view.Unjudged = false
				hear(d.check(rapid.SliceOfDistinct(rapid.SampledFrom(pool), func(f diff.Finding) diff.ID { return f.ID }).Draw(t, "findings")...))
			},
			"outage": func(*rapid.T) {
				d.view.Unjudged = true
				hear(d.check(open("unreachable", "publisher")))
			},
			"tick": func(t *rapid.T) { hear(d.after(time.Second + durations.Draw(t, "wait"))) },
			"ack": func(t *rapid.T) {
				d.ack(rapid.SampledFrom(pool).Draw(t, "acked"), time.Hour)
				hear(d.after(time.Second))
			},
			"contain": func(t *rapid.T) { hear(d.contain(rapid.SampledFrom(pool).Draw(t, "contained"))) },
			"close":   func(t *rapid.T) { hear(d.close(rapid.SampledFrom(pool).Draw(t, "closed"), ByHand)) },
			"prove": func(t *rapid.T) {
				proofs := []Proof{{Grade: RowMatches}, {Grade: NotExercised}, {Grade: Failed, Lost: "a row"}}
				hear(d.prove(rapid.SampledFrom(pool).Draw(t, "proven"), rapid.SampledFrom(proofs).Draw(t, "proof")))
			},
			"command": func(t *rapid.T) {
				d.view.Unjudged = false
				d.note(rapid.Bool().Draw(t, "watched"), rapid.SliceOfDistinct(rapid.SampledFrom(pool), func(f diff.Finding) diff.ID { return f.ID }).Draw(t, "findings")...)
				hear(d.after(time.Second))
			},
		})
		d.view.Unjudged = false
		hear(d.check())
		hear(d.after(daemonLag))
		hear(d.prove(diff.Finding{}, Proof{Grade: ProvenByOrigin}))
		for thread, kind := range last {
			if thread != "" && !kind.Final() {
				t.Fatalf("thread %s never ends", thread)
			}
		}
		if l := d.ledger; len(l.live)+len(l.threads)+len(l.ended) > 0 {
			t.Fatalf("a clean link leaves %+v", l)
		}
	})
}

func idle(n int) func() Change {
	view := View{Findings: slices.Concat(many(n/2, halting), many(n/2, narrow)), Links: map[string]Link{link: {}}}
	policy, ledger := Policy{Remind: time.Hour}, NewLedger("shop", nil, nil, nil)
	ledger.Apply(ledger.Next(view, nil, policy, start))
	return func() Change { return ledger.Next(view, nil, policy, start.Add(time.Minute)) }
}

func TestIdleTickDoesNotAllocateByIncident(t *testing.T) {
	tick := idle(10_000)
	if allocations := testing.AllocsPerRun(3, func() { tick() }); allocations > 100 || !tick().Empty() {
		t.Errorf("an idle tick makes %v allocations, or changes something", allocations)
	}
}

func BenchmarkIdleTick(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			tick := idle(n)
			b.ReportAllocs()
			for b.Loop() {
				tick()
			}
		})
	}
}
