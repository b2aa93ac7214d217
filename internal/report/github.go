package report

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
)

var (
	githubMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
	// githubCommand is a line that the runner would obey.
	githubCommand = regexp.MustCompile(`(?m)^([\s\pZ]*)::`)
)

// renderGitHub writes the text format for the log, and then a workflow command
// for each annotation.
func renderGitHub(p page, all bool) string {
	var b strings.Builder
	b.WriteString(githubCommand.ReplaceAllString(renderText(p, all, screen{}), `$1\u003a:`))
	for _, a := range p.annotated() {
		properties := join(",",
			when(a.file != "", "file="+githubProperty.Replace(ident.Printable(filepath.Clean(a.file)))),
			when(a.file != "" && a.line > 0, "line="+strconv.Itoa(a.line)),
			"title="+githubProperty.Replace(plain(a.title)))
		fmt.Fprintf(&b, "::%s %s::%s\n", a.level, properties, githubMessage.Replace(strings.Join(a.lines(), "\n")))
	}
	// The runner also knows an older form of command, anywhere in a line.
	return strings.ReplaceAll(b.String(), "##[", `##\u005b`)
}
