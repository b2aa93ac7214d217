package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
)

// verifies runs verify, and wants these grades in its answer.
func (u *dba) verifies(code int, flags string, want ...incident.Grade) report.Verifications {
	u.t.Helper()
	var doc struct {
		Verified      bool
		Verifications report.Verifications
	}
	r := u.run(code, words("verify --wait 1m --format json "+flags)...)
	var got []incident.Grade
	err := json.Unmarshal([]byte(r.stdout), &doc)
	for _, v := range doc.Verifications {
		got = append(got, v.Grade)
	}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) || doc.Verified != (code == 0) {
		u.t.Fatalf("want %s: %v: %s", want, err, r)
	}
	return doc.Verifications
}

func TestVerifyAfterASkip(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE orders (id text PRIMARY KEY)")
	u := dbaOf(t, link, "monitor")
	contains(t, u.run(3, "verify").stdout, "Nothing to verify")
	link.Pub.Exec(t, addNickname)
	contains(t, u.run(1, "verify").stdout, "is not repaired: missing-column on public.orders.nickname")
	halt(t, link, "INSERT INTO orders VALUES ('"+secret+"', 'x')")
	v := u.verifies(2, "", incident.Failed)[0]

	slack := newSlack(t)
	d := u.with(slack.webhook()).watch()
	slack.until("is halted")
	skip := fmt.Sprintf("ALTER SUBSCRIPTION %s SKIP (lsn = '%s');", link.Name, v.Transaction.LSN)
	if link.Sub.Server.Major < 15 {
		stop(t, link)
		skip = fmt.Sprintf("SELECT pg_replication_origin_advance('pg_' || oid, '%s') FROM pg_subscription WHERE subname = '%s';"+
			"ALTER SUBSCRIPTION %[2]s ENABLE;", v.Transaction.LSN+1, link.Name)
	}
	link.Sub.Exec(t, skip)
	pgtest.Eventually(t, "the skip", func() bool { return link.TrySettle() == nil })
	lacks(t, slack.until("lost changes to public.orders.nickname"), secret) // with no repair yet
	d.stop()
	link.Sub.Exec(t, addNickname)
	link.Pub.Exec(t, "INSERT INTO orders VALUES ('later', 'y')")
	for _, format := range words("text markdown nagios json") {
		out := u.run(2, "verify", "--format", format).stdout
		contains(t, out, "has lost changes", "the subscriber lacks 1")
		lacks(t, out, secret)
	}
	contains(t, u.run(2, "verify", "--show-values", string(v.Incident[:6])).stdout, secret)
	lacks(t, u.run(0, "incidents", "show", string(v.Incident), "--format", "json").stdout, secret)

	link.Sub.Exec(t, "INSERT INTO orders VALUES ('"+secret+"', 'x')")
	u.verifies(0, "", incident.RowMatches)
	if v := u.verifies(0, "", incident.RowMatches)[0]; v.Closed.IsZero() {
		t.Errorf("it is not told as closed: %+v", v)
	}
	contains(t, u.run(3, "verify", "nonesuch").stderr, "has the id or object")
	u.on(link.Pub.DSN("monitor"), u.nowhere()).verifies(3, "", incident.NotExercised)
}

func TestVerifyRerun(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "postgres")
	refuses := func(u *dba, script string, want ...string) {
		t.Helper()
		u.write("bad.sql", script)
		contains(t, u.run(3, words("verify --rerun bad.sql --yes")...).stderr, want...)
	}
	const insert = "INSERT INTO orders VALUES (1, 1, 'x');"
	link.Pub.Exec(t, addNickname)
	refuses(u, insert, "would halt the subscription", "nothing was committed")
	link.Sub.Exec(t, addNickname)
	refuses(u, insert+"\n\n"+insert, "bad.sql: line 3: duplicate key", "nothing was committed")
	refuses(u, insert+"\nUPDATE orders\nSET nonesuch = 1", "bad.sql: line 3: column")
	refuses(u, "DELETE FROM orders", "changes no row")
	refuses(u.on(link.Pub.DSN("app"), link.Sub.DSN("app")), insert, "nothing was run", "REPLICATION")
	u.write("rerun.sql", "\ufeffBEGIN;\r\nSET synchronous_commit = off;\r\n"+insert+"\r\nCOMMIT;\r\n")
	contains(t, u.run(3, words("verify --rerun rerun.sql")...).stderr, "no terminal", "--yes")
	contains(t, u.answering("\n", 3, words("verify --rerun rerun.sql")...), insert, "[y/N]", "nothing was run")
	if got := link.Pub.Value(t, "SELECT count(*) FROM orders"); got != "0" {
		t.Fatalf("the publisher has %s rows", got)
	}

	// A mutation that crosses elsewhere proves itself alone.
	u.write("other.sql", "INSERT INTO customers VALUES (1), (2)")
	u.verifies(3, "--rerun other.sql --yes", incident.NotExercised, incident.RowMatches)
	contains(t, u.answering("y\n", 0, words("verify --wait 1m --rerun rerun.sql")...), "is verified", "public.orders.nickname")
	u.write("other.sql", "DELETE FROM customers WHERE id = 1; TRUNCATE orders")
	contains(t, u.verifies(0, "--rerun other.sql --yes", incident.RowMatches)[0].Detail, "2 changes to public.customers and public.orders")

	link.Sub.Exec(t, "DELETE FROM customers")
	u.write("other.sql", "UPDATE customers SET name = 'x'")
	contains(t, u.verifies(2, "--rerun other.sql --yes", incident.Failed)[0].Lost, "lacks 1")

	link.Sub.Exec(t, "INSERT INTO customers VALUES (3)")
	u.write("other.sql", "INSERT INTO customers VALUES (3)")
	contains(t, u.verifies(2, "--rerun other.sql --yes --wait 0s", incident.Failed, incident.Failed)[0].Detail, "stopped by row-conflict")
	refuses(u, insert, "nothing was run: the subscription is stopped")
	if left := link.Pub.Value(t, "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"); left != link.Name {
		t.Errorf("the slots are %q", left)
	}
}

// answering runs a command at a terminal on which that has been typed, and returns all its output.
func (u *dba) answering(typed string, code int, args ...string) string {
	u.t.Helper()
	keyboard, terminal, err := pty.Open()
	if err != nil {
		u.t.Fatal(err)
	}
	defer func() { _, _ = keyboard.Close(), terminal.Close() }()
	if _, err := keyboard.WriteString(typed); err != nil {
		u.t.Fatal(err)
	}
	cmd := u.command(args...)
	cmd.Stdin = terminal
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code {
		u.t.Fatalf("schemalag %s: want exit code %d, got %v:\n%s", strings.Join(args, " "), code, err, out)
	}
	return string(out)
}
