package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

var update = flag.Bool("update", false, "rewrite the sample of the rescue format")

func (u *dba) rescued(name string) (changes []backlog.Record) {
	u.t.Helper()
	for line := range strings.Lines(u.read(name)) {
		var record backlog.Record
		if strings.HasPrefix(line, `{"kind":"change"`) {
			if err := json.Unmarshal([]byte(line), &record); err != nil {
				u.t.Fatal(err)
			}
			changes = append(changes, record)
		}
	}
	return changes
}

// replay returns the statement that makes a saved change.
func replay(change backlog.Record) string {
	literal := func(c backlog.Cell) string {
		if c.Value.Text == nil {
			return "NULL"
		}
		return ident.Literal(string(c.Value.Text)) + "::" + c.Type
	}
	var names, values, key []string
	for _, c := range change.New {
		if !c.Value.Unchanged {
			names, values = append(names, ident.Quote(string(c.Name.Text))), append(values, literal(c))
		}
	}
	old := change.Old
	if old == nil {
		old = change.New
	}
	for _, c := range old {
		if c.Key {
			key = append(key, ident.Quote(string(c.Name.Text))+" = "+literal(c))
		}
	}
	return fmt.Sprintf(map[catalog.Operation]string{
		catalog.Insert: "INSERT INTO %[1]s (%[2]s) VALUES (%[3]s);\n", catalog.Update: "UPDATE %[1]s SET (%[2]s) = ROW(%[3]s) WHERE %[4]s;\n",
		catalog.Delete: "DELETE FROM %[1]s WHERE %[4]s;\n", catalog.Truncate: "TRUNCATE %[1]s;\n",
	}[change.Operation], change.Table.Text, strings.Join(names, ", "), strings.Join(values, ", "), strings.Join(key, " AND "))
}

// skipAsPrinted runs the statements in backlog's text.
func skipAsPrinted(t *testing.T, link *pgtest.Link, out string) {
	t.Helper()
	statements := regexp.MustCompile(`(?m)^  ((?:ALTER|SELECT) .*;)$`).FindAllStringSubmatch(out, -1)
	if statements == nil {
		t.Fatalf("no statement in:\n%s", out)
	}
	for _, sql := range statements {
		pgtest.Eventually(t, sql[1], func() bool { return link.Sub.Try(sql[1]) == nil }) // a worker may still hold the origin
	}
}

const notes = `CREATE TABLE notes (id int PRIMARY KEY, body text, tags text[], doc jsonb, raw bytea, at timestamptz, weight float8);
	ALTER TABLE notes ALTER body SET STORAGE EXTERNAL; CREATE TABLE log (line text);
	INSERT INTO notes (id, body) VALUES (1, repeat('x', 5000)), (2, 'old'), (3, 'gone'); INSERT INTO log VALUES ('old');`

func TestRescueAndSkipLoseNothing(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop+notes)
	link.Sub.Exec(t, ownCustomer)
	halt(t, link, `TRUNCATE log; UPDATE notes SET weight = 0.1 + 0.2::float8 WHERE id = 1; UPDATE notes SET id = 20, body = NULL WHERE id = 2;
		DELETE FROM notes WHERE id = 3;
		INSERT INTO notes VALUES (4, E'it''s\n\\ "é" \x01', '{a,NULL,"b c"}', '{"a": [1, null]}', '\x00ff', '2026-03-01 12:00:00.123456+01', 'NaN'), (5, '', '{}', 'null', '', 'infinity', -0.0);
		INSERT INTO log SELECT repeat('line', 100) || n FROM generate_series(1, 3000) n;`+newCustomer)
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1)")
	u := dbaOf(t, link, "monitor")
	left := func() string { names, _ := filepath.Glob(filepath.Join(u.dir, "*")); return fmt.Sprint(names) }

	contains(t, u.run(3, words("backlog --rescue r.jsonl --max-bytes 1MB")...).stderr, "nothing was saved")
	contains(t, dbaOf(t, link, "app").run(3, words("backlog --rescue r.jsonl")...).stderr, "nothing was saved", "ALTER ROLE app REPLICATION;")
	if left() != "[]" {
		t.Fatalf("a rescue that failed left %s", left())
	}
	u.write("r.jsonl", "precious")
	contains(t, u.run(3, words("backlog --rescue r.jsonl")...).stderr, "--force")
	u.run(3, words("backlog --rescue r.jsonl --force --max-bytes 1MB")...)
	contains(t, u.read("r.jsonl"), "precious")
	if err := os.Chmod(filepath.Join(u.dir, "r.jsonl"), 0o644); err != nil {
		t.Fatal(err)
	}

	out := u.run(2, words("backlog --rescue r.jsonl --force")...).stdout
	contains(t, out, "Saved 1 transaction with 3,007 changes to r.jsonl", "holds row values")
	lacks(t, out, secret)
	if info, err := os.Stat(filepath.Join(u.dir, "r.jsonl")); err != nil || info.Mode() != 0o600 || strings.Contains(left(), ".part") {
		t.Fatalf("got %v, %v and %s", info, err, left())
	}
	skipAsPrinted(t, link, out)
	link.Settle(t)
	contains(t, link.Sub.Value(t, "SELECT count(*), (SELECT count(*) FROM orders) FROM log"), "1|1")

	var script strings.Builder
	for _, change := range u.rescued("r.jsonl") {
		if script.WriteString(replay(change)); (change.Faults != nil) != (change.Number == 3007) {
			t.Errorf("change %d has the faults %v", change.Number, change.Faults)
		}
	}
	link.Sub.Exec(t, "BEGIN; DELETE FROM customers;"+script.String()+"COMMIT")
	for _, table := range words("customers notes log") {
		query := "SELECT t::text FROM " + table + " t ORDER BY 1"
		if difference := cmp.Diff(link.Pub.Value(t, query), link.Sub.Value(t, query)); difference != "" {
			t.Errorf("%s differs:\n%s", table, difference)
		}
	}
	contains(t, u.run(0, words("backlog --rescue none.jsonl")...).stdout, "none.jsonl was not written")
}

