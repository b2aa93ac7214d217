package report

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
	Output   string      `xml:"system-out"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// renderJUnit writes a test case for each annotation: a failure for trouble, and
// an error for what could not be told. The suite passes only with exit code 0.
func renderJUnit(p page, all bool) (string, error) {
	suite := junitSuite{Name: "schemalag " + p.kind, Output: renderText(p, all, screen{})}
	seen := map[string]int{}
	for _, a := range p.annotated() {
		c := junitCase{Name: plain(a.title), Class: "schemalag." + p.kind, File: ident.Printable(a.file), Line: a.line}
		// CI systems keep one case of a name.
		if seen[c.Name]++; seen[c.Name] > 1 {
			c.Name += fmt.Sprintf(" #%d", seen[c.Name])
		}
		text := strings.Join(a.lines(), "\n")
		first, _, _ := strings.Cut(text, "\n")
		text = join("\n", c.File+when(a.file != "" && a.line > 0, fmt.Sprintf(":%d", a.line)), text)
		switch {
		case p.code == OK || a.level == noticeLevel:
			c.Output = text
		case a.level == errorLevel:
			c.Failure, suite.Failures = &junitProblem{first, text}, suite.Failures+1
		default:
			c.Error, suite.Errors = &junitProblem{first, text}, suite.Errors+1
		}
		suite.Cases, suite.Tests = append(suite.Cases, c), suite.Tests+1
	}
	data, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	// No attribute has a line break, so they can all be written as they are.
	return xml.Header + strings.ReplaceAll(string(data), "&#xA;", "\n") + "\n", err
}
