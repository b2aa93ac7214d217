package apply

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func targetOf(t *testing.T, link *pgtest.Link) Target {
	t.Helper()
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{Publisher: link.Pub.DSN("postgres"), Subscriber: link.Sub.DSN("postgres")})
	if err != nil {
		t.Fatal(err)
	}
	target := Target{Pairs: cfg.Pairs, StateDir: t.TempDir()}
	if target.State, err = store.Open(t.Context(), target.StateDir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = target.State.Close() })
	return target
}

var quick = Options{LockTimeout: time.Second, Retries: 8, Patience: time.Minute}

// PostgreSQL is the judge of what a plan says about each step: its lock, its rewrite and its undo.
func TestStepsAreDescribedTruly(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `
		CREATE TYPE phase AS ENUM ('queued', 'it''s TO do'); CREATE TYPE spot AS (x int); CREATE DOMAIN qty AS int;
		CREATE TABLE t (id int PRIMARY KEY, short varchar(5), n int, sum numeric(6, 2), fine numeric(6, 2), at timestamp(0), need int NOT NULL,
			old int, p phase, s spot, q qty);
		CREATE TABLE keyed (id int PRIMARY KEY); CREATE TABLE keyless (id int); CREATE TABLE before (id int PRIMARY KEY);
		CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id)`)
	link.Sub.Exec(t, `ALTER TABLE t ADD CONSTRAINT few CHECK (id < 9); CREATE UNIQUE INDEX one ON t (need) WHERE id > 1;
		ALTER DOMAIN qty ADD CHECK (VALUE > 0); ALTER TABLE keyed DROP CONSTRAINT keyed_pkey`)
	link.Pub.Exec(t, `ALTER TABLE t ALTER short TYPE varchar(9), ALTER n TYPE bigint, ALTER sum TYPE numeric(9, 2), ALTER fine TYPE numeric(9, 4),
			ALTER at TYPE timestamp, ALTER need DROP NOT NULL;
		ALTER TABLE t RENAME old TO new; ALTER TYPE phase RENAME VALUE 'it''s TO do' TO 'todo'; ALTER TYPE spot ADD ATTRIBUTE y int;
		ALTER TABLE before RENAME TO after; CREATE SCHEMA more; CREATE TYPE more.mood AS ENUM ('ok'); CREATE TABLE more.fresh (id int PRIMARY KEY, m more.mood);
		CREATE TABLE parts_a PARTITION OF parts FOR VALUES FROM (0) TO (9); ALTER TABLE keyed ADD memo text`)
	plan, err := Plan(t.Context(), targetOf(t, link))
	if err != nil {
		t.Fatal(err)
	}
	const (
		files   = `SELECT string_agg(relfilenode::text, ' ' ORDER BY oid) FROM pg_class WHERE relkind = 'r' AND oid <= %s`
		longest = `SELECT coalesce(max(CASE mode WHEN 'AccessExclusiveLock' THEN 'ACCESS EXCLUSIVE' END), 'none')
			FROM pg_locks JOIN pg_class c ON c.oid = relation WHERE pid = pg_backend_pid() AND relkind IN ('r', 'p') AND c.oid BETWEEN 16384 AND %s`
	)
	dump := func(db *pgtest.DB) string {
		return db.Value(t, `SELECT attrelid::regclass::text, attname, format_type(atttypid, atttypmod), attnotnull::text FROM pg_attribute WHERE attrelid >= 16384 AND attnum > 0
				AND NOT attisdropped AND attrelid::regclass::text !~ '^pg_toast'
			UNION ALL SELECT conname, pg_get_constraintdef(oid), '', '' FROM pg_constraint WHERE oid >= 16384 AND contype <> 'n'
			UNION ALL SELECT pg_get_indexdef(indexrelid), '', '', '' FROM pg_index WHERE indrelid >= 16384 AND indrelid::regclass::text !~ '^pg_toast'
			UNION ALL SELECT relname, relreplident::text, '', '' FROM pg_class WHERE oid >= 16384 AND relkind = 'r'
			UNION ALL SELECT enumlabel, '', '', '' FROM pg_enum UNION ALL SELECT nspname, '', '', '' FROM pg_namespace ORDER BY 1, 2`)
	}
	dbs := map[diff.Side]*pgtest.DB{diff.Publisher: link.Pub, diff.Subscriber: link.Sub}
	before := dump(link.Pub) + dump(link.Sub)
	var undo []diff.Step
	seen := map[diff.Action]bool{}
	for _, step := range plan.Plan.Steps {
		if len(step.SQL) == 0 || step.Phase == repair.Refresh {
			continue
		}
		db := dbs[step.Do.Side]
		last := db.Value(t, "SELECT max(oid) FROM pg_class")
		was := db.Value(t, fmt.Sprintf(files, last))
		if lock := db.Value(t, step.SQL[0]+fmt.Sprintf(longest, last)); !strings.HasPrefix(step.Lock, lock) {
			t.Errorf("%s takes %s, not %s", step.SQL, lock, step.Lock)
		}
		if rewrote := db.Value(t, fmt.Sprintf(files, last)) != was; rewrote != step.Rewrites {
			t.Errorf("%s: rewrites is %t", step.SQL, rewrote)
		}
		undo, seen[step.Do.Action] = append(undo, step.Undo...), true
	}
	if len(seen) < 15 {
		t.Errorf("only %v were planned", seen)
	}
	for _, step := range slices.Backward(undo) {
		dbs[step.Side].Exec(t, step.SQL())
	}
	if after := dump(link.Pub) + dump(link.Sub); after != before {
		t.Errorf("after the undo:\n%s\nbefore the repair:\n%s", after, before)
	}
}

