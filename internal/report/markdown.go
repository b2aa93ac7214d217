package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// markdown writes CommonMark, with GitHub's tables.
type markdown struct {
	out strings.Builder
	// inSection is set once items are a level further down.
	inSection bool
}

func renderMarkdown(p page, all bool) string {
	m := &markdown{}
	m.out.WriteString("# " + escapeMarkdown(p.headline) + "\n")
	p.body(m, all)
	return m.out.String()
}

func (m *markdown) block(lines ...string) { m.out.WriteString("\n" + strings.Join(lines, "\n") + "\n") }

func (m *markdown) section(title string) {
	m.inSection = true
	m.block("## " + escapeMarkdown(title))
}

func (m *markdown) item(tag, name string, details ...string) {
	m.block(join(" ", "##"+when(m.inSection, "#"), strings.ToUpper(tag), codeSpan(name)))
	if text := join(" · ", details...); text != "" {
		m.prose("", text)
	}
}

func (m *markdown) prose(label, text string) {
	m.block(when(label != "", "**"+label+":** ") + escapeMarkdown(text))
}

func (m *markdown) list(lines []string) {
	items := make([]string, len(lines))
	for i, line := range lines {
		items[i] = "- " + escapeMarkdown(line)
	}
	m.block(items...)
}

func (m *markdown) table(header []string, rows [][]string) {
	line := func(cells []string) (line string) {
		for _, cell := range cells {
			line += "| " + escapeMarkdown(cell) + " "
		}
		return line + "|"
	}
	lines := []string{line(header), strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows {
		lines = append(lines, line(row))
	}
	m.block(lines...)
}

func (m *markdown) script(language language, script []string) {
	m.block(fenced(language, scriptLines(language, script))...)
}

func (m *markdown) steps(steps []step) {
	for i, step := range steps {
		number := fmt.Sprintf("%d. ", i+1)
		indent := strings.Repeat(" ", len(number))
		lines := []string{number + "**" + escapeMarkdown(step.who) + "**" + when(step.sql == "", ": "+escapeMarkdown(step.note))}
		if step.sql != "" {
			for _, line := range fenced(sqlScript, sqlLines(step.sql)) {
				lines = append(lines, indent+line)
			}
			if step.note != "" {
				lines = append(lines, indent+escapeMarkdown(step.note))
			}
		}
		m.block(lines...)
	}
}

func (m *markdown) footer(text string) {
	m.block("---")
	m.prose("", text)
}

func fenced(language language, lines []string) []string {
	fence := fenceFor(strings.Join(lines, "\n"), "```")
	return slices.Concat([]string{fence + string(language)}, lines, []string{fence})
}

func codeSpan(text string) string {
	text = plain(text)
	fence := fenceFor(text, "`")
	space := when(fence != "`", " ")
	return when(text != "", fence+space+text+space+fence)
}

// fenceFor lengthens a run of backticks until text does not hold it.
func fenceFor(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence
}

var (
	listStart = regexp.MustCompile(`^(\d*)([-+.)]+( |$))`)
	entities  = map[rune]string{'<': "&lt;", '>': "&gt;", '&': "&amp;"}
)

func escapeMarkdown(text string) string {
	runes := []rune(strings.TrimSpace(plain(text)))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var b strings.Builder
	for i, r := range runes {
		switch {
		case entities[r] != "":
			b.WriteString(entities[r])
		case strings.ContainsRune("\\`*[]|#~$", r), r == '_' && (!inWord(i-1) || !inWord(i+1)):
			b.WriteString(`\` + string(r))
		default:
			b.WriteRune(r)
		}
	}
	return listStart.ReplaceAllString(b.String(), `$1\$2`)
}
