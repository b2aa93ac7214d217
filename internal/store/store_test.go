package store

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func openIn(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for calls that only a broken test could make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if delta := cmp.Diff(want, got); delta != "" {
		t.Errorf("(-want +got):\n%s", delta)
	}
}

func exec(t *testing.T, s *Store, statement string) {
	t.Helper()
	_, err := s.db.ExecContext(t.Context(), statement)
	check(t, err)
}

func rowsIn(t *testing.T, s *Store, table string) int {
	t.Helper()
	return must(collect(t.Context(), s, only[int], "SELECT count(*) FROM "+table))[0]
}

func finding(column string) diff.Finding {
	object := diff.Object{Schema: "public", Name: "Or.ders", Column: column}
	return diff.Finding{
		ID: diff.ID("id-" + column), Link: "orders_sub", Rule: "missing-column", Object: object, Cause: column,
		Impact: diff.Halts, Status: diff.Predicted, When: diff.AnyWrite, Message: "The subscriber has no such column.",
		Evidence: []diff.Evidence{{Projection: diff.Writer, Source: diff.PublisherCatalog, At: start, LSN: 7, Fact: "sends it"}},
		Repair:   []diff.Step{{Side: diff.Subscriber, Action: diff.AddColumn, Object: object, Definition: "text"}},
	}
}

func view(findings ...diff.Finding) incident.View {
	return incident.View{Findings: findings, Links: map[string]incident.Link{"orders_sub": {Route: "db1/shop → db2/shop"}}}
}

// snapshot's digest depends on the host and the schema, and not on the minute.
func snapshot(host, schema string, minute int) *catalog.Snapshot {
	return &catalog.Snapshot{
		Server:  catalog.Server{Address: host + ":5432", Database: "shop", SystemID: "id of " + host, Version: 180001},
		TakenAt: start.Add(time.Duration(minute) * time.Minute), LSN: catalog.LSN(1000 + minute), Schemas: []string{schema},
		Slots:         []catalog.Slot{{Name: "orders_sub", Confirmed: catalog.LSN(minute)}},
		Subscriptions: []*catalog.Subscription{{Name: "orders_sub", Publications: []string{"pub"}, Receiving: minute%2 == 1}},
	}
}

func memory() Memory {
	return Memory{Matched: map[string]string{"orders_sub": "7412"}, Sightings: map[string][]diff.Sighting{"orders_sub": {{
		Table: catalog.Name{Schema: "public", Name: "orders"}, Columns: []diff.SightedColumn{{Name: "nickname", Type: "text"}},
		Transaction: diff.Transaction{XID: 731, LSN: 99, CommittedAt: start},
	}}}}
}

func TestMemory(t *testing.T) {
	s, ctx := openIn(t, t.TempDir()), t.Context()
	check(t, s.SaveMemory(ctx, "shop", memory()))
	equal(t, memory(), must(s.Memory(ctx, "shop")))
	equal(t, Memory{}, must(s.Memory(ctx, "other")))
	check(t, s.SaveMemory(ctx, "shop", Memory{}))
	equal(t, Memory{}, must(s.Memory(ctx, "shop")))
}
