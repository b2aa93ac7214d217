package report

import (
	"fmt"
	"strconv"
	"strings"

	"charm.land/lipgloss/v2"
)

// narrowest is the least width that prose is wrapped to.
const narrowest = 30

// text writes for a terminal, a pipe or Nagios.
type text struct {
	screen
	out strings.Builder
	// indent is that of the blocks within an item.
	indent string
}

func renderText(p page, all bool, s screen) string {
	t := &text{screen: s}
	t.line(t.paint(lipgloss.NewStyle().Bold(true), plain(p.headline)))
	p.body(t, all)
	return t.out.String()
}

func (t *text) line(line string) { t.out.WriteString(strings.TrimRight(line, " ") + "\n") }

func (t *text) paint(style lipgloss.Style, text string) string {
	if !t.color || text == "" {
		return text
	}
	return style.Render(text)
}

func (t *text) faint(text string) string { return t.paint(lipgloss.NewStyle().Faint(true), text) }

// tag colours an impact or a status, in the 16 colours that every terminal has.
// It leaves other words alone.
func (t *text) tag(word string) string {
	style := lipgloss.NewStyle().Bold(true)
	switch strings.ToLower(word) {
	case "blocks", "halts", "problem", "failed":
		return t.paint(style.Foreground(lipgloss.Red), word)
	case "diverges", "breaks", "advice":
		return t.paint(style.Foreground(lipgloss.Yellow), word)
	case "open", "unknown":
		return t.paint(style.Foreground(lipgloss.Magenta), word)
	case "compatible", "ok":
		return t.paint(style.Foreground(lipgloss.Green), word)
	}
	return word
}

// wrap writes prose after a lead, and breaks it at spaces only, so that a name
// can still be copied.
func (t *text) wrap(lead, prose string) {
	if t.width == 0 {
		t.line(lead + prose)
		return
	}
	margin := lipgloss.Width(lead)
	room := max(t.width-margin, narrowest)
	var line []string
	used := 0
	for word := range strings.SplitSeq(prose, " ") {
		width := lipgloss.Width(word)
		if len(line) > 0 && used+width > room {
			t.line(lead + strings.Join(line, " "))
			lead, line, used = strings.Repeat(" ", margin), nil, 0
		}
		line, used = append(line, word), used+width+1
	}
	t.line(lead + strings.Join(line, " "))
}

func (t *text) section(title string) {
	t.indent = ""
	t.line("\n" + t.paint(lipgloss.NewStyle().Bold(true), "== "+plain(title)))
}

func (t *text) item(tag, name string, details ...string) {
	t.indent = "  "
	t.line("\n" + join("  ", t.tag(strings.ToUpper(tag)), t.paint(lipgloss.NewStyle().Bold(true), plain(name)), t.faint(plain(join("  ", details...)))))
}

// block sets a block that is in no item apart from the one before.
func (t *text) block() {
	if t.indent == "" {
		t.line("")
	}
}

func (t *text) prose(label, text string) {
	t.block()
	t.wrap(t.indent+when(label != "", t.faint(label+":")+" "), plain(text))
}

func (t *text) list(lines []string) {
	for _, line := range lines {
		t.wrap(t.indent+"- ", plain(line))
	}
}

func (t *text) table(header []string, rows [][]string) {
	t.block()
	widths := make([]int, len(header)-1)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], lipgloss.Width(plain(row[i])))
		}
	}
	for _, row := range rows {
		var cells []string
		for i, width := range widths {
			cell := plain(row[i])
			if header[i] == "Status" || header[i] == "Impact" {
				cell = t.tag(cell)
			}
			cells = append(cells, pad(cell, width))
		}
		t.wrap(t.indent+strings.Join(cells, "  ")+"  ", plain(row[len(widths)]))
	}
}

func (t *text) script(language language, script []string) {
	t.block()
	for _, line := range scriptLines(language, script) {
		t.line(t.indent + "  " + t.code(line))
	}
}

func (t *text) code(line string) string {
	return t.paint(lipgloss.NewStyle().Foreground(lipgloss.Cyan), line)
}

func (t *text) steps(steps []step) {
	digits := len(strconv.Itoa(len(steps)))
	for i, step := range steps {
		lead := fmt.Sprintf("%s%*d. %s  ", t.indent, digits, i+1, pad(plain(step.who), len("subscriber")))
		blank := strings.Repeat(" ", lipgloss.Width(lead))
		if step.sql != "" {
			for _, line := range sqlLines(step.sql) {
				t.line(lead + t.code(line))
				lead = blank
			}
		}
		if step.note != "" {
			t.wrap(lead, plain(step.note))
		}
	}
}

func (t *text) footer(text string) {
	t.indent = ""
	t.prose("", text)
}

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-lipgloss.Width(text), 0))
}
