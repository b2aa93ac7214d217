package audit

const (
	requiredTotal = "properties: [{name: total_cents, logicalType: integer, required: true}], "
	firstEvent    = events + `; INSERT INTO t VALUES (1, '{"kind": "a", "total_cents": 5}', 5)`
)

var payloadCases = []rowsCase{
	{name: "events as promised", create: firstEvent + ", (2, NULL, NULL)", terms: "properties: [{name: payload, " + requiredTotal + oldMapper + "}]"},
	{
		name: "a renamed key", create: firstEvent + `, (2, '{"kind": "a", "amount_cents": 7, "zebra": 1}', NULL)`,
		terms: "properties: [{name: total_cents, required: true}, {name: payload, " + requiredTotal + oldMapper + "}]",
		want:  []string{"mapper t.payload: 1 of the 2 rows … carry amount_cents, and not total_cents … t.total_cents is not at fault"},
	},
	{
		name: "a renamed key that SQL reads, and no contract lists", create: firstEvent + `, (2, '{"amountCents": 7}', 0)`,
		terms: `properties: [{name: payload, customProperties: [{property: mapper, value: [{column: total_cents, sql: "coalesce((payload ->> 'total_cents')::int, 0)"}]}]}]`,
		want:  []string{"mapper t.payload: carry amountCents, and not total_cents"},
	},
	{
		name: "a mapper that reads both keys", create: firstEvent + `, (2, '{"amount_cents": 7}', 7)`,
		terms: `properties: [{name: payload, customProperties: [{property: mapper,
			value: [{column: total_cents, sql: "coalesce(payload ->> 'amount_cents', payload ->> 'total_cents')"}]}]}]`,
	},
	{
		name: "a new key that may be private", create: firstEvent + `, (2, '{"zebra_cents": 7}', NULL)`, shown: "zebra_cents",
		terms: "properties: [{name: payload, " + oldMapper + "}]", want: []string{"mapper t.payload: another key, which --show-values names"},
	},
	{
		name: "an optional key", create: events + `; INSERT INTO t VALUES (1, '{"tax_cents": 1, "total_cents": 5}', 5), (2, '{"tax_cents": 1}', NULL)`,
		terms: "properties: [{name: payload, " + oldMapper + "}]",
	},
	{
		name: "a key that no event has and no contract lists", create: events + `; INSERT INTO t VALUES (1, '{"a": 1, "b": 5}', NULL)`,
		terms: "properties: [{name: payload, " + oldMapper + "}]", want: []string{"unchecked t.payload: does not say whether they may"},
	},
	{
		name: "old events", create: events + `; INSERT INTO t SELECT i, jsonb_build_object(CASE WHEN i > 9 THEN 'total_cents' ELSE 'x' END, 5), 5 FROM generate_series(1, 150) i`,
		terms: "properties: [{name: payload, " + requiredTotal + oldMapper + "}]",
	},
	{
		name: "values that do not map", create: firstEvent + `, (2, '{"total_cents": "zebra"}', NULL), (3, '{"total_cents": 500}', 5)`, shown: "'zebra'",
		terms: "properties: [{name: payload, " + oldMapper + "}]",
		want:  []string{"mapper t.payload: 1 of the 3 rows … cannot cast", "mapper t.payload: 1 of the 3 rows … another value"},
	},
	{
		name: "SQL that fails on an event", create: firstEvent + `, (2, '{"total_cents": "zebra"}', NULL)`,
		terms: `properties: [{name: payload, customProperties: [{property: mapper, value: [{column: total_cents, sql: "(t.payload #>> '{total_cents}')::int"}]}]}]`,
		want:  []string{"mapper t.payload: fails on at least one event"},
	},
	{
		name: "nested keys, in json",
		create: `CREATE TABLE t (payload json); INSERT INTO t VALUES ('{"id": 1.0, "at": "2026-01-01", "lines": [{"sku": "a", "tags": [1]}]}'), ('{"id": 2, "at": null, "lines": []}'),
			(NULL), ('[1]'), ('null'), ('{"id": 1.5, "at": "zebra", "lines": {}}'), ('{"id": null, "lines": [{"sku": "a"}, {"tags": [1, "zebra"]}, 3]}')`,
		terms: `properties: [{name: payload, properties: [{name: id, logicalType: integer, required: true}, {name: at, logicalType: date},
			{name: lines, logicalType: array, items: {properties: [{name: sku, required: true}, {name: tags, logicalType: array, items: {logicalType: number}}]}}]}]`,
		want: []string{
			"payload t.payload: 2 of the 7 rows … is not a JSON object", "payload t.payload: 1 of … key id is absent or null", "payload t.payload: 1 of … key id is not of type integer",
			"payload t.payload: 1 of … key at is not of type date", "payload t.payload: 1 of … key lines is not of type array", "payload t.payload: 1 of … key lines[] is not of type object",
			"payload t.payload: 1 of … key lines[].sku is absent", "payload t.payload: 1 of … key lines[].tags[] is not of type number",
		},
	},
}
