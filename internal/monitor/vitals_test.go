package monitor

import (
	"slices"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/replication"
)

// Readings go on while a judgement waits for the probe, so it can meet any of these.
func TestHaltIsLookedIntoWhateverCameBetween(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	link.Sub.Exec(t, "ALTER TABLE t ADD CHECK (id % 2 = 0)")
	link.Pub.Exec(t, "INSERT INTO t VALUES (1)")
	monitorOf := func(db *pgtest.DB) dsn.DSN {
		parsed, err := dsn.Parse(db.DSN("monitor"))
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	c := newChecker(config.Pair{Name: "pair", Publisher: monitorOf(link.Pub), Subscriber: monitorOf(link.Sub)}, nil)
	defer c.close()
	c.vitals = map[string]*vitals{}
	out := c.readAndJudge(t.Context())
	if len(out.Links) != 1 {
		t.Fatalf("the link was not judged: %+v", out.Findings)
	}
	var assessor replication.Assessor
	var halted replication.Reading
	pgtest.Eventually(t, "the halt", func() bool {
		health, err := assessor.Decide(t.Context(), c.sampler(&out.Links[0].Link))
		halted = health.Reading
		return err == nil && health.State == replication.Halted
	})

	for name, history := range map[string]struct {
		foundEmpty bool
		states     []replication.State
	}{
		"the slot has moved a little since": {false, []replication.State{replication.Halted, replication.Undecided}},
		"the backlog was empty just before": {true, []replication.State{replication.Undecided, replication.Halted}},
	} {
		v := &vitals{subscription: out.Links[0].Reader.OID, assessor: assessor}
		if history.foundEmpty {
			v.scanned, v.rescanAt, v.cause.Ending = c.sub.snap, time.Now().Add(time.Hour), replication.EndOfBacklog
		}
		for _, state := range history.states {
			if err := v.learn(replication.Health{State: state, Reading: halted}, nil); err != nil {
				t.Fatal(err)
			}
		}
		c.vitals[link.Name] = v
		var reproduced []diff.RuleName
		for _, f := range c.judge(t.Context()).All() {
			if f.Status == diff.Reproduced {
				reproduced = append(reproduced, f.Rule)
			}
		}
		if !slices.Equal(reproduced, []diff.RuleName{"stricter-check"}) {
			t.Errorf("%s: the halt is put down to %v", name, reproduced)
		}
	}
}
