package demo

import (
	"fmt"
	"io"
	"strings"
)

// narrator writes the story. After an error it writes nothing more.
type narrator struct {
	out     io.Writer
	err     error
	started bool
	// short has long names and their abbreviations, in turn.
	short []string
}

// abbreviate shortens a name in all later quotations.
func (n *narrator) abbreviate(long, short string) { n.short = append(n.short, long, short) }

// paragraph begins a new part of the story.
func (n *narrator) paragraph(text string) {
	if n.started {
		n.lines("", "")
	}
	n.started = true
	n.lines("", text)
}

func (n *narrator) say(format string, args ...any) { n.lines("   ", fmt.Sprintf(format, args...)) }

// quote shows what another program has written.
func (n *narrator) quote(text string) {
	n.lines("   │ ", strings.NewReplacer(n.short...).Replace(text))
}

func (n *narrator) lines(prefix, text string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		if n.err == nil {
			_, n.err = fmt.Fprintln(n.out, strings.TrimRight(prefix+line, " "))
		}
	}
}
