package diff

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

const reports = `
CREATE EXTENSION citext;
CREATE SCHEMA "B I";
CREATE TYPE state AS ENUM ('new');
CREATE DOMAIN final AS state;
CREATE TABLE orders (id int PRIMARY KEY, amount int, note text, states final[], old_name int);
CREATE VIEW amounts AS SELECT id, amount FROM orders;
CREATE MATERIALIZED VIEW "B I".totals AS SELECT sum(amount) FROM amounts;
ALTER MATERIALIZED VIEW "B I".totals OWNER TO app;
CREATE VIEW counted AS SELECT count(*) FROM orders;
CREATE VIEW stated AS SELECT states FROM orders;
CREATE FUNCTION atomic_note() RETURNS text LANGUAGE sql BEGIN ATOMIC SELECT max(note) FROM orders; END;
CREATE FUNCTION is_new(s state) RETURNS bool LANGUAGE sql RETURN true;
CREATE FUNCTION quoted() RETURNS bigint LANGUAGE plpgsql AS $$
	BEGIN RETURN (SELECT sum(o.Amount) + sum(old_name) FROM ONLY Orders o WHERE 'note hunter2' <> ''); /* note */ END $$;
CREATE VIEW calling AS SELECT quoted();
CREATE PROCEDURE dynamic() LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'UPDATE orders SET note = hunter2 FROM hunter2'; END $$;
CREATE VIEW borrowed AS SELECT amount FROM orders;
ALTER EXTENSION citext ADD VIEW borrowed;
ALTER TABLE orders RENAME old_name TO new_name;

CREATE TABLE people (id int, name text);
CREATE VIEW as_json AS SELECT id, to_jsonb(p) FROM people p;
CREATE FUNCTION greet(p people[]) RETURNS int LANGUAGE sql RETURN 1;
CREATE FUNCTION starred() RETURNS void LANGUAGE sql AS 'SELECT * FROM people';
CREATE FUNCTION upcase() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.name := upper(NEW.name); RETURN NEW; END';
CREATE FUNCTION idle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER a BEFORE INSERT ON people FOR EACH ROW EXECUTE FUNCTION upcase();
CREATE TRIGGER b BEFORE INSERT ON people FOR EACH ROW EXECUTE FUNCTION idle();
CREATE TABLE "B I".people (name text);
CREATE FUNCTION pinned() RETURNS text LANGUAGE sql SET search_path = "B I", public AS 'SELECT name FROM people';

CREATE TABLE events (day int) PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events FOR VALUES IN (2);
CREATE VIEW of_root AS SELECT day FROM events;
CREATE VIEW of_leaf AS SELECT day FROM events_1;

CREATE TABLE gone (id int);
CREATE FUNCTION ping() RETURNS void LANGUAGE plpgsql AS 'BEGIN DELETE FROM gone; PERFORM pong(); END';
CREATE FUNCTION pong() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM public.ping(); END';
DROP TABLE gone;
`

func objectNamed(t *testing.T, name string) (o Object) {
	t.Helper()
	if err := o.UnmarshalText([]byte(name)); err != nil {
		t.Fatal(err)
	}
	return o
}

func dependentsOf(f Finding) (lines []string) {
	for _, d := range f.Dependents {
		if d.Owner == "postgres" {
			d.Owner = ""
		}
		lines = append(lines, strings.ReplaceAll(d.String(), "public.", ""))
	}
	return lines
}

