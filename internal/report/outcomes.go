package report

import (
	"cmp"
	"strings"

	"github.com/schemalag/schemalag/diff"
)

// Outcomes is the result of a command that does a few things, each of which
// can fail, such as notify test and init. One failure makes the exit code 3.
type Outcomes struct {
	// Headline is the first line if nothing failed.
	Headline string
	Outcomes []Outcome
	// Next lists commands to run next.
	Next []string
}

// Outcome is how one thing went.
type Outcome struct {
	Name    string `json:"name"`
	OK      bool   `json:"ok"`
	Message string `json:"message"`
}

// Failure is a command that could not do its work: bad usage, or a bad file.
type Failure struct {
	Err error
	// Hint says what to try next.
	Hint string
}

func (o Outcomes) page() page {
	var failed []string
	var rows [][]string
	for _, outcome := range o.Outcomes {
		if !outcome.OK {
			failed = append(failed, outcome.Name)
		}
		rows = append(rows, []string{cmp.Or(when(outcome.OK, "ok"), "failed"), outcome.Name, outcome.Message})
	}
	p := page{
		kind: "outcomes", headline: o.Headline, metrics: []metric{{"ok", len(rows) - len(failed)}, {"failed", len(failed)}},
		body: func(w writer, _ bool) {
			if len(rows) > 0 {
				w.table([]string{"Status", "Name", "Message"}, rows)
			}
			if len(o.Next) > 0 {
				w.prose("", "Next:")
				w.script(shellScript, o.Next)
			}
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Outcomes []Outcome `json:"outcomes"`
				Next     []string  `json:"next,omitempty"`
			}{e, orEmpty(o.Outcomes), o.Next}
		},
	}
	if len(failed) > 0 {
		p.code, p.headline = Unknown, "Failed: "+strings.Join(failed, ", ")
	}
	return p
}

// page has the fields of a report too, for a script that expected one.
func (f Failure) page() page {
	message := "no reason was given"
	if f.Err != nil {
		message = f.Err.Error()
	}
	lines := strings.Split(strings.TrimSpace(message), "\n")
	return page{
		kind: "failure", code: Unknown, headline: "Error: " + lines[0], annotations: []annotation{annotateFailure(lines, f.Hint)},
		body: func(w writer, _ bool) {
			if len(lines) > 1 {
				w.list(lines[1:])
			}
			labelled(w, "", f.Hint)
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Verdict  diff.Impact    `json:"verdict"`
				Error    string         `json:"error"`
				Hint     string         `json:"hint,omitempty"`
				Links    []Link         `json:"links"`
				Findings []diff.Finding `json:"findings"`
			}{e, diff.Open, message, f.Hint, []Link{}, []diff.Finding{}}
		},
	}
}
