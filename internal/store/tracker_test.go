package store

import (
	"crypto/rand"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/notify"
)

var (
	hourly = incident.Policy{Remind: time.Hour}
	both   = []string{"slack", "webhook"}
)

// update uses a new tracker, as after a restart.
func update(t *testing.T, s *Store, hour int, findings ...diff.Finding) incident.Change {
	t.Helper()
	return must(s.Tracker("shop").Update(t.Context(), view(findings...), hourly, both, start.Add(time.Duration(hour)*time.Hour)))
}

func waiting(t *testing.T, s *Store, notifier string) (kinds []notify.Kind) {
	t.Helper()
	for _, d := range must(s.Pending(t.Context(), notifier)) {
		m, _, err := s.Message(t.Context(), d)
		check(t, err)
		kinds = append(kinds, m.Kind)
	}
	return kinds
}

func TestIncidentsSurviveRestarts(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		mild := finding("mild")
		mild.When = diff.SomeValues
		update(t, s, 0)
		began := update(t, s, 1, mild)
		equal(t, []notify.Kind{notify.Alert}, waiting(t, s, "slack")) // first sight was before
		equal(t, began.Incidents, must(s.OpenIncidents(ctx)))
		equal(t, true, update(t, s, 1, mild).Empty())

		update(t, s, 2)
		in, events, err := s.Incident(ctx, began.Incidents[0].ID)
		check(t, err)
		equal(t, incident.Repaired, in.State)
		equal(t, append(began.Events, incident.Event{Incident: in.ID, At: in.Ended, Kind: incident.Ended, Note: "the finding is gone"}), events)
		equal(t, []incident.Incident{in}, must(s.Incidents(ctx, "shop")))
		equal(t, nil, must(s.OpenIncidents(ctx)))
	})
}

func TestBurstEndsAcrossRestarts(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s := openAt(t, place)
		update(t, s, 0, finding("a"), finding("b"), finding("c"), finding("d"))
		equal(t, 0, len(update(t, s, 0, finding("d")).Messages))
		equal(t, 4, len(update(t, s, 0).Messages[0].Items))
	})
}

func TestShortLockLeavesNoRecord(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, lock := openAt(t, place), finding("a")
		lock.Rule, lock.Impact, lock.When = "table-locked", diff.Open, ""
		update(t, s, 0, lock)
		update(t, s, 1)
		equal(t, 0, rowsIn(t, s, "incidents")+rowsIn(t, s, "events")+rowsIn(t, s, "outbox"))
	})
}

func TestFailedUpdateStoresNothingAndIsMadeUp(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		tracker := s.Tracker("shop")
		mend := refuse(t, s, "outbox", "notifier = 'webhook'")
		if _, err := tracker.Update(ctx, view(finding("a")), hourly, both, start); err == nil {
			t.Fatal("no error")
		}
		equal(t, 0, rowsIn(t, s, "incidents")+rowsIn(t, s, "links")+rowsIn(t, s, "outbox"))
		mend()
		must(tracker.Update(ctx, view(finding("a")), hourly, both, start))
		equal(t, 2, rowsIn(t, s, "outbox"))
	})
}

func TestIdleTickNeedsNoWriteLock(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		ctx := t.Context()
		s := openAt(t, place)
		update(t, s, 0, finding("a"))
		tx := must(openAt(t, place).db.BeginTx(ctx, nil))
		defer tx.Rollback()
		check(t, s.engine.serialise(ctx, tx))
		equal(t, true, update(t, s, 0, finding("a")).Empty())
	})
}

func TestRemindersDoNotPileUp(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		for hour := range 5 {
			update(t, s, hour, finding("a"))
		}
		equal(t, []notify.Kind{notify.Alert, notify.Reminder}, waiting(t, s, "slack"))
		reminder := must(s.Pending(ctx, "slack"))[1]
		update(t, s, 6)
		equal(t, []notify.Kind{notify.Alert, notify.Repaired}, waiting(t, s, "webhook"))

		// The reminder was on its way when it was withdrawn.
		if _, _, err := s.Message(ctx, reminder); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v", err)
		}
		check(t, s.Delivered(ctx, reminder, "handle"))
		equal(t, []notify.Kind{notify.Repaired}, waiting(t, s, "slack"))
	})
}

func TestKeepPairs(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		update(t, s, 0, finding("a"))
		update(t, s, 1, finding("a"))
		must(s.Tracker("kept").Update(ctx, view(finding("a")), hourly, nil, start))
		check(t, s.KeepPairs(ctx, []string{"kept"}, start.Add(2*time.Hour)))
		equal(t, incident.Dropped, must(s.Incidents(ctx, "shop"))[0].State)
		equal(t, incident.Open, must(s.Incidents(ctx, "kept"))[0].State)
		equal(t, []notify.Kind{notify.Alert}, waiting(t, s, "slack"))
	})
}

func TestAcksReachTheDaemon(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		ctx := t.Context()
		daemon, command := openAt(t, place), openAt(t, place)
		a, b := finding("a"), finding("b")
		update(t, daemon, 0)
		acks := []incident.Ack{incident.NewAck(a, "known", "dba", start, start.Add(99*time.Hour)), incident.NewAck(b, "too", "dba", start, time.Time{})}
		check(t, command.AddAcks(ctx, acks...))
		equal(t, acks, must(command.ListAcks(ctx)))
		equal(t, 0, len(update(t, daemon, 1, a, b).Messages))

		if err := command.RemoveAcks(ctx, b.ID, "mistyped"); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v", err)
		}
		equal(t, acks, must(command.ListAcks(ctx)))
		check(t, command.RemoveAcks(ctx, b.ID, b.ID))
		a.Status = diff.Reproduced
		change := update(t, daemon, 2, a, b)
		equal(t, 2, len(change.Messages))
		equal(t, 0, len(must(command.Acks(ctx))))

		// An ack that is made while the daemon voids its forerunner stays.
		check(t, command.AddAcks(ctx, incident.NewAck(a, "still", "dba", start.Add(time.Hour), time.Time{})))
		check(t, daemon.record(ctx, incident.Change{Voided: change.Voided}, nil))
		equal(t, true, must(daemon.Acks(ctx)).Holds(a, start))
	})
}

func BenchmarkTenThousandFindings(b *testing.B) {
	findings := make([]diff.Finding, 10_000)
	for i := range findings {
		findings[i] = finding(strconv.Itoa(i))
	}
	s := openIn(b, b.TempDir())
	tracker := s.Tracker("idle")
	must(tracker.Update(b.Context(), view(findings...), hourly, both, start))
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			must(s.Tracker(rand.Text()).Update(b.Context(), view(findings...), hourly, both, start))
		}
	})
	b.Run("idle", func(b *testing.B) {
		for b.Loop() {
			must(tracker.Update(b.Context(), view(findings...), hourly, both, start))
		}
	})
}
