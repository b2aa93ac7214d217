package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
)

// rehearse returns the outcomes by rule, and all that was printed.
func (u *dba) rehearse(code int, flags string) (map[string]report.Rehearsal, string) {
	u.t.Helper()
	r := u.run(code, words("repair --rehearse --format json "+flags)...)
	var result struct{ Rehearsals report.Rehearsals }
	if err := json.Unmarshal([]byte(r.stdout), &result); err != nil {
		u.t.Fatalf("%v: %s", err, r)
	}
	byRule := map[string]report.Rehearsal{}
	for _, rehearsal := range result.Rehearsals {
		byRule[string(rehearsal.Rule)] = rehearsal
	}
	return byRule, r.stdout + r.stderr
}

func wantRehearsed(t *testing.T, r report.Rehearsal, mutation, failure string) {
	t.Helper()
	if r.Outcome != report.Rehearsed || !strings.Contains(r.Mutation, mutation) || !strings.Contains(r.Error, failure) || len(r.Steps) == 0 {
		t.Errorf("want %q to fail with %q and then cross, got %+v", mutation, failure, r)
	}
}

func TestRehearsalReplaysTheFailedTransaction(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY, n int)")
	u := dbaOf(t, link, "monitor")
	// A column and a table are only in the backlog.
	halt(t, link, `BEGIN; ALTER TABLE t ALTER n TYPE text, ADD gone text; INSERT INTO t VALUES (1, 'a secret', 'x'); ALTER TABLE t DROP gone;
		CREATE TABLE scratch AS SELECT 1 AS a; DROP TABLE scratch; COMMIT`)

	all, printed := u.rehearse(2, "")
	wantRehearsed(t, all["missing-column"], "from the backlog", `missing replicated column: "gone"`)
	wantRehearsed(t, all["missing-table"], "from the backlog", "")
	if strings.Contains(printed, "a secret") {
		t.Errorf("a value was shown:\n%s", printed)
	}
	wantValue(t, link.Sub, "SELECT count(*), pg_typeof(min(n)) FROM t", "0|integer")
	id := string(all["missing-column"].Incident)
	contains(t, u.run(0, "incidents", "show", id, "--format", "json").stdout, `"rehearsed-only"`, `"status": "OPEN"`)
}

func TestRehearsalComesBeforeApply(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY, n int, price numeric(8,2))")
	u := dbaOf(t, link, "postgres")
	link.Pub.Exec(t, "ALTER TABLE t ALTER n TYPE bigint; CREATE TABLE keyless (a int)")
	link.Sub.Exec(t, "CREATE TABLE keyless (a int); ALTER SUBSCRIPTION "+link.Name+" REFRESH PUBLICATION WITH (copy_data = false)")

	// Without --allow-destructive the publisher gets no replica identity.
	all, printed := u.rehearse(1, "--apply --yes")
	wantRehearsed(t, all["narrower-type"], "n = '2147483648'", "out of range for type integer")
	if r := all["no-replica-identity"]; r.Outcome != report.RehearsalFailed || !strings.Contains(r.Error, "does not have a replica identity") {
		t.Errorf("got %+v", r)
	}
	contains(t, printed, "Not applied", "--allow-destructive")
	wantValue(t, link.Sub, "SELECT pg_typeof(min(n)) FROM t", "integer")

	all, _ = u.rehearse(0, "--apply --yes --allow-destructive --include keyless")
	wantRehearsed(t, all["no-replica-identity"], "a made-up write", "does not have a replica identity")
	wantValue(t, link.Pub, "SELECT relreplident, (SELECT count(*) FROM keyless) FROM pg_class WHERE relname = 'keyless'", "f|0")
}

func TestRehearsalSaysWhatItCannotReproduce(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	link.Sub.Exec(t, "INSERT INTO t VALUES (1)")
	r := dbaOf(t, link, "postgres").run(2, words("repair --rehearse --rows --apply --yes --allow-destructive")...)
	contains(t, r.stdout, "Not applied", "NOT-REPRODUCED", "The failure could not be reproduced")
	wantValue(t, link.Sub, "SELECT id FROM t", "1")
}
