package logic

import (
	"regexp"
	"slices"
	"strings"
)

// hunt looks for a row that passes the facts and fails a requirement.
type hunt struct {
	search
	requirement *term
	facts       []fact
	// columns has the requirement's first, and own says how many those are.
	columns []int
	own     int
	// proofOnly stops at the first model that is not refuted.
	proofOnly bool

	row    []value
	found  bool
	doubts int
	// stuck is set once a full row left the requirement undecided.
	stuck   bool
	strings map[string]foundString
	hints   map[int]*hints
}

type foundString struct {
	text     string
	ok, none bool
}

// refutes reports whether no row passes the facts and makes the goal true.
func (h *hunt) refutes(goal func(*encoder) *formula) bool {
	h.search = search{newEncoder(h.q), &h.q.budget}
	h.strings, h.hints, h.doubts = map[string]foundString{}, map[int]*hints{}, 0
	// The search splits on the first choice, so put the nearest to the goal first.
	parts := append([]*formula{goal(h.encoder)}, h.definitions...)
	if parts[0] == never {
		return true
	}
	h.definitions = nil
	for _, f := range h.facts {
		parts = append(parts, h.passes(f.term))
	}
	for _, column := range h.columns {
		h.slot(h.q.sent(column))
	}
	return h.explore(h.start(), all(append(parts, h.definitions...)...), h.settle) && h.doubts == 0
}

// settle refutes a model or finds an example in it, and else counts a doubt.
func (h *hunt) settle(m *model) bool {
	for i := range h.variables {
		if h.variables[i].typ.class == texts && !m.sets[i].null && h.matching(m, i, false).none {
			return true
		}
	}
	if !h.proofOnly && h.example(m) {
		return false
	}
	return h.split(m)
}

// split tries each value of a column that has few, and is read by a call.
func (h *hunt) split(m *model) bool {
	for _, column := range h.columns {
		i := h.slot(h.q.sent(column))
		values, ok := h.variables[i].typ.list(m.sets[i], maxListed)
		if !ok || len(values) < 2 || !h.isRead(m, i) {
			continue
		}
		if m.sets[i].null {
			values = append(values, nullValue)
		}
		for _, v := range values {
			if next := h.assign(m, i, v); !h.budget.left() || !next.doomed && !h.settle(next) {
				return false
			}
		}
		return true
	}
	h.doubts++
	return !h.proofOnly && h.doubts < maxDoubts
}

func (h *hunt) isRead(m *model, i int) bool {
	return slices.ContainsFunc(h.variables, func(v variable) bool { return slices.Contains(v.inputs, i) }) ||
		slices.ContainsFunc(m.relations, func(r relation) bool { return r.a == i || r.b == i })
}

// assign returns the model in which a variable has a value.
func (h *hunt) assign(m *model, i int, v value) *model {
	m = m.clone()
	switch {
	case v.state == null:
		h.narrow(m, i, onlyNull)
	case h.variables[i].typ.ordered():
		h.narrow(m, i, points(v))
	default:
		h.narrow(m, i, anyValue)
	}
	h.tighten(m)
	return m
}

// matching looks for a value of a text that meets the model's patterns. With
// surely it meets them in every locale; without, a failure holds in every locale.
func (h *hunt) matching(m *model, i int, surely bool) foundString {
	if _, ok := m.sets[i].point(); ok || !m.sets[i].hasValues() {
		return foundString{}
	}
	var demands []demand
	var key strings.Builder
	lengths := naturals
	for j := range h.variables {
		v := &h.variables[j]
		if len(v.inputs) != 1 || !h.sameText(m, v.inputs[0], i) {
			continue
		}
		if outcome, ok := h.only(m, j); ok && outcome.state == known && v.fn.pattern != nil {
			d := demand{v.fn.pattern.maybe.String(), outcome.is(true)}
			if d.match == surely {
				d.expression = v.fn.pattern.sure.String()
			}
			demands = append(demands, d)
			key.WriteString(outcome.key() + d.expression + "\x00")
		} else if v.fn.name == "length" && !m.sets[j].null {
			lengths = lengths.and(m.sets[j])
		}
	}
	if len(demands) == 0 {
		return foundString{}
	}
	if h.variables[i].typ.padded {
		demands = append(demands, demand{` \z`, false})
	}
	if excluded := excludedStrings(m.sets[i]); excluded != "" {
		demands = append(demands, demand{excluded, false})
		key.WriteString(excluded)
	}
	for _, c := range lengths.cuts {
		key.WriteString(" " + c.at.key())
	}
	key.WriteString(h.variables[i].typ.signature())
	result, ok := h.strings[key.String()]
	if !ok {
		h.budget.limited(3*maxAttemptSteps, func() { result.text, result.ok, result.none = findString(demands, lengths, h.budget) })
		h.strings[key.String()] = result
	}
	return result
}

