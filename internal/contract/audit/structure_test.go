package audit

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/pgtest"
)

const (
	payments      = "CREATE TABLE t (id int PRIMARY KEY, amount bigint NOT NULL, note text)"
	paymentsTerms = "properties: [{name: id, required: true}, {name: amount, physicalType: int8, required: true}, {name: note}]"
	events        = "CREATE TABLE t (id int PRIMARY KEY, payload jsonb, total_cents bigint)"
	oldMapper     = "customProperties: [{property: mapper, value: [{column: total_cents, key: total_cents}]}]"
)

var structureCases = []struct {
	name string
	// create and terms default to payments. both, pub and sub change it, after the earlier snapshot.
	create, terms, both, pub, sub string
	unpublished, forgetful        bool
	want                          []string
}{
	{name: "as promised"},
	{name: "renamed on both sides", both: "ALTER TABLE t RENAME amount TO x", want: []string{"renamed t.amount: On both sides, it has been renamed to x"}},
	{name: "renamed, with no history", both: "ALTER TABLE t RENAME amount TO x", forgetful: true, want: []string{"renamed t.amount: may now be x (a guess"}},
	{name: "dropped and added", both: "ALTER TABLE t DROP amount, ADD amount_cents bigint", want: []string{"gone t.amount: both sides"}},
	{name: "dropped and another added, with no history", both: "ALTER TABLE t DROP note, ADD x text", forgetful: true, want: []string{"gone t.note"}},
	{name: "dropped on the publisher", pub: "ALTER TABLE t DROP note", want: []string{"gone t.note: On the publisher"}},
	{name: "table renamed", both: "ALTER TABLE t RENAME TO u", want: []string{"renamed t: has been renamed to … .u"}},
	{name: "table renamed, with no history", both: "ALTER TABLE t RENAME TO u", forgetful: true, want: []string{"renamed t: a guess"}},
	{name: "table dropped on the subscriber", sub: "DROP TABLE t", forgetful: true, want: []string{"gone t: On the subscriber"}},
	{name: "table that only the publisher has", sub: "DROP TABLE t", forgetful: true, unpublished: true},
	{name: "retyped", both: "ALTER TABLE t ALTER amount TYPE numeric(12,2)", want: []string{"retyped t.amount: as int8 … it is numeric(12,2)"}},
	{name: "nullable", both: "ALTER TABLE t ALTER amount DROP NOT NULL", want: []string{"required t.amount: On the publisher"}},
	{name: "a looser subscriber", sub: "ALTER TABLE t ALTER amount DROP NOT NULL"},
	{name: "a looser table that is no copy", sub: "ALTER TABLE t ALTER amount DROP NOT NULL", unpublished: true, want: []string{"required t.amount: On the subscriber"}},
	{name: "required by a CHECK", both: "ALTER TABLE t ALTER amount DROP NOT NULL, ADD CHECK (amount IS NOT NULL AND amount > 0)"},
	{name: "a CHECK that passes NULL", both: "ALTER TABLE t ALTER amount DROP NOT NULL, ADD CHECK (amount > 0)", want: []string{"required t.amount"}},
	{name: "required by a domain", both: "CREATE DOMAIN cents AS bigint NOT NULL; ALTER TABLE t ALTER amount DROP NOT NULL, ALTER amount TYPE cents"},
	{
		name: "a column that is not sent", pub: "ALTER TABLE t DROP note, ADD note text GENERATED ALWAYS AS (id::text) STORED",
		want: []string{"gone t.note: On the subscriber, its values do not arrive"},
	},
	{name: "the subscriber's own column", sub: "ALTER TABLE t ADD seen date NOT NULL DEFAULT now()", terms: "properties: [{name: seen, required: true}]"},
	{
		name: "spellings",
		create: `CREATE DOMAIN code AS varchar(20); CREATE TYPE "State" AS ENUM ('a');
			CREATE TABLE t (a varchar(20), b code, c code, d int[], e timestamptz, f numeric(10), g float8, h "State", i code[], j char(3), k int, l text, m numeric(12,2))`,
		terms: `properties: [{name: a, physicalType: "VARCHAR(20)"}, {name: b, physicalType: "character varying (20)"}, {name: c, physicalType: code},
			{name: d, physicalType: "integer ARRAY"}, {name: e, physicalType: "TIMESTAMP(6) WITH TIME ZONE"}, {name: f, physicalType: "decimal(10,0)"},
			{name: g, physicalType: double precision}, {name: h, physicalType: '"State"'}, {name: i, physicalType: "varchar[]"},
			{name: j, physicalType: "CHARACTER(3)"}, {name: k, physicalType: serial}, {name: l, physicalType: "VARCHAR2(18)"}, {name: m, physicalType: NUMBER}]`,
	},
	{
		name: "other types", create: "CREATE TABLE t (a varchar(30), b int, c timestamp, d text, e numeric, f bool, g varchar(5), h text, i timestamptz)",
		terms: `properties: [{name: a, physicalType: "varchar(20)"}, {name: b, physicalType: "int[]"}, {name: c, physicalType: timestamptz}, {name: d, physicalType: mood},
			{name: e, logicalType: integer}, {name: f, physicalType: STRING}, {name: g, physicalType: text}, {name: h, logicalType: number}, {name: i, logicalType: date}]`,
		want: []string{"retyped t.a", "retyped t.b", "retyped t.c", "retyped t.d", "retyped t.e", "retyped t.f", "retyped t.g"},
	},
	{
		name: "a mapper that reads a key of before", create: events,
		terms: "properties: [{name: total_cents}, {name: payload, properties: [{name: amount_cents}], " + oldMapper + "}]",
		want:  []string{"mapper t.payload: no key total_cents, which has probably become amount_cents … t.total_cents is not at fault"},
	},
	{name: "a mapper that reads a key that is not listed", create: events, terms: "properties: [{name: payload, properties: [{name: kind}], " + oldMapper + "}]"},
	{
		name: "a mapper that fills no column", create: events, both: "ALTER TABLE t DROP total_cents",
		terms: "properties: [{name: payload, " + oldMapper + "}]", want: []string{"mapper t.payload: which is not there"},
	},
}

