package logic

import (
	"math/big"
	"slices"
)

// maxRounds bounds tightening, which could creep along a range for ever.
const maxRounds = 12

// tighten narrows a model by what calls and relations mean.
func (s *search) tighten(m *model) {
	for round := 0; round < maxRounds && slices.Contains(m.stale, true) && !m.doomed && s.budget.left(); round++ {
		stale := slices.Clone(m.stale)
		clear(m.stale)
		changed := func(i int) bool { return stale[i] || m.stale[i] }
		var calls []int
		for i := range s.variables {
			if v := &s.variables[i]; v.op == opCall {
				calls = append(calls, i)
				if changed(i) || slices.ContainsFunc(v.inputs, changed) {
					s.forward(m, i)
				}
			}
		}
		for _, i := range slices.Backward(calls) {
			if changed(i) || slices.ContainsFunc(s.variables[i].inputs, changed) {
				s.backward(m, i)
			}
		}
		s.budget.spend(len(s.variables))
		s.order(m, calls, changed)
	}
}

func (m *model) inputs(v *variable) []set {
	sets := make([]set, len(v.inputs))
	for i, input := range v.inputs {
		sets[i] = m.sets[input].values()
	}
	return sets
}

// only returns a variable's value, if the model leaves one. Intervals that are
// equal need not be the same.
func (s *search) only(m *model, i int) (value, bool) {
	if v := &s.variables[i]; v.op == opConstant {
		return v.value, true
	} else if !m.sets[i].hasValues() {
		return nullValue, true
	} else if m.sets[i].null || v.typ.class == intervals {
		return value{}, false
	}
	return m.sets[i].point()
}

func (s *search) forward(m *model, i int) {
	v := &s.variables[i]
	args := make([]value, len(v.inputs))
	for j, input := range v.inputs {
		if only, ok := s.only(m, input); ok {
			args[j] = only
			s.budget.spend(len(only.str) / 16)
		}
	}
	switch result := v.apply(args); {
	case result.state == null:
		s.narrow(m, i, onlyNull)
	case result.state == known && v.typ.ordered():
		s.narrow(m, i, points(result))
	case v.fn.image != nil:
		s.budget.spend(60)
		s.narrow(m, i, v.fn.image(m.inputs(v)).orNull())
	}
}

func (s *search) backward(m *model, i int) {
	v := &s.variables[i]
	if v.fn.back == nil || m.sets[i].null || m.doomed {
		return
	}
	for j, input := range v.inputs {
		if s.variables[input].op != opConstant {
			s.budget.spend(60)
			s.narrow(m, input, v.fn.back(j, m.inputs(v), m.sets[i]))
		}
	}
}

// order draws what follows from the relations between variables that are not NULL.
func (s *search) order(m *model, calls []int, changed func(int) bool) {
	calls = slices.DeleteFunc(calls, func(i int) bool { return m.sets[i].null || !m.sets[i].hasValues() || len(s.variables[i].inputs) == 0 })
	relations := slices.Clone(m.relations)
	for _, i := range calls {
		relations = append(relations, s.sumOrders(m, i)...)
	}
	relations = append(relations, s.siblingOrders(m, calls)...)
	relations = slices.DeleteFunc(relations, func(r relation) bool {
		return r.order == anyOrder || m.sets[r.a].null || m.sets[r.b].null || !m.sets[r.a].hasValues() || !m.sets[r.b].hasValues()
	})
	if len(relations) == 0 || m.doomed {
		return
	}
	g := s.close(relations)
	for _, r := range append(s.congruences(g, calls), s.keptOrders(g, calls)...) {
		s.assume(m, &formula{shape: inOrder, variable: r.a, other: r.b, order: r.order})
	}
	for _, r := range relations {
		o := r.order & g.between(r.a, r.b)
		if m.doomed = m.doomed || o == 0; m.doomed {
			return
		}
		if changed(r.a) || changed(r.b) || o != m.between(r.a, r.b) {
			s.narrow(m, r.a, m.sets[r.b].reaching(o))
			s.narrow(m, r.b, m.sets[r.a].reaching(o.flip()))
		}
	}
}

// signsOf returns how a set's values compare with zero.
func signsOf(s set) order {
	var o order
	for _, sign := range [...]order{less, equal, greater} {
		if s.meets(comparing(sign, zero)) {
			o |= sign
		}
	}
	return o
}

// sumOrders relates a sum or difference to its operands.
func (s *search) sumOrders(m *model, i int) []relation {
	v := &s.variables[i]
	if v.fn.name != "+" && v.fn.name != "-" {
		return nil
	}
	a, b := v.inputs[0], v.inputs[1]
	moves := func(from, by int, backward bool) relation {
		o := signsOf(m.sets[by])
		if backward {
			o = o.flip()
		}
		if m.sets[from].meets(specials) {
			o |= equal
		}
		if m.sets[by].meets(specials) {
			o |= greater // to NaN
		}
		return relation{i, from, o}
	}
	switch {
	case v.fn.name == "+":
		return []relation{moves(a, b, false), moves(b, a, false)}
	case m.sets[i].has(nan) && (m.sets[a].meets(specials) || m.sets[b].meets(specials)):
		return []relation{moves(a, b, true)}
	}
	return []relation{moves(a, b, true), {a, b, signsOf(m.sets[i])}}
}

// siblingOrders relates calls that differ only in a constant second argument.
func (s *search) siblingOrders(m *model, calls []int) []relation {
	var relations []relation
	calls = slices.DeleteFunc(slices.Clone(calls), func(i int) bool {
		v := &s.variables[i]
		return len(v.args) != 2 || v.args[1].op != opConstant || v.fn.rises == nil && v.fn.name != "%"
	})
	for _, i := range calls {
		for _, j := range calls {
			x, y := &s.variables[i], &s.variables[j]
			if !s.budget.spend(1) || i == j || x.inputs[0] != y.inputs[0] || x.fn.name != y.fn.name {
				continue
			}
			if x.fn.name == "%" {
				s.matchRemainders(m, i, j)
			} else if x.fn.rises(x.args[1].value, y.args[1].value) {
				relations = append(relations, relation{i, j, less | equal})
			}
		}
	}
	return relations
}

// matchRemainders keeps the remainders of one division that agree with some of
// another, of the same number.
func (s *search) matchRemainders(m *model, i, j int) {
	x, y := &s.variables[i], &s.variables[j]
	p, wholeP := x.args[1].value.small()
	q, wholeQ := y.args[1].value.small()
	mine, listedMine := x.typ.list(m.sets[i], maxListed)
	theirs, listedTheirs := y.typ.list(m.sets[j], maxListed)
	if !wholeP || !wholeQ || p <= 0 || q <= 0 || !listedMine || !listedTheirs || x.typ.class != integers || y.typ.class != integers {
		return
	}
	s.budget.spend(len(mine) + len(theirs))
	common := new(big.Int).GCD(nil, nil, big.NewInt(p), big.NewInt(q)).Int64()
	residue := func(v value) int64 {
		n, _ := v.small()
		return (n%common + common) % common
	}
	seen := map[int64]bool{}
	for _, v := range theirs {
		seen[residue(v)] = true
	}
	if kept := slices.DeleteFunc(slices.Clone(mine), func(v value) bool { return !seen[residue(v)] }); len(kept) < len(mine) {
		s.narrow(m, i, points(kept...))
	}
}