func TestRadius(t *testing.T) {
	t.Parallel()
	db := pgtest.Subscriber(t).NewDB(t)
	db.Exec(t, reports)
	if _, err := db.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK orders, amounts, people, as_json"); err != nil {
		t.Fatal(err)
	}
	var saved bytes.Buffer
	if err := (catalog.File{Subscriber: read(t, db, false)}).Encode(&saved); err != nil || strings.Contains(saved.String(), "hunter2") {
		t.Fatalf("the snapshot has a function's strings, or %v", err)
	}
	file, err := catalog.Decode(saved.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	promises := []Promise{
		{Contract: "payments", Version: "1", Owner: "pay", Object: objectNamed(t, "public.orders")},
		{Contract: "payments", Version: "1", Owner: "ledger", Object: objectNamed(t, "public.orders.amount")},
		{Contract: "board", Object: objectNamed(t, `"B I".totals.sum`)},
	}
	const byName = " (found by name only)"
	for object, want := range map[string][]string{
		"public.orders.amount": {
			"contract payments 1 (owner ledger)", `contract board (through "B I".totals)`,
			"view amounts", `materialized view "B I".totals (owner app, through amounts)`,
			"function quoted()" + byName, "view calling (through quoted(), found by name only)",
		},
		"public.orders.note":     {"function atomic_note()", "function dynamic()" + byName},
		"public.orders.old_name": {"function quoted()" + byName, "view calling (through quoted(), found by name only)"},
		"public.orders.new_name": nil,
		"public.state":           {"function is_new(state)", "view stated"},
		"public.people.name":     {"view as_json", "function greet(people[])", "function starred()" + byName, "function upcase()" + byName},
		`"B I".people.name`:      {"function pinned()" + byName},
		"public.events.day":      {"view of_root", "view of_leaf"},
		"public.events_2.day":    {"view of_root"},
		"public.gone":            {"function ping()" + byName, "function pong() (through ping(), found by name only)"},
		"orders":                 nil,
	} {
		findings := []Finding{{Object: objectNamed(t, object)}}
		Radius(findings, file.Subscriber, promises)
		if d := cmp.Diff(want, dependentsOf(findings[0])); d != "" || findings[0].DependentsUnknown {
			t.Errorf("%s (-want +got):\n%s", object, d)
		}
	}
	whole := []Finding{{Object: objectNamed(t, "public.orders")}}
	Radius(whole, file.Subscriber, promises)
	if got := dependentsOf(whole[0]); len(got) != 11 || !slices.Contains(got, "view counted") {
		t.Errorf("the whole table has %q", got)
	}

	file.Subscriber.Dependents = nil
	for _, snap := range []*catalog.Snapshot{file.Subscriber, nil} {
		if Radius(whole, snap, promises); !whole[0].DependentsUnknown || len(whole[0].Dependents) != 2 {
			t.Errorf("with no views read, the table has %+v", whole[0].Reach)
		}
	}
}

func TestRadiusOfWhatWasRenamed(t *testing.T) {
	t.Parallel()
	p := plan(t, "CREATE TABLE a (id int PRIMARY KEY, amount int)")
	p.sub.Exec(t, "CREATE VIEW sums AS SELECT sum(amount) FROM a; CREATE VIEW ids AS SELECT id FROM a")
	p.pub.Exec(t, "ALTER TABLE a RENAME amount TO cents")
	link := p.link(t, true)
	findings := []Finding{
		only(t, Compare(link).Findings, missingColumn),
		{Object: objectNamed(t, "other.c"), Repair: new(comparison{sub: &side{Snapshot: link.Subscriber}}).renameTable(catalog.Name{Schema: "public", Name: "a"}, catalog.Name{Schema: "other", Name: "c"})},
		{Object: objectNamed(t, "public.a.dollars"), RenamedTo: objectNamed(t, "public.a.amount")},
	}
	Radius(findings, link.Subscriber, nil)
	for i, want := range [][]string{{"view sums"}, {"view ids", "view sums"}, {"view sums"}} {
		if got := dependentsOf(findings[i]); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", findings[i].Object, got, want)
		}
	}
}

func TestRadiusIsBounded(t *testing.T) {
	snap := &catalog.Snapshot{}
	for i := range maxDependents + 7 {
		snap.Dependents = append(snap.Dependents, &catalog.Dependent{Name: fmt.Sprint("public.v", i), Uses: []catalog.Use{{Of: "public.t"}}})
	}
	findings := []Finding{{Object: Object{Schema: "public", Name: "t"}}}
	if Radius(findings, snap, nil); len(findings[0].Dependents) != maxDependents || findings[0].MoreDependents != 7 {
		t.Errorf("%d are listed, and %d counted", len(findings[0].Dependents), findings[0].MoreDependents)
	}
}
