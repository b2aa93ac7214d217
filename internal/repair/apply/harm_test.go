package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rows"
)

var bold = Options{Hazardous: true, LockTimeout: time.Second, Retries: 8, Patience: time.Minute}

// repairs runs a repair that must end with that code, and returns its report.
func repairs(t *testing.T, target Target, options Options, want report.Code) string {
	t.Helper()
	result, err := Run(t.Context(), target, options)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if code, err := (report.Printer{Out: &out}).Print(result); err != nil || code != want {
		t.Fatalf("the code is %d, not %d: %v\n%s", code, want, err, &out)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func holds(t *testing.T, db *pgtest.DB, query, want string) {
	t.Helper()
	if got := db.Value(t, query); got != want {
		t.Errorf("%s: got\n%s\nwant\n%s", query, got, want)
	}
}

func says(t *testing.T, out, want string) {
	t.Helper()
	if !strings.Contains(out, want) {
		t.Errorf("no %q in: %s", want, out)
	}
}

// seeded returns a link whose subscriber has had the seed.
func seeded(t *testing.T, schema, seed string) *pgtest.Link {
	t.Helper()
	link := pgtest.NewLink(t, schema)
	link.Pub.Exec(t, seed)
	link.Settle(t)
	return link
}

func halts(t *testing.T, link *pgtest.Link, write string) {
	t.Helper()
	if link.Pub.Exec(t, write); link.TrySettle() == nil {
		t.Fatal("the subscription has not halted")
	}
}

func TestRowsThatAreSentBackAreNotDeleted(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY, who text)", "")
	link.Sub.Exec(t, "INSERT INTO t VALUES (1, 'subscriber'); CREATE PUBLICATION back FOR TABLE t WITH (publish = 'delete')")
	back := pgtest.Subscribe(t, link.Sub, link.Pub, pgtest.LinkOptions{Publications: "back"})
	halts(t, link, "INSERT INTO t VALUES (1, 'publisher')")
	says(t, repairs(t, targetOf(t, link), bold, report.Critical), "The publisher subscribes to public.t in turn")
	back.Settle(t)
	holds(t, link.Pub, "TABLE t", "1|publisher")
}

func TestAnotherSubscriptionsPartitionIsLeftAlone(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE aside (id int PRIMARY KEY)")
	other := pgtest.Publisher(t).NewDB(t)
	other.Exec(t, "CREATE TABLE t_us (id int PRIMARY KEY); CREATE PUBLICATION pub FOR ALL TABLES")
	link.Pub.Exec(t, "CREATE TABLE t (id int PRIMARY KEY)")
	link.Sub.Exec(t, `CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE t_eu PARTITION OF t DEFAULT;
		CREATE TABLE t_us PARTITION OF t FOR VALUES FROM (100) TO (200); ALTER SUBSCRIPTION `+link.Name+` REFRESH PUBLICATION WITH (copy_data = false)`)
	second := pgtest.Subscribe(t, other, link.Sub, pgtest.LinkOptions{})
	other.Exec(t, "INSERT INTO t_us VALUES (100)")
	second.Settle(t)
	target := targetOf(t, link)
	target.Rows = &rows.Options{}
	repairs(t, target, bold, report.OK)
	holds(t, link.Sub, "TABLE t", "100")
}

func TestATableIsNotPublishedWithoutAnIdentity(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int); ALTER TABLE t REPLICA IDENTITY FULL")
	link.Pub.Exec(t, "ALTER TABLE t SET UNLOGGED; ALTER TABLE t REPLICA IDENTITY DEFAULT")
	options := bold
	options.Say = func(string) { link.Pub.Exec(t, "UPDATE t SET id = 1") }
	repairs(t, targetOf(t, link), options, report.OK)
}

func TestAStandInIsKnownWithoutTheJournal(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
	link.Sub.Exec(t, `CREATE INDEX mine ON t (id); ALTER TABLE t RENAME TO t_recopy; CREATE TABLE t ();
		ALTER SUBSCRIPTION `+link.Name+` REFRESH PUBLICATION WITH (copy_data = false)`)
	link.Pub.Exec(t, "INSERT INTO t VALUES (2)")
	repairs(t, targetOf(t, link), bold, report.OK)
	holds(t, link.Sub, "SELECT count(*), (SELECT indrelid::regclass FROM pg_index WHERE indexrelid = 'mine'::regclass) FROM t", "2|t")
}

