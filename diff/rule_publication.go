package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
)

var columnListsDiffer = define(Rule{
	Name: "column-lists-differ", Impact: Halts,
	Summary: "Two publications of one subscription send different columns of a table.",
	Explanation: "The publisher does not merge column lists, and fails on the table's next change. It reads the " +
		"publications as of that change, so once one has been made, mending the lists does not get the stream past it.",
	Error:  `cannot use different column lists for table "…" in different publications`,
	Remedy: "Give the table the same columns in both publications, or take one of them off the subscription.",
})

var failingFilter = define(Rule{
	Name: "failing-filter", Impact: Halts,
	Summary: "A publication's row filter raises an error for some rows.",
	Explanation: "The walsender computes the filter after the write has committed, so a division by zero, an overflow or a " +
		"cast that fails stops the stream. It uses the filter as of that change, so mending it afterwards does not get the stream past it.",
	Error:  "division by zero",
	Remedy: "Make the filter safe for every row, or rule such rows out with a CHECK on the publisher.",
})

func (p *path) rowFilters() {
	for _, filter := range p.from.filters() {
		// Every row of the table meets the filter, whatever becomes of it afterwards.
		all := &path{comparison: p.comparison, from: &sentTable{Table: p.from.Table}, to: &catalog.Table{}}
		row, object := all.row(p.from.Table), p.object(filter.Columns)
		if _, ok := p.text(p.pub, filter); !ok {
			p.unreadable(object, "the publisher's row filter")
			continue
		}
		row.Subscriber = nil
		if result := row.Implies(computable(logic.Of(filter))); result.Verdict == logic.Broken && result.Raises {
			p.report(failingFilter, object, Finding{
				When: SomeValues, Example: example(result.Example), Rerun: p.rewrite(example(result.Example)),
				Message:  fmt.Sprintf("The row filter %s raises an error for rows that %s accepts. The publisher then cannot send them, or anything after.", oneLine(filter.SQL), p.from.Name),
				Evidence: []Evidence{p.observed(Writer, "row filter "+oneLine(filter.SQL))},
				Repair:   []Step{{Side: Publisher, Action: Decide, Object: tableObject(p.from.Name), Note: failingFilter.Remedy}},
			})
		}
	}
}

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
