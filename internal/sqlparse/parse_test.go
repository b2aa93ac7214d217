package sqlparse_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

func mustParse(t *testing.T, sql string) *sqlparse.Node {
	t.Helper()
	n, err := sqlparse.Expr(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return n
}

func TestCanonicalForm(t *testing.T) {
	// The spellings in a group are one tree, which is that of no other group.
	groups := [][]string{
		{
			"(a = ANY (ARRAY['x'::text, 'y z'::text]))", `(a = ANY ('{x,"y z"}'::text[]))`,
			"(a = ANY ((ARRAY['x'::character varying, 'y z'::character varying])::text[]))",
			"(a = ANY (ARRAY[('x'::character varying)::text, ('y z'::character varying)::text]))", "a IN ('x'::text, 'y z'::text)",
		},
		{"char_length(a)", "pg_catalog.length(a)", "\uFEFFlength(a)\r\n"},
		{"public.length(a)"},
		{"btrim(a)", "TRIM(BOTH FROM a)"},
		{"POSITION(('@'::text) IN (a))", "strpos(a, '@'::text)"},
		{"CURRENT_TIMESTAMP", "now()"},
		{"a !~~ 'x'", "NOT a LIKE 'x'"},
		{"a BETWEEN 1 AND 2", "((a >= 1) AND (a <= 2))"},
		{"CASE a WHEN 1 THEN 2 END", "CASE WHEN a = 1 THEN 2 ELSE NULL END"},
		{"a::varchar(3)"}, {"a::varchar(4)"}, {"a::varchar", "a::text"},
		{"VALUE"}, {"value", `"value"`}, {`"VALUE"`},
		{"a[1]"}, {"a[1:]"}, {"a[:1]"}, {"(a).b"}, {"'1'"}, {"1"},
		{"a IS NOT NULL"}, {"NOT a IS NULL"}, {"f(VARIADIC a)"}, {"f(a)"},
	}
	seen := map[string]string{}
	for _, group := range groups {
		want := mustParse(t, group[0]).String()
		if other, ok := seen[want]; ok {
			t.Errorf("%s and %s are one tree", group[0], other)
		}
		seen[want] = group[0]
		for _, sql := range group[1:] {
			if got := mustParse(t, sql).String(); got != want {
				t.Errorf("%s is %s, and %s is %s", sql, got, group[0], want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ sql, cause string }{
		{"", "not a list"}, {"a FROM t", "not a list"}, {"a b", "not a list"}, {"a, b", "2 expressions"},
		{"a; SELECT 1", "more than one"}, {"a > 0\x00 OR b", "NUL"}, {"'\xff'", "UTF-8"}, {"a >", "syntax error"},
		{"(SELECT 1)", "not understood"}, {"t.*", "whole row"}, {"count(*)", "aggregate"},
		{strings.Repeat(" ", sqlparse.MaxBytes) + "a", "longer"},
		{strings.Repeat("(", 50_000) + "a" + strings.Repeat(")", 50_000), "nested"},
		{strings.Repeat("NOT ", 100_000) + "a", "nested"},
		{strings.Repeat("f(a, b) + ", 50_000) + "a", "nested"},
		{strings.Repeat("a + ", 300) + "a", "nested"},
		{strings.Repeat("1, 2 UNION SELECT ", 20_000) + "1", "nested more than"},
		{strings.Repeat("CASE ", 40) + "a" + strings.Repeat(" WHEN 1 THEN 1 WHEN 2 THEN 2 END", 40), "nested"},
	} {
		if _, err := sqlparse.Expr(c.sql); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.40q: got %v, want an error about %q", c.sql, err, c.cause)
		}
	}
}

func TestList(t *testing.T) {
	list, err := sqlparse.List(`lower(a), COALESCE("B, c", ','::text), (a + d)`)
	if err != nil || len(list) != 3 || !slices.Equal(list[1].Columns(), []string{"B, c"}) || !slices.Equal(list[2].Columns(), []string{"a", "d"}) {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestNames(t *testing.T) {
	got := sqlparse.New(sqlparse.And, sqlparse.Names(`JSON_EXISTS(doc, 'it''s' PASSING "A ""b""" AS x)`)...).Columns()
	if want := []string{`A "b"`, "doc", "x"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParseBound(t *testing.T) {
	if b, err := sqlparse.ParseBound("DEFAULT"); err != nil || !b.Default {
		t.Errorf("default: got %+v, %v", b, err)
	}
	if b, err := sqlparse.ParseBound("FOR VALUES IN ('a', NULL, -1)"); err != nil || len(b.In) != 3 || b.In[1].Op != sqlparse.Null || b.In[2].Text != "-1" {
		t.Errorf("list: got %+v, %v", b, err)
	}
	b, err := sqlparse.ParseBound("FOR VALUES FROM ('minvalue', MINVALUE) TO (2, MAXVALUE)")
	if err != nil || b.From[0].Value.Text != "minvalue" || b.From[1] != (sqlparse.Limit{}) || b.To[1] != (sqlparse.Limit{Max: true}) {
		t.Errorf("range: got %+v, %v", b, err)
	}
	if b, err := sqlparse.ParseBound("FOR VALUES WITH (modulus 4, remainder 3)"); err != nil || b.Modulus != 4 || b.Remainder != 3 {
		t.Errorf("hash: got %+v, %v", b, err)
	}
	for _, bad := range []string{"", "FOR VALUES FROM (1) TO (1, 2)", "FOR VALUES WITH (modulus 0, remainder 0)", "DEFAULT; SELECT 1"} {
		if _, err := sqlparse.ParseBound(bad); err == nil {
			t.Errorf("%q parsed", bad)
		}
	}
}
