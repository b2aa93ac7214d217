package report

import (
	"fmt"
	"strings"
)

const (
	// nagiosLimit keeps within the 8 KiB that Nagios reads of a plugin's output.
	nagiosLimit = 8000
	// statusLimit keeps a long name from pushing out the performance data.
	statusLimit = 800
)

// renderNagios writes a status line with performance data, and then the text
// format as long output. Only the | before the data may stand anywhere in it.
func renderNagios(p page, all bool) string {
	headline, rest, _ := strings.Cut(strings.ReplaceAll(renderText(p, all, screen{}), "|", `\u007c`), "\n")
	if len(headline) > statusLimit {
		headline = strings.ToValidUTF8(headline[:statusLimit], "") + "…"
	}
	var figures []string
	for _, m := range p.metrics {
		figures = append(figures, fmt.Sprintf("%s=%d;;;0", m.name, m.value))
	}
	status := join(" | ", fmt.Sprintf("SCHEMALAG %s - %s", p.code, headline), strings.Join(figures, " "))
	const cut = "The rest is too long for Nagios; --format text shows it.\n"
	if rest = strings.TrimLeft(rest, "\n"); len(status)+len(rest) >= nagiosLimit {
		// Nagios would cut in the middle of a statement or a plan.
		rest = rest[:nagiosLimit-len(status)-len(cut)-1]
		rest = rest[:strings.LastIndex(rest, "\n\n")+1] + cut
	}
	return status + "\n" + rest
}
