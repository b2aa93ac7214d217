package rollout_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rollout"
)

func psql(t *testing.T, db *pgtest.DB, file string) *exec.Cmd {
	return exec.CommandContext(t.Context(), db.Server.Tool("psql"), "-X", db.DSN("postgres"), "-f", file)
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func refused(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		t.Fatalf("%s: want the refusal %q, got %v:\n%s", cmd, want, err, out)
	}
}

func wantFiles(t *testing.T, files []string, want string) {
	t.Helper()
	var got []string
	for _, file := range files {
		got = append(got, filepath.Base(file))
	}
	if !slices.Equal(got, strings.Fields(want)) {
		t.Fatalf("got the files %q, want %s", got, want)
	}
}

func TestFilesTakeTwoSubscribersThroughRenames(t *testing.T) {
	t.Parallel()
	const change = "ALTER TABLE customers RENAME name TO title;\nALTER TABLE customers RENAME note TO remark;"
	a := pgtest.NewLink(t, shop)
	second := pgtest.Subscriber(t).NewDB(t)
	second.Exec(t, shop)
	b := pgtest.Subscribe(t, a.Pub, second, pgtest.LinkOptions{})
	a.Pub.Exec(t, "INSERT INTO customers VALUES (1, 'al', 'old', ''), (2, 'bo', 'old', '')")
	b.Settle(t)

	plans := []report.Rollout{planner(t, "a", a)(t, change, ""), planner(t, "b", b)(t, change, "")}
	for _, plan := range plans {
		example{phases: "expand migrate wait contract backfill"}.check(t, plan)
	}
	files, err := rollout.Write(filepath.Join(t.TempDir(), "plan"), plans, false)
	must(t, err)
	wantFiles(t, files, `01-subscriber-expand-a.sql 02-subscriber-expand-b.sql 03-publisher-migrate.sql
		04-publisher-wait-a.sql 05-subscriber-contract-a.sql 06-subscriber-backfill-a.sh
		07-publisher-wait-b.sql 08-subscriber-contract-b.sql 09-subscriber-backfill-b.sh README.md`)
	if text, _ := os.ReadFile(files[4]); !strings.Contains(string(text), "-- change.sql:2\nALTER TABLE customers RENAME note TO remark;") {
		t.Errorf("the user's statement lacks its place:\n%s", text)
	}
	refused(t, psql(t, b.Sub, files[0]), "this script is for the subscriber")
	refused(t, psql(t, a.Sub, files[2]), "this script is for the publisher")

	run(t, psql(t, a.Sub, files[0]))
	run(t, psql(t, b.Sub, files[1]))
	// One subscriber falls behind, with a change of the old shape in its backlog.
	a.Sub.Exec(t, "ALTER SUBSCRIPTION "+a.Name+" DISABLE")
	pgtest.Eventually(t, "the worker to end", func() bool {
		return a.Pub.Value(t, fmt.Sprintf("SELECT active FROM pg_replication_slots WHERE slot_name = '%s'", a.Name)) == "f"
	})
	a.Pub.Exec(t, "INSERT INTO customers VALUES (3, 'cy', 'before', '')")
	run(t, psql(t, a.Pub, files[2]))
	a.Pub.Exec(t, "INSERT INTO customers VALUES (4, 'di', 'after', ''); UPDATE customers SET title = 'Al', remark = NULL WHERE id = 1")
	wait := psql(t, a.Pub, files[3])
	must(t, wait.Start())
	pgtest.Eventually(t, "the wait to wait", func() bool {
		return a.Pub.Value(t, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'") == "1"
	})
	a.Sub.Exec(t, "ALTER SUBSCRIPTION "+a.Name+" ENABLE")
	must(t, wait.Wait())
	run(t, psql(t, a.Pub, files[6]))

	for i, link := range []*pgtest.Link{a, b} {
		run(t, psql(t, link.Sub, files[4+3*i]))
		backfill := exec.CommandContext(t.Context(), "sh", files[5+3*i], "--yes", "--state-dir", t.TempDir(),
			"--publisher", link.Pub.DSN("postgres"), "--subscriber", link.Sub.DSN("postgres"))
		backfill.Env = append(os.Environ(), "PATH="+filepath.Dir(pgtest.Binary(t)))
		run(t, backfill)
		for _, query := range []string{"SELECT * FROM customers ORDER BY id", "SELECT * FROM named ORDER BY id", "SELECT pg_get_indexdef('by_name'::regclass)"} {
			if got, want := link.Sub.Value(t, query), link.Pub.Value(t, query); got != want {
				t.Errorf("%s: the subscriber has\n%s\nand the publisher\n%s", query, got, want)
			}
		}
	}
}

func phase(kind report.PhaseKind, side diff.Side, statements ...string) report.Phase {
	p := report.Phase{Kind: kind, Side: side}
	for _, sql := range statements {
		p.Batches = append(p.Batches, report.Batch{Statements: []report.Statement{{Statement: migration.Statement{SQL: sql, Words: strings.Fields(sql)}}}})
	}
	return p
}

func passed(pair string, phases ...report.Phase) report.Rollout {
	return report.Rollout{Pair: pair, Subscriptions: []string{pair}, Publications: []string{"pub"}, Phases: phases, Play: report.Play{Passed: true}}
}

func TestAFailedPlanDoesNotRun(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	plan := passed(link.Name, phase(report.ExpandPhase, diff.Subscriber, "CREATE TABLE made ()"), phase(report.BackfillPhase, diff.Subscriber))
	failed := passed("other")
	failed.Play = report.Play{Failure: "It halted."}
	dir := t.TempDir()
	files, err := rollout.Write(dir, []report.Rollout{plan, failed}, false)
	must(t, err)
	refused(t, psql(t, link.Sub, files[0]), "This plan failed on the twin")
	refused(t, exec.CommandContext(t.Context(), "sh", files[1]), "This plan failed on the twin")
	if text, _ := os.ReadFile(files[2]); strings.Count(string(text), "NOT SAFE") != 2 {
		t.Errorf("the README does not warn:\n%s", text)
	}

	if _, err := rollout.Write(dir, []report.Rollout{plan}, false); !errors.Is(err, rollout.ErrNotEmpty) {
		t.Fatalf("got %v for a folder with a plan", err)
	}
	must(t, os.WriteFile(filepath.Join(dir, "00-mine.sql"), nil, 0o600))
	files, err = rollout.Write(dir, []report.Rollout{plan}, true)
	must(t, err)
	left, _ := filepath.Glob(filepath.Join(dir, "*"))
	wantFiles(t, left, "00-mine.sql 01-subscriber-expand.sql 02-subscriber-backfill.sh README.md")
	// As from dumps, the guard knows the subscription alone.
	refused(t, psql(t, link.Pub, files[0]), "this script is for the subscriber that has")
	run(t, psql(t, link.Sub, files[0]))
}

func TestWriteCutsTheMigrationForAnySubscriber(t *testing.T) {
	t.Parallel()
	migrate := func(statements ...string) report.Phase {
		return phase(report.MigratePhase, diff.Publisher, statements...)
	}
	wait := phase(report.WaitPhase, diff.Publisher)
	a := passed("a", migrate("SET search_path = shop", "one", "two"), wait)
	b := passed("b", migrate("SET search_path = shop", "one"), phase(report.DrainPhase, diff.Publisher), phase(report.SwitchPhase, diff.Subscriber), migrate("two"), wait)
	files, err := rollout.Write(t.TempDir(), []report.Rollout{a, b}, false)
	must(t, err)
	wantFiles(t, files, `01-publisher-migrate.sql 02-publisher-drain-b.sql 03-subscriber-switch-b.sql 04-publisher-migrate.sql
		05-publisher-wait-a.sql 06-publisher-wait-b.sql README.md`)
	if text, _ := os.ReadFile(files[3]); !strings.Contains(string(text), "SET search_path = shop;") || strings.Contains(string(text), "\none;") {
		t.Errorf("the second part of the migration needs the settings of the first, and no more:\n%s", text)
	}

	if _, err := rollout.Write(t.TempDir(), []report.Rollout{a, passed("c", migrate("SET search_path = shop", "one", "three"))}, false); err == nil {
		t.Error("two migrations of one publisher were taken for one")
	}
	a.Subscriber = catalog.Server{Database: "middle"}
	b.Publisher = a.Subscriber
	if _, err := rollout.Write(t.TempDir(), []report.Rollout{a, b}, false); err == nil || !strings.Contains(err.Error(), "chain") {
		t.Errorf("got %v for a chain", err)
	}
}
