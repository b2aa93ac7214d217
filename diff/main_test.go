package diff

import (
	"slices"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// What each rule says is tested in fixtures, against what PostgreSQL does. The
// tests here are about what a case cannot state.

func TestMain(m *testing.M) { pgtest.Main(m) }

func read(t *testing.T, db *pgtest.DB, withText bool) *catalog.Snapshot {
	t.Helper()
	conn := db.Connect(t, "app")
	snap, err := catalog.Read(t.Context(), conn)
	if err == nil && withText {
		err = catalog.Deparse(t.Context(), conn, snap.Exprs())
	}
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

// planned is a link that has no subscription yet, which is cheap to set up.
type planned struct{ pub, sub *pgtest.DB }

func plan(t *testing.T, schema string) planned {
	t.Helper()
	p := planned{pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)}
	p.pub.Exec(t, schema+";CREATE PUBLICATION pub FOR ALL TABLES")
	p.sub.Exec(t, schema)
	return p
}

func (p planned) link(t *testing.T, withText bool) Link {
	t.Helper()
	return Link{Pair: Pair{Publisher: read(t, p.pub, withText), Subscriber: read(t, p.sub, withText), Publications: []string{"pub"}}}
}

func only(t *testing.T, findings []Finding, rule *Rule) Finding {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Rule != rule.Name })
	if len(found) != 1 {
		t.Fatalf("want one finding of %s, got %+v", rule.Name, findings)
	}
	return found[0]
}

// script returns a repair's SQL, and the action of each step that has none.
func script(f Finding) []string {
	var lines []string
	for _, step := range f.Repair {
		if sql := step.SQL(); sql != "" {
			lines = append(lines, sql)
		} else {
			lines = append(lines, string(step.Action))
		}
	}
	return lines
}

func wantScript(t *testing.T, f Finding, lines ...string) {
	t.Helper()
	if got := script(f); !slices.Equal(got, lines) {
		t.Errorf("%s on %s is repaired by\n%q, not\n%q", f.Rule, f.Object, got, lines)
	}
}
