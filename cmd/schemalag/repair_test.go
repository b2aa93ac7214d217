package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// planned is the JSON of repair.
type planned struct {
	Headline, Plan string
	Verdict        diff.Impact
	Containment    []struct{ What, Undo string }
	Steps, Done    []plannedStep
	Saved          []string
	Verifications  []struct{ Grade string }
}

type plannedStep struct {
	Link, Reason, Lock, Manual, Held, Failure, LSN string
	Side                                           diff.Side
	Action                                         diff.Action
	SQL, Undo                                      []string
	Rewrites, Destroys, Destructive                bool
}

func (u *dba) repair(code int, flags string) (p planned) {
	u.t.Helper()
	r := u.run(code, words("repair --format json "+flags)...)
	if err := json.Unmarshal([]byte(r.stdout), &p); err != nil {
		u.t.Fatalf("%v: %s", err, r)
	}
	return p
}

func wantActions(t *testing.T, steps []plannedStep, want string) {
	t.Helper()
	var got []string
	for _, s := range steps {
		got = append(got, string(s.Action))
	}
	if !slices.Equal(got, words(want)) {
		t.Fatalf("got the steps %q, want %q:\n%+v", got, want, steps)
	}
}

func wantValue(t *testing.T, db *pgtest.DB, query, want string) {
	t.Helper()
	if got := db.Value(t, query); got != want {
		t.Fatalf("%s: got %q, want %q", query, got, want)
	}
}

const addRegion = "ALTER TABLE customers ADD COLUMN region text NOT NULL DEFAULT 'eu';"

func TestRepairPlansThenApplies(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "postgres")
	contains(t, u.run(0, "repair").stdout, "Nothing to repair")
	link.Pub.Exec(t, "INSERT INTO customers VALUES (1, 'al')")
	link.Settle(t)
	halt(t, link, addRegion+"INSERT INTO customers VALUES (2, 'bo', 'us')")

	plan := u.repair(2, "")
	wantActions(t, plan.Steps, "add-column wait backfill set-not-null")
	if plan.Steps[1].LSN == "" || len(plan.Containment) == 0 || slices.ContainsFunc(plan.Steps, func(s plannedStep) bool { return s.Destructive || s.Reason == "" || s.Lock == "" }) {
		t.Fatalf("the plan is incomplete: %+v", plan)
	}
	contains(t, u.run(2, "repair").stdout, "Containment", "ALTER TABLE public.customers DROP COLUMN region;", "--apply --plan "+plan.Plan)
	if _, err := os.Stat(u.stateDir()); err == nil {
		t.Error("a plan has left state")
	}
	contains(t, u.answering("n\n", 3, "repair", "--apply"), "Run 4 of these 4 steps?", "Nothing was changed")

	link.Sub.Exec(t, "CREATE TABLE aside ()")
	contains(t, u.run(3, "repair", "--apply", "--yes", "--plan", plan.Plan).stderr, "the catalogs have changed since the plan")
	wantValue(t, link.Sub, "SELECT * FROM customers", "1|al")

	contains(t, u.answering("y\n", 0, "repair", "--apply", "--plan", u.repair(2, "").Plan), "Repaired in 3 steps", "1 updated")
	wantValue(t, link.Sub, "SELECT * FROM customers ORDER BY id", "1|al|eu\n2|bo|us")
	contains(t, u.run(0, "verify").stdout, "is verified")
	logs, _ := filepath.Glob(filepath.Join(u.stateDir(), "repair", "*", "*"))
	if len(logs) != 1 {
		t.Fatalf("want the log alone, got %q", logs)
	}
	contains(t, u.read(strings.TrimPrefix(logs[0], u.dir)), `"undo":["ALTER TABLE public.customers DROP COLUMN region;"]`, `"event":"done"`)
}

