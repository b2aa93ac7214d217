package audit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// private is in real rows, and may be in no finding.
const private = "zebra"

type rowsCase struct {
	name, create, terms string
	want                []string
	// shown is a part of what is said with --show-values.
	shown string
}

const tenRows = `CREATE TABLE t AS SELECT i AS id, CASE WHEN i > 2 THEN i % 4 END AS n,
	(ARRAY['paid', 'new', '', 'N/A', 'zebra'])[i % 5 + 1] AS state FROM generate_series(1, 10) i`

var rowsCases = []rowsCase{
	{name: "rules that hold", create: tenRows, terms: `quality: [{metric: rowCount, mustBeBetween: [1, 10]}, {metric: duplicateValues, arguments: {properties: [n, state]}, mustBe: 0}],
		properties: [{name: id, required: true, unique: true, logicalTypeOptions: {minimum: 1, maximum: 10}}, {name: n, quality: [
			{metric: nullValues, mustBeLessOrEqualTo: 20, unit: percent}, {metric: nullValues, mustNotBe: 0}, {metric: nullValues, mustNotBeBetween: [3, 9]},
			{metric: invalidValues, arguments: {validValues: [0, 1.0, 2, 3]}}, {metric: missingValues, arguments: {missingValues: ['', N/A]}},
			{type: sql, query: "SELECT max({property}) FROM {object}", mustBeLessThan: 4}, {type: text, description: Plausible.}]}]`},
	{
		name: "rules that do not", create: tenRows, shown: "'zebra'",
		terms: `quality: [{metric: rowCount, mustBeGreaterThan: 10}], properties: [
			{name: id, logicalTypeOptions: {exclusiveMaximum: 10}},
			{name: n, required: true, unique: true, quality: [{metric: nullValues, mustBeLessThan: 20, unit: percent}]},
			{name: state, logicalTypeOptions: {pattern: '^\w*\b$', maxLength: 4}, quality: [{metric: invalidValues, arguments: {validValues: [paid, new]}},
				{metric: missingValues, arguments: {missingValues: [null, '', N/A]}, mustBeLessThan: 4}]}]`,
		want: []string{
			"quality t: number of rows … is 10 … more than 10", "values t.id: 1 of the 10 rows … less than 10", "required t.n: 2 of the 10 rows",
			"quality t.n: 4 of the 10 rows … repeat", "quality t.n: (20%) … less than 20%", "values t.state: 4 of … pattern", "values t.state: 2 of … 4 characters",
			"values t.state: 6 of … one of 'paid', 'new'", "quality t.state: 4 of … missing",
		},
	},
	{
		name: "values of other types",
		create: `CREATE TYPE mood AS ENUM ('ok', 'zebra'); CREATE TABLE t ("A b" mood, tags text[], day date, c char(4), j json, sum text);
			INSERT INTO t VALUES ('ok', '{a}', '2026-01-01', 'a', '{}', '9'), ('zebra', '{a,zebra}', '2020-01-01', 'a', '{}', '100')`,
		terms: `properties: [{name: '"A b"', enum: [ok, "it's \\ gone"]}, {name: tags, enum: [a]}, {name: day, logicalTypeOptions: {minimum: 2025-01-01}},
			{name: c, enum: [a]}, {name: j, unique: true}, {name: sum, logicalTypeOptions: {maximum: 50}}]`,
		want: []string{"values t.A b: 1 of", "values t.tags: 1 of", "values t.day: 1 of", "quality t.j: 1 of", "values t.sum: 1 of"},
	},
	{
		name: "an empty table", create: "CREATE TABLE t (n int)",
		terms: "properties: [{name: n, required: true, unique: true, quality: [{metric: nullValues, mustBeLessThan: 1, unit: percent}]}]",
	},
	{
		name: "SQL rules", create: tenRows + "; ALTER TABLE t ADD pay int DEFAULT 98765", shown: "98765",
		terms: `properties: [{name: gone}], quality: [{type: sql, query: "SELECT count(*) FROM {object} WHERE n IS NULL", mustBe: 0},
			{type: sql, query: "SELECT max(pay) FROM {object}", mustBe: 0}, {type: sql, query: "SELECT id FROM {object}", mustBe: 0},
			{type: sql, query: "SELECT max(state::int) FROM {object} WHERE id = 4", mustBe: 0}, {type: sql, query: "SELECT count(gone) FROM {object}", mustBe: 0},
			{type: sql, query: "SELECT bool_and(id > 0) FROM {object}", mustBe: true}]`,
		want: []string{"gone t.gone", "quality t: gives 2", "quality t: gives another number", "unchecked t: more than one row", "unchecked t: invalid input syntax"},
	},
	{
		name: "one bad rule among good ones", create: tenRows,
		terms: `properties: [{name: state, logicalTypeOptions: {pattern: '(?<!a'}}, {name: n, required: true}, {name: gone, required: true, enum: [1]}]`,
		want:  []string{"unchecked t.state: regular expression", "required t.n", "gone t.gone"},
	},
	{
		name: "casts", shown: "'zebra'",
		create: `CREATE TABLE t (amount text, day text, big bigint, half numeric, ip text);
			INSERT INTO t VALUES ('12.50', '2024-02-29', 1, 1.5, '::1'), ('zebra', '2023-02-29', 3000000000, 2, 'x'), (NULL, 'May 1 2020', NULL, NULL, 'x')`,
		terms: `properties: [{name: amount, logicalType: number}, {name: day, logicalType: date}, {name: big, customProperties: [{property: readAs, value: int}]},
			{name: half, customProperties: [{property: readAs, value: int}]}, {name: ip, customProperties: [{property: readAs, value: inet}]}]`,
		want: []string{"cast t.amount: 1 of the 3 rows … to numeric", "cast t.day: 1 of the 3", "cast t.big: 1 of the 3", "cast t.ip: 2 of the 3"},
	},
	{
		name: "a view", create: "CREATE DOMAIN d AS int; CREATE VIEW t AS SELECT 1::d AS id, NULL::text AS note, 1.5 AS amount, '{1}'::d[] AS ids",
		terms: `properties: [{name: id, physicalType: int4, required: true}, {name: note, required: true}, {name: amount, physicalType: bigint}, {name: x},
			{name: ids, physicalType: "int[]"}]`,
		want: []string{"required t.note: 1 of", "retyped t.amount", "gone t.x"},
	},
	{
		name: "row security", create: tenRows + "; ALTER TABLE t ENABLE ROW LEVEL SECURITY",
		terms: "properties: [{name: id, required: true}, {name: n, required: true, unique: true}]", want: []string{"unchecked t: row-level security"},
	},
}

