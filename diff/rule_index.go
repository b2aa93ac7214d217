package diff

import (
	"fmt"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
)

var (
	failingExpression = define(Rule{
		Name: "failing-expression", Impact: Halts,
		Summary: "An expression that only the subscriber computes raises an error for some rows.",
		Explanation: "The apply worker computes index expressions and stored generated columns for each row. " +
			"A division by zero, an overflow or a cast that fails stops the subscription.",
		Error:  "division by zero",
		Remedy: "Make the expression safe for every row, or rule such rows out on the publisher.",
	})
)

// computable returns the requirement that an expression raises no error.
func computable(e logic.Expr) logic.Expr {
	return logic.Parse("(x IS NULL) OR (x IS NOT NULL)").Substitute("x", e)
}

func (p *path) indexExpressions(target *catalog.Table, x *catalog.Index) {
	if x.Exprs == nil && x.Predicate == nil || len(p.userFunctions(x.Exprs, x.Predicate)) > 0 {
		return
	}
	p.blind = false
	var all []logic.Expr
	for _, key := range p.keys(p.sub, x) {
		if key.Column == "" {
			all = append(all, computable(key.expr))
		}
	}
	condition := logic.And(all...)
	if x.Predicate != nil {
		condition = logic.Or(logic.Not(logic.IsTrue(logic.Of(p.read(p.sub, x.Predicate)))), condition)
	}
	if p.blind {
		p.unreadable(p.object(indexReads(x)), "the subscriber's index "+ident.Quote(x.Name))
		return
	}
	what := "the index " + describeIndex(x)
	p.enforce(target, demand{
		what: what, condition: condition, columns: indexReads(x), rule: failingExpression, quiet: true,
		finding: Finding{
			Message: fmt.Sprintf("Only the subscriber has %s. Computing it raises an error for rows that the publisher accepts.", what),
			Repair:  p.dropIndex(target, x, writerFirst),
		},
	})
}

// formulas judges the stored generated columns that only the subscriber computes.
func (p *path) formulas() {
	for i := range p.to.Columns {
		to := &p.to.Columns[i]
		if to.Generated != catalog.Stored || p.alike([]string{to.Name}) || p.from.sends(p.from.Column(to.Name)) || len(p.userFunctions(to.Default)) > 0 {
			continue
		}
		p.blind = false
		if p.read(p.sub, to.Default); p.blind {
			p.unreadable(columnObject(p.from.Name, to.Name), "the subscriber's formula for "+ident.Quote(to.Name))
			continue
		}
		what := fmt.Sprintf("the generated column %s, %s", ident.Quote(to.Name), oneLine(to.Default.SQL))
		p.enforce(p.to, demand{
			what: what, condition: computable(logic.Col(to.Name)), columns: []string{to.Name}, rule: failingExpression, quiet: true,
			finding: Finding{
				Message: fmt.Sprintf("The subscriber has %s. Computing it raises an error for rows that the publisher accepts.", what),
				Repair:  []Step{{Side: Subscriber, Action: undoFormula(to), Object: p.alterable(p.to, to.Name), Note: "Or make the formula safe for every row."}},
			},
		})
	}
}

// undoFormula keeps a generated column's values where it has any.
func undoFormula(c *catalog.Column) Action {
	if c.Generated == catalog.Virtual {
		return DropColumn
	}
	return DropExpression
}
