package logic_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/logic"
)

func builtin(name string, mod int32) *catalog.TypeRef {
	return &catalog.TypeRef{Name: catalog.Name{Schema: "pg_catalog", Name: name}, Mod: mod}
}

// sampleRow has n integer, s varchar(20), d date, x numeric(6,2), j jsonb, f
// float8 and v text[] on both sides, and own numeric(4,0) on the subscriber.
func sampleRow(checks ...string) *logic.Row {
	array := &catalog.Type{Name: builtin("_text", -1).Name, Kind: catalog.ArrayType, Of: builtin("text", -1)}
	row := &logic.Row{
		Publisher: &catalog.Snapshot{
			Server: catalog.Server{Version: 180000, Encoding: "UTF8", Collation: "c:en_US.UTF-8", TimeZone: "Europe/Oslo"},
			Types:  []*catalog.Type{array},
		},
		Columns: []logic.Column{
			{Name: "n", Type: builtin("int4", -1)},
			{Name: "s", Type: builtin("varchar", 24)},
			{Name: "d", Type: builtin("date", -1)},
			{Name: "x", Type: builtin("numeric", 6<<16|2+4)},
			{Name: "j", Type: builtin("jsonb", -1)},
			{Name: "f", Type: builtin("float8", -1)},
			{Name: "v", Type: builtin("_text", -1)},
			{Name: "own", Target: builtin("numeric", 4<<16+4)},
		},
	}
	for _, check := range checks {
		row.Checks = append(row.Checks, logic.Parse(check))
	}
	return row
}

