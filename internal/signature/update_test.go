package signature_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// expect takes a reading, which must read that many tables and see just these things.
func (w *watcher) expect(read int, seen ...string) {
	w.t.Helper()
	result := w.update()
	var got []string
	for _, q := range result.Questions {
		got = append(got, q.Object.String()+": "+q.Seen)
	}
	if delta := cmp.Diff(seen, got); delta != "" || result.Read != read {
		w.t.Errorf("read %d tables, want %d; questions (-want +got):\n%s", result.Read, read, delta)
	}
}

func TestEachTopicIsAskedOnceThroughPgbouncer(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Publisher(t), "monitor", `
		CREATE TYPE phase AS ENUM ('new', 'paid', 'it''s "held"'); CREATE DOMAIN cents AS bigint;
		CREATE TABLE "Pay ments" (id int PRIMARY KEY, amount cents, fee money, note text, phase phase, "orderStatus" text, odd float8) WITH (autovacuum_enabled = off);
		CREATE TABLE quiet (n int) WITH (autovacuum_enabled = off);
		INSERT INTO "Pay ments" SELECT i, 1234567 + 1000 * i, 5 + i % 90, 'note ' || i, 'new', 's3cret-label', ('{NaN,Infinity,0,1e300}'::float8[])[1 + i % 4]
		FROM generate_series(1, 2000) i;
		COMMENT ON COLUMN "Pay ments".amount IS 'In cents.'; CREATE PUBLICATION pub FOR ALL TABLES`)
	pooled, err := pgx.Connect(t.Context(), w.db.Pgbouncer(t, "monitor"))
	w.check(err)
	defer pooled.Close(t.Context())
	w.conn = pooled
	w.analyze(`"Pay ments"`)
	w.expect(2)
	w.expect(0)

	w.exec(`ALTER TABLE "Pay ments" ALTER amount TYPE numeric USING amount / 100.0; COMMENT ON COLUMN "Pay ments".amount IS 'In dollars.';
		UPDATE "Pay ments" SET id = id * 1000 + 5000, fee = fee * 1000;
		UPDATE "Pay ments" SET note = NULL, phase = 'it''s "held"', "orderStatus" = 's3cret-too' WHERE id <= 505000`)
	const table = `public."Pay ments".`
	w.expect(1, table+"amount: Its comment has changed from 'In cents.' to 'In dollars.'.")
	w.analyze(`"Pay ments"`)
	w.expect(1,
		table+"amount: Its values are about 1/100 of what they were. Its type has changed from public.cents to numeric.",
		table+"fee: Its values are about 1000 times as large as what they were.",
		table+"note: NULLs have risen from 0% to about 25% of its rows.",
		table+`"orderStatus": A value that had not been seen is now in about 25% of its rows.`,
		table+`phase: A value that had not been seen is now in about 25% of its rows: 'it''s "held"'.`)
	w.analyze(`"Pay ments"`)
	w.expect(1)
	for _, kept := range w.shelf {
		for _, value := range []string{"s3cret", "note 1", "1235567", "12355.67"} {
			if strings.Contains(kept.body, value) {
				t.Errorf("%q is kept: %s", value, kept)
			}
		}
	}
	w.exec("DROP TABLE quiet")
	if w.expect(0); len(w.shelf) != 1 {
		t.Errorf("%d signatures are kept", len(w.shelf))
	}
}

func TestPartitionsCountAsOneTable(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Publisher(t), "monitor", `CREATE TABLE sales (month int, amount numeric) PARTITION BY LIST (month);
		CREATE TABLE old PARTITION OF sales FOR VALUES IN (1) PARTITION BY HASH (amount);
		CREATE TABLE jan PARTITION OF old FOR VALUES WITH (MODULUS 1, REMAINDER 0) WITH (autovacuum_enabled = off);
		CREATE TABLE feb PARTITION OF sales FOR VALUES IN (2) WITH (autovacuum_enabled = off);
		CREATE PUBLICATION pub FOR TABLE sales; GRANT SELECT ON sales TO app`)
	byRoot := *w
	byRoot.conn, byRoot.shelf = w.db.Connect(t, "app"), shelf{}
	for _, viaRoot := range []bool{false, true} {
		clear(w.shelf)
		clear(byRoot.shelf)
		w.exec(`ALTER PUBLICATION pub SET (publish_via_partition_root = %t); TRUNCATE sales;
			INSERT INTO sales SELECT 1, 1000 + i FROM generate_series(1, 3000) i`, viaRoot)
		w.analyze("sales", "jan", "feb")
		w.expect(2)
		byRoot.expect(1)
		w.exec("INSERT INTO sales SELECT 2, 10 + i * 0.03 FROM generate_series(1, 1000) i")
		w.analyze("feb")
		const seen = "public.sales.amount: About 25% of its values are about 1/100 of the rest."
		w.expect(1, seen)
		// A role with SELECT on the root alone has to wait for an ANALYZE of the root.
		byRoot.expect(0)
		w.analyze("sales")
		byRoot.expect(1, seen)
	}
}

