package report

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Coverage says how many of a link's rows were compared.
type Coverage struct {
	Tables   int   `json:"tables"`
	Compared int64 `json:"compared"`
	// Estimated is how many there are: exactly, for tables that were read whole.
	Estimated int64 `json:"estimated"`
	// Partial lists the tables that were not.
	Partial []PartialTable `json:"partial"`
}

// PartialTable is a table of which only some rows, or none, were compared.
type PartialTable struct {
	Table     catalog.Name `json:"table"`
	Compared  int64        `json:"compared"`
	Estimated int64        `json:"estimated"`
}

// CoverageOf adds up the reports of a link's tables.
func CoverageOf(reports []diff.RowReport) *Coverage {
	c := &Coverage{Tables: len(reports), Partial: []PartialTable{}}
	for _, r := range reports {
		if c.Compared, c.Estimated = c.Compared+r.Compared, c.Estimated+r.Estimated; !r.Whole {
			c.Partial = append(c.Partial, PartialTable{r.Table, r.Compared, r.Estimated})
		}
	}
	return c
}

func (a assessment) coverageNotes() []string {
	var notes []string
	for _, link := range a.links {
		switch c := link.Rows; {
		case c == nil:
		case len(c.Partial) == 0:
			notes = append(notes, fmt.Sprintf("Rows compared for %s: all %s, in %s.", link.Name, humanize.Comma(c.Compared), count(c.Tables, "table")))
		default:
			notes = append(notes, fmt.Sprintf("Rows compared for %s: %s of about %s (%d%%). Not read whole: %d of %s; --rows=full has no time limit.",
				link.Name, humanize.Comma(c.Compared), humanize.Comma(c.Estimated), min(99, 100*c.Compared/max(c.Estimated, 1)), len(c.Partial), count(c.Tables, "table")))
		}
	}
	return notes
}
