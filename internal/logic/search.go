package logic

import "slices"

// The limits on the work for one question. A step is about one test of a set.
const (
	maxSteps = 12_000_000
	// maxAttemptSteps is for one search for an example, or for a string.
	maxAttemptSteps = 300_000
	// maxDoubts bounds the models for which no example is found.
	maxDoubts = 24
	// maxListed bounds the values of a column that are tried one by one.
	maxListed = 5000
)

// budget counts the steps that are left.
type budget int

func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return b.left()
}

func (b *budget) left() bool { return *b > 0 }

// limited runs work on a share of the budget.
func (b *budget) limited(steps budget, work func()) {
	rest := max(*b-steps, 0)
	*b -= rest
	work()
	*b += rest
}

// relation says that two variables stand in an order, unless one is NULL.
type relation struct {
	a, b  int
	order order
}

// model is what a branch of the search knows. It may hold no real row.
type model struct {
	sets      []set
	relations []relation
	// stale marks the variables that changed since the last tightening.
	stale []bool
	// doomed is set once it is known to hold no row.
	doomed bool
}

func (m *model) clone() *model {
	return &model{slices.Clone(m.sets), slices.Clip(m.relations), slices.Clone(m.stale), m.doomed}
}

// search looks for models of a formula, by propagation and splitting.
type search struct {
	*encoder
	budget *budget
}

func (s *search) start() *model {
	m := &model{}
	for _, v := range s.variables {
		m.sets, m.stale = append(m.sets, v.domain), append(m.stale, true)
	}
	return m
}

// narrow keeps of a variable's values those that are allowed.
func (s *search) narrow(m *model, i int, allowed set) {
	s.budget.spend(1 + min(len(allowed.cuts), len(m.sets[i].cuts)))
	if m.sets[i].within(allowed) {
		return
	}
	s.budget.spend(8 + len(allowed.cuts) + len(m.sets[i].cuts))
	m.sets[i], m.stale[i] = s.variables[i].typ.snap(m.sets[i].and(allowed)), true
	m.doomed = m.doomed || m.sets[i].empty()
}

// explore calls visit with models that together hold every row of m that makes
// f true. It stops, and returns false, when visit does or the budget is spent.
func (s *search) explore(m *model, f *formula, visit func(*model) bool) bool {
	f = s.propagate(m, f)
	switch {
	case !s.budget.left():
		return false
	case f == never:
		return true
	case f == always:
		return visit(m)
	}
	choice, rest := f, always
	if f.shape == allOf {
		choice, rest = f.parts[0], &formula{shape: allOf, parts: f.parts[1:]}
	}
	for _, option := range choice.parts {
		s.budget.spend(len(m.sets) / 8)
		if !s.explore(m.clone(), &formula{shape: allOf, parts: []*formula{option, rest}}, visit) {
			return false
		}
		if option.shape == inSet {
			if s.narrow(m, option.variable, option.set.not()); m.doomed {
				break
			}
		}
	}
	return true
}

// propagate adds to the model what f forces, and returns the choices that are left.
func (s *search) propagate(m *model, f *formula) *formula {
	for s.assume(m, f); s.budget.left(); {
		if s.tighten(m); m.doomed {
			return never
		}
		f = s.simplify(m, f, true)
		if f == never || !s.assume(m, f) {
			break
		}
	}
	return f
}

// assume adds the parts of a conjunction that leave no choice, if it has any.
func (s *search) assume(m *model, f *formula) (found bool) {
	switch f.shape {
	case inSet:
		s.narrow(m, f.variable, f.set)
	case inOrder:
		if m.between(f.variable, f.other)&^f.order != 0 {
			m.relations = append(m.relations, relation{f.variable, f.other, f.order})
			m.stale[f.variable] = true
		}
	case allOf:
		for _, part := range f.parts {
			found = s.assume(m, part) || found
		}
		return found
	case oneOf:
		return false
	}
	return true
}

// between returns the orders that the model's own relations leave.
func (m *model) between(a, b int) order {
	o := anyOrder
	if a == b {
		return equal
	}
	for _, r := range m.relations {
		if r.a == a && r.b == b {
			o &= r.order
		} else if r.a == b && r.b == a {
			o &= r.order.flip()
		}
	}
	return o
}

// simplify drops what the model decides. With assumed, the parts of f that leave
// no choice are in the model already.
func (s *search) simplify(m *model, f *formula, assumed bool) *formula {
	switch {
	case !s.budget.spend(1):
		return f
	case assumed && (f.shape == inSet || f.shape == inOrder):
		return always
	case f.shape == inSet:
		if !m.sets[f.variable].meets(f.set) {
			return never
		} else if m.sets[f.variable].within(f.set) {
			return always
		}
		return f
	case f.shape == inOrder:
		if o := m.between(f.variable, f.other); o&^f.order == 0 {
			return always
		} else if o&f.order == 0 && !m.sets[f.variable].null && !m.sets[f.other].null {
			return never
		}
		return f
	}
	neutral, decisive := always, never
	if f.shape == oneOf {
		neutral, decisive = never, always
	}
	var left []*formula
	changed := false
	for _, part := range f.parts {
		simpler := s.simplify(m, part, assumed && f.shape == allOf)
		if simpler == decisive {
			return decisive
		} else if simpler != neutral {
			left = append(left, simpler)
		}
		changed = changed || simpler != part || part.shape == f.shape
	}
	if !changed && len(left) > 1 {
		return f
	}
	return gather(f.shape, left)
}
