package catalog_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

var (
	ddlRounds = flag.Int("rounds", 1, "how often TestRereadEqualsRead goes through its kinds of DDL")
	ddlSeed   = flag.Uint64("seed", 1, "the seed of that DDL")
)

// quietDB is on a server of its own, where no other transaction makes old rows look new.
func quietDB(t *testing.T) *pgtest.DB {
	t.Helper()
	return pgtest.Start(t, map[string]string{"autovacuum": "off"}).NewDB(t)
}

func encoded(t *testing.T, snap *catalog.Snapshot) string {
	t.Helper()
	still := *snap
	still.TakenAt, still.LSN = time.Time{}, 0
	text, err := json.MarshalIndent(still, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// reread demands that Reread gives what Read does, and leaves previous alone.
func reread(t *testing.T, conn *pgx.Conn, previous *catalog.Snapshot, after string) *catalog.Snapshot {
	t.Helper()
	before := encoded(t, previous)
	got, err := catalog.Reread(t.Context(), conn, previous)
	if err != nil {
		t.Fatalf("after %s: %v", after, err)
	}
	whole, err := catalog.Read(t.Context(), conn)
	if err != nil {
		t.Fatal(err)
	}
	if a, b := encoded(t, whole), encoded(t, got); a != b {
		t.Fatalf("after %s (-Read +Reread):\n%s", after, gocmp.Diff(a, b))
	}
	if encoded(t, previous) != before {
		t.Fatalf("after %s, Reread changed the previous snapshot", after)
	}
	return got
}

// readAnew names the tables that a snapshot does not share with an earlier one.
func readAnew(snap, earlier *catalog.Snapshot) (names []string) {
	for _, table := range snap.Tables {
		if earlier.Table(table.Name) != table {
			names = append(names, table.Name.Name)
		}
	}
	return names
}

func TestRereadReadsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	db := quietDB(t)
	db.Exec(t, shop+`CREATE TABLE plain (id serial PRIMARY KEY);
		CREATE TYPE tier AS ENUM ('low'); CREATE TABLE tiers (t tier) PARTITION BY LIST (t); CREATE TABLE low PARTITION OF tiers FOR VALUES IN ('low');
		CREATE TABLE a (at date DEFAULT now()); CREATE TABLE b (at date DEFAULT now());
		CREATE TRIGGER same BEFORE UPDATE ON plain FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();`)
	conn, snap := db.Connect(t, "app"), read(t, db)
	const all = "Events; --, b, events_jan, low, orders, recent, simple, tiers"
	for _, step := range []struct{ sql, anew string }{
		{"INSERT INTO plain VALUES (1)", ""},
		{"ALTER TABLE plain ADD note text", "plain"},
		{"ALTER TABLE plain RENAME TO simple", "simple"},
		{"ALTER SEQUENCE plain_id_seq RENAME TO ids", "simple"},
		{"COMMENT ON TABLE orders IS NULL", "orders"},
		{"DROP INDEX by_slug", "orders"},
		{"ALTER FUNCTION touch RENAME TO brush", "orders"},
		{"ALTER TYPE tier RENAME VALUE 'low' TO 'least'", "events_jan, low, orders"},
		{"DROP TABLE a", ""},
		{"VACUUM FREEZE", ""},
		{"ALTER TYPE tier RENAME TO grade", all},
		{"ALTER FUNCTION suppress_redundant_updates_trigger RENAME TO suppress", all},
		{`ALTER SCHEMA "Sales Dept" RENAME TO accounts`, all},
		{"CREATE TABLE bound (r regclass) PARTITION BY LIST (r); CREATE TABLE ids_only PARTITION OF bound FOR VALUES IN ('ids')", "bound, events_jan, ids_only, low"},
		{"ALTER SEQUENCE ids RENAME TO numbers", "events_jan, ids_only, low, simple"},
	} {
		db.Exec(t, step.sql)
		next := reread(t, conn, snap, step.sql)
		want(t, "read after "+step.sql, strings.Join(readAnew(next, snap), ", "), step.anew)
		snap = next
	}

	// Shared expressions must still lead to their text.
	if err := catalog.Deparse(t.Context(), conn, snap.Exprs()); err != nil {
		t.Fatal(err)
	}
	want(t, "with text", encoded(t, snap), encoded(t, readWhole(t, db)))

	var saved bytes.Buffer
	if err := (catalog.File{Publisher: snap}).Encode(&saved); err != nil {
		t.Fatal(err)
	}
	file, err := catalog.Decode(saved.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	reread(t, conn, file.Publisher, "loading a file")
	reread(t, db.Server.NewDB(t).Connect(t, "app"), snap, "a change of database")
}

// Follow takes turns with Reread, and with Read, whose snapshot has no sums to go by.
func TestRereadEqualsRead(t *testing.T) {
	t.Parallel()
	db := quietDB(t)
	m := pgtest.NewMonkey(t, *ddlSeed, db.Server.Major)
	conn, writer, snap := db.Connect(t, "app"), m.Connect(db), read(t, db)
	var done []string
	var mark catalog.Mark
	steps, partial, followed := 0, 0, 0
	check := func() {
		after, last := strings.Join(done, "; "), mark
		next := reread(t, conn, snap, after)
		var ahead *catalog.Snapshot
		var err error
		if mark, ahead, err = catalog.Follow(t.Context(), conn, last, snap); err != nil || !mark.Differs(last) && next.Digest() != snap.Digest() {
			t.Fatalf("the probe has missed %s: %v", after, err)
		}
		if steps++; len(readAnew(next, snap)) < len(next.Tables) {
			partial++
		}
		if ahead != nil {
			if a, b := encoded(t, next), encoded(t, ahead); a != b {
				t.Fatalf("after %s (-Read +Follow):\n%s", after, gocmp.Diff(a, b))
			}
			followed++
		}
		if snap = []*catalog.Snapshot{next, ahead, ahead, nil}[m.IntN(4)]; snap == nil {
			if snap, err = catalog.Read(t.Context(), conn); err != nil {
				t.Fatal(err)
			}
		}
	}
	try := func(kind string) {
		if sql := m.Try(writer, kind); sql != "" {
			done = append(done, sql)
		}
	}
	for range *ddlRounds {
		for _, kind := range m.Kinds("CREATE") {
			try(kind)
		}
		for _, kind := range m.Kinds("") {
			// Some are under way during one read, and end before the next.
			slow := m.IntN(6) == 0
			if slow {
				m.Must(writer, "BEGIN")
			}
			if try(kind); slow {
				db.Exec(t, "SELECT pg_current_xact_id()") // a later transaction ends first
				check()
				m.Must(writer, []string{"COMMIT", "COMMIT", "ROLLBACK"}[m.IntN(3)])
			}
			if len(done) > 0 && m.IntN(3) > 0 {
				check()
				done = nil
			}
		}
	}
	check()
	if t.Logf("of %d reads, %d were partial and %d came with the probe", steps, partial, followed); partial < steps/2 || followed < steps/3 {
		t.Error("most reads were whole, which proves little")
	}
}
