package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/notify"
)

var passing = incident.Proof{Grade: incident.RowMatches, At: start}

// between is a view of two databases.
func between(publisher, subscriber string, findings ...diff.Finding) incident.View {
	v := view(findings...)
	v.Publisher, v.Subscriber = snapshot(publisher, "a", 1), snapshot(subscriber, "a", 1)
	return v
}

func TestCommandsReachTheDaemon(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		ctx, a := t.Context(), finding("a")
		daemon, command := daemonAt(t, place), openAt(t, place)
		tracker := daemon.Tracker("shop")
		id := must(tracker.Update(ctx, view(a), hourly, both, start)).Incidents[0].ID

		if err := command.Contain(ctx, incident.Containment{Note: "paused"}, id, "mistyped"); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v", err)
		}
		equal(t, incident.Open, must(command.OpenIncidents(ctx))[0].State)
		check(t, command.Contain(ctx, incident.Containment{At: start, Note: "paused"}, id))
		must(tracker.Update(ctx, view(a), hourly, both, start))
		check(t, command.Repairing(ctx, []diff.ID{a.ID, "other"}, "ALTER TABLE", start))
		check(t, command.Note(ctx, "shop", view(), start))
		must(tracker.Update(ctx, view(a), hourly, both, start))
		must(tracker.Update(ctx, view(), hourly, both, start))
		for range 2 {
			check(t, command.Prove(ctx, id, incident.Proof{Grade: incident.NotExercised, At: start}))
		}
		check(t, command.Prove(ctx, id, passing))
		must(tracker.Update(ctx, view(), hourly, both, start))

		equal(t, []notify.Kind{notify.Alert, notify.Contained, notify.Repaired, notify.Verified}, waiting(t, daemon, "slack"))
		_, events, err := command.Incident(ctx, id)
		check(t, err)
		var timeline []string
		for _, e := range events {
			timeline = append(timeline, string(e.Kind))
		}
		equal(t, "began alerted contained repair-step ended oracle oracle closed", strings.Join(timeline, " "))
	})
}

func TestRacingCommandsMakeOneIncidentAndOneAlert(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		ctx := t.Context()
		daemon := daemonAt(t, place)
		update(t, daemon, 0)
		var racers sync.WaitGroup
		for i := range 4 {
			command := openAt(t, place)
			racers.Go(func() { check(t, command.Note(ctx, "shop", view(finding("a")), start.Add(time.Duration(i)))) })
		}
		update(t, daemon, 1, finding("a"))
		racers.Wait()
		update(t, daemon, 1, finding("a"))
		equal(t, 1, rowsIn(t, daemon, "incidents"))
		equal(t, []notify.Kind{notify.Alert}, waiting(t, daemon, "slack"))
	})
}

func TestPairIsKnownByItsDatabases(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx, a := openAt(t, place), t.Context(), finding("a")
		check(t, s.Note(ctx, "by address", between("db1", "db2", a), start))
		noted := must(s.OpenIncidents(ctx))[0]
		check(t, s.KeepPairs(ctx, []string{"shop"}, start))

		must(s.Tracker("shop").Update(ctx, between("db1", "db2", a), hourly, both, start.Add(time.Second)))
		check(t, s.Note(ctx, "too early", between("db1", "db2", a), start)) // the daemon has stored no snapshot yet
		must(addHistory(ctx, s, "shop", diff.Publisher, snapshot("db1", "a", 1)))
		must(addHistory(ctx, s, "shop", diff.Subscriber, snapshot("db2", "a", 1)))
		check(t, s.Note(ctx, "too early", between("db1", "db2", a), start))
		equal(t, 1, rowsIn(t, s, "incidents"))
		equal(t, noted.ID, must(s.Incidents(ctx, "shop"))[0].ID)

		// Another config file has the same name for other databases.
		check(t, s.Note(ctx, "shop", between("db3", "db4"), start))
		equal(t, 0, len(must(s.Unclosed(ctx, "shop", between("db3", "db4")))))
		equal(t, incident.Open, must(s.Unclosed(ctx, "by address", between("db1", "db2")))[0].State)

		down := diff.Unreachable("by address", diff.Subscriber, "refused")
		check(t, s.Note(ctx, "by address", incident.View{Unjudged: true, Findings: []diff.Finding{down}}, start))
		check(t, s.Note(ctx, "by address", between("db1", "db2"), start))
		equal(t, incident.Repaired, must(s.Incidents(ctx, "shop"))[0].State)
		equal(t, incident.Closed, must(s.Incidents(ctx, "by address"))[0].State)
	})
}

func TestExhibitIsErasedAtClosure(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		ctx, key := t.Context(), []byte("the key of a real row")
		s := must(place.Open(ctx))
		id := update(t, s, 0, finding("a")).Incidents[0].ID
		check(t, s.SaveExhibit(ctx, id, key))
		update(t, s, 1)
		equal(t, key, must(s.Exhibit(ctx, id)))

		check(t, s.Prove(ctx, id, passing))
		check(t, s.SaveExhibit(ctx, id, key))
		equal(t, nil, must(s.Exhibit(ctx, id)))
		check(t, s.Close())
		for _, file := range must(filepath.Glob(filepath.Join(place.Dir, "*"))) {
			if bytes.Contains(must(os.ReadFile(file)), key) {
				t.Errorf("%s still has it", file)
			}
		}
	})
}