func TestRepairHoldsWhatIsDestructive(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "postgres")
	link.Sub.Exec(t, "INSERT INTO customers VALUES (1, 'a secret')")
	halt(t, link, addNickname+"INSERT INTO orders VALUES (1, 5, 'scratch'); ALTER TABLE orders DROP nickname; INSERT INTO customers VALUES (1, 'al')")

	// The temporary column lets the next fault show.
	held := u.repair(2, "--apply --yes")
	wantActions(t, held.Steps, "delete-conflicts wait backfill drop-column")
	contains(t, held.Steps[0].Held, "--allow-destructive")
	wantValue(t, link.Sub, "SELECT name FROM customers", "a secret")

	r := u.run(0, words("repair --apply --yes --allow-destructive")...)
	lacks(t, r.stdout+r.stderr, "a secret", "scratch")
	wantValue(t, link.Sub, "SELECT * FROM customers, orders", "1|al|1|5")
	files, _ := filepath.Glob(filepath.Join(u.stateDir(), "repair", "*", "rows-*"))
	if len(files) != 1 {
		t.Fatalf("the saved files are %q", files)
	}
	contains(t, r.stdout, files[0])
	contains(t, u.read(strings.TrimPrefix(files[0], u.dir)), `"name":"a secret"`, `"nickname":"scratch"`)
	if info, err := os.Stat(files[0]); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the saved rows are not private: %v, %v", info, err)
	}
}

func TestRepairRemembersWhatIsOwed(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "postgres")
	halt(t, link, addNickname+"INSERT INTO orders VALUES (1, 5, 'x'); ALTER TABLE orders DROP nickname")
	contains(t, u.repair(1, "--apply --yes").Headline, "unfinished")
	wantActions(t, u.repair(1, "").Steps, "wait drop-column")

	// The column is no scaffolding once the publisher sends it again.
	link.Pub.Exec(t, addNickname)
	wantActions(t, u.repair(0, "").Steps, "")
	link.Pub.Exec(t, "ALTER TABLE orders DROP nickname")
	wantActions(t, u.repair(0, "--apply --yes --forget").Done, "")
	wantActions(t, u.repair(0, "").Steps, "")
}

func TestRepairGivesWayToLocks(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "postgres")
	link.Pub.Exec(t, addNickname)
	reader := link.Sub.Connect(t, "postgres")
	if _, err := reader.Exec(t.Context(), "BEGIN; TABLE orders"); err != nil {
		t.Fatal(err)
	}
	contains(t, u.repair(1, "--apply --yes --lock-timeout 20ms --retries 1").Steps[0].Manual, "not free in 2 tries")

	patient := u.background(words("repair --apply --yes --lock-timeout 50ms --retries 1000")...)
	patient.logs("the lock is taken")
	contains(t, u.run(3, words("repair --apply --yes")...).stderr, "another schemalag repair")
	reader.Close(t.Context())
	if <-patient.done; !patient.cmd.ProcessState.Success() {
		t.Fatal(patient.cmd.ProcessState)
	}
	u.run(0, "check")
}

// A table's owner can make DDL run their code, so it must not run with our rights.
func TestRepairRunsAsTheOwner(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE notes (id int PRIMARY KEY, n int); ALTER TABLE notes OWNER TO app; GRANT CREATE ON SCHEMA public TO app")
	link.Pub.Exec(t, "INSERT INTO notes VALUES (1, 1)")
	link.Settle(t)
	link.Sub.Exec(t, `CREATE TABLE seen (who text, path text); GRANT INSERT ON seen TO PUBLIC;
		CREATE FUNCTION tell() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
			INSERT INTO public.seen VALUES (current_user, current_setting('search_path')); END $$;
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'an ordinary trigger has fired'; END $$;
		CREATE TRIGGER refuse BEFORE UPDATE ON notes FOR EACH ROW EXECUTE FUNCTION refuse();
		CREATE EVENT TRIGGER tell ON ddl_command_end EXECUTE FUNCTION tell()`)
	link.Pub.Exec(t, "ALTER TABLE notes ALTER n TYPE bigint, ADD memo text DEFAULT 'none'")
	dbaOf(t, link, "postgres").repair(0, "--apply --yes")
	wantValue(t, link.Sub, "SELECT DISTINCT * FROM seen", `app|""`)
	wantValue(t, link.Sub, "TABLE notes", "1|1|none")
}

