package report

import (
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/contract"
)

func TestLintInEveryFormat(t *testing.T) {
	c, err := contract.Parse("c.yaml", `apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1
team: {name: sales}
schema:
- name: t
  properties:
  - {name: amount, logicalType: integer}`)
	if err != nil {
		t.Fatal(err)
	}
	missing := Lint{Linted: contract.Lint([]*contract.Contract{c}, false)}
	broken := Lint{missing.Linted, []contract.Fault{{Place: contract.Place{File: "b.yaml", Line: 2}, Message: "bad"}}}
	if codes := [...]Code{Lint{}.page().code, missing.page().code, broken.page().code}; codes != [...]Code{OK, Warning, Unknown} {
		t.Errorf("got the exit codes %v", codes)
	}
	for format, wants := range map[Format][]string{
		Text:     {"Cannot read b.yaml:2: bad", "MISSING  t.amount", "c.yaml:9  unit"},
		Markdown: {"c.yaml:9", "null-meaning"},
		Nagios:   {"UNKNOWN", "missing=6;"},
		JSON:     {`"part": "lifecycle-event"`, `"line": 9`, `"file": "b.yaml"`},
		GitHub:   {"::warning file=b.yaml,line=2,", "::error file=c.yaml,line=9,title=unit%3A t.amount"},
		JUnit:    {`failures="6" errors="1"`, `file="c.yaml" line="9"`},
	} {
		got := mustRender(t, broken, format, false, screen{})
		for _, want := range wants {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", format, want, got)
			}
		}
	}
}
