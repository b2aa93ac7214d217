package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/report"
)

const (
	shopReports = `
CREATE VIEW revenue AS SELECT sum(total) FROM orders;
CREATE MATERIALIZED VIEW names AS SELECT name FROM customers;
ALTER MATERIALIZED VIEW names OWNER TO app;
CREATE FUNCTION largest() RETURNS numeric LANGUAGE sql AS 'SELECT max(total) FROM orders';`

	shopContract = `apiVersion: v3.1.0
kind: DataContract
id: sales
version: 1.0.0
status: active
team: {name: sales, members: [{username: sales-team, role: owner}]}
schema:
  - name: orders
    properties:
      - {name: total, physicalType: numeric}
      - {name: id, physicalType: uuid}
`
)

func TestPreflightListsTheBlastRadius(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop+"CREATE TABLE logs (id int PRIMARY KEY, line text)")
	link.Sub.Exec(t, shopReports)
	u := withTwins(t, link)
	u.write("sales.yaml", shopContract)
	u.write("up.sql", `ALTER TABLE customers DROP name CASCADE;
		ALTER TABLE orders RENAME total TO cents;
		ALTER TABLE logs RENAME TO journal; ALTER TABLE journal ALTER line TYPE varchar;`)
	var p struct {
		preflighted
		Radius []report.Touch
	}
	r := u.run(2, words("preflight up.sql --contract sales.yaml --format json")...)
	if err := json.Unmarshal([]byte(r.stdout), &p); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, touch := range p.Radius {
		got = append(got, fmt.Sprintf("%s %s%s %s", touch.Kind, touch.Object, touch.Sides, touch.Dependents))
	}
	const total = "[contract sales 1.0.0 (owner sales-team) view public.revenue (owner postgres) function public.largest() (owner postgres, found by name only)]"
	if d := cmp.Diff([]string{
		"removed public.customers.name[publisher subscriber] [materialized view public.names (owner app)]",
		"renamed public.logs[publisher subscriber] []",
		"retyped public.logs.line[publisher subscriber] []",
		"renamed public.orders.total[publisher subscriber] " + total,
		"removed public.names[subscriber] []",
	}, got); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
	var lines []string
	for _, f := range p.Findings {
		lines = append(lines, fmt.Sprintln(f.Rule, f.Object, f.Line, f.Dependents))
	}
	findings := strings.Join(lines, "")
	contains(t, findings, "contract-renamed public.orders.total 2 "+total)
	// The promise about id is broken in production already.
	lacks(t, findings, "contract-retyped")
	if len(p.Older) != 1 || p.Older[0].Rule != "contract-retyped" {
		t.Errorf("the older findings are %+v", p.Older)
	}

	u.write("pub.dump", pgDump(t, link.Pub))
	u.write("sub.dump", pgDump(t, link.Sub))
	u.write("wide.sql", "ALTER TABLE orders ALTER total TYPE float8;")
	fromDumps := "preflight --subscriber-ddl wide.sql --publisher-dump pub.dump --subscriber-dump sub.dump --contract "
	contains(t, u.offline().run(3, words(fromDumps+"sales.yaml")...).stdout,
		"The migration fails", "REFUSED  public.orders.total", "- contract sales 1.0.0 (owner sales-team)", "- view public.revenue", "- function public.largest()")
	contains(t, u.offline().run(3, words(fromDumps+"wide.sql")...).stderr, "a contract cannot be read: ", "wide.sql")
}