func TestRepairKeepsViewsAsTheyWere(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Sub.Exec(t, `CREATE VIEW "big; --" WITH (security_barrier) AS SELECT id, total FROM orders WHERE total > 5;
		ALTER VIEW "big; --" OWNER TO app; GRANT SELECT ON orders TO app; GRANT SELECT (id), UPDATE ON "big; --" TO applier WITH GRANT OPTION;
		COMMENT ON COLUMN "big; --".total IS 'it''s gross'; ALTER VIEW "big; --" ALTER total SET DEFAULT 6;
		CREATE MATERIALIZED VIEW top AS SELECT max(id) AS id FROM "big; --"; CREATE UNIQUE INDEX ON top (id);
		ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC`)
	const views = `SELECT relname, relowner::regrole, reloptions, relispopulated, relhasindex, coalesce(relacl, acldefault('r', relowner)), attname, attacl, atthasdef,
		col_description(attrelid, attnum) FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 WHERE relname IN ('big; --', 'top') ORDER BY 1, attnum`
	before := link.Sub.Value(t, views)
	link.Pub.Exec(t, "ALTER TABLE orders ALTER id TYPE bigint")
	done := dbaOf(t, link, "postgres").repair(0, "--apply --yes --allow-destructive").Done
	wantActions(t, done, "drop-view drop-view alter-type create-view create-view wait backfill")
	wantValue(t, link.Sub, views, before)
}

func TestRepairOfAChain(t *testing.T) {
	t.Parallel()
	first := pgtest.NewLink(t, shop)
	first.Sub.Exec(t, "CREATE PUBLICATION pub FOR ALL TABLES")
	last := pgtest.Publisher(t).NewDB(t)
	last.Exec(t, shop)
	second := pgtest.Subscribe(t, first.Sub, last, pgtest.LinkOptions{})
	first.Pub.Exec(t, "INSERT INTO customers VALUES (1, 'al')")
	first.Settle(t)
	second.Settle(t)
	halt(t, first, "CREATE TYPE tier AS ENUM ('gold'); ALTER TABLE customers ADD tier tier DEFAULT 'gold'; INSERT INTO customers VALUES (2, 'bo')")

	u := dbaOf(t, first, "postgres")
	if step := u.repair(2, "").Steps[1]; !step.Destructive {
		t.Errorf("a reader that is not in the plan must be feared: %+v", step)
	}
	u = u.offline()
	u.write("chain.yaml", "links:\n"+entry("ab", first.Pub.DSN("postgres"), first.Sub.DSN("postgres"))+entry("bc", first.Sub.DSN("postgres"), last.DSN("postgres")))
	done := u.repair(0, "--config chain.yaml --apply --yes").Done
	wantActions(t, done, "create-type add-column create-type add-column wait backfill wait")
	if done[1].Link != second.Name || done[3].Link != first.Name {
		t.Errorf("the last reader was not first: %+v", done)
	}
	wantValue(t, last, "TABLE customers ORDER BY id", "1|al|gold\n2|bo|gold")
}

func TestRepairScripts(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop+"CREATE TABLE logs (line text)")
	link.Pub.Exec(t, "ALTER TABLE orders ADD \"x\n\\! echo $$ :y\" text; ALTER TABLE customers RENAME name TO title;"+addRegion)
	u := dbaOf(t, link, "postgres")
	psql := func(db *pgtest.DB, side string) (string, error) {
		cmd := exec.CommandContext(t.Context(), db.Server.Tool("psql"), "-X", db.DSN("postgres"))
		cmd.Env, cmd.Stdin = db.Server.Env(), strings.NewReader(u.run(1, "repair", "--format", "sql", "--side", side).stdout)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	contains(t, u.run(1, "repair", "--format", "sql").stdout, "Script for the subscriber", "Script for the publisher", "-- ALTER TABLE public.customers ALTER COLUMN region SET NOT NULL;")
	if out, err := psql(link.Pub, "subscriber"); err == nil || !strings.Contains(out, "this script is for the subscriber") {
		t.Fatalf("the script ran on the wrong side: %v\n%s", err, out)
	}
	for side, db := range map[string]*pgtest.DB{"subscriber": link.Sub, "publisher": link.Pub} {
		if out, err := psql(db, side); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	u.run(0, "check")
}
