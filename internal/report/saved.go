package report

import (
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Saved is the result of snapshot. It has a label, a path or both.
type Saved struct {
	Label    string
	Path     string
	Sides    []SavedSide
	Warnings []string
}

// SavedSide is one database in a saved snapshot.
type SavedSide struct {
	Pair string    `json:"pair,omitempty"`
	Side diff.Side `json:"side"`
	Database
	LSN    catalog.LSN `json:"lsn"`
	Tables int         `json:"tables"`
}

func (s Saved) page() page {
	tables := 0
	var rows [][]string
	for _, side := range s.Sides {
		tables += side.Tables
		rows = append(rows, []string{
			string(side.Side), side.Address, fmt.Sprintf("PostgreSQL %d.%d", side.Version/10000, side.Version%10000),
			"LSN " + side.LSN.String(), count(side.Tables, "table"),
		})
	}
	p := page{
		kind:     "snapshot",
		headline: join(" ", "Saved", count(len(s.Sides), "database"), when(s.Label != "", "as "+s.Label), when(s.Path != "", "in "+s.Path)),
		metrics:  []metric{{"databases", len(s.Sides)}, {"tables", tables}, {"warnings", len(s.Warnings)}},
		body: func(w writer, _ bool) {
			if len(rows) > 0 {
				w.table([]string{"Side", "Database", "Version", "Position", "Tables"}, rows)
			}
			for _, warning := range s.Warnings {
				w.prose("Warning", warning)
			}
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Label    string      `json:"label,omitempty"`
				Path     string      `json:"path,omitempty"`
				Sides    []SavedSide `json:"sides"`
				Warnings []string    `json:"warnings"`
			}{e, s.Label, s.Path, orEmpty(s.Sides), orEmpty(s.Warnings)}
		},
	}
	if len(s.Sides) == 0 {
		p.code, p.headline = Unknown, "Nothing was saved"
	}
	return p
}
