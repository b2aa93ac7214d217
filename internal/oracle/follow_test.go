package oracle_test

import (
	"cmp"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pgtest"
)

const (
	keyed   = "CREATE TABLE t (id int PRIMARY KEY, n numeric, at timestamptz); INSERT INTO t VALUES (1, 1), (2, 2);"
	keyless = "CREATE TABLE t (id int, n numeric, j json); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES (1, 1), (1, 1);"
	addNote = "ALTER TABLE t ADD note text;"
)

// halting is a transaction that stops the subscription.
type halting struct {
	// subscriber and write run first, then and repair once the exhibit is kept.
	schema, subscriber, write, then, repair string
	rule                                    diff.RuleName
	// lost is what a skip must say.
	lost string
}

// shapes are played in one transaction, each in a schema of its name.
var shapes = map[string]halting{
	"inserted": {write: addNote + "INSERT INTO t VALUES (3, 3, now(), 'x')", lost: "of 1 row read back, the subscriber lacks 1."},
	"updated":  {write: addNote + "UPDATE t SET note = 'x' WHERE id = 1", lost: "has 1 with other values in note."},
	"deleted":  {write: addNote + "DELETE FROM t WHERE id = 1", lost: "has 1 that the publisher does not."},
	"many":     {write: addNote + "INSERT INTO t SELECT i, i FROM generate_series(3, 5002) i", lost: "of 20 rows read back, the subscriber lacks 20."},
	"changed_since": {
		write: addNote + "INSERT INTO t VALUES (3, 3, now(), 'x')", then: "UPDATE t SET note = 'y' WHERE id = 3", lost: "lacks 1.",
	},
	"keyless_twin": {
		schema: strings.Replace(keyless, "json", "jsonb", 1), write: addNote + "INSERT INTO t VALUES (1, 1)", lost: "lacks 1.",
	},
	"keyless_json": {
		schema: keyless, write: addNote + `INSERT INTO t VALUES (2, 2, '{"a":  1}', repeat('long', 1000))`, lost: "lacks 1.",
	},
	"wider_types": {
		subscriber: "ALTER TABLE t ALTER id TYPE bigint, ALTER n TYPE numeric(20, 5)", write: addNote + "INSERT INTO t VALUES (3, 1.5, now(), 'x')", lost: "lacks 1.",
	},
	"renamed": {
		write: "ALTER TABLE t RENAME n TO amount; UPDATE t SET amount = 7 WHERE id = 1", repair: "ALTER TABLE t RENAME n TO amount",
		lost: "other values in amount.",
	},
	"odd_keys": {
		schema: `CREATE EXTENSION ltree; CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN code AS char(4);
			CREATE TABLE t ("Path %s" ltree, m mood, c code, t int[], at varchar(9), PRIMARY KEY ("Path %s", m, c, t, at));`,
		write: addNote + `INSERT INTO t VALUES ('a.b', 'ok', 'a''', '{1,2}', '', 'ü')`, lost: "lacks 1.",
	},
}

func allShapes() (all halting) {
	for name, h := range shapes {
		in := func(sql string) string { return "SET search_path = " + name + ";" + sql + ";" }
		all.schema += "CREATE SCHEMA " + name + ";" + in(cmp.Or(h.schema, keyed))
		all.subscriber, all.write, all.then = all.subscriber+in(h.subscriber), all.write+in(h.write), all.then+in(h.then)
		all.repair += in(cmp.Or(h.repair, addNote))
	}
	all.write = "BEGIN;" + all.write + "COMMIT"
	return all
}

// causes are the halts that a missing column cannot stand for.
var causes = []halting{
	{
		rule: "referenced-table", subscriber: "CREATE TABLE child (id int REFERENCES t)", write: "TRUNCATE t", then: "INSERT INTO t VALUES (5)",
		repair: "DROP TABLE child", lost: "1 × TRUNCATE on public.t. public.t: of its rows, the subscriber has 2 that the publisher does not",
	},
	{
		rule: "narrower-type", subscriber: "ALTER TABLE t ALTER id TYPE smallint", write: "INSERT INTO t VALUES (100000)",
		repair: "ALTER TABLE t ALTER id TYPE int", lost: "lacks 1",
	},
	{rule: "row-conflict", subscriber: "INSERT INTO t VALUES (3, 0)", write: "INSERT INTO t VALUES (3, 3)", repair: "DELETE FROM t WHERE id = 3", lost: "lacks 1"},
}

