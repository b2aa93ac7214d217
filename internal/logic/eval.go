package logic

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// eval evaluates the term on the values of a row's columns. It takes an
// undecided part to have some value, and raise no error.
func (t *term) eval(row []value) value {
	switch t.op {
	case opColumn:
		return row[t.column]
	case opConstant:
		return t.value
	case opAnd, opOr:
		return t.evalConnective(row)
	case opCase:
		return t.evalCase(row)
	case opCall, opCompare:
		args := make([]value, len(t.args))
		for i, arg := range t.args {
			args[i] = arg.eval(row)
		}
		return t.apply(args)
	default:
		return t.evalTest(t.args[0].eval(row))
	}
}

func (t *term) evalTest(v value) value {
	switch {
	case v.state == undecided || v.state == raised:
		return v
	case t.op == opIsNull:
		return boolean(v.state == null)
	case t.op == opIsTrue:
		return boolean(v.is(true))
	case v.state == null:
		return v
	case t.op == opNot:
		return boolean(v.is(false))
	case t.op == opIn:
		return boolean(t.set.has(v))
	case t.set.has(v):
		return v
	}
	return raisedValue
}

// evalConnective goes from left to right and stops early, as PostgreSQL does.
func (t *term) evalConnective(row []value) value {
	decisive := t.op == opOr
	result := boolean(!decisive)
	for _, arg := range t.args {
		switch v := arg.eval(row); {
		case v.is(decisive):
			return v
		case v.state == raised && result.state == undecided:
			return result
		case v.state == raised:
			return v
		case v.state == undecided || v.state == null && result.state == known:
			result = v
		}
	}
	return result
}

func (t *term) evalCase(row []value) value {
	for i := 0; i+1 < len(t.args); i += 2 {
		switch when := t.args[i].eval(row); {
		case when.state == undecided || when.state == raised:
			return when
		case when.is(true):
			return t.args[i+1].eval(row)
		}
	}
	return t.args[len(t.args)-1].eval(row)
}

// apply gives a call's or comparison's result on its arguments' values.
func (t *term) apply(args []value) value {
	var seen [raised + 1]bool
	for _, arg := range args {
		seen[arg.state] = true
	}
	switch {
	case seen[raised]:
		return raisedValue
	case seen[null] && (t.op == opCompare || !t.fn.lax):
		return nullValue
	case seen[undecided]:
		return value{}
	case t.op == opCompare:
		if possible := t.args[0].typ.orders(args[0], args[1]); possible&t.order == 0 || possible&^t.order == 0 {
			return boolean(possible&t.order != 0)
		}
	case t.fn.eval != nil:
		return t.fn.eval(args)
	}
	return value{}
}

// orders returns the orders in which two values of the type may stand.
func (t *typ) orders(a, b value) order {
	switch {
	case t.ordered():
		return orderOf(compare(a, b))
	case a.str == b.str:
		return equal
	case a.parts != nil && b.parts != nil && len(a.parts.items) != len(b.parts.items),
		t.class == jsons && (jsonKind(a.str) != jsonKind(b.str) || isEmptyJSON(a.str) != isEmptyJSON(b.str)):
		return less | greater
	}
	return anyOrder
}

// Evaluator evaluates a requirement on real rows. It is safe for concurrent use.
type Evaluator struct {
	requirement *term
	names       []string
	columns     []*term
	width       int
	utf8        bool
	// accepted has what the subscriber's types ask of each column's value.
	accepted map[int][]*term
}

// Compile prepares a requirement for evaluation. It uses the row's types, and
// none of its facts.
func (r *Row) Compile(requirement Expr) *Evaluator {
	q := newQuestion(r)
	e := &Evaluator{requirement: q.subscriber.condition(requirement.tree()), utf8: q.utf8()}
	e.width, e.accepted = len(q.columns), q.accepted
	for _, i := range e.requirement.columns() {
		if q.columns[i].Type != nil {
			e.names, e.columns = append(e.names, q.columns[i].Name), append(e.columns, q.sent(i))
		}
	}
	return e
}

// Columns names the values that [Evaluator.Eval] takes, in their order. The
// caller must not change the slice.
func (e *Evaluator) Columns() []string { return e.names }

// Eval evaluates the requirement on one row. Values that are missing from the
// end of the row count as absent.
func (e *Evaluator) Eval(row []Datum) Truth {
	values := make([]value, e.width)
	for i, datum := range row[:min(len(row), len(e.columns))] {
		switch column, text := e.columns[i], string(datum.Text); {
		case datum.Null:
			values[column.column] = nullValue
		case datum.Present && (isASCII(text) || e.utf8 && utf8.ValidString(text)):
			values[column.column] = column.typ.parse(text)
			// What becomes of a value that the type refuses or cuts short is not followed.
			if slices.ContainsFunc(e.accepted[column.column], func(t *term) bool { return t.eval(values).is(false) }) {
				values[column.column] = value{}
			}
		}
	}
	if e.requirement.size >= maxSize {
		return EvalUnknown
	}
	switch v := e.requirement.eval(values); {
	case v.state == undecided:
		return EvalUnknown
	case v.state == null:
		return EvalNull
	case v.is(true):
		return EvalTrue
	}
	return EvalFalse
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
