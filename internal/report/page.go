package report

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
)

// Document is a command's result.
type Document interface{ page() page }

// page is a document in the terms that all formats share.
type page struct {
	// kind names the document in JSON.
	kind     string
	code     Code
	headline string
	// body lays out what follows the headline. With all, it folds nothing.
	body    func(w writer, all bool)
	metrics []metric
	// annotations are for CI, the worst first. Without any, the headline is one.
	annotations []annotation
	// json returns a struct that embeds the envelope.
	json func(envelope) any
	// script is nil for a document that has no SQL to run.
	script func() string
}

// writer is a format that people read. Every argument is raw text.
type writer interface {
	// section begins a part of the page, such as one link's.
	section(title string)
	// item begins an entry, to which the blocks up to the next item, section or
	// footer belong. The tag is a word of ours, such as an impact, or empty.
	item(tag, name string, details ...string)
	// prose is a paragraph, with a label if that is not empty.
	prose(label, text string)
	list(lines []string)
	// table has short cells, but for the last of each row.
	table(header []string, rows [][]string)
	// script has statements or commands to paste.
	script(language language, lines []string)
	steps(steps []step)
	footer(text string)
}

type language string

const (
	sqlScript   language = "sql"
	shellScript language = "sh"
)

// step has SQL, a note or both.
type step struct{ who, sql, note string }

// metric is one figure of Nagios's performance data.
type metric struct {
	name  string
	value int
}

const allHint = " (--all shows them)"

// fold returns the first few items and how many are left out, which is never one.
func fold[T any](items []T, few int, all bool) ([]T, int) {
	if all || len(items) <= few+1 {
		return items, 0
	}
	return items[:few], len(items) - few
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

func stamp(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// when returns text if the condition holds, and else nothing.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// labelled writes a paragraph, unless there is no text for it.
func labelled(w writer, label, text string) {
	if text != "" {
		w.prose(label, text)
	}
}
