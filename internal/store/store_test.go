package store

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var start = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// onBoth runs a test on each engine, in a place that has no state yet.
func onBoth(t *testing.T, test func(*testing.T, Place)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, newFolder(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, newDatabase(t)) })
}

func newFolder(t *testing.T) Place { return Place{Dir: filepath.Join(t.TempDir(), "new")} }

func newDatabase(t *testing.T) Place {
	return placeIn(t, pgtest.Subscriber(t).NewDB(t, "OWNER app").DSN("app"))
}

func placeIn(t *testing.T, text string) Place {
	return Place{Dir: t.TempDir(), Database: must(dsn.Parse(text))}
}

func openIn(t testing.TB, dir string) *Store { return openAt(t, Place{Dir: dir}) }

func openAt(t testing.TB, place Place) *Store {
	t.Helper()
	s, err := place.Open(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// daemonAt opens the state as a daemon that has the pair "shop" does.
func daemonAt(t *testing.T, place Place) *Store {
	s := must(place.OpenDaemon(t.Context()))
	t.Cleanup(func() { check(t, s.Close()) })
	if place.Shared() {
		join(t, s, "shop")
	}
	return s
}

// refuse makes the insertion of some rows fail, as on a full disk.
func refuse(t *testing.T, s *Store, table, condition string) (mend func()) {
	if _, shared := s.engine.(postgres); shared {
		exec(t, s, "ALTER TABLE "+table+" ADD CONSTRAINT fail CHECK (NOT "+condition+") NOT VALID")
		return func() { exec(t, s, "ALTER TABLE "+table+" DROP CONSTRAINT fail") }
	}
	exec(t, s, "CREATE TRIGGER fail BEFORE INSERT ON "+table+" WHEN new."+condition+" BEGIN SELECT raise(FAIL, 'disk full'); END")
	return func() { exec(t, s, "DROP TRIGGER fail") }
}

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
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
	if delta := cmp.Diff(want, got, cmpopts.IgnoreUnexported(catalog.Snapshot{})); delta != "" {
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
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		check(t, s.SaveMemory(ctx, "shop", memory()))
		equal(t, memory(), must(s.Memory(ctx, "shop")))
		equal(t, Memory{}, must(s.Memory(ctx, "other")))
		check(t, s.SaveMemory(ctx, "shop", Memory{}))
		equal(t, Memory{}, must(s.Memory(ctx, "shop")))
	})
}
