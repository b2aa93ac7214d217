package oracle_test

import (
	"cmp"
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

var haltings = map[string]halting{
	"insert": {write: addNote + "INSERT INTO t VALUES (3, 3, now(), 'x')", lost: "1 × INSERT on public.t. public.t: of 1 row read back, the subscriber lacks 1"},
	"update": {write: addNote + "UPDATE t SET note = 'x' WHERE id = 1", lost: "has 1 with other values in note"},
	"delete": {write: addNote + "DELETE FROM t WHERE id = 1", lost: "has 1 that the publisher does not"},
	"truncate": {
		subscriber: "CREATE TABLE child (id int REFERENCES t)", write: "TRUNCATE t", then: "INSERT INTO t VALUES (5)",
		repair: "DROP TABLE child", rule: "referenced-table", lost: "has 2 that the publisher does not",
	},
	"many rows": {write: addNote + "INSERT INTO t SELECT i, i FROM generate_series(3, 5002) i", lost: "5000 × INSERT on public.t. public.t: of 20 rows"},
	"changed since": {
		write: addNote + "INSERT INTO t VALUES (3, 3, now(), 'x')", then: "UPDATE t SET note = 'y' WHERE id = 3", lost: "lacks 1",
	},
	"no key, and a twin": {
		schema: strings.Replace(keyless, "json", "jsonb", 1), write: addNote + "INSERT INTO t VALUES (1, 1)", lost: "lacks 1",
	},
	"no key, and no equality": {
		schema: keyless, write: addNote + `INSERT INTO t VALUES (2, 2, '{"a":  1}', repeat('long', 1000))`, lost: "lacks 1",
	},
	"harmless types": {
		subscriber: "ALTER TABLE t ALTER id TYPE bigint, ALTER n TYPE numeric(20, 5)", write: addNote + "INSERT INTO t VALUES (3, 1.5, now(), 'x')", lost: "lacks 1",
	},
	"a key that does not fit": {
		subscriber: "ALTER TABLE t ALTER id TYPE smallint", write: "INSERT INTO t VALUES (100000)", repair: "ALTER TABLE t ALTER id TYPE int",
		rule: "narrower-type", lost: "lacks 1",
	},
	"renamed column": {
		write: "ALTER TABLE t RENAME n TO amount; UPDATE t SET amount = 7 WHERE id = 1", repair: "ALTER TABLE t RENAME n TO amount",
		lost: "other values in amount",
	},
	"conflict": {
		subscriber: "INSERT INTO t VALUES (3, 0)", write: "INSERT INTO t VALUES (3, 3)", repair: "DELETE FROM t WHERE id = 3", rule: "row-conflict", lost: "lacks 1",
	},
	"odd names and keys": {
		schema: `CREATE EXTENSION ltree; CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN code AS char(4);
			CREATE TABLE t ("Path %s" ltree, m mood, c code, t int[], xmin_ varchar(9), PRIMARY KEY ("Path %s", m, c, t, xmin_));`,
		write: addNote + `INSERT INTO t VALUES ('a.b', 'ok', 'a''', '{1,2}', '', 'ü')`, lost: "lacks 1",
	},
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

func TestTheFailedTransactionCrosses(t *testing.T) {
	t.Parallel()
	for name, h := range haltings {
		t.Run(name, func(t *testing.T) {
			b, f := h.play(t)
			b.Sub.Exec(t, cmp.Or(h.repair, addNote))
			if v := b.expect(f.Rule, incident.RowMatches, "track_commit_timestamp"); v.Transaction == nil || v.Transaction.LSN != f.Transaction.LSN {
				t.Errorf("it followed %v, not %v", v.Transaction, f.Transaction)
			}
		})
	}
}

func TestASkipFailsAndSaysWhatWasLost(t *testing.T) {
	t.Parallel()
	for name, h := range haltings {
		t.Run(name, func(t *testing.T) {
			b, f := h.play(t)
			b.skip(f.Transaction)
			b.Sub.Exec(t, cmp.Or(h.repair, addNote))
			b.enable()
			b.expect(f.Rule, incident.Failed, h.lost, f.Transaction.LSN.String())
		})
	}
}

func TestALossOutlastsItsSampleAndEndsWithEqualRows(t *testing.T) {
	b, f := haltings["many rows"].play(t)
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
	b.Sub.Exec(t, "ALTER SUBSCRIPTION "+b.Name+" REFRESH PUBLICATION")
	b.Settle(t)
	b.expect(f.Rule, incident.RowMatches)
}

func TestRenamesAfterTheHaltAreFollowed(t *testing.T) {
	b, f := haltings["update"].play(t)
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
	b.expect(f.Rule, incident.NotExercised, "INSERT a row into public.t with a value in note")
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
