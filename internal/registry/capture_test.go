package registry

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/internal/pgtest"
)

var update = flag.Bool("update", false, "rewrite the sample")

const orders = `
CREATE TYPE status AS ENUM ('new', 'paid');
CREATE DOMAIN cents AS bigint CHECK (VALUE >= 0);
CREATE TYPE place AS (city text, zip varchar(10));
CREATE FUNCTION slug(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower($1)';
CREATE TABLE orders (
	id serial PRIMARY KEY,
	status status NOT NULL DEFAULT 'new',
	total cents,
	ship_to place[],
	code varchar(8) COLLATE "C" CHECK (code IN ('a', 'b "<c>", {d}')),
	twice bigint GENERATED ALWAYS AS (total * 2) STORED);
CREATE UNIQUE INDEX orders_slug ON orders (slug(code)) WHERE status = 'paid';
CREATE PUBLICATION pub FOR TABLE orders;`

func TestAVersionIsTheSameInEveryDatabase(t *testing.T) {
	t.Parallel()
	one := published(t, pgtest.Publisher(t).NewDB(t), orders)["public.orders"]
	if *update {
		if err := os.WriteFile(samplePath, one.Encode(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	db := pgtest.Subscriber(t).NewDB(t)
	other := published(t, db, "CREATE TYPE unused AS ENUM ('a');"+strings.Replace(orders, "total cents,", "dropped int, total cents,", 1)+`
		ALTER TABLE orders DROP dropped, OWNER TO app; COMMENT ON COLUMN orders.id IS 'key'; ALTER PUBLICATION pub RENAME TO other`)["public.orders"]
	_, want := sample(t)
	for _, v := range []*Version{one, other} {
		if d := cmp.Diff(want, string(v.Encode())); d != "" {
			t.Error(d)
		}
	}

	// A restore spells the CHECK anew, and the order of columns means nothing.
	check := db.Value(t, "SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conname = 'orders_code_check'")
	restored := published(t, db, "ALTER TABLE orders DROP CONSTRAINT orders_code_check, ADD CONSTRAINT renamed "+check+
		", DROP ship_to, ADD ship_to place[]")["public.orders"]
	if restored.Checks[0].Expr.SQL == one.Checks[0].Expr.SQL || !restored.Same(one) {
		t.Errorf("got\n%s", restored.Encode())
	}

	indexed := published(t, db, "CREATE INDEX ON orders (status)")["public.orders"]
	if r := (&Registry{Subjects: []*Subject{{Name: one.Subject, Versions: []*Version{one}}}}); indexed.Same(one) || !r.has(indexed) {
		t.Error("a plain index should make a new version, and no alert")
	}
}

func TestAVersionIsWhatIsSent(t *testing.T) {
	t.Parallel()
	db := pgtest.Publisher(t).NewDB(t)
	step := func(script string) *Version { return published(t, db, script)["public.users"] }
	all := step(`CREATE TABLE users (id int PRIMARY KEY, name text NOT NULL, secret text NOT NULL UNIQUE); CREATE PUBLICATION pub FOR TABLE users`)
	inserts := step("ALTER PUBLICATION pub SET (publish = 'insert')")
	if v := judged(Full, all, inserts); !v.Compatible || fmt.Sprint(v.Changes) != "[published operations changed from insert, update, delete, truncate to insert]" {
		t.Errorf("got %+v", v)
	}
	if db.Server.Major < 15 {
		return // it has neither column lists nor row filters
	}
	listed := step("ALTER PUBLICATION pub SET TABLE users (id, name)")
	if v := judged(Full, inserts, listed); rulesOf(v) != "[missing-column required-column]" || strings.Contains(string(listed.Encode()), "secret") {
		t.Errorf("got %+v of\n%s", v, listed.Encode())
	}
	if !step("ALTER TABLE users ADD private int NOT NULL CHECK (private > id)").Same(listed) {
		t.Error("a column that is not sent made a version")
	}
	filtered := step("ALTER PUBLICATION pub SET TABLE users (id, name) WHERE (private > 5)")
	if v := judged(Full, listed, filtered); !v.Compatible || !slices.Contains(v.Changes, "row filter changed from none to (private > 5)") {
		t.Errorf("got %+v", v)
	}
}

func TestPartitionsBelongToTheirParent(t *testing.T) {
	t.Parallel()
	db := pgtest.Publisher(t).NewDB(t)
	before := published(t, db, `CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE events_1 PARTITION OF events FOR VALUES FROM (0) TO (10); CREATE PUBLICATION pub FOR ALL TABLES`)
	after := published(t, db, `CREATE TABLE events_2 PARTITION OF events FOR VALUES FROM (10) TO (20); DROP TABLE events_1;
		CREATE TABLE events_3 PARTITION OF events (CHECK (id <> 25)) FOR VALUES FROM (20) TO (30)`)
	viaRoot := published(t, db, "ALTER PUBLICATION pub SET (publish_via_partition_root)")
	names := func(versions map[string]*Version) []string { return slices.Sorted(maps.Keys(versions)) }
	if got := fmt.Sprint(names(before), names(after), names(viaRoot)); got != "[public.events] [public.events public.events_3] [public.events]" {
		t.Fatalf("got %s", got)
	}
	old, next := before["public.events"], viaRoot["public.events"]
	if !old.Same(after["public.events"]) {
		t.Error("a new partition made a version")
	}
	if v := judged(Backward, old, next); rulesOf(v) != "[missing-table]" || v.First != Publisher {
		t.Errorf("got %+v", v)
	}
}