func TestHiddenStatisticsAreReported(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Publisher(t), "app", `CREATE TABLE denied (a int); CREATE TABLE partly (a int, b int);
		CREATE TABLE secured (a int); ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE TABLE granted (a int); CREATE TABLE unpublished (a int);
		GRANT SELECT (a) ON partly TO app; GRANT SELECT ON secured, granted TO app; CREATE PUBLICATION pub FOR TABLE denied, partly, secured, granted`)
	if got := fmt.Sprint(w.update().Hidden); got != "[public.denied public.partly public.secured]" {
		t.Errorf("got %s", got)
	}
	w.exec("COMMENT ON COLUMN denied.a IS 'Grams.'")
	w.expect(0, "public.denied.a: It had no comment, and now has 'Grams.'.")
	w.exec("GRANT SELECT ON denied, partly TO app")
	if result := w.update(); fmt.Sprint(result.Hidden) != "[public.secured]" || result.Read != 2 {
		t.Errorf("got %+v", result)
	}
}

// A migration that ends with ANALYZE is counted before its statistics can be seen.
func TestALockedTableIsReadOnceItIsFree(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Start(t, map[string]string{"autovacuum": "off"}), "monitor",
		"CREATE TABLE t AS SELECT 100 + i AS price FROM generate_series(1, 1000) i; CREATE PUBLICATION pub FOR TABLE t WITH (publish = insert)")
	w.analyze("t")
	w.exec("BEGIN; LOCK t")
	w.expect(1)
	w.exec("UPDATE t SET price = price * 100; ANALYZE t")
	pgtest.Eventually(t, "the ANALYZE to be counted", func() bool { return w.db.Value(t, "SELECT pg_stat_get_analyze_count('t'::regclass)") == "2" })
	w.expect(0)
	w.exec("COMMIT")
	w.expect(1, "public.t.price: Its values are about 100 times as large as what they were.")
}

func TestSteadyPgbenchRaisesNoQuestion(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Publisher(t), "monitor", "CREATE PUBLICATION pub FOR ALL TABLES")
	pgbench := func(args ...string) {
		out, err := exec.CommandContext(t.Context(), w.db.Server.Tool("pgbench"), append(args, w.db.DSN("postgres"))...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	pgbench("--initialize", "--quiet", fmt.Sprint("--scale=", *pgbenchScale))
	// Autovacuum's lock would put off a reading.
	for _, table := range []string{"accounts", "branches", "tellers", "history"} {
		w.exec("ALTER TABLE pgbench_%s SET (autovacuum_enabled = off)", table)
	}
	for run := range *pgbenchRuns {
		w.analyze("pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history")
		w.expect(4)
		args := []string{fmt.Sprint("--transactions=", *pgbenchLength)}
		if run%3 > 0 { // every third run truncates the history
			args = append(args, "--no-vacuum")
		}
		pgbench(args...)
	}
	w.exec("ALTER TABLE pgbench_history REPLICA IDENTITY FULL; UPDATE pgbench_history SET delta = delta * 100")
	w.analyze("pgbench_history")
	if questions := w.update().Questions; len(questions) != 1 || questions[0].Object.Column != "delta" {
		t.Errorf("after a real shift: %v", questions)
	}
}

func TestStatisticsOfFarFewerRowsAreNoBaseline(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Publisher(t), "monitor", `CREATE TABLE t WITH (autovacuum_enabled = off) AS
		SELECT 'test' AS status FROM generate_series(1, 20); CREATE PUBLICATION pub FOR TABLE t`)
	w.analyze("t")
	w.db.Exec(t, "INSERT INTO t SELECT 'live' FROM generate_series(1, 2000); VACUUM t")
	pgtest.Eventually(t, "the rows and the VACUUM to be counted", func() bool {
		return w.db.Value(t, "SELECT n_mod_since_analyze >= 2000 AND vacuum_count = 1 FROM pg_stat_user_tables") == "t"
	})
	w.expect(1)
	w.analyze("t")
	w.expect(1)
}
