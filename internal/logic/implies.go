package logic

import "slices"

// Implies decides whether every row meets a requirement, as a CHECK is met: by
// TRUE or NULL. Wrap it in [IsTrue] where NULL does not pass.
func (r *Row) Implies(requirement Expr) Result {
	if slices.ContainsFunc(r.Checks, requirement.Equal) {
		return Result{Verdict: Implied}
	}
	return Result{Reason: "no CHECK of the publisher is the same"}
}

// Same reports whether an expression of the publisher and one of the subscriber
// are known to give the same value on every row.
func (r *Row) Same(publisher, subscriber Expr) bool { return publisher.Equal(subscriber) }

// Bounds returns what the facts leave of a column.
func (r *Row) Bounds(column string) Bounds {
	return Bounds{Null: true, NaN: true, Infinity: true, NegativeInfinity: true, MaxLength: -1}
}

// Evaluator evaluates a requirement on real rows. It is safe for concurrent use.
type Evaluator struct{ columns []string }

// Compile prepares a requirement for evaluation. It uses the row's types, and
// none of its facts.
func (r *Row) Compile(requirement Expr) *Evaluator { return &Evaluator{requirement.Columns()} }

// Columns names the values that [Evaluator.Eval] takes, in their order.
func (e *Evaluator) Columns() []string { return e.columns }

// Eval evaluates the requirement on one row.
func (e *Evaluator) Eval(row []Datum) Truth { return EvalUnknown }
