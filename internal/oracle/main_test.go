package oracle_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/store"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than cores can run. -parallel still wins.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	pgtest.Main(m)
}

// patience is only waited out by a test that fails.
const patience = time.Minute

// bench is a link with a state of its own.
type bench struct {
	*pgtest.Link
	t     *testing.T
	pair  config.Pair
	state *store.Store
}

func newBench(t *testing.T, link *pgtest.Link, role string) *bench {
	t.Helper()
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{
		Publisher: link.Pub.DSN(role), Subscriber: link.Sub.DSN(role), StateDir: t.TempDir(),
	})
	if err != nil {
		t.Fatal(err)
	}
	state, err := store.Open(t.Context(), cfg.StateDir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = state.Close() })
	return &bench{link, t, cfg.Pairs[0], state}
}

func (b *bench) check() monitor.Outcome {
	return monitor.Check(b.t.Context(), []config.Pair{b.pair}, b.state)[0]
}

// note records the findings once one of them is of that rule and status, and returns it.
func (b *bench) note(rule diff.RuleName, status diff.Status) (found diff.Finding) {
	b.t.Helper()
	pgtest.Eventually(b.t, fmt.Sprintf("%s to be %s", rule, status), func() bool {
		out := b.check()
		for _, found = range out.All() {
			if found.Rule == rule && found.Status == status {
				if err := monitor.Note(b.t.Context(), out, b.state); err != nil {
					b.t.Fatal(err)
				}
				return true
			}
		}
		return false
	})
	return found
}

// verify returns the answer for the oldest incident of that rule.
func (b *bench) verify(rule diff.RuleName) monitor.Verification {
	b.t.Helper()
	all, err := monitor.Verify(b.t.Context(), b.check(), b.state, monitor.ProofOptions{Wait: patience, ShowValues: true})
	for _, v := range all {
		if v.Rule == rule {
			return v
		}
	}
	b.t.Fatalf("no answer for %s: %v, %+v", rule, err, all)
	return monitor.Verification{}
}

// expect checks an answer, and that the incident is closed, with its exhibit gone, just if it should be.
func (b *bench) expect(rule diff.RuleName, grade incident.Grade, words ...string) monitor.Verification {
	b.t.Helper()
	v := b.verify(rule)
	data, _ := json.Marshal(v)
	if v.Grade != grade {
		b.t.Fatalf("want %s, got %s", grade, data)
	}
	for _, want := range words {
		if !strings.Contains(string(data), want) {
			b.t.Errorf("want %q in %s", want, data)
		}
	}
	in, _, err := b.state.Incident(b.t.Context(), v.Incident)
	exhibit, _ := b.state.Exhibit(b.t.Context(), v.Incident)
	if closes := grade.Passes() || v.Undone; err != nil || (in.State == incident.Closed) != closes || (exhibit == nil) != closes {
		b.t.Fatalf("the incident is %s, with an exhibit of %d bytes (%v), after %s", in.State, len(exhibit), err, data)
	}
	return v
}

// skip gives up the transaction, and leaves the subscription disabled. Unlike SKIP, this works on 14.
func (b *bench) skip(tx *diff.Transaction) {
	b.t.Helper()
	b.Sub.Exec(b.t, "ALTER SUBSCRIPTION "+b.Name+" DISABLE")
	pgtest.Eventually(b.t, "the origin to be free", func() bool {
		return b.Sub.Try(fmt.Sprintf(`SELECT pg_replication_origin_advance('pg_' || oid, '%s') FROM pg_subscription s
			WHERE subname = '%s' AND 1 = 1 / (SELECT (count(pid) = 0)::int FROM pg_stat_subscription WHERE subid = s.oid)`, tx.LSN+1, b.Name)) == nil
	})
}

func (b *bench) enable() {
	b.t.Helper()
	b.Sub.Exec(b.t, "ALTER SUBSCRIPTION "+b.Name+" ENABLE")
	b.Settle(b.t)
}
