package report

import (
	"encoding/xml"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/ident"
)

var workflowCommand = regexp.MustCompile(`^::(error|warning|notice) (file=[^:,]+,(line=\d+,)?)?title=[^:,]+::.+$`)

// TestCIFormatsAgreeWithTheExitCode also gives every document names that would be commands.
func TestCIFormatsAgreeWithTheExitCode(t *testing.T) {
	for kind, doc := range samples(hostile + "\n::stop-commands::x ##[error] 5%0A ]]>\uffff") {
		code := doc.page().code
		levels := map[level]int{}
		for line := range strings.SplitSeq(mustRender(t, doc, GitHub, true, screen{}), "\n") {
			if match := workflowCommand.FindStringSubmatch(line); match != nil {
				levels[level(match[1])]++
			} else if strings.HasPrefix(strings.TrimSpace(line), "::") {
				t.Errorf("%s has the command %q", kind, line)
			}
			if ident.Printable(line) != line || strings.Contains(line, "##[") {
				t.Errorf("%s has the line %q", kind, line)
			}
		}
		if levels[levelOf(code)] == 0 || code == OK && levels[errorLevel] > 0 {
			t.Errorf("%s exits with %d, and has the annotations %v", kind, code, levels)
		}
		var got junitSuites
		if err := xml.Unmarshal([]byte(mustRender(t, doc, JUnit, true, screen{})), &got); err != nil {
			t.Fatalf("%s: %v", kind, err)
		}
		if s := got.Suite; s.Tests == 0 || s.Tests != len(s.Cases) || (s.Failures+s.Errors == 0) != (code == OK) || s.Failures != levels[errorLevel] {
			t.Errorf("%s exits with %d, and has the suite %+v", kind, code, s)
		}
	}
}

func TestGitHubEscapes(t *testing.T) {
	p := page{kind: "test", code: Warning, headline: "::add-mask::a", body: func(writer, bool) {}, annotations: []annotation{
		{level: errorLevel, file: "./db/a,b:%.sql", line: 3, title: "halts: a, b", message: []string{"100%", "two\r\nlines"}},
	}}
	const want = `\u003a:add-mask::a
::error file=db/a%2Cb%3A%25.sql,line=3,title=halts%3A a%2C b::100%25%0Atwo\u000d\u000alines
`
	if got := renderGitHub(p, false); got != want {
		t.Errorf("got %s", got)
	}
}

func TestCIGolden(t *testing.T) {
	var got strings.Builder
	for _, doc := range []Document{samples("nickname")["check"], Failure{Err: errors.New("db/V1__a.sql: line 7: unterminated quoted string"), Hint: "Close it."}} {
		got.WriteString(mustRender(t, doc, GitHub, false, screen{}) + mustRender(t, doc, JUnit, false, screen{}))
	}
	golden(t, "ci", got.String())
}
