package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var columnListsDiffer = define(Rule{
	Name: "column-lists-differ", Impact: Halts,
	Summary: "Two publications of one subscription send different columns of a table.",
	Explanation: "The publisher does not merge column lists, and fails on the table's next change. It reads the " +
		"publications as of that change, so once one has been made, mending the lists does not get the stream past it.",
	Error:  `cannot use different column lists for table "…" in different publications`,
	Remedy: "Give the table the same columns in both publications, or take one of them off the subscription.",
})

func (p *path) columnLists() {
	first := p.from.by[0]
	for _, other := range p.from.by[1:] {
		if !slices.ContainsFunc(p.from.Columns, func(c catalog.Column) bool { return first.sends(&c) != other.sends(&c) }) {
			continue
		}
		names, object := ident.List([]string{first.publication.Name, other.publication.Name}), tableObject(p.from.Name)
		clash := "column lists"
		if first.columnList() == nil && other.columnList() == nil {
			clash = "values of publish_generated_columns"
		}
		p.report(columnListsDiffer, object, Finding{
			When: AnyWrite, Rerun: p.rewrite(""),
			Message:  fmt.Sprintf("The publications %s send different columns of %s. The publisher refuses to combine them.", names, p.from.Name),
			Error:    fmt.Sprintf(`cannot use different %s for table "%s.%s" in different publications`, clash, p.from.Name.Schema, p.from.Name.Name),
			Evidence: []Evidence{p.observed(Writer, "the "+clash+" differ"), p.observed(Reader, "reads "+names)},
			Repair:   []Step{{Side: Publisher, Action: Decide, Object: object, Note: columnListsDiffer.Remedy}},
		})
		return
	}
}
