package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// evolution is one change to a table, whose name # stands for.
type evolution struct {
	name, columns, change string
	// backward and forward are the rules that refuse it in those modes.
	backward, forward string
	// old and next, if set, are values that a publisher on that version can insert.
	old, next string
}

var evolutions = []evolution{
	{"optional column added", "a int", "ALTER TABLE # ADD b text", "", "missing-column", "(1, 1)", "(1, 1, 'b')"},
	{"required column added", "a int", "ALTER TABLE # ADD b int NOT NULL", "required-column", "missing-column", "(1, 1)", "(1, 1, 1)"},
	{"required column added with a default", "a int", "ALTER TABLE # ADD b int NOT NULL DEFAULT 0", "", "missing-column", "", ""},
	{"optional column deleted", "a int", "ALTER TABLE # DROP a", "missing-column", "", "(1, 1)", "(1)"},
	{"required column deleted", "a int NOT NULL", "ALTER TABLE # DROP a", "missing-column", "required-column", "(1, 1)", "(1)"},
	{"required column with a default deleted", "a int NOT NULL DEFAULT 0", "ALTER TABLE # DROP a", "missing-column", "required-column-dropped", "", ""},
	{"identity column deleted", "a int GENERATED ALWAYS AS IDENTITY", "ALTER TABLE # DROP a", "missing-column", "required-column-dropped", "", ""},
	{"column of a required domain deleted", "a required", "ALTER TABLE # DROP a", "missing-column", "required-column-dropped", "", ""},
	{"column renamed", "a int NOT NULL", "ALTER TABLE # RENAME a TO b", "missing-column", "missing-column", "", ""},
	{"type widened", "a int", "ALTER TABLE # ALTER a TYPE bigint", "", "narrower-type", "(1, 2147483647)", "(1, 2147483648)"},
	{"type narrowed", "a text", "ALTER TABLE # ALTER a TYPE varchar(3)", "narrower-type", "", "", ""},
	{"scale cut", "a numeric(10,4)", "ALTER TABLE # ALTER a TYPE numeric(12,2)", "lossy-type", "narrower-type", "", ""},
	{"null forbidden", "a int", "ALTER TABLE # ALTER a SET NOT NULL", "stricter-not-null", "", "(1, NULL)", "(1, 1)"},
	{"check loosened", "a int CONSTRAINT c CHECK (a > 5)", "ALTER TABLE # DROP CONSTRAINT c, ADD CHECK (a > 0)", "", "stricter-check", "", ""},
	{"check that cannot be told", "a text", "ALTER TABLE # ADD CHECK (public.fine(a))", "unknown-constraint", "", "", ""},
	{"label added", "a mood", "ALTER TYPE mood ADD VALUE 'glad'", "", "narrower-type", "", ""},
	{"function redefined", "a text CHECK (public.moody(a))", "CREATE OR REPLACE FUNCTION moody(text) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT false'",
		"user-function", "user-function", "", ""},
	{"key added", "a int", "ALTER TABLE # ADD UNIQUE (a)", "stricter-unique", "", "", ""},
	{"identity given up", "a int", "ALTER TABLE # REPLICA IDENTITY NOTHING", "no-replica-identity", "no-replica-identity", "", ""},
	{"default changed", "a int DEFAULT 1", "ALTER TABLE # ALTER a SET DEFAULT 2", "", "", "", ""},
	{"generated column added", "a int", "ALTER TABLE # ADD b int GENERATED ALWAYS AS (id) STORED", "", "", "", ""},
	{"table dropped", "a int", "DROP TABLE #", "missing-table", "table-not-published", "", ""},
}

const common = `
CREATE TYPE mood AS ENUM ('sad');
CREATE DOMAIN required AS int NOT NULL DEFAULT 1;
CREATE FUNCTION fine(text) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT true';
CREATE FUNCTION moody(text) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT true';
CREATE PUBLICATION pub FOR ALL TABLES;`

func (e evolution) create(table string) string {
	return fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, %s);", table, e.columns)
}

func (e evolution) alter(table string) string { return strings.ReplaceAll(e.change, "#", table) + ";" }

func TestEveryModeBothWays(t *testing.T) {
	t.Parallel()
	db, create, alter := pgtest.Publisher(t).NewDB(t), common, ""
	for i, e := range evolutions {
		create, alter = create+e.create(fmt.Sprint("t", i)), alter+e.alter(fmt.Sprint("t", i))
	}
	before, after := published(t, db, create), published(t, db, alter)
	for i, e := range evolutions {
		old, next := before[fmt.Sprint("public.t", i)], after[fmt.Sprint("public.t", i)]
		if next == nil {
			next = Gone(old.Subject)
		}
		both := slices.Compact(slices.Sorted(slices.Values(strings.Fields(e.backward + " " + e.forward))))
		for mode, want := range map[Mode]string{
			Backward: e.backward, BackwardTransitive: e.backward, Forward: e.forward, ForwardTransitive: e.forward,
			Full: strings.Join(both, " "), FullTransitive: strings.Join(both, " "), None: "",
		} {
			v := judged(mode, old, next)
			if rulesOf(v) != "["+want+"]" || v.Compatible != (want == "") || v.Number != 2 || len(v.Changes) == 0 ||
				v.First != firstOf(e.backward == "", e.forward == "") {
				t.Errorf("%s in %s: want [%s], got %+v", e.name, mode, want, v)
			}
		}
		if v := judged(Full, old, next); e.backward == "unknown-constraint" && v.Impact != diff.Open {
			t.Errorf("%s: got %+v", e.name, v)
		}
		if v := judged(Full, old, next, next); v.Change != Unchanged || !v.Compatible || v.Number != 2 {
			t.Errorf("%s, once more: got %+v", e.name, v)
		}
	}
}

