package logic

import "slices"

// variable stands for the value of a term in formulas.
type variable struct {
	*term
	// inputs are the variables of a call's arguments.
	inputs []int
	domain set
}

// encoder turns terms into formulas.
type encoder struct {
	q         *question
	variables []variable
	slots     map[int]int // by the terms' ids
	// definitions tie variables to one another, and hold on every row.
	definitions []*formula
	truths      map[[2]int]*formula
	errors      map[*term]*formula
}

func newEncoder(q *question) *encoder {
	return &encoder{q: q, slots: map[int]int{}, truths: map[[2]int]*formula{}, errors: map[*term]*formula{}}
}

// slot returns a term's variable. That of a call comes after its arguments'.
func (e *encoder) slot(t *term) int {
	if i, ok := e.slots[t.id]; ok {
		return i
	}
	v := variable{term: e.q.first[t.id]}
	if v.op == opCall {
		for _, arg := range v.args {
			v.inputs = append(v.inputs, e.slot(arg))
		}
		if i, ok := e.slots[t.id]; ok { // an argument's lemma named it
			return i
		}
	}
	v.domain = e.domain(v.term)
	i := len(e.variables)
	e.slots[t.id], e.variables = i, append(e.variables, v)
	definition := e.define(v.term)
	e.definitions = append(e.definitions, definition)
	for _, lemma := range e.q.lemmas[t.id] {
		holds := e.gives(lemma, false).not()
		e.definitions = append(e.definitions, holds)
	}
	return i
}

func (e *encoder) domain(t *term) set {
	switch {
	case t.isNull():
		return onlyNull
	case t.op == opConstant && t.typ.ordered():
		return points(t.value)
	case t.op == opConstant:
		return anyValue
	}
	s := t.typ.domain()
	if t.op == opColumn && t.typ.dated() {
		s = s.and(ourYears)
	}
	if t.op == opColumn && e.q.columns[t.column].NotNull || t.op == opCall && !t.fn.nullable && (t.fn.lax || len(t.args) == 0) {
		s = s.values()
	}
	return t.typ.snap(s)
}

// define says how a term's variable follows from its parts, but for what
// [search.tighten] knows of a call's value.
func (e *encoder) define(t *term) *formula {
	switch t.op {
	case opColumn, opConstant:
		return always
	case opCall:
		if t.fn.lax {
			return always
		}
		var someNull []*formula
		for _, arg := range t.args {
			someNull = append(someNull, e.member(arg, onlyNull))
		}
		absent := e.member(t, onlyNull)
		strict := either(absent, either(someNull...).not())
		if t.fn.nullable {
			return strict
		}
		return all(strict, either(absent.not(), either(someNull...)))
	case opCase:
		return e.arms(t, func(result *term) *formula {
			return either(e.ordered(t, equal, result), all(e.member(t, onlyNull), e.member(result, onlyNull)))
		})
	default:
		yes, no := e.gives(t, true), e.gives(t, false)
		return either(all(yes, e.member(t, points(one))), all(no, e.member(t, points(zero))), all(yes.not(), no.not(), e.member(t, onlyNull)))
	}
}

// arms returns the formula that the result which a CASE chooses has a property.
func (e *encoder) arms(t *term, has func(result *term) *formula) *formula {
	f := has(t.args[len(t.args)-1])
	for i := len(t.args) - 3; i >= 0; i -= 2 {
		when := e.gives(t.args[i], true)
		f = either(all(when, has(t.args[i+1])), all(when.not(), f))
	}
	return f
}

func (e *encoder) member(t *term, s set) *formula {
	if t.op == opConstant && (t.typ.ordered() || len(s.cuts) == 0) {
		if s.has(t.value) {
			return always
		}
		return never
	}
	return &formula{shape: inSet, variable: e.slot(t), set: s}
}

// ordered says that neither term is NULL, and that they stand in an order.
func (e *encoder) ordered(a *term, o order, b *term) *formula {
	if b.op == opConstant && b.value.state == known && b.typ.ordered() {
		return e.member(a, comparing(o, b.value))
	}
	return all(e.member(a, anyValue), e.member(b, anyValue), &formula{shape: inOrder, variable: e.slot(a), other: e.slot(b), order: o})
}

// gives says that a condition is TRUE, or that it is FALSE.
func (e *encoder) gives(t *term, want bool) *formula {
	key := [2]int{t.id, boolean(want).sign()}
	f := e.truths[key]
	if f == nil {
		f = e.encode(t, want)
		e.truths[key] = f
	}
	return f
}

func (e *encoder) encode(t *term, want bool) *formula {
	negatedUnlessWanted := func(f *formula) *formula {
		if want {
			return f
		}
		return f.not()
	}
	switch t.op {
	case opAnd, opOr:
		parts := make([]*formula, len(t.args))
		for i, arg := range t.args {
			parts[i] = e.gives(arg, want)
		}
		if (t.op == opAnd) == want {
			return all(parts...)
		}
		return either(parts...)
	case opNot:
		return e.gives(t.args[0], !want)
	case opIsTrue:
		return negatedUnlessWanted(e.gives(t.args[0], true))
	case opIsNull:
		return negatedUnlessWanted(e.member(t.args[0], onlyNull))
	case opIn:
		if want {
			return e.member(t.args[0], t.set)
		}
		return e.member(t.args[0], t.set.not().values())
	case opCompare:
		if want {
			return e.ordered(t.args[0], t.order, t.args[1])
		}
		return e.ordered(t.args[0], anyOrder&^t.order, t.args[1])
	case opCase:
		return e.arms(t, func(result *term) *formula { return e.gives(result, want) })
	default:
		return e.member(t, points(boolean(want)))
	}
}

// raises says that evaluating a term is an error.
func (e *encoder) raises(t *term) *formula {
	if !t.fallible {
		return never
	}
	if f := e.errors[t]; f != nil {
		return f
	}
	f := never
	switch t.op {
	case opAnd, opOr:
		for _, arg := range slices.Backward(t.args) {
			f = either(e.raises(arg), all(e.gives(arg, t.op == opOr).not(), f))
		}
	case opCase:
		f = e.raises(t.args[len(t.args)-1])
		for i := len(t.args) - 3; i >= 0; i -= 2 {
			when := e.gives(t.args[i], true)
			f = either(e.raises(t.args[i]), all(when, e.raises(t.args[i+1])), all(when.not(), f))
		}
	case opChecked:
		f = either(e.raises(t.args[0]), e.member(t.args[0], t.set.not()))
	default:
		for _, arg := range t.args {
			f = either(f, e.raises(arg))
		}
		if t.op == opCall && t.fn.risks != nil {
			f = either(f, e.fails(t))
		}
	}
	e.errors[t] = f
	return f
}

// fails says that a call itself raises an error.
func (e *encoder) fails(t *term) *formula {
	risky := never
	for i, arg := range t.args {
		risky = either(risky, e.member(arg, t.fn.risks[i]))
	}
	if risky == never {
		return never
	}
	failure := e.q.call(&function{name: "failure of " + t.fn.name, eval: func(a []value) value {
		if v := t.apply(a); v.state != undecided {
			return boolean(v.state == raised)
		}
		return value{}
	}}, boolType, t.args...)
	return all(risky, e.gives(failure, true))
}

// passes says that a row gets past a CHECK.
func (e *encoder) passes(t *term) *formula { return all(e.gives(t, false).not(), e.raises(t).not()) }