func (h halting) play(t *testing.T) (*bench, diff.Finding) {
	t.Parallel()
	b := newBench(t, pgtest.NewLink(t, cmp.Or(h.schema, keyed)), "monitor")
	b.Sub.Exec(t, h.subscriber)
	b.Pub.Exec(t, h.write)
	f := b.note(cmp.Or(h.rule, "missing-column"), diff.Reproduced)
	b.Pub.Exec(t, h.then)
	return b, f
}

func (h halting) cross(t *testing.T) monitor.Verification {
	b, f := h.play(t)
	b.Sub.Exec(t, h.repair)
	v := b.expect(f.Rule, incident.RowMatches, "track_commit_timestamp")
	if v.Transaction == nil || v.Transaction.LSN != f.Transaction.LSN {
		t.Errorf("it followed %v, not %v", v.Transaction, f.Transaction)
	}
	return v
}

func (h halting) lose(t *testing.T) monitor.Verification {
	b, f := h.play(t)
	b.skip(f.Transaction)
	if h.rule == "narrower-type" { // the key cannot even be looked up
		b.enable()
		b.expect(f.Rule, incident.Failed, "still stands", h.lost)
	}
	b.Sub.Exec(t, h.repair)
	b.enable()
	return b.expect(f.Rule, incident.Failed, h.lost, f.Transaction.LSN.String())
}

func TestEveryShapeOfChangeIsReadBack(t *testing.T) {
	v := allShapes().cross(t)
	for name := range shapes {
		if !strings.Contains(v.Detail, name+".t") {
			t.Errorf("%s has not crossed: %s", name, v.Detail)
		}
	}
}

func TestASkipSaysWhatWasLost(t *testing.T) {
	v := allShapes().lose(t)
	for name, h := range shapes {
		if !regexp.MustCompile(name + `\.t: [^.]*` + regexp.QuoteMeta(h.lost)).MatchString(v.Lost) {
			t.Errorf("want %q for %s in: %s", h.lost, name, v.Lost)
		}
	}
}

func TestOtherCausesOfAHalt(t *testing.T) {
	t.Parallel()
	for _, h := range causes {
		t.Run(string(h.rule)+" repaired", func(t *testing.T) { h.cross(t) })
		t.Run(string(h.rule)+" skipped", func(t *testing.T) { h.lose(t) })
	}
}

func TestALossOutlastsItsSampleAndEndsWithEqualRows(t *testing.T) {
	b, f := shapes["many"].play(t)
	if v := b.expect(f.Rule, incident.Failed, "still stands"); v.Standing != diff.Reproduced || v.Lost != "" {
		t.Fatalf("got %+v", v)
	}
	b.skip(f.Transaction)
	b.Sub.Exec(t, addNote)
	b.enable()
	b.expect(f.Rule, incident.Failed, "public.t: id = '3'")
	b.Sub.Exec(t, "INSERT INTO t SELECT i, i FROM generate_series(3, 5000) i")
	b.expect(f.Rule, incident.Failed, "of its rows, the subscriber lacks 2")
	b.Sub.Exec(t, "INSERT INTO t VALUES (5001, 5001), (5002, 5002)")
	b.expect(f.Rule, incident.RowMatches, "the same rows in public.t: 5002 compared")
}

func TestATableThatIsNotSubscribedLosesItsRows(t *testing.T) {
	const create = "CREATE TABLE u (id int PRIMARY KEY);"
	b, f := halting{write: create + "INSERT INTO u VALUES (1)", rule: "missing-table"}.play(t)
	b.Sub.Exec(t, create)
	b.Settle(t)
	b.expect(f.Rule, incident.Failed, "lacks 1. The table is not subscribed")
	b.Sub.Exec(t, "INSERT INTO u VALUES (1)")
	b.expect(f.Rule, incident.Failed, "table-not-subscribed on public.u stands in its place")
	b.Sub.Exec(t, "TRUNCATE u; ALTER SUBSCRIPTION "+b.Name+" REFRESH PUBLICATION")
	b.Settle(t)
	b.expect(f.Rule, incident.RowMatches)
}

func TestRenamesAfterTheHaltAreFollowed(t *testing.T) {
	b, f := shapes["updated"].play(t)
	b.skip(f.Transaction)
	const renames = "ALTER TABLE t RENAME id TO no; ALTER TABLE t RENAME note TO remark; ALTER TABLE t RENAME TO u"
	b.Pub.Exec(t, renames)
	b.Sub.Exec(t, addNote+renames)
	b.enable()
	b.expect(f.Rule, incident.Failed, "public.u: no = '1'", "other values in remark")
}

