package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	rowsDiffer = define(Rule{
		Name: "rows-differ", Impact: Diverges,
		Summary: "The subscriber lacks rows that the publisher has, or has rows that it does not.",
		Explanation: "check --rows found them, and found them again after the subscriber had caught up. Changes were skipped " +
			"or never sent, a partition was attached, detached or truncated, or someone wrote on the subscriber.",
		Remedy: "Remove the cause, then copy the missing rows and delete the surplus ones.",
	})
	valuesDiffer = define(Rule{
		Name: "values-differ", Impact: Diverges,
		Summary: "A column holds other values on the subscriber.",
		Explanation: "check --rows found them, and found them again after the subscriber had caught up. No catalog shows " +
			"this: a default or a USING clause that rewrote old rows sends no change, and a volatile default " +
			"gives each side other values.",
		Remedy: "Remove the cause, then copy the column from the publisher.",
	})
	rowsUnchecked = define(Rule{
		Name: "rows-unchecked", Impact: Open,
		Summary: "The rows of a table could not be compared.",
		Explanation: "The role may not read them, the table was locked, the time ran out before any were read, or they " +
			"differ while the subscriber is not catching up, so that the backlog may explain it.",
		Remedy: "Grant SELECT, and BYPASSRLS for row security, on both sides. Allow more time with --rows-budget.",
	})
)

// RowReport is what comparing one [Mirror] has shown.
type RowReport struct {
	Table catalog.Name
	At    time.Time
	// Compared counts the publisher's rows that were, of about Estimated.
	Compared, Estimated int64
	Whole               bool
	// Missing, Extra and Changed count the rows that differ. If AtLeast is set,
	// counting stopped early.
	Missing, Extra, Changed int64
	AtLeast                 bool
	// Columns counts, for each column, the changed rows that differ in it.
	Columns map[string]int64
	// Keys has a few of those rows' keys. They are values of rows: set it only on request.
	Keys []string
	// Unchecked says why some rows could not be compared, if that was not for lack of time.
	Unchecked string
}

func (r RowReport) count(n int64) string {
	text := fmt.Sprintf("%d rows", n)
	if n == 1 {
		text = "1 row"
	}
	if r.AtLeast || !r.Whole {
		return "at least " + text
	}
	return text
}

func (c *comparison) rows() {
	for _, r := range c.Rows {
		table := tableObject(r.Table)
		for _, column := range slices.Sorted(maps.Keys(r.Columns)) {
			c.divergence(valuesDiffer, columnObject(r.Table, column), r,
				fmt.Sprintf("The subscriber has another value in %s in %s.", ident.Quote(column), r.count(r.Columns[column])))
		}
		var parts []string
		if r.Missing > 0 {
			parts = append(parts, "lacks "+r.count(r.Missing)+" that the publisher has")
		}
		if r.Extra > 0 {
			parts = append(parts, "has "+r.count(r.Extra)+" that the publisher does not")
		}
		if parts != nil {
			c.divergence(rowsDiffer, table, r, fmt.Sprintf("The subscriber's %s %s.", r.Table, strings.Join(parts, ", and ")))
		}
		if r.Unchecked != "" {
			c.report(rowsUnchecked, table, Finding{
				Cause: "rows: " + r.Unchecked, Message: fmt.Sprintf("The rows of %s were not all compared: %s.", r.Table, r.Unchecked), Probe: rowsUnchecked.Remedy,
			})
		}
	}
}

// divergence reports rows that differ. Where that was predicted, it confirms the
// prediction, whose repair removes the cause, and then ends with a backfill.
func (c *comparison) divergence(rule *Rule, object Object, r RowReport, message string) {
	evidence := Evidence{Environment, Rows, r.At, c.sub.LSN, message}
	backfill := Step{Side: Subscriber, Action: Backfill, Object: object, Note: rule.Remedy}
	example := ""
	if r.Keys != nil {
		example = "the rows with " + strings.Join(r.Keys, "; ")
	}
	for i := range c.result.Findings {
		f := &c.result.Findings[i]
		// A partition's trouble shows in the table that its rows are sent as.
		mends := slices.ContainsFunc(f.Repair, func(s Step) bool { return s.Action == Backfill && s.Object == tableObject(r.Table) })
		anywhere := f.Object.Column == "" || f.Rule == rowsNotFound.Name
		if f.Impact == Diverges && f.Rule != rowsDiffer.Name && f.Rule != valuesDiffer.Name && (mends || f.Object.Table() == r.Table && (anywhere || f.Object == object)) {
			f.Status, f.Message, f.Evidence = Reproduced, f.Message+" "+message, append(slices.Clip(f.Evidence), evidence)
			if example != "" {
				f.Example = example
			}
			if !slices.ContainsFunc(f.Repair, func(s Step) bool {
				return s.Action == Backfill && (s.Object == object || s.Object == tableObject(r.Table))
			}) {
				f.Repair = append(slices.Clip(f.Repair), backfill)
			}
			return
		}
	}
	c.report(rule, object, Finding{
		Status: Reproduced, When: SomeValues, Message: message, Example: example, Evidence: []Evidence{evidence},
		Cause: "rows of " + r.Table.String(), Rerun: fmt.Sprintf("UPDATE a row of %s, then check --rows", r.Table),
		Repair: []Step{backfill},
	})
}