func (h *hunt) sameText(m *model, a, b int) bool {
	return a == b || !m.sets[a].null && !m.sets[b].null && m.between(a, b) == equal
}

// excludedStrings returns an expression for some single strings that a set lacks.
func excludedStrings(s set) string {
	var words []string
	if !s.has(str("")) {
		words = append(words, "")
	}
	for from, to := range s.not().spans() {
		if from.at.str == to.at.str && len(words) < 50 {
			words = append(words, regexp.QuoteMeta(from.at.str))
		}
	}
	if len(words) == 0 {
		return ""
	}
	return `\A(?:` + strings.Join(words, "|") + `)\z`
}

// example looks for a real row in a model: among a few values for each column,
// and then among more.
func (h *hunt) example(m *model) bool {
	steps := maxAttemptSteps / 2
	if h.doubts == 0 {
		steps *= 6
	}
	for _, width := range [...]int{2, 8, maxListed} {
		h.row = make([]value, len(h.q.columns))
		h.budget.limited(budget(steps), func() { h.found = h.fill(m, h.columns, width) })
		if h.found {
			break
		}
	}
	return h.found
}

func (h *hunt) fill(m *model, columns []int, width int) bool {
	if len(columns) == 0 {
		_, certain := h.confirm(true)
		return certain
	}
	// Take the column with the least freedom first.
	next := max(0, slices.IndexFunc(columns, func(column int) bool {
		_, ok := h.only(m, h.slot(h.q.sent(column)))
		return ok
	}))
	column, rest := columns[next], slices.Delete(slices.Clone(columns), next, next+1)
	if h.q.columns[column].Type == nil {
		return h.fill(m, rest, width)
	}
	i, tried := h.slot(h.q.sent(column)), 0
	for v := range h.candidates(m, i, slices.Index(h.columns, column) >= h.own) {
		h.row[column] = v
		narrower := h.assign(m, i, v)
		if narrower.doomed {
			continue
		}
		possible, certain := h.confirm(len(rest) == 0)
		if possible && (len(rest) == 0 && certain || len(rest) > 0 && h.fill(narrower, rest, width)) {
			return true
		} else if possible {
			tried++
		}
		if tried == width {
			break
		}
	}
	h.row[column] = value{}
	return false
}

// confirm evaluates the row so far, and says whether it can be an example.
func (h *hunt) confirm(full bool) (possible, certain bool) {
	if !h.budget.spend(4 + h.requirement.size) {
		return false, false
	}
	outcome := h.requirement.eval(h.row)
	if outcome.state == null || outcome.is(true) {
		return false, false
	}
	certain = outcome.state != undecided
	for _, f := range h.facts {
		h.budget.spend(f.size)
		v := f.eval(h.row)
		if v.state == raised || v.is(false) {
			return false, false
		}
		certain = certain && v.state != undecided
	}
	h.stuck = h.stuck || full && outcome.state == undecided
	return true, certain
}

// cells returns the example that was found.
func (h *hunt) cells() []Cell {
	var cells []Cell
	for i, v := range h.row {
		cell := Cell{Column: h.q.columns[i].Name, Null: v.state == null}
		if v.state == known {
			cell.Text = h.q.sent(i).typ.format(v)
		}
		if v.state != undecided {
			cells = append(cells, cell)
		}
	}
	return cells
}
