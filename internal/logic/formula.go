package logic

// shape says what a formula is.
type shape uint8

const (
	allOf shape = iota
	oneOf
	inSet   // the variable's value, or NULL, is in the set
	inOrder // unless either is NULL, the variable stands in the order to the other
)

// formula is a statement about variables in two-valued logic. It is immutable
// but for the negation that it remembers.
type formula struct {
	shape           shape
	parts           []*formula
	variable, other int
	set             set
	order           order
	negation        *formula
}

var always, never = &formula{shape: allOf}, &formula{shape: oneOf}

func all(parts ...*formula) *formula    { return gather(allOf, parts) }
func either(parts ...*formula) *formula { return gather(oneOf, parts) }

// gather makes a conjunction or disjunction, with one set for each variable.
func gather(s shape, parts []*formula) *formula {
	neutral, decisive := always, never
	if s == oneOf {
		neutral, decisive = never, always
	}
	var out []*formula
	var sets map[int][]set
	take := func(f *formula) {
		if f.shape == inSet {
			if sets == nil {
				sets = map[int][]set{}
			}
			if sets[f.variable] = append(sets[f.variable], f.set); len(sets[f.variable]) > 1 {
				return
			}
		}
		out = append(out, f)
	}
	for _, f := range parts {
		switch {
		case f == decisive:
			return f
		case f.shape == s:
			for _, part := range f.parts {
				take(part)
			}
		default:
			take(f)
		}
	}
	for i, f := range out {
		if f.shape == inSet && len(sets[f.variable]) > 1 {
			out[i] = &formula{shape: inSet, variable: f.variable, set: joinSets(s == allOf, sets[f.variable])}
		}
	}
	switch len(out) {
	case 0:
		return neutral
	case 1:
		return out[0]
	}
	return &formula{shape: s, parts: out}
}

// not negates a formula whose every inOrder stands beside tests for NULL.
func (f *formula) not() *formula {
	switch {
	case f == always:
		return never
	case f == never:
		return always
	case f.negation != nil:
	case f.shape == inSet || f.shape == inOrder:
		f.negation = &formula{shape: f.shape, variable: f.variable, other: f.other, set: f.set.not(), order: anyOrder &^ f.order}
	default:
		parts := make([]*formula, len(f.parts))
		for i, part := range f.parts {
			parts[i] = part.not()
		}
		f.negation = gather(oneOf-f.shape, parts)
	}
	return f.negation
}
