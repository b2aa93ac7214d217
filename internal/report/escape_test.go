package report

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const hostile = "a\x1b[2J\nOK|x=1 ```<b>&*_[l](u)\\'\"\u202e\u009b\t"

var markdownCode = regexp.MustCompile("(?s)````sql.*?````\n|```` .*? ````")

func TestNamesStayText(t *testing.T) {
	for kind, doc := range samples(hostile) {
		for _, format := range formats {
			output := mustRender(t, doc, format, true, screen{})
			for line := range strings.SplitSeq(output, "\n") {
				if ident.Printable(line) != line || strings.HasPrefix(line, "OK|") {
					t.Errorf("%s as %s has the line %q", kind, format, line)
				}
			}
			switch format {
			case Nagios:
				status, rest, _ := strings.Cut(output, "\n")
				if strings.Count(status, "|") != min(len(doc.page().metrics), 1) || strings.Contains(rest, "|") {
					t.Errorf("%s has a stray |:\n%s", kind, output)
				}
			case Markdown:
				if prose := markdownCode.ReplaceAllString(output, ""); strings.Contains(prose, "<b>") || strings.Contains(prose, "[l]") || strings.Contains(prose, "OK|") {
					t.Errorf("%s has markup:\n%s", kind, prose)
				}
			case JSON:
				var got envelope
				if err := json.Unmarshal([]byte(output), &got); err != nil || got.Headline != doc.page().headline {
					t.Errorf("%s: %v, headline %q", kind, err, got.Headline)
				}
			}
		}
	}
}

// TestPrintedSQLMeansTheSame pastes an indented statement into PostgreSQL.
func TestPrintedSQLMeansTheSame(t *testing.T) {
	const plainString = "two\nlines, (one) \"quote"
	sql := "CREATE TABLE t (" + ident.Quote(hostile) + " text DEFAULT " + ident.Literal(hostile) + ", b text DEFAULT " + ident.Literal(plainString) +
		", c int GENERATED ALWAYS AS (\nCASE\n    WHEN b = ANY (ARRAY['x', 'y']) THEN 1\n    ELSE 2\nEND) STORED);"
	printed := strings.Join(sqlLines(sql), "\n      ")
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, printed+"INSERT INTO t DEFAULT VALUES")
	if got, want := db.Value(t, "SELECT "+ident.Quote(hostile)+", b, c FROM t"), hostile+"|"+plainString+"|2"; got != want {
		t.Errorf("got %q, want %q, from\n%s", got, want, printed)
	}
}

func TestPartitionBoundIsNotSpread(t *testing.T) {
	const sql = "CREATE TABLE public.payments_2026 PARTITION OF public.payments FOR VALUES FROM (1, 1) TO (2, 2);"
	if got := sqlLines(sql); len(got) != 1 || got[0] != sql {
		t.Errorf("got %q", got)
	}
}

func TestEscapeMarkdown(t *testing.T) {
	for text, want := range map[string]string{
		"orders_sub": "orders_sub", "_x_": `\_x\_`, "- a": `\- a`, "1. a": `1\. a`, "---": `\---`, "    code": "code", "10.0.0.1": "10.0.0.1", "\xff": `\\xff`,
	} {
		if got := escapeMarkdown(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
