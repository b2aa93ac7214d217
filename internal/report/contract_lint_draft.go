package report

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/draft"
)

// Drafted is the result of contract init.
type Drafted struct {
	draft.Draft
	// Path is empty if the draft went to stdout.
	Path string
	// Next lists commands to run next.
	Next []string
}

func (d Drafted) page() page {
	return page{
		kind: "contract-draft", body: d.layOut,
		headline: fmt.Sprintf("Drafted %s with %s", count(d.Tables, "table"), count(d.Columns, "column")) + when(d.Path != "", " in "+d.Path),
		metrics:  []metric{{"tables", d.Tables}, {"columns", d.Columns}, {"suspects", len(d.Suspects)}},
		json: func(e envelope) any {
			return struct {
				envelope
				File     string          `json:"file,omitempty"`
				Tables   int             `json:"tables"`
				Columns  int             `json:"columns"`
				Suspects []draft.Suspect `json:"suspects"`
				Notes    []string        `json:"notes,omitempty"`
			}{e, d.Path, d.Tables, d.Columns, orEmpty(d.Suspects), d.Notes}
		},
	}
}

func (d Drafted) layOut(w writer, _ bool) {
	section := func(title string, hides ...contract.Hides) {
		var rows [][]string
		for _, s := range d.Suspects {
			if slices.Contains(hides, s.Hides) {
				rows = append(rows, []string{fmt.Sprint("line ", s.Line), s.Object, s.Type, s.Reason})
			}
		}
		if len(rows) > 0 {
			w.section(title)
			w.table([]string{"Place", "Column", "Type", "Why"}, rows)
		}
	}
	section("These probably hide a unit", contract.HidesMoney, contract.HidesUnit)
	section("These probably authorise an action", contract.HidesAction)
	if len(d.Suspects) == 0 {
		w.prose("", "No column looks as if it hid a unit or authorised an action. Mark those that do with criticalDataElement: true.")
	}
	if len(d.Notes) > 0 {
		w.section("Notes")
		w.list(d.Notes)
	}
	if len(d.Next) > 0 {
		w.section("Fill in each TODO, and then")
		w.script(shellScript, d.Next)
	}
}