// The lock that a step waits for may be that of a migration of the same column.
func TestAMigrationCommitsDuringAWaitForItsLock(t *testing.T) {
	t.Parallel()
	for _, lockTimeout := range []time.Duration{20 * time.Millisecond, time.Minute} {
		link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY, n int)", "INSERT INTO t VALUES (1, 1)")
		link.Pub.Exec(t, "ALTER TABLE t ALTER n TYPE bigint")
		migration, options, target, ended := link.Sub.Connect(t, "postgres"), quick, targetOf(t, link), make(chan error)
		waiting := make(chan struct{}, 100)
		options.LockTimeout, options.Retries = lockTimeout, cap(waiting)
		options.Say = func(line string) {
			if strings.Contains(line, "the lock is taken") {
				waiting <- struct{}{}
			}
		}
		if _, err := migration.Exec(t.Context(), "BEGIN; ALTER TABLE t ALTER n TYPE numeric USING 1.5"); err != nil {
			t.Fatal(err)
		}
		go func() { _, err := Run(t.Context(), target, options); ended <- err }()
		pgtest.Eventually(t, "the step to wait", func() bool {
			const queued = "SELECT count(*) FROM pg_locks WHERE NOT granted AND mode = 'AccessExclusiveLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
			return len(waiting) > 0 || lockTimeout == time.Minute && link.Sub.Value(t, queued) == "1"
		})
		if _, err := migration.Exec(t.Context(), "COMMIT"); err != nil {
			t.Fatal(err)
		}
		if err := <-ended; !errors.Is(err, ErrChanged) {
			t.Errorf("with a lock timeout of %s, got %v", lockTimeout, err)
		}
		holds(t, link.Sub, "TABLE t", "1|1.5")
	}
}

func TestATypeIsNotNarrowedAgainWithoutLeave(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY, n int)", "")
	halts(t, link, "ALTER TABLE t ALTER n TYPE text; INSERT INTO t VALUES (1, 'x'); DELETE FROM t; ALTER TABLE t ALTER n TYPE int USING 0")
	plan, err := Plan(t.Context(), targetOf(t, link))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(plan.Plan.Steps, func(s repair.Step) bool {
		return s.Phase == repair.Contract && s.Do.Action == diff.AlterType && s.Destroys && s.Hazard != ""
	}) {
		t.Errorf("the plan is %+v", plan.Plan.Steps)
	}
}

func TestUsersFunctionsDoNotRunAsASuperuser(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE SCHEMA s; GRANT USAGE ON SCHEMA s TO app; CREATE TABLE s.t (id int PRIMARY KEY, n int); ALTER TABLE s.t OWNER TO app", "INSERT INTO s.t VALUES (1, 1)")
	link.Sub.Exec(t, `CREATE TABLE seen (who text); GRANT INSERT ON seen TO PUBLIC;
		CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.seen VALUES (current_user); RETURN NEW; END';
		ALTER FUNCTION tell OWNER TO app; CREATE TRIGGER tell AFTER UPDATE ON s.t FOR EACH ROW EXECUTE FUNCTION tell(); ALTER TABLE s.t ENABLE ALWAYS TRIGGER tell`)
	link.Pub.Exec(t, "UPDATE s.t SET n = 2")
	link.Settle(t)
	worker := link.Sub.Value(t, "DELETE FROM seen RETURNING who")
	link.Pub.Exec(t, "ALTER TABLE s.t ADD memo text DEFAULT 'none'")
	target := targetOf(t, link)
	repairs(t, target, quick, report.Unknown) // the trigger stays a doubt
	holds(t, link.Sub, "TABLE seen", worker)

	link.Sub.Exec(t, "REVOKE USAGE ON SCHEMA s FROM app")
	link.Pub.Exec(t, "ALTER TABLE s.t ALTER n TYPE bigint")
	says(t, repairs(t, target, bold, report.Warning), "unless app has USAGE on schema s")
}

