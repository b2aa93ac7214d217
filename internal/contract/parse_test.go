package contract

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/schemalag/schemalag/catalog"
)

const (
	sample = "testdata/payments.odcs.yaml"
	head   = "apiVersion: v3.1.0\nkind: DataContract\nid: shop\nversion: 1.10\n"
)

// withColumn has the column on line 8.
func withColumn(fields string) string {
	return head + "schema:\n- name: t\n  properties:\n  - {name: c, " + fields + "}\n"
}

func custom(name, value string) string {
	return fmt.Sprintf("customProperties: [{property: %s, value: %s}]", name, value)
}

func mustParse(t *testing.T, text string) *Contract {
	t.Helper()
	c, err := Parse("f", text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func sampleText(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile(sample)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if difference := cmp.Diff(want, got, cmpopts.IgnoreTypes(Place{}), cmpopts.EquateEmpty()); difference != "" {
		t.Errorf("-want +got:\n%s", difference)
	}
}

func TestSample(t *testing.T) {
	c := mustParse(t, sampleText(t))
	table := c.Tables[0]
	id, amount, status, payload := table.Columns[0], table.Columns[1], table.Columns[2], table.Columns[3]
	same(t, []Fault{}, c.Doubts)
	same(t, Retirement{Date: time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC), Consumers: []Consumer{{"risk", false}}, QuietShadow: 7 * 24 * time.Hour}, c.Retirement)
	same(t, []any{"public.payments", "created_at", true, true}, []any{table.Name.String(), table.RecentBy, id.Required, id.Unique})
	same(t, []any{28, "USD", 2, "capture", "SELECT round(dollars * 100)", "numeric"},
		[]any{amount.Line, amount.Currency, *amount.Scale, amount.Event, amount.Writer.SQL, amount.ReadAs})
	same(t, []Owner{{"payments-team", "#payments"}, {"treasury", "#treasury"}}, []Owner{amount.Owner, status.Owner})
	same(t, Example{
		Name: "a hundred dollars", Input: []Field{{"dollars", Value{NumberValue, "100"}}},
		Stored: []Field{{"amount", Value{NumberValue, "10000"}}}, Expect: Value{BoolValue, "true"},
	}, amount.Examples[0])
	same(t, &View{Name: catalog.Name{Schema: "reports", Name: "payments"}, Column: "may_ship"}, status.ReaderView)
	same(t, []*Key{{Name: "total_cents", Logical: Integer, Required: true}}, payload.Keys)
	same(t, Mapping{Column: "total_cents", Path: []string{"total_cents"}}, payload.Mapper[0])
	same(t, []string{"public.orders", "note"}, []string{payload.Mapper[1].Table.String(), payload.Mapper[1].Column})
}

func describe(rule Rule) string {
	parts := []any{rule.Metric}
	for _, v := range rule.Values {
		parts = append(parts, string(v.Kind)+":"+v.Text)
	}
	for _, limit := range []*Limit{rule.Minimum, rule.Maximum} {
		if limit != nil {
			parts = append(parts, limit.Value.Text, limit.Exclusive)
		}
	}
	if rule.Query != nil {
		parts = append(parts, rule.Query.SQL)
	}
	for _, b := range rule.Bounds {
		parts = append(parts, b.Operator, b.Low.RatString())
	}
	if rule.Percent {
		parts = append(parts, "%")
	}
	return strings.Join(strings.Fields(fmt.Sprintln(parts...)+strings.Join(rule.Columns, " ")), " ")
}

func TestRulesOfEachVersion(t *testing.T) {
	for fields, want := range map[string]string{
		"quality: [{rule: validValues, validValues: [a, null, 007]}]":             "invalidValues text:a null: text:007 mustBe 0",
		"quality: [{rule: duplicateCount, mustBeLessThan: 1.5, unit: Percent}]":   "duplicateValues mustBeLessThan 3/2 %",
		"QUALITY: [{Metric: NULL_VALUES, must_be: 1_000}]":                        "nullValues mustBe 1000",
		"quality: [{metric: missingValues, arguments: {missingValues: ['']}}]":    "missingValues text: mustBe 0",
		"quality: [{metric: rowCount, mustBeBetween: [1, 2]}]":                    "rowCount mustBeBetween 1",
		"quality: [{type: custom, engine: soda, implementation: x}]":              "foreign",
		"logicalTypeOptions: {minimum: 0, exclusiveMinimum: true}":                "invalidValues 0 true mustBe 0",
		"logicalTypeOptions: {maximum: 9, exclusiveMaximum: 2021-01-01}":          "invalidValues 9 false mustBe 0; invalidValues 2021-01-01 true mustBe 0",
		"logicalTypeOptions: {multipleOf: 5, format: i64}":                        "foreign",
		"enum: [{value: 1, label: one}, .50]":                                     "invalidValues number:1 number:0.50 mustBe 0",
		"enum: [a], quality: [{metric: invalidValues, mustBeLessThan: 3}]":        "invalidValues text:a mustBeLessThan 3",
		"physicalType: USER-DEFINED":                                              "foreign",
		"physicalType: ARRAY":                                                     "foreign",
		"physicalType: 'MAP<STRING, INT>', logicalType: map":                      "foreign",
		"properties: [{name: k, enum: [a]}]":                                      "foreign",
		"primaryKey: true}\n  - {name: d, physicalName: e, primaryKey: yes":       "duplicateValues mustBe 0 c e",
		`physicalName: 'a "b', quality: [{query: 'f(${column})', mustBe: true}]`:  `sql SELECT f("a ""b") mustBe 1`,
		`quality: [{query: "SELECT '{object}' FROM \"{object}\"", mustNotBe: 0}]`: "sql SELECT '{object}' FROM t mustNotBe 0",
	} {
		table := mustParse(t, withColumn(fields)).Tables[0]
		var got []string
		for _, rule := range append(table.Columns[0].Rules, table.Rules...) {
			got = append(got, describe(rule))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
}

func TestOwners(t *testing.T) {
	for text, want := range map[string]Owner{
		"team: [{username: gone, role: owner, dateOut: 2020-01-01}, {username: ann, role: Data Owner}]":      {"ann", ""},
		"team: {name: sales, members: [{username: bob, role: analyst}]}":                                     {"sales", ""},
		"support: [{channel: a, tool: email}, {channel: '#b'}, {channel: '#c', tool: Slack, scope: issues}]": {"", "#c"},
		"team: {name: 'TODO: who'}": {},
	} {
		same(t, want, mustParse(t, withColumn("")+text).Tables[0].Columns[0].Owner)
	}
}

func TestStoredJSON(t *testing.T) {
	column := mustParse(t, withColumn("physicalType: jsonb, "+custom("examples",
		`[{stored: {z: 1.10, a: [x<, null, 0x10], <<: {z: 2, b: 12345678901234567890123}}, expect: null}]`))).Tables[0].Columns[0]
	same(t, []Example{{
		Stored: []Field{{"c", Value{JSONValue, `{"z": 1.10, "a": ["x<", null, 16], "b": 12345678901234567890123}`}}}, Expect: Value{Kind: NullValue},
	}}, column.Examples)
}

func TestFaults(t *testing.T) {
	bomb := []string{head, "x-0: &a0 [lol]"}
	for i := range 9 {
		bomb = append(bomb, fmt.Sprintf("x-%d: &a%[1]d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9)))
	}
	for _, c := range [][2]string{
		{"", "f: the file is empty"},
		{"links: []", "f:1: not an Open Data Contract Standard file"},
		{strings.Replace(head, "v3.1.0", "v2.2.2", 1), "f:1: apiVersion is \"v2.2.2\"; only v3.0 to v3.2"},
		{strings.Replace(head, "DataContract", "DataProduct", 1), "f:2: the kind is"},
		{strings.Replace(head, "id: shop", "", 1), "has no id"},
		{head + "---\n" + head, "f:5: a second document"},
		{head + "ID: other", "f:5: id is already set on line 3"},
		{head + "schema:\n\t- name: t", "f:6: not valid YAML"},
		{head + "shcema: []", `f:5: unknown key "shcema"; did you mean "schema"?`},
		{head + "schema: [{name: a..b}]", "has an empty part"},
		{head + "schema:\n- name: t\n- name: '\"t\"'", "f:7: the table t is already listed on line 6"},
		{head + "support:\n- tool: slack\n  channel: #payments", "f:7: channel is empty; put a name that starts with # in quotes"},
		{head + custom("retirement", "{date: 01/03/2027}"), "is not a date"},
		{head + custom("retirement", "{quietShadow: 7}"), "is not a duration"},
		{head + "x-a: &a [*a]", "nested more than 40 deep"},
		{head + "x-a: " + strings.Repeat("[", 10_000), "nested more than 40 deep"},
		{strings.Join(bomb, "\n"), "aliases make the file larger"},
		{head + strings.Repeat("#", MaxBytes), "f: larger than the limit of 2 MiB"},
		{withColumn("}\n  - {name: d, physicalName: c"), `f:9: the column "c" is already listed on line 8`},
		{withColumn("requierd: true"), `f:8: unknown key "requierd"; did you mean "required"?`},
		{withColumn("required: maybe"), "want true or false"},
		{withColumn("currency: USD"), "write it under customProperties"},
		{withColumn("description: a, b"), "put a value that has a comma in quotes"},
		{withColumn("logicalType: interger"), `did you mean "integer"?`},
		{withColumn("physicalType: 'int; DROP TABLE t'"), "is not the name of a type"},
		{withColumn(custom("readAs", "'int) FROM t WHERE (true'")), "is not the name of a type"},
		{withColumn(custom("scale", "cents")), "want a whole number"},
		{withColumn(custom("writer", "DELETE FROM t")), "f:8: writer: the statement is not a SELECT"},
		{withColumn(custom("reader", `"nextval('s')"`)), "f:8: reader: the SQL calls nextval"},
		{withColumn(custom("mapper", "[{column: a, sql: '1; COMMIT'}]")), "more than one statement"},
		{withColumn(custom("mapper", "[{column: a}]")), "either a key or sql"},
		{withColumn(custom("readerView", "v")), "name the view and its column"},
		{withColumn(custom("examples", "[{stored: 1, expected: 2}]")), `did you mean "expect"?`},
		{withColumn(custom("examples", "["+strings.Repeat("{stored: 1},", maxExamples+1)+"]")), "more than 1000 examples"},
		{withColumn("quality: [" + strings.Repeat("{query: '1', mustBe: 1},", maxPieces+1) + "]"), "more than 1000 pieces"},
		{withColumn("quality: [&q {query: '1 --" + strings.Repeat("x", 60_000) + "', mustBe: 1}, *q, *q, *q, *q]"), "256 KiB of SQL"},
		{withColumn("quality: [{query: 'WITH d AS (DELETE FROM {object}) SELECT 1', mustBe: 1}]"), "f:8: query: the SELECT writes"},
		{withColumn("quality: [{metric: nulValues}]"), `did you mean "nullValues"?`},
		{withColumn("quality: [{metric: nullValues, mustBe: 1e999999999}]"), "want a number"},
		{withColumn("quality: [{metric: nullValues, mustBeBetween: [2, 1]}]"), "the smaller number comes first"},
	} {
		if got, err := Parse("f", c[0]); got != nil || err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.300s\ngot %v, want %q", c[0], err, c[1])
		}
	}
}

func TestDoubts(t *testing.T) {
	for fields, want := range map[string]string{
		custom("curency", "USD"):                `[f:8: the custom property "curency" is not read; did you mean "currency"?]`,
		custom("raeder", "c"):                   `[f:8: the custom property "raeder" is not read; did you mean "reader"?]`,
		custom("retirement", "2027-01-01"):      `[f:8: the custom property "retirement" is not read in this place]`,
		"colour: red":                           `[f:8: "colour" is not a key that the standard has here, and is not read]`,
		"quality: [{metric: rowCount}]":         "[f:8: a rule with no bound, such as mustBe, is not run]",
		custom("anonymizationStrategy", "none"): "[]",
		custom("nullMeaning", "x"):              `[f:8: the custom property "nullMeaning" is not read; did you mean "nullMeans"?]`,
		custom("scope", "{a: b}"):               "[]",
		custom("Null_Means", "unknown"):         "[]",
	} {
		same(t, want, fmt.Sprint(mustParse(t, withColumn(fields)).Doubts))
	}
}

func TestResolve(t *testing.T) {
	table := func(schema, name, column string) *catalog.Table {
		return &catalog.Table{Name: catalog.Name{Schema: schema, Name: name}, Columns: []catalog.Column{{Name: column}}}
	}
	site := Site{File: catalog.File{Subscriber: &catalog.Snapshot{
		Schemas: []string{"public", "sales"},
		Tables:  []*catalog.Table{table("public", "Exact", "Value"), table("public", "exact", "value"), table("sales", "folded", "value")},
	}}}
	for written, want := range map[string]string{
		"Exact":             `SELECT "Value" FROM public."Exact"`,
		"Folded":            `SELECT value FROM sales.folded`,
		"shop.Sales.FOLDED": `SELECT value FROM sales.folded`,
		`sales."Folded"`:    `SELECT "Value" FROM sales."Folded"`,
		`"a.b"`:             `SELECT "Value" FROM "a.b"`,
	} {
		c := mustParse(t, head+"schema: [{name: '"+written+"', properties: [{name: Value, quality: [{query: 'SELECT {property} FROM {object}', mustBe: 0}]}]}]")
		same(t, want, site.Resolve([]*Contract{c})[0].Tables[0].Columns[0].Rules[0].Query.SQL)
	}
	// A contract is read again only if one of its names has come or gone.
	first := site.Resolve([]*Contract{mustParse(t, head+"schema: [{name: Folded, properties: [{name: Value}]}]")})
	with := func(tables ...*catalog.Table) Site {
		return Site{File: catalog.File{Subscriber: &catalog.Snapshot{Schemas: site.Subscriber.Schemas, Tables: tables}}}
	}
	same(t, true, with(table("sales", "folded", "value")).Resolve(first)[0] == first[0])
	same(t, "Value", with(table("sales", "folded", "Value")).Resolve(first)[0].Tables[0].Columns[0].Name)
	same(t, "public.folded", with(table("public", "folded", "value")).Resolve(first)[0].Tables[0].Name.String())
	same(t, `"Folded"`, with().Resolve(first)[0].Tables[0].Name.String())

	c := mustParse(t, withColumn("")+"servers: [{type: postgres, schema: sales}, {type: snowflake, schema: other}]")
	same(t, "sales.t", c.Tables[0].Name.String())
}

func FuzzParse(f *testing.F) {
	f.Add(sampleText(f))
	f.Add(withColumn("enum: [a], logicalTypeOptions: {required: [k], minimum: 1}, items: {properties: [{name: k}]}, quality: [{query: '{column}', mustBe: 1}]"))
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Parse("f", text)
		if (c == nil) == (err == nil) {
			t.Fatalf("got %v and %v", c, err)
		}
		if c != nil {
			Lint([]*Contract{c}, true)
		}
	})
}
