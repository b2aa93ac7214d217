package oracle_test

import (
	"cmp"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestOnlyALaterWriteThatFitsProves(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rule diff.RuleName
		// early and idle are writes that prove nothing, before and after the repair.
		schema, publisher, subscriber, early, repair, idle, write string
	}{
		"a value in the column": {
			rule: "missing-column", publisher: addNote, repair: addNote,
			idle: "INSERT INTO t VALUES (3)", write: "UPDATE t SET note = 'x' WHERE id = 1",
		},
		"not a backfill": {
			rule: "missing-column", publisher: "ALTER TABLE t ADD note text DEFAULT 'x'", repair: addNote + "UPDATE t SET note = 'x'",
			write: "INSERT INTO t VALUES (3)",
		},
		"not a rewrite": {
			rule: "missing-column", publisher: "ALTER TABLE t ADD note int DEFAULT 1", repair: "ALTER TABLE t ADD note bigint; UPDATE t SET note = 1",
			idle: "ALTER TABLE t ALTER note TYPE bigint", write: "INSERT INTO t VALUES (3)",
		},
		"after the repair": {
			rule: "narrower-type", publisher: "ALTER TABLE t ALTER id TYPE bigint", early: "INSERT INTO t VALUES (3)",
			repair: "ALTER TABLE t ALTER id TYPE bigint", write: "INSERT INTO t VALUES (5000000000)",
		},
		"a NULL": {
			rule: "stricter-not-null", subscriber: "ALTER TABLE t ALTER n SET NOT NULL", repair: "ALTER TABLE t ALTER n DROP NOT NULL",
			idle: "INSERT INTO t VALUES (3, 3)", write: "INSERT INTO t VALUES (4)",
		},
		"an UPDATE": {
			rule: "no-replica-identity", publisher: "ALTER TABLE t REPLICA IDENTITY NOTHING",
			idle: "ALTER TABLE t REPLICA IDENTITY DEFAULT; INSERT INTO t VALUES (3)", write: "UPDATE t SET n = n + 1",
		},
		"no key": {rule: "missing-column", schema: keyless, publisher: addNote, repair: addNote, write: "INSERT INTO t VALUES (1, 1, '[]', 'x')"},
		"a partition": {
			rule: "missing-column", publisher: "ALTER PUBLICATION pub SET (publish_via_partition_root);" + addNote,
			schema: "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE t1 PARTITION OF t DEFAULT;",
			repair: addNote + "SELECT format('ALTER SUBSCRIPTION %s REFRESH PUBLICATION WITH (copy_data = false)', subname) FROM pg_subscription " +
				"WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database()) \\gexec",
			write: "INSERT INTO t VALUES (1, 'x')",
		},
		"a large table": {
			rule: "missing-column", publisher: addNote, repair: addNote, write: "INSERT INTO t VALUES (0, repeat('y', 900), 'x')",
			schema: "CREATE TABLE t (id int PRIMARY KEY, pad text) WITH (fillfactor = 10); INSERT INTO t SELECT i, repeat('x', 900) FROM generate_series(1, 2200) i;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, pgtest.NewLink(t, cmp.Or(c.schema, keyed)), "monitor")
			b.Pub.Exec(t, c.publisher)
			b.Sub.Exec(t, c.subscriber)
			b.note(c.rule, diff.Predicted)
			b.Pub.Exec(t, c.early)
			b.Settle(t)
			b.Sub.Exec(t, c.repair)
			b.Pub.Exec(t, c.idle)
			if v := b.expect(c.rule, incident.NotExercised); v.Rerun == "" || v.Undone {
				t.Errorf("got %+v", v)
			}
			// A server publishes its counts of rows when it pleases.
			pgtest.Eventually(t, "a write to count", func() bool {
				b.Pub.Exec(t, c.write)
				return c.rule != "no-replica-identity" || b.verify(c.rule).Grade.Passes()
			})
			b.expect(c.rule, incident.RowMatches, "A later write crossed")
		})
	}
}

func TestASkipThatNobodySawIsFound(t *testing.T) {
	t.Parallel()
	b := newBench(t, pgtest.NewLink(t, keyed), "monitor")
	b.Pub.Exec(t, addNote)
	b.note("missing-column", diff.Predicted)
	b.Pub.Exec(t, "INSERT INTO t VALUES (3)")
	b.skip(newBench(t, b.Link, "monitor").note("missing-column", diff.Reproduced).Transaction)
	b.Sub.Exec(t, addNote)
	b.Pub.Exec(t, "INSERT INTO t VALUES (4, 4, now(), 'x')")
	b.enable()
	b.expect("missing-column", incident.Failed, "lacks 1", "id = '3'")
}

func TestRoundedRowsAreNotRepairedByAWiderType(t *testing.T) {
	t.Parallel()
	b := newBench(t, pgtest.NewLink(t, keyed), "monitor")
	b.Sub.Exec(t, "ALTER TABLE t ALTER n TYPE numeric(1000, 1)")
	b.Pub.Exec(t, "ALTER TABLE t ALTER n TYPE numeric(10, 4)")
	b.note("lossy-type", diff.Predicted)
	b.Pub.Exec(t, "INSERT INTO t VALUES (3, 1.2345)")
	b.Settle(t)
	b.Sub.Exec(t, "ALTER TABLE t ALTER n TYPE numeric(10, 4)")
	b.Pub.Exec(t, "INSERT INTO t VALUES (4, 1.2345)")
	b.expect("lossy-type", incident.Failed, "has 1 with other values in n")
}

func TestAChangeThatIsTakenBackCloses(t *testing.T) {
	t.Parallel()
	for rule, sql := range map[diff.RuleName][2]string{
		"missing-column": {addNote, "ALTER TABLE t DROP note"},
		"missing-table":  {"CREATE TABLE u (id int PRIMARY KEY)", "DROP TABLE u"},
	} {
		t.Run(string(rule), func(t *testing.T) {
			t.Parallel()
			b := newBench(t, pgtest.NewLink(t, keyed), "monitor")
			b.Pub.Exec(t, sql[0])
			b.note(rule, diff.Predicted)
			b.Pub.Exec(t, sql[1])
			b.expect(rule, incident.NotExercised, `"undone":true`)
		})
	}
}
