package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
)

type preflighted struct {
	Headline string
	Verdict  diff.Impact
	Findings []struct {
		diff.Finding
		report.Place
	}
	Orders []report.Order
	Older  []diff.Finding
	Files  []string
}

func (u *dba) preflight(code int, flags string) (p preflighted) {
	u.t.Helper()
	r := u.run(code, words("preflight --format json "+flags)...)
	if err := json.Unmarshal([]byte(r.stdout), &p); err != nil {
		u.t.Fatalf("%v: %s", err, r)
	}
	return p
}

// withTwins returns a DBA whose twins are of the servers' version.
func withTwins(t *testing.T, link *pgtest.Link) *dba {
	return dbaOf(t, link, "monitor").with("SCHEMALAG_PG_BINDIR=" + link.Sub.Server.BinDir)
}

func TestPreflightSaysWhichSideGoesFirst(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop+"CREATE TABLE logs (line text)")
	u := withTwins(t, link)
	u.write("drop.sql", "\ufeffALTER TABLE customers DROP name;\r\n")
	p := u.preflight(0, "drop.sql")
	if order := p.Orders[0]; order.First != diff.Publisher || order.Tried[diff.Subscriber] != diff.Halts || len(p.Findings) > 0 {
		t.Errorf("got %+v", p)
	}
	// The keyless table is production's own trouble, under the ID that check gives it.
	if older := u.json(1, "check").Findings[0]; len(p.Older) != 1 || p.Older[0].ID != older.ID {
		t.Errorf("the older findings are %+v, want %+v", p.Older, older)
	}
	contains(t, p.Headline, "is safe", "the publisher first")
	wantValue(t, link.Pub, "SELECT count(name) FROM customers", "0")
}

func TestPreflightPointsToTheLine(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, "INSERT INTO customers VALUES (1, 'a secret')")
	u := withTwins(t, link)
	u.write("wide.sql", "BEGIN;\nCOMMENT ON TABLE orders IS 'id';\n\nALTER TABLE orders\n  ALTER id TYPE bigint;\nCOMMIT;\nALTER TABLE orders ALTER id TYPE int;\n")
	p := u.preflight(2, "--publisher-ddl wide.sql")
	if f := p.Findings[0]; len(p.Findings) != 1 || f.Place != (report.Place{File: "wide.sql", Line: 4, Side: diff.Publisher, Passing: true}) || f.Status != diff.Reproduced {
		t.Fatalf("got %+v", p.Findings)
	}
	contains(t, p.Findings[0].Error, "is out of range for type integer")

	u.write("cast.sql", "SELECT 1;\nALTER TABLE customers ALTER name TYPE int USING name::int;\n")
	r := u.run(3, words("preflight cast.sql --format github")...)
	contains(t, r.stdout, "file=cast.sql,line=2", "invalid input syntax for type integer")
	lacks(t, r.stdout+r.stderr, "a secret")
}

func TestPreflightFromABundleWritesAPlan(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop+"CREATE TABLE flyway_schema_history (installed_rank int PRIMARY KEY)")
	u := withTwins(t, link)
	u.run(0, words("snapshot --bundle shop.json")...)
	if err := os.Mkdir(filepath.Join(u.dir, "sql"), 0o700); err != nil {
		t.Fatal(err)
	}
	u.write("sql/V2__old.sql", "CREATE TABLE orders ();")
	u.write("sql/V10__refunds.sql", "CREATE TABLE refunds (id int PRIMARY KEY);\nALTER TABLE customers ADD token uuid DEFAULT gen_random_uuid();")
	contains(t, u.offline().run(0, words("preflight --bundle shop.json sql --after 10")...).stdout, "nothing to judge")
	contains(t, u.offline().run(3, words("preflight --bundle shop.json sql --plan sql")...).stderr, "sql is not empty")
	p := u.offline().preflight(2, "--bundle shop.json sql --after 2 --plan rollout")
	var got []string
	for _, f := range p.Findings {
		got = append(got, string(f.Rule)+" "+f.Object.String()+" "+f.String())
	}
	contains(t, strings.Join(got, "\n"), "values-differ public.customers.token sql/V10__refunds.sql:2", "table-not-subscribed public.refunds sql/V10__refunds.sql:1",
		"shared-ledger public.flyway_schema_history")
	if len(p.Files) < 4 {
		t.Errorf("the plan has the files %q", p.Files)
	}
}

func TestPreflightSeesPastOlderFindingsAndItsOwnRows(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop+`
		CREATE TABLE fares (id int PRIMARY KEY, price int, tax numeric(6,3), code varchar(30));
		CREATE TABLE stock (id int PRIMARY KEY, unit text)`)
	link.Sub.Exec(t, "ALTER TABLE fares ALTER tax TYPE numeric(6,1), ALTER code TYPE varchar(20); ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	link.Pub.Exec(t, `INSERT INTO fares VALUES (1, 1250, 0.125, 'a'); INSERT INTO stock VALUES (1, 'kg');
		INSERT INTO customers SELECT n, 'al' FROM generate_series(1, 30) n`)
	u := withTwins(t, link)
	u.write("pub.sql", `COMMENT ON TABLE stock IS 'a write lands here';
		ALTER TABLE stock ADD CHECK (unit = 'kg');
		ALTER TABLE fares ALTER price TYPE int USING price / 100;
		ALTER TABLE customers ALTER name TYPE text USING lower(name);
		ALTER TABLE stock ALTER unit TYPE text USING lower(unit);`)
	u.write("sub.sql", "ALTER TABLE fares ALTER code TYPE varchar(10);")
	for flags, want := range map[string]string{
		"--publisher-ddl pub.sql":  "diverges public.fares.price:3, open public.customers:4",
		"--subscriber-ddl sub.sql": "halts public.fares.code:1",
	} {
		var got []string
		for _, f := range u.preflight(2, flags).Findings {
			got = append(got, fmt.Sprintf("%s %s:%d", f.Impact, f.Object, f.Line))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q, want %s", flags, got, want)
		}
	}
}