func TestCatalogsChangeWhileTheUserThinks(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	link.Pub.Exec(t, "ALTER TABLE t ADD memo text")
	options := quick
	options.Confirm = func(report.Repair) bool { link.Pub.Exec(t, "ALTER TABLE t ALTER memo TYPE int USING 0"); return true }
	if result, err := Run(t.Context(), targetOf(t, link), options); err != ErrChanged || len(result.Deeds) > 0 { //nolint:errorlint // nothing may be added to it
		t.Errorf("got %v after %+v", err, result.Deeds)
	}
}

// A run that is killed around a COMMIT cannot know how that ended. The next one asks the server.
func TestJournalAfterACrash(t *testing.T) {
	t.Parallel()
	sample, err := os.ReadFile("testdata/journal-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY, memo text)")
	link.Pub.Exec(t, "ALTER TABLE t ALTER memo SET NOT NULL")
	target := targetOf(t, link)
	plan, err := Plan(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	dir := journalDir(target.StateDir, plan.Plan.Links[0].Link)
	planWith := func(journal string) (actions []diff.Action, err error) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, journalFile), []byte(journal), 0o600); err != nil {
			t.Fatal(err)
		}
		plan, err := Plan(t.Context(), target)
		for _, step := range plan.Plan.Steps {
			actions = append(actions, step.Do.Action)
		}
		return actions, err
	}
	for end, want := range map[string][]diff.Action{"COMMIT": {diff.Wait, diff.Backfill, diff.SetNotNull}, "ROLLBACK": nil} {
		conn, xid := link.Sub.Connect(t, "postgres"), ""
		results, err := conn.PgConn().Exec(t.Context(), "BEGIN; SELECT pg_current_xact_id(); "+end).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		xid = string(results[1].Rows[0][0])
		if got, err := planWith(strings.Replace(string(sample), "777", xid, 1)); err != nil || !slices.Equal(got, want) {
			t.Errorf("after %s: got %v, %v, want %v", end, got, err, want)
		}
	}
	for journal, want := range map[string]string{string(sample[:80]): "is damaged", `{"version": 2, "owed": 1}`: "newer schemalag", "": "is damaged"} {
		if _, err := planWith(journal); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", journal, err, want)
		}
	}
}

// A snapshot's xmax is no bound on the transactions that are under way.
func TestACommitThatIsUnderWayIsWaitedFor(t *testing.T) {
	db := pgtest.Subscriber(t).NewDB(t)
	var xid string
	for range 3 {
		results, err := db.Connect(t, "postgres").PgConn().Exec(t.Context(), "BEGIN; SELECT pg_current_xact_id()").ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		xid = string(results[1].Rows[0][0])
	}
	conns := map[diff.Side]*pgx.Conn{diff.Subscriber: db.Connect(t, "app")}
	settle := func(xid string, patience time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		s := &site{servers: &servers{conns: conns}, journal: &journal{Committing: &committing{Side: diff.Subscriber, XID: xid}}}
		return s.settle(ctx)
	}
	if err := settle("99999999999", time.Minute); err != nil {
		t.Errorf("a transaction from beyond a failover: %v", err)
	}
	if settle(xid, 250*time.Millisecond) == nil {
		t.Error("an open transaction was taken to have ended")
	}
}