func TestARowThatIsGoneProvesNothing(t *testing.T) {
	b, f := halting{write: addNote + "INSERT INTO t VALUES (3, 3, now(), 'x')", then: "DELETE FROM t WHERE id = 3"}.play(t)
	b.Sub.Exec(t, addNote)
	b.Settle(t)
	v := b.expect(f.Rule, incident.NotExercised, "INSERT a row into public.t with a value in note")
	if err := b.state.Prove(t.Context(), v.Incident, incident.Proof{Grade: incident.RehearsedOnly}); err != nil {
		t.Fatal(err)
	}
	b.expect(f.Rule, incident.RehearsedOnly)
	if err := monitor.Recopied(t.Context(), b.check(), b.state, b.Name, catalog.Name{Schema: "public", Name: "t"}); err != nil {
		t.Fatal(err)
	}
	b.expect(f.Rule, incident.RowMatches, "the same rows")
}

func TestCommitOrigin(t *testing.T) {
	t.Parallel()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Start(t, map[string]string{"track_commit_timestamp": "on"}).NewDB(t)
	pub.Exec(t, keyed+"CREATE PUBLICATION pub FOR ALL TABLES; ALTER DATABASE "+pub.Name+" SET timezone = 'Asia/Kolkata'")
	sub.Exec(t, keyed)
	b := newBench(t, pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{}), "monitor")

	// The second change halts it again, so only the values that were sent can tell.
	pub.Exec(t, addNote+"INSERT INTO t VALUES (3, 3, now(), 'x')")
	f := b.note("missing-column", diff.Reproduced)
	pub.Exec(t, "ALTER TABLE t ADD more int; UPDATE t SET n = 4 WHERE id = 3")
	sub.Exec(t, addNote)
	pgtest.Eventually(t, "the row", func() bool { return sub.Value(t, "SELECT note FROM t WHERE id = 3") == "x" })
	b.note(f.Rule, diff.Reproduced)
	b.expect(f.Rule, incident.ProvenByOrigin)

	// An equal row that someone else wrote is not the transaction's.
	b.skip(b.note(f.Rule, diff.Reproduced).Transaction)
	sub.Exec(t, "ALTER TABLE t ADD more int; UPDATE t SET n = 4 WHERE id = 3")
	b.enable()
	b.expect(f.Rule, incident.RowMatches)

	pub.Exec(t, "ALTER TABLE t ALTER id TYPE bigint")
	b.note("narrower-type", diff.Predicted)
	sub.Exec(t, "ALTER TABLE t ALTER id TYPE bigint")
	pub.Exec(t, "INSERT INTO t VALUES (5000000000)")
	b.expect("narrower-type", incident.ProvenByOrigin, "A later write")
}

func TestOneTransactionProvesWhatItsRepairEnds(t *testing.T) {
	b, f := halting{
		rule: "stricter-unique", schema: "CREATE TABLE t (id int PRIMARY KEY, s text)", subscriber: "CREATE UNIQUE INDEX own ON t (s)",
		write: "INSERT INTO t VALUES (1, 'a'), (2, 'a')",
	}.play(t)
	b.Sub.Exec(t, "DROP INDEX own")
	b.expect("index-entry-too-large", incident.RowMatches, f.Transaction.LSN.String())
}

func TestATriggerIsNotCalledALoss(t *testing.T) {
	b, f := halting{write: addNote + "INSERT INTO t VALUES (3, 3)", subscriber: `
		CREATE FUNCTION mask() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n = 0; RETURN NEW; END';
		CREATE TRIGGER mask BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION mask(); ALTER TABLE t ENABLE REPLICA TRIGGER mask`}.play(t)
	b.Sub.Exec(t, addNote)
	b.expect(f.Rule, incident.NotExercised, "its trigger")
}

func TestWithoutRightsNothingIsProven(t *testing.T) {
	t.Parallel()
	b := newBench(t, pgtest.NewLink(t, keyed), "app")
	b.Pub.Exec(t, addNote)
	b.note("missing-column", diff.Predicted)
	b.Sub.Exec(t, addNote)
	b.Pub.Exec(t, "INSERT INTO t VALUES (3, 3, now(), 'x')")
	b.expect("missing-column", incident.NotExercised, "On the publisher: GRANT SELECT ON public.t TO app;")
	b.Pub.Exec(t, "GRANT SELECT ON t TO app")
	b.expect("missing-column", incident.NotExercised, "On the subscriber: GRANT SELECT ON public.t TO app;")
	b.Sub.Exec(t, "GRANT SELECT ON t TO app")
	b.expect("missing-column", incident.RowMatches)
}