func TestSubstitutes(t *testing.T) {
	for _, c := range []struct{ check, requirement, own, want string }{
		{"true", "own IS NOT NULL", "NULL", "broken always"},
		{"true", "own > 0", "NULL", "implied"},
		{"true", "own IS NOT NULL", "nextval('public.seq'::regclass)", "implied"},
		{"true", "own IS NOT NULL", "public.next()", "unknown"},
		{"true", "own > 0", "0.4", "broken always"},
		{"true", "own >= n", "5", "broken"},
		{"x > 0 AND x < 9", "own > 0", "x", "broken"},
		{"x >= 0.5 AND x < 9", "own > 0", "x", "implied"},
		{"n > 0", "own > 0", "n", "raises"},
	} {
		got := sampleRow(c.check).Implies(logic.Parse(c.requirement).Substitute("own", logic.Parse(c.own)))
		if describe(got) != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestKindsOfFact(t *testing.T) {
	filtered, computed, domain, unfetched := sampleRow(), sampleRow("n BETWEEN 1 AND 100"), sampleRow(), sampleRow()
	filtered.Holds = []logic.Expr{logic.Parse("n > 0")}
	computed.Holds = []logic.Expr{logic.Computed("x", logic.Parse("n * 1.5"))}
	domain.Checks = []logic.Expr{logic.Parse("(VALUE > 0)").Bind("n")}
	locked := logic.Of(&catalog.Expr{Fingerprint: "f1", Columns: []string{"n"}})
	unfetched.Checks = []logic.Expr{locked}
	for i, c := range []struct {
		row         *logic.Row
		requirement logic.Expr
		want        string
	}{
		{filtered, logic.NotNull("n"), "implied"},
		{domain, logic.NotNull("n"), "broken"},
		{domain, logic.Parse("n >= 1"), "implied"},
		{computed, logic.Parse("x <= 150"), "implied"},
		{computed, logic.Parse("x <= 100"), "broken"},
		{unfetched, locked, "implied"},
		{unfetched, logic.Parse("n > 0"), "unknown"},
		{unfetched, logic.Parse("x > 0"), "broken"},
		{sampleRow("n @@ !"), logic.Parse("n @@ !"), "implied"},
		{sampleRow("n @@ !"), logic.Parse("n > 0"), "unknown"},
		{sampleRow("public.ok(t.*)"), logic.Parse("n > 0"), "unknown"},
		{sampleRow(), logic.Parse("n @@ !"), "unknown"},
		{sampleRow(), logic.Parse("own > 0"), "unknown"},
		{sampleRow("s > 'm'"), logic.Parse("s >= 'c'"), "implied"},
		{sampleRow("s > 'c'"), logic.Parse("s >= 'm'"), "broken"},
		{sampleRow("s > 'm'"), logic.Parse("s >= 'M'"), "unknown"},
		{sampleRow("false"), logic.Parse("n > 0"), "implied"},
		{sampleRow(), logic.Or(), "broken always"},
		{sampleRow(), logic.Expr{}, "implied"},
	} {
		if got := c.row.Implies(c.requirement); describe(got) != c.want {
			t.Errorf("case %d: got %+v, want %s", i, got, c.want)
		}
	}
}

func TestExamplesArePlain(t *testing.T) {
	for requirement, want := range map[string]string{
		"n >= 0": "-1", "n > 0": "0", "n <= 100": "101", "x >= 0": "-1.00", "x <= 100": "101.00", "f <= 1": "2",
		"s <> ''": "", "length(s) <= 3": "aaaa", "d >= '2020-01-01'": "2019-12-31",
	} {
		if got := sampleRow().Implies(logic.Parse(requirement)).Example; len(got) != 1 || got[0].Text != want || got[0].Null {
			t.Errorf("%s: got %+v, want %q", requirement, got, want)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	// Thirteen columns cannot all differ within twelve values, which takes long to see.
	row := sampleRow()
	var same []string
	for i := range 13 {
		row.Columns = append(row.Columns, logic.Column{Name: fmt.Sprint("c", i), Type: builtin("int4", -1), NotNull: true})
		row.Checks = append(row.Checks, logic.Parse(fmt.Sprintf("c%d BETWEEN 1 AND 12", i)))
		for j := range i {
			same = append(same, fmt.Sprintf("c%d = c%d", i, j))
		}
	}
	if got := row.Implies(logic.Parse(strings.Join(same, " OR "))); got.Verdict != logic.Unknown || !strings.Contains(got.Reason, "too large") {
		t.Errorf("got %+v", got)
	}
}

func TestBounds(t *testing.T) {
	for _, c := range []struct {
		column, check string
		want          logic.Bounds
	}{
		{"n", "n IN (3, 1) OR n IS NULL", logic.Bounds{Null: true, Finite: true, Values: []string{"1", "3"}, Min: &logic.Limit{Text: "1"}, Max: &logic.Limit{Text: "3"}, MaxLength: -1}},
		{"n", "n > 0 AND n IS NOT NULL", logic.Bounds{Min: &logic.Limit{Text: "1"}, Max: &logic.Limit{Text: "2147483647"}, MaxLength: -1}},
		{"x", "x > 0", logic.Bounds{Null: true, NaN: true, Min: &logic.Limit{Text: "0.01"}, Max: &logic.Limit{Text: "9999.99"}, MaxLength: -1}},
		{"d", "d >= '1990-01-01'", logic.Bounds{Null: true, Infinity: true, Min: &logic.Limit{Text: "1990-01-01"}, Max: &logic.Limit{Text: "9999-12-31"}, MaxLength: -1}},
		{"s", "true", logic.Bounds{Null: true, MaxLength: 20}},
		{"s", "char_length(s) < 5 OR s = 'longer'", logic.Bounds{Null: true, MaxLength: 6}},
		{"s", "s ~ '^[A-Z]{2,3}$'", logic.Bounds{Null: true, MaxLength: 3}},
		{"s", "s IN ('a', 'bc')", logic.Bounds{Null: true, Finite: true, Values: []string{"a", "bc"}, MaxLength: 2}},
		{"j", "j IS NULL", logic.Bounds{Null: true, Finite: true, MaxLength: -1}},
	} {
		if diff := cmp.Diff(c.want, sampleRow(c.check).Bounds(c.column)); diff != "" {
			t.Errorf("%s: %s", c.check, diff)
		}
	}
}

func TestSame(t *testing.T) {
	row := sampleRow()
	row.Columns[1].Target, row.Columns[3].Target = builtin("text", -1), builtin("numeric", 6<<16|1+4)
	if !row.Same(logic.Parse("lower((s)::text)"), logic.Parse("lower(s)")) {
		t.Error("a cast from varchar to text made a difference")
	}
	if row.Same(logic.Col("x"), logic.Col("x")) {
		t.Error("a rounded column counts as the same")
	}
}

func TestEvaluator(t *testing.T) {
	e := sampleRow().Compile(logic.Parse("n > 0 AND s ~ '^a'"))
	text := func(s string) logic.Datum { return logic.Datum{Present: true, Text: []byte(s)} }
	var group sync.WaitGroup
	for _, c := range []struct {
		row  []logic.Datum
		want logic.Truth
	}{
		{[]logic.Datum{text("1"), text("ab")}, logic.EvalTrue},
		{[]logic.Datum{text("1"), text("b")}, logic.EvalFalse},
		{[]logic.Datum{text("1"), {Present: true, Null: true}}, logic.EvalNull},
		{[]logic.Datum{text("1"), {}}, logic.EvalUnknown},
		{[]logic.Datum{text("0"), {}}, logic.EvalFalse},
		{[]logic.Datum{text("one"), text("a")}, logic.EvalUnknown},
		{[]logic.Datum{text("1"), text("\xff")}, logic.EvalUnknown},
		{nil, logic.EvalUnknown},
	} {
		group.Go(func() {
			if got := e.Eval(c.row); got != c.want {
				t.Errorf("%+v: got %v", c, got)
			}
		})
	}
	group.Wait()
}

// FuzzParse gives any text to all that takes a condition. A condition must never
// be broken by a row that it admits itself.
func FuzzParse(f *testing.F) {
	names := strings.NewReplacer("@", "s", "#", "'a'", "?", "<", "$", "1")
	for i, column := range []string{"n", "f", "s", "d", "j", "v"} {
		for _, template := range slices.Concat(families[i].templates, shared[3*i:3*i+3]) {
			f.Add(names.Replace(strings.ReplaceAll(template, "@", column)), "1")
		}
	}
	f.Add("\uFEFFj ->> 'a' = ANY (v)\x00", `{"a": 1}`)
	f.Fuzz(func(t *testing.T, sql, cell string) {
		row := sampleRow(sql)
		if got := row.Implies(logic.Parse(sql)); got.Verdict == logic.Broken {
			t.Errorf("%q breaks itself: %+v", sql, got)
		}
		row.Bounds("n")
		sampleRow().Implies(logic.Parse(sql))
		datum := logic.Datum{Present: true, Text: []byte(cell)}
		row.Compile(logic.Parse(sql)).Eval([]logic.Datum{datum, datum, datum})
	})
}
