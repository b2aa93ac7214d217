package sqlparse

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	pg "github.com/pganalyze/pg_query_go/v6"
)

// whole are statements with a semicolon in them, or with what looks like the start of one that has.
var whole = []string{
	`SELECT ';', "a;""b", E'\';', e'\\', U&'\0041;', B'1', 'a'';'`,
	"SELECT E'a' -- ;\n'\\';'",
	`SELECT $$;$$, $a$ $$; $b$ $a$, $ä1$;$ä1$, a$$, $1`,
	"SELECT /* ; /* ; */ ; */ 1 -- ;\n+ 2",
	"CREATE RULE r AS ON INSERT TO t DO ALSO (INSERT INTO a VALUES (1); NOTIFY b;)",
	"create or replace function f(begin int) returns int language sql\nbegin /**/ atomic select case when true then 1 end; select 1 as end, t.case from t; end",
	"CREATE PROCEDURE p() BEGIN ATOMIC END",
	"CREATE FUNCTION begin() RETURNS int RETURN CASE WHEN true THEN 1 END",
	"SELECT begin atomic FROM t",
	"COPY (SELECT * FROM stdin) TO stdout",
	"ALTER TABLE t ADD c int GENERATED ALWAYS AS (1_000) VIRTUAL, ADD PRIMARY KEY (id, at WITHOUT OVERLAPS), ADD CHECK (a) NOT ENFORCED",
}

func TestSplitKeepsStatementsWhole(t *testing.T) {
	for _, sql := range whole {
		got, err := Split(";\n-- before\n" + sql + " -- after\n;;" + sql)
		if err != nil || len(got) != 2 || got[0].SQL != sql || got[1].SQL != sql || got[0].Line != 3 || got[1].Line != 4+strings.Count(sql, "\n") {
			t.Errorf("%s: got %+v, %v", sql, got, err)
		}
	}
}

func TestSplitReadsWhatIsNotSQL(t *testing.T) {
	got, err := Split("\\restrict 1a'b\ncopy \"T\" (a) from stdin; -- rows\nit's;\t\\N\n\\.\nSET standard_conforming_strings = off;\nSELECT '\\';' \\gset\n;COPY t FROM STDIN CSV;\n1\n\\. ")
	want := []Statement{
		{SQL: `\restrict 1a'b`, Line: 1, Words: []string{`\`, "restrict"}},
		{SQL: `copy "T" (a) from stdin`, Line: 2, Words: strings.Fields(`COPY "T" ( A ) FROM STDIN`), Stdin: true, Data: "it's;\t\\N\n"},
		{SQL: "SET standard_conforming_strings = off", Line: 5, Words: strings.Fields("SET STANDARD_CONFORMING_STRINGS = OFF")},
		{SQL: `\gset`, Line: 6, Words: []string{`\`, "gset"}},
		{SQL: `SELECT '\';'`, Line: 6, Words: []string{"SELECT", `'\';'`}},
		{SQL: "COPY t FROM STDIN CSV", Line: 7, Words: strings.Fields("COPY T FROM STDIN CSV"), Stdin: true, Data: "1\n"},
	}
	if difference := cmp.Diff(want, got); difference != "" || err != nil {
		t.Error(err, difference)
	}
}

func TestSplitRefuses(t *testing.T) {
	for script, want := range map[string]string{
		"SELECT\n'a''":                         "line 2: unterminated quoted string",
		"SELECT 1;\n\nDO $a$ $$":               "line 3: unterminated dollar-quoted string",
		"COPY t FROM stdin;\n1\nDROP TABLE t;": `line 1: the rows of this COPY need a line \. after them`,
		"/* /* */":                             "line 1: unterminated /* comment",
		`SELECT "a`:                            "line 1: unterminated quoted identifier",
		"\n\x00":                               "line 2: the text has a NUL byte",
		"\nCOPY t FROM stdin; SELECT 1;\n":     "line 2: COPY FROM stdin must end its line, since its rows follow",
		strings.Repeat("a;", MaxStatements+1):  "line 1: more than the limit of 500000 statements",
	} {
		if _, err := Split(script); fmt.Sprint(err) != want {
			t.Errorf("%.40q: got %v, want %s", script, err, want)
		}
	}
}

// FuzzSplit holds the splitter to PostgreSQL's parser, wherever that takes the script.
func FuzzSplit(f *testing.F) {
	for _, sql := range whole {
		f.Add(sql + ";" + sql)
	}
	f.Fuzz(func(t *testing.T, script string) {
		got, err := Split(script)
		if len(script) > 1000 || !utf8.ValidString(script) || strings.ContainsRune(script, 0) ||
			strings.Contains(strings.ToLower(script), "stdin") || strings.Contains(strings.ToLower(script), "conforming") {
			return
		}
		tree, refusal := pg.Parse(script)
		if refusal != nil {
			return
		}
		if err != nil || len(got) != len(tree.GetStmts()) {
			t.Fatalf("got %+v, %v; the parser has %d statements", got, err, len(tree.GetStmts()))
		}
		if i := slices.IndexFunc(got, func(s Statement) bool { _, err := pg.Parse(s.SQL); return err != nil }); i >= 0 {
			t.Errorf("%q does not parse alone", got[i].SQL)
		}
	})
}