func TestOldRowsAreFilledWithoutBeingAsked(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY, price int)", "INSERT INTO t VALUES (1, 2)")
	link.Pub.Exec(t, "ALTER TABLE t ALTER price TYPE bigint USING price * 100, ADD region text DEFAULT 'eu'; ALTER TABLE t ALTER region DROP DEFAULT")
	target := targetOf(t, link)
	says(t, repairs(t, target, quick, report.Warning), "takes --allow-destructive")
	holds(t, link.Sub, "TABLE t", "1|2|eu")
	repairs(t, target, bold, report.OK)
	holds(t, link.Sub, "TABLE t", "1|200|eu")
}

func TestWhatDependsOnAColumnStaysAsItWas(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY, n int)", "INSERT INTO t VALUES (1, 2)")
	link.Sub.Exec(t, `ALTER TABLE t ADD "none; --" boolean NOT NULL GENERATED ALWAYS AS (n IS NULL) STORED;
		CREATE INDEX ON t ("none; --", id); COMMENT ON COLUMN t."none; --" IS 'it''s ours'; GRANT SELECT ("none; --") ON t TO app;
		CREATE VIEW v AS SELECT "none; --" FROM t; CREATE POLICY "p; --" ON t AS RESTRICTIVE FOR UPDATE TO app, applier USING (n > 0) WITH CHECK (id > 0);
		CREATE TRIGGER same BEFORE UPDATE OF n ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger(); ALTER TABLE t DISABLE TRIGGER same;
		CREATE RULE quiet AS ON DELETE TO t WHERE old.n < 0 DO INSTEAD NOTHING; COMMENT ON RULE quiet ON t IS 'hush'`)
	const all = `SELECT concat(attname, attnotnull, attgenerated, attacl) FROM pg_attribute WHERE attrelid IN ('t'::regclass, 'v'::regclass) AND attnum > 0 AND NOT attisdropped
		UNION ALL SELECT indexdef FROM pg_indexes WHERE tablename = 't' UNION ALL SELECT p::text FROM pg_policies p
		UNION ALL SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 't'::regclass
		UNION ALL SELECT concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger UNION ALL SELECT definition FROM pg_rules WHERE tablename = 't'
		UNION ALL SELECT description FROM pg_description WHERE objoid >= 16384 ORDER BY 1`
	before := link.Sub.Value(t, all)
	link.Sub.Exec(t, `ALTER TABLE t ADD CHECK (NOT "none; --")`) // which the repair has to drop
	link.Pub.Exec(t, "ALTER TABLE t ALTER n TYPE bigint")
	repairs(t, targetOf(t, link), bold, report.OK)
	holds(t, link.Sub, all, before)
}

func TestARepairAfterASkipIsNoSuccess(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY, n int)", "")
	link.Sub.Exec(t, "ALTER TABLE t ADD CHECK (n > 0)")
	halts(t, link, "INSERT INTO t VALUES (1, 0)")
	target := targetOf(t, link)
	repairs(t, target, quick, report.Critical)
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	advance := fmt.Sprintf("SELECT pg_replication_origin_advance('pg_' || oid, '%s') FROM pg_subscription WHERE subname = '%s'",
		link.Pub.Value(t, "SELECT pg_current_wal_lsn()"), link.Name)
	pgtest.Eventually(t, "the worker to end", func() bool { return link.Sub.Try(advance) == nil })
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" ENABLE")
	says(t, repairs(t, target, bold, report.Critical), "has lost changes")
}

func TestContainmentLastsUntilTheRepair(t *testing.T) {
	t.Parallel()
	link := seeded(t, "CREATE TABLE t (id int PRIMARY KEY, g int GENERATED ALWAYS AS (id * 2) STORED)", "")
	link.Sub.Exec(t, "ALTER TABLE t ALTER g DROP EXPRESSION; ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	if result, err := Run(t.Context(), targetOf(t, link), quick); err != nil || len(result.Deeds) > 0 {
		t.Errorf("got %v after %+v", err, result.Deeds)
	}
}
