package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/history"
)

const fewChanges = 50

// Changes is what changed on one side between two sources, such as a label and "live".
type Changes struct {
	Pair    string           `json:"pair,omitempty"`
	Side    diff.Side        `json:"side"`
	From    string           `json:"from"`
	To      string           `json:"to"`
	Changes []history.Change `json:"changes"`
}

// History is the result of history, in any order. It is shown newest first.
type History []Entry

// Entry is one snapshot of one side, with what changed since the one before, or
// the questions that one reading of the signatures raised.
type Entry struct {
	Time time.Time   `json:"time"`
	LSN  catalog.LSN `json:"lsn"`
	Pair string      `json:"pair,omitempty"`
	Side diff.Side   `json:"side"`
	// Address is address/database.
	Address string `json:"address"`
	Label   string `json:"label,omitempty"`
	// First is set where there is no earlier snapshot to compare with.
	First bool `json:"first,omitempty"`
	// Questions is set where the changes are questions, and there is no snapshot or LSN.
	Questions bool             `json:"questions,omitempty"`
	Changes   []history.Change `json:"changes"`
}

func (h History) page() page {
	entries := orEmpty(slices.Clone(h))
	var snapshots, changes, questions int
	slices.SortStableFunc(entries, func(a, b Entry) int { return b.Time.Compare(a.Time) })
	for i := range entries {
		entries[i].Time, entries[i].Changes = entries[i].Time.UTC(), orEmpty(entries[i].Changes)
		if entries[i].Questions {
			questions += len(entries[i].Changes)
		} else {
			snapshots, changes = snapshots+1, changes+len(entries[i].Changes)
		}
	}
	headline := "No snapshots found"
	if i := slices.IndexFunc(entries, func(e Entry) bool { return len(e.Changes) > 0 && !e.Questions }); i >= 0 {
		headline = fmt.Sprintf("%s in %s; the last was seen on the %s at %s",
			count(changes, "change"), count(snapshots, "snapshot"), entries[i].Side, stamp(entries[i].Time))
	} else if snapshots > 0 {
		headline = "No changes in " + count(snapshots, "snapshot")
	}
	if asked := count(questions, "question") + " about meaning"; questions > 0 && snapshots > 0 {
		headline += "; " + asked
	} else if questions > 0 {
		headline = asked
	}
	return page{
		kind: "history", headline: headline, body: entries.layOut,
		metrics: []metric{{"snapshots", snapshots}, {"changes", changes}},
		json: func(e envelope) any {
			return struct {
				envelope
				Entries History `json:"entries"`
			}{e, entries}
		},
	}
}

func (h History) layOut(w writer, all bool) {
	if len(h) == 0 {
		w.prose("", "schemalag snapshot saves one, and schemalag watch saves one after each change.")
	}
	for _, e := range h {
		w.item("", stamp(e.Time), join(" ", string(e.Side), e.Address), when(e.LSN != 0, "LSN "+e.LSN.String()), when(e.Label != "", "label "+e.Label),
			when(e.Questions, "questions, not proof"))
		switch {
		case len(e.Changes) > 0:
			listChanges(w, categorized(e.Changes), all)
		case e.First:
			w.prose("", "The first snapshot.")
		default:
			w.prose("", "No changes.")
		}
	}
}

// categorized begins each line with its category.
func categorized(changes []history.Change) []history.Change {
	changes = slices.Clone(changes)
	for i, c := range changes {
		changes[i].Line = join(" ", when(c.Category != "", "("+strings.ReplaceAll(string(c.Category), "-", " ")+")"), c.Line)
	}
	return changes
}

func listChanges(w writer, changes []history.Change, all bool) {
	first, hidden := fold(changes, fewChanges, all)
	var lines []string
	for _, change := range first {
		lines = append(lines, change.Line)
	}
	if hidden > 0 {
		lines = append(lines, fmt.Sprintf("%d more changes%s", hidden, allHint))
	}
	if len(lines) > 0 {
		w.list(lines)
	}
}
