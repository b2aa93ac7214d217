package report

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/diff"
)

// annotation is one remark for a CI system. Every field is raw text.
type annotation struct {
	level level
	// file and line say what it is about. Either may be left out.
	file string
	line int
	// title names it, and should be the same in every run.
	title string
	// message has a line for each paragraph.
	message []string
}

// level is an annotation's weight, in GitHub's words.
type level string

const (
	errorLevel   level = "error"   // trouble
	warningLevel level = "warning" // it could not be told
	noticeLevel  level = "notice"  // it decides nothing
)

func levelOf(code Code) level {
	return [...]level{noticeLevel, errorLevel, errorLevel, warningLevel}[code]
}

// annotate describes a finding, at the line of its contract if it has one.
func annotate(f diff.Finding) annotation {
	a := annotation{
		level:   levelOf(codeOf(f)),
		title:   join(" ", string(f.Impact)+":", f.Object.String(), "("+join(", ", string(f.Rule), f.Link)+")"),
		message: []string{f.Message},
	}
	if p := f.Promise; p != nil {
		a.file, a.line = p.File, p.Line
	}
	for _, more := range [][2]string{
		{"Contract", promiseLine(f.Promise)}, {"Example", f.Example}, {"PostgreSQL", f.Error}, {"Probe", f.Probe},
		{"Blast radius", strings.Join(reachLines(othersOf(f), false), "; ")},
	} {
		if more[1] != "" {
			a.message = append(a.message, more[0]+": "+more[1])
		}
	}
	return a
}

// placed is how errors about a file's content begin.
var placed = regexp.MustCompile(`^([^:]+): line (\d+)\b`)

// annotateFailure points to the file and line that an error begins with, if it does.
func annotateFailure(lines []string, hint string) annotation {
	a := annotation{level: warningLevel, title: "schemalag could not finish", message: lines}
	if hint != "" {
		a.message = append(slices.Clip(lines), hint)
	}
	if match := placed.FindStringSubmatch(lines[0]); match != nil {
		a.file = match[1]
		a.line, _ = strconv.Atoi(match[2])
	}
	return a
}

// annotated returns the page's annotations, with one for its headline first
// unless they already account for its exit code.
func (p page) annotated() []annotation {
	want := levelOf(p.code)
	if p.code != OK && slices.ContainsFunc(p.annotations, func(a annotation) bool { return a.level == want }) {
		return p.annotations
	}
	return append([]annotation{{level: want, title: "schemalag " + p.kind, message: []string{p.headline}}}, p.annotations...)
}

// annotations has each finding that counts, and each link that was not checked.
func (a assessment) annotations() (all []annotation) {
	for _, link := range a.links {
		for _, f := range link.active {
			note := annotate(f)
			if place, ok := a.Places[f.ID]; ok {
				note.file, note.line = place.File, place.Line
			}
			all = append(all, note)
		}
		if !link.Judged && len(link.active) == 0 {
			all = append(all, annotation{level: warningLevel, title: "open: " + link.Name, message: []string{link.sentence()}})
		}
	}
	return all
}

func (a annotation) lines() []string {
	lines := make([]string, len(a.message))
	for i, line := range a.message {
		lines[i] = plain(line)
	}
	return lines
}
