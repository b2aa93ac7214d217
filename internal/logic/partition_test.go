package logic_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/logic"
)

func boundsOf(snapshot *catalog.Snapshot, root *catalog.Table) []string {
	var bounds []string
	for _, t := range snapshot.Tables {
		if t.PartitionOf == root.Name {
			bounds = append(bounds, t.Bound)
		}
	}
	return bounds
}

func TestPartitions(t *testing.T) {
	hash := func(modulus int, remainders ...int) string {
		var bounds []string
		for _, r := range remainders {
			bounds = append(bounds, fmt.Sprintf("WITH (MODULUS %d, REMAINDER %d)", modulus, r))
		}
		return strings.Join(bounds, ";")
	}
	cases := []struct {
		columns, key, sent, kept string
		want                     string
	}{
		{"a date", "RANGE (a)", "FROM ('2026-01-01') TO ('2026-03-01')", "FROM ('2026-01-01') TO ('2026-02-01');FROM ('2026-02-01') TO (MAXVALUE)", "implied"},
		{"a date", "RANGE (a)", "FROM ('2026-01-01') TO ('2026-03-01')", "FROM ('2026-01-01') TO ('2026-02-01')", "broken"},
		{"a timestamptz", "RANGE (a)", "FROM ('2026-02-01') TO ('2026-03-01')", "FROM (MINVALUE) TO ('2026-02-01')", "broken always"},
		{"a timestamptz", "RANGE (a)", "FROM ('2026-02-01') TO ('2026-03-01')", "FROM (MINVALUE) TO ('2026-02-01');DEFAULT", "implied"},
		{"a int", "RANGE (a)", "FROM (-5) TO (5);DEFAULT", "FROM (MINVALUE) TO (MAXVALUE)", "broken"},
		{"a int NOT NULL", "RANGE (a)", "FROM (-5) TO (5);DEFAULT", "FROM (MINVALUE) TO (MAXVALUE)", "implied"},
		{"a real", "RANGE (a)", "FROM (0.1) TO (0.7)", "FROM (0.1) TO (0.6)", "broken"},
		{"a int, b int", "RANGE (a, b)", "FROM (1, 5) TO (3, MINVALUE)", "FROM (1, 0) TO (1, MAXVALUE);FROM (2, MINVALUE) TO (2, MAXVALUE)", "implied"},
		{"a int, b int", "RANGE (a, b)", "FROM (1, 5) TO (3, 0)", "FROM (1, 0) TO (2, 7);FROM (2, 8) TO (3, 0)", "broken"},
		{`a text COLLATE "en-x-icu"`, "RANGE (a)", "FROM ('A') TO ('Z')", "FROM ('A') TO ('M');FROM ('M') TO ('Z')", "implied"},
		{"a text", "LIST (a)", "IN ('x', NULL)", "IN ('x');IN (NULL, 'y')", "implied"},
		{"a varchar(5)", "LIST (a)", "IN ('x', NULL)", "IN ('x', 'y')", "broken"},
		{"a mood NOT NULL", "LIST (a)", "IN ('sad');DEFAULT", "IN ('sad');IN ('ok', 'happy')", "implied"},
		{"a bool", "LIST (a)", "IN (true);IN (false)", "IN (true)", "broken"},
		{"a text", "LIST (lower(a))", "IN ('x', 'y')", "IN ('x')", "broken"},
		{"a date", "LIST (extract(year from a))", "IN (2025, 2026)", "IN (2025)", "broken"},
		{"a int", "LIST ((a % 3))", "IN (0, 1)", "IN (0);IN (1)", "implied"},
		{"a int", "HASH (a)", hash(2, 0), hash(4, 0) + ";" + hash(8, 2, 6), "implied"},
		{"a int", "HASH (a)", hash(8, 1, 3), hash(2, 1), "implied"},
		{"a int", "HASH (a)", hash(2, 0, 1), hash(3, 0, 1, 2), "implied"},
		{"a bigint NOT NULL", "HASH (a)", hash(2, 0, 1), hash(64, 0, 1), "broken"},
		{"a text, b int", "HASH (a, b)", hash(16, 5), hash(32, 5), "broken"},
		{"a uuid", "HASH (a)", hash(16, 5), hash(16, 6), "broken always"},
		{"a date", "HASH (a)", hash(2, 1), hash(4, 1), "broken"},
		{"a numeric", "HASH (a)", hash(2, 0), hash(4, 0, 2), "implied"},
	}
	o := newOracle(t)
	for i, c := range cases {
		for side, bounds := range map[string]string{"p": c.sent, "s": c.kept} {
			o.db.Exec(t, fmt.Sprintf("CREATE TABLE %s%d (%s) PARTITION BY %s", side, i, c.columns, c.key))
			for j, bound := range list(bounds) {
				if bound != "DEFAULT" {
					bound = "FOR VALUES " + bound
				}
				o.db.Exec(t, fmt.Sprintf("CREATE TABLE %s%d_%d PARTITION OF %[1]s%[2]d %[4]s", side, i, j, bound))
			}
		}
		o.db.Exec(t, fmt.Sprintf("CREATE TABLE b%d (%s)", i, c.columns))
	}
	snapshot := o.snapshot(t)
	for i, c := range cases {
		from, to := table(snapshot, fmt.Sprint("p", i)), table(snapshot, fmt.Sprint("s", i))
		row := rowOf(snapshot, from, to)
		row.Holds = []logic.Expr{logic.Or(logic.Partitions(from.PartitionKey, boundsOf(snapshot, from))...)}
		got := row.Implies(logic.Routed(to.PartitionKey, boundsOf(snapshot, to)))
		if describe(got) != c.want {
			t.Errorf("%+v: got %+v", c, got)
		} else if got.Verdict == logic.Broken {
			played := &trial{id: i, row: row, requirement: &catalog.Expr{SQL: "true"}}
			if _, outcome := o.play(t, played, complete(played, got.Example, nil)); outcome != "false" {
				t.Errorf("%+v: the example %v is %s on the server", c, got.Example, outcome)
			}
		}
	}
}