func TestStructure(t *testing.T) {
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	var create, publish, changePub, changeSub strings.Builder
	for i, c := range structureCases {
		create.WriteString(inSchema(i, cmp.Or(c.create, payments)))
		if !c.unpublished {
			fmt.Fprintf(&publish, "ALTER PUBLICATION pub ADD TABLE s%d.t;", i)
		}
		changePub.WriteString(inSchema(i, c.both+";"+c.pub))
		changeSub.WriteString(inSchema(i, c.both+";"+c.sub))
	}
	pub.Exec(t, create.String()+"CREATE PUBLICATION pub;"+publish.String())
	sub.Exec(t, create.String())
	before := catalog.File{Publisher: snapshot(t, pub), Subscriber: snapshot(t, sub)}
	pub.Exec(t, changePub.String())
	sub.Exec(t, changeSub.String())
	now := catalog.File{Publisher: snapshot(t, pub), Subscriber: snapshot(t, sub)}
	links := []diff.Link{{Pair: diff.Pair{Publisher: now.Publisher, Subscriber: now.Subscriber, Publications: []string{"pub"}}}}

	for i, c := range structureCases {
		t.Run(c.name, func(t *testing.T) {
			site := contract.Site{File: now, Links: links}
			if !c.forgetful {
				site.Earlier = func() []catalog.File { return []catalog.File{before} }
			}
			terms := version(t, i, "1.0.0", cmp.Or(c.terms, paymentsTerms))
			result := Structure(site, []*contract.Contract{terms})
			expect(t, result.Findings, c.want...)
			if c.want == nil && result.Held < 2 {
				t.Errorf("only %d promises were checked", result.Held)
			}
			terms.Status = contract.Retired
			expect(t, Structure(site, []*contract.Contract{terms}).Findings)
		})
	}

	t.Run("a new version's events and an old version's mapper", func(t *testing.T) {
		i := len(structureCases) - 2
		expect(t, Structure(contract.Site{File: now}, []*contract.Contract{
			version(t, i, "1.0.0", "properties: [{name: payload, properties: [{name: total_cents}], "+oldMapper+"}]"),
			version(t, i, "2.0.0", "properties: [{name: payload, properties: [{name: sum}]}]"),
		}).Findings, "mapper t.payload: events of version 2.0.0 have no key total_cents")
	})
	t.Run("the side to read", func(t *testing.T) {
		s := newSurvey(contract.Site{File: now, Links: links})
		for i, c := range structureCases {
			name := catalog.Name{Schema: fmt.Sprint("s", i), Name: "t"}
			if spared := !c.unpublished && now.Subscriber.Table(name) != nil; spared != (s.sideToRead(name) == diff.Subscriber) {
				t.Errorf("%s: reads the %s", c.name, s.sideToRead(name))
			}
		}
	})
}