func TestVerdictsHoldOnRealServers(t *testing.T) {
	t.Parallel()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	for i, e := range evolutions {
		if e.old == "" {
			continue
		}
		for _, mode := range []Mode{Backward, Forward} {
			t.Run(e.name+"/"+string(mode), func(t *testing.T) {
				table := strings.ToLower(fmt.Sprint(mode, i))
				upgraded, row, refused := sub, e.old, e.backward != ""
				if mode == Forward {
					upgraded, row, refused = pub, e.next, e.forward != ""
				}
				pub.Exec(t, e.create(table)+"CREATE PUBLICATION "+table+" FOR TABLE "+table)
				sub.Exec(t, e.create(table))
				upgraded.Exec(t, e.alter(table))
				link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{Publications: table})
				pub.Exec(t, "INSERT INTO "+table+" VALUES "+row)
				err := link.TrySettle()
				if _, halted := errors.AsType[*pgtest.WorkerError](err); halted != refused || !halted && err != nil {
					t.Errorf("refused is %v, and replication says: %v", refused, err)
				}
			})
		}
	}
}

func TestTransitiveModesLookFurtherBack(t *testing.T) {
	t.Parallel()
	db := pgtest.Publisher(t).NewDB(t)
	var up, down, safe []*Version
	for _, script := range []string{
		`CREATE PUBLICATION pub FOR ALL TABLES; CREATE TABLE up (id int PRIMARY KEY);
		CREATE TABLE down (id int PRIMARY KEY, a int NOT NULL); CREATE TABLE safe (id int PRIMARY KEY, a int)`,
		"ALTER TABLE up ADD a int NOT NULL DEFAULT 0; ALTER TABLE down ALTER a DROP NOT NULL; ALTER TABLE safe ALTER a SET DEFAULT 1",
		"ALTER TABLE up ALTER a DROP DEFAULT; ALTER TABLE down DROP a; ALTER TABLE safe ALTER a SET DEFAULT 2",
	} {
		now := published(t, db, script)
		up, down, safe = append(up, now["public.up"]), append(down, now["public.down"]), append(safe, now["public.safe"])
	}
	for _, c := range []struct {
		plain, transitive Mode
		versions          []*Version
		want              string
	}{
		{Backward, BackwardTransitive, up, "[required-column]"},
		{Forward, ForwardTransitive, down, "[required-column]"},
		{Full, FullTransitive, up, "[missing-column required-column]"},
	} {
		if v := judged(c.plain, c.versions...); !v.Compatible {
			t.Errorf("%s: got %+v", c.plain, v)
		}
		if v := judged(c.transitive, c.versions...); v.Compatible || rulesOf(v) != c.want || v.Conflicts[0].Against != 1 {
			t.Errorf("%s: got %+v", c.transitive, v)
		}
		if v := judged(c.transitive, safe...); !v.Compatible || v.First != Either {
			t.Errorf("%s: got %+v", c.transitive, v)
		}
	}
	// A table that comes back is judged against the last version that had one.
	if v := judged(Backward, down[1], Gone(down[1].Subject), down[2]); rulesOf(v) != "[missing-column]" || v.Conflicts[0].Against != 1 {
		t.Errorf("got %+v", v)
	}
}

func TestAFlawThatBothVersionsHaveRefusesNeither(t *testing.T) {
	t.Parallel()
	db := pgtest.Publisher(t).NewDB(t)
	old := published(t, db, "CREATE TABLE log (line text); CREATE PUBLICATION pub FOR ALL TABLES")["public.log"]
	next := published(t, db, "ALTER TABLE log ADD level int")["public.log"]
	if v := judged(Backward, old); !v.Compatible || len(v.Notes) != 1 || !strings.Contains(v.Notes[0], "no primary key") {
		t.Errorf("the first version: got %+v", v)
	}
	if v := judged(Backward, old, next); !v.Compatible || v.First != Subscribers {
		t.Errorf("got %+v", v)
	}
	if v := judged(Forward, old, next); rulesOf(v) != "[missing-column]" {
		t.Errorf("got %+v", v)
	}
}

func TestNoneNeedsTheMark(t *testing.T) {
	v, _ := sample(t)
	for _, versions := range [][]*Version{nil, {v}, {Gone(v.Subject)}} {
		s := Subject{Name: v.Subject, Settings: Settings{Mode: None}, Versions: versions}
		if got := s.Judge(v); got.Compatible || !strings.Contains(got.Messages()[0], "read by no other team") {
			t.Errorf("unmarked: got %+v", got)
		}
		s.Unshared = true
		if got := s.Judge(v); !got.Compatible || got.Messages() != nil {
			t.Errorf("marked: got %+v", got)
		}
	}
}

func TestAVersionOfAnotherSubjectIsRefused(t *testing.T) {
	v, _ := sample(t)
	if got := (&Subject{}).Judge(v); got.Compatible || got.Impact != diff.Open {
		t.Errorf("got %+v", got)
	}
}