func TestHashesAsPostgreSQL(t *testing.T) {
	o := newOracle(t)
	for i, c := range []struct{ typ, values string }{
		{"int8", "0;-1;7;4294967296;-9223372036854775808"},
		{"text", ";a;abcdefgh;abcdefghi;abcdefghijkl;é and a good deal more than two blocks"},
		{"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"date", "1999-12-31;2026-05-01;infinity"},
		{"timestamptz", "1999-12-31 00:00:00+00;2026-05-01 10:00:00.5+00;-infinity"},
	} {
		name := fmt.Sprint("h", i)
		o.db.Exec(t, fmt.Sprintf("CREATE TABLE %s (a %s) PARTITION BY HASH (a)", name, c.typ))
		snapshot := o.snapshot(t)
		root := table(snapshot, name)
		for _, text := range list(c.values) {
			remainder := o.db.Value(t, fmt.Sprintf(
				"SELECT r FROM generate_series(0, 996) r WHERE satisfies_hash_partition('%s'::regclass, 997, r, '%s'::%s)", name, text, c.typ))
			e := rowOf(snapshot, root, root).Compile(logic.Routed(root.PartitionKey, []string{"FOR VALUES WITH (modulus 997, remainder " + remainder + ")"}))
			if got := e.Eval([]logic.Datum{{Present: true, Text: []byte(text)}}); got != logic.EvalTrue {
				t.Errorf("%s %q: remainder %s is %v", c.typ, text, remainder, got)
			}
		}
	}
}

// large returns questions with a thousand values or partitions a side. With gap,
// the subscriber lacks one of them.
func large(gap bool) map[string]func() logic.Result {
	var words, days, keys, hashes [2][]string
	date := func(n int) string { return time.Date(2024, 1, n, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }
	for side := range 2 {
		for i := range 1000 {
			if gap && side == 1 && i == 900 {
				continue
			}
			words[side] = append(words[side], fmt.Sprintf("'w%d'::character varying", i))
			days[side] = append(days[side], fmt.Sprintf("FOR VALUES FROM ('%s') TO ('%s')", date(2*i), date(2*i+1)))
			keys[side] = append(keys[side], fmt.Sprintf("FOR VALUES FROM (%d, '%s') TO (%[1]d, '%[3]s')", i/10, date(i%10), date(i%10+1)))
			hashes[side] = append(hashes[side], fmt.Sprintf("FOR VALUES WITH (modulus 1000, remainder %d)", i))
		}
	}
	routed := func(bounds [2][]string, columns ...string) func() logic.Result {
		return func() logic.Result {
			key, row := &catalog.PartitionKey{Columns: columns}, sampleRow()
			row.Holds = []logic.Expr{logic.Routed(key, bounds[0])}
			return row.Implies(logic.Routed(key, bounds[1]))
		}
	}
	in := func(side int) string {
		return "((s)::text = ANY ((ARRAY[" + strings.Join(words[side], ", ") + "])::text[]))"
	}
	return map[string]func() logic.Result{
		"list": func() logic.Result { return sampleRow(in(0)).Implies(logic.Parse(in(1))) },
		"list and function": func() logic.Result {
			return sampleRow(in(0)).Implies(logic.Parse(strings.Replace(in(1), "(s)::text", "lower(s)", 1)))
		},
		"ranges":        routed(days, "d"),
		"ranges of two": routed(keys, "n", "d"),
		"hashes":        routed(hashes, "n"),
	}
}

func TestLargeQuestionsAreDecided(t *testing.T) {
	for gap, want := range map[bool]logic.Verdict{false: logic.Implied, true: logic.Broken} {
		for name, ask := range large(gap) {
			if got := ask(); got.Verdict != want || got.NoExample {
				t.Errorf("%s: got %+v, want %v", name, got, want)
			}
		}
	}
}

func BenchmarkLargeQuestions(b *testing.B) {
	for _, gap := range []bool{false, true} {
		for name, ask := range large(gap) {
			b.Run(fmt.Sprintf("%s/gap=%t", name, gap), func(b *testing.B) {
				for b.Loop() {
					ask()
				}
			})
		}
	}
}