func TestRows(t *testing.T) {
	cases := slices.Concat(rowsCases, payloadCases)
	db := pgtest.Subscriber(t).NewDB(t)
	var create strings.Builder
	for i, c := range cases {
		create.WriteString(inSchema(i, c.create+"; GRANT SELECT ON t TO app"))
	}
	db.Exec(t, create.String())
	snap := snapshot(t, db)
	run := newRun(t, db, snap, "app")
	// Every server can take the way of those that lack pg_input_is_valid.
	for _, server := range []int{snap.Server.Version, 140000} {
		snap.Server.Version = server
		for i, c := range cases {
			t.Run(fmt.Sprint(c.name, " as on ", snap.Server.Major()), func(t *testing.T) {
				contracts := []*contract.Contract{version(t, i, "1.0.0", c.terms)}
				run.ShowValues = false
				result := Rows(t.Context(), run, contracts)
				if c.want == nil && result.Held == 0 {
					t.Error("nothing was checked")
				}
				for _, f := range result.Findings {
					if f.Impact == diff.Breaks && f.Status != diff.Reproduced && f.Rule != "contract-gone" && f.Rule != "contract-retyped" {
						t.Errorf("not reproduced: %+v", f)
					}
				}
				for _, f := range Structure(run.Site, contracts).Findings {
					if f.Rule == "contract-gone" {
						result.Findings = append(result.Findings, f)
					}
				}
				expect(t, result.Findings, c.want...)
				if text, _ := json.Marshal(result); strings.Contains(string(text), private) || strings.Contains(string(text), "98765") {
					t.Errorf("a value shows in %s", text)
				}
				if run.ShowValues = true; c.shown != "" {
					if text := fmt.Sprint(Rows(t.Context(), run, contracts).Findings); !strings.Contains(text, c.shown) {
						t.Errorf("%s is not shown in %s", c.shown, text)
					}
				}
			})
		}
	}

	t.Run("a refused role", func(t *testing.T) {
		c := version(t, 1, "1.0.0", cases[1].terms)
		c.Tables = append(c.Tables, version(t, 0, "1.0.0", cases[0].terms).Tables...)
		expect(t, Rows(t.Context(), newRun(t, db, snap, "postgres"), []*contract.Contract{c}).Findings, "unchecked c: has SUPERUSER")
	})
}

func TestATableThatTakesTooLong(t *testing.T) {
	db := pgtest.Subscriber(t).NewDB(t)
	// A view without end stands for a large table, of which the first rows come at once.
	db.Exec(t, inSchema(0, `CREATE VIEW t AS SELECT i AS id, nullif(i, 7) AS n FROM (SELECT generate_series(1, 1e15::bigint) AS i) AS endless; GRANT SELECT ON t TO app`))
	run := newRun(t, db, snapshot(t, db), "app")
	run.Timeout = 2 * time.Second
	result := Rows(t.Context(), run, []*contract.Contract{version(t, 0, "1.0.0", `quality: [{metric: rowCount, mustBeGreaterThan: 10}, {metric: rowCount, mustBeLessThan: 50}],
		properties: [{name: id, required: true, unique: true}, {name: n, required: true, quality: [{metric: nullValues, mustBeLessThan: 0.5, unit: percent}]}]`)})
	expect(t, result.Findings, "required t.n: 1 of 100 rows in no order", "quality t: is at least 100",
		"unchecked t: could not be read whole … the NULLs in id … the NULLs in n (1% of these) … the duplicates of id")
}