func TestRescueOfAnUnknownCause(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Sub.Exec(t, ownCustomer+"GRANT EXECUTE ON FUNCTION pg_show_replication_origin_status() TO app")
	xid := halt(t, link, "INSERT INTO orders SELECT n, 1 FROM generate_series(1, 100) n;"+newCustomer)
	link.Pub.Exec(t, "INSERT INTO orders VALUES (0, 1)")
	u := newDBA(t).on(link.Pub.DSN("monitor"), link.Sub.DSN("app"))
	contains(t, u.run(3, words("backlog --rescue r.jsonl --max-bytes 1kB")...).stderr, "transaction "+xid, "was not read to its end")
	out := u.run(2, words("backlog --rescue r.jsonl")...).stdout
	contains(t, out, "stops at transaction "+xid, "for a cause that was not found", "Saved 1 transaction with 101 changes", "GRANT SELECT ON public.customers TO app;")
	skipAsPrinted(t, link, out)
	link.Settle(t)
	contains(t, "|"+link.Sub.Value(t, "SELECT id FROM orders")+"|", "|0|")
}

// What differs from run to run.
var circumstances = regexp.MustCompile(`"(link|publisher|subscriber|saved_at|xid|lsn|end_lsn|committed_at|id|skip|error)":("(?:[^"\\]|\\.)*"|\d+|\[.*?\])`)

func TestRescueFormat(t *testing.T) {
	t.Parallel()
	const ascii, table = "ENCODING 'SQL_ASCII' TEMPLATE template0", `CREATE TABLE notes (id int PRIMARY KEY, body text, stars int);
		ALTER TABLE notes ALTER body SET STORAGE EXTERNAL; INSERT INTO notes VALUES (1, repeat('x', 5000), 1);`
	pub, sub := pgtest.Publisher(t).NewDB(t, ascii), pgtest.Subscriber(t).NewDB(t, ascii)
	pub.Exec(t, table+"CREATE PUBLICATION pub FOR ALL TABLES")
	sub.Exec(t, table+"ALTER TABLE notes ALTER stars SET NOT NULL")
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: "enabled = false"})
	pub.Exec(t, `BEGIN; INSERT INTO notes VALUES (2, E'caf\xe9', NULL); UPDATE notes SET id = 3 WHERE id = 1; DELETE FROM notes WHERE id = 2; TRUNCATE notes; COMMIT`)
	u := dbaOf(t, link, "monitor")
	contains(t, u.run(2, words("backlog --show-values --rescue r.jsonl")...).stdout, `body = 'caf\xe9', stars = NULL`)
	if got := string(u.rescued("r.jsonl")[0].New[1].Value.Text); got != "caf\xe9" {
		t.Errorf("got %q", got)
	}

	const path = "testdata/rescue-v1.jsonl"
	if *update {
		names := strings.NewReplacer(filepath.Dir(pub.Server.Socket()), "db1", filepath.Dir(sub.Server.Socket()), "db2")
		if err := os.WriteFile(path, []byte(names.Replace(u.read("r.jsonl"))), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	sample, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if difference := cmp.Diff(circumstances.ReplaceAllString(string(sample), "$1"), circumstances.ReplaceAllString(u.read("r.jsonl"), "$1")); difference != "" {
		t.Errorf("the format has changed (-sample +got):\n%s", difference)
	}
}
