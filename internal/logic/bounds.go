package logic

import "unicode/utf8"

// Bounds returns what the facts leave of a column.
func (r *Row) Bounds(column string) Bounds {
	q := newQuestion(r)
	t := q.sent(q.find(column))
	values, lengths := q.reach(t)
	b := Bounds{Null: values.null, MaxLength: -1}
	if !t.typ.ordered() {
		b.Finite = !values.hasValues()
		return b
	}
	listed, ok := t.typ.list(values, maxListed)
	if b.Finite = ok; ok {
		for _, v := range listed {
			b.Values = append(b.Values, t.typ.format(v))
		}
	}
	if t.typ.numeric() {
		b.NaN, b.Infinity, b.NegativeInfinity = values.has(nan), values.has(highest), values.has(lowest)
		if values = values.and(finites); values.hasValues() {
			from, to := values.ends()
			b.Min, b.Max = limit(&t.typ, from.at, from.after, down), limit(&t.typ, to.at, !to.after, up)
		}
	}
	if t.typ.class == texts && b.Finite {
		b.MaxLength = 0
		for _, v := range listed {
			b.MaxLength = max(b.MaxLength, utf8.RuneCountInString(v.str))
		}
	} else if t.typ.class == texts && lengths.bounded() {
		if _, to := lengths.ends(); compare(to.at, whole(maxText)) < 0 {
			n, _ := to.at.small()
			b.MaxLength = int(n)
		}
	}
	return b
}

// limit writes one end of a range, rounded outward if its digits do not end.
func limit(t *typ, v value, open bool, outward rounding) *Limit {
	if v.num == nil {
		return nil
	}
	if _, terminates := v.num.FloatPrec(); !terminates {
		v = roundTo(v, powerOfTen(-20), outward)
	} else if _, small := v.small(); !small && t.class >= dates {
		return nil
	}
	return &Limit{t.format(v), open}
}

// reach returns supersets of the values that a column can have, and of their lengths.
func (q *question) reach(column *term) (values, lengths set) {
	h := q.hunt(column)
	h.search, h.strings = search{newEncoder(q), &q.budget}, map[string]foundString{}
	i := h.slot(column)
	n := i
	if column.typ.class == texts {
		n = h.slot(q.publisher.length(column))
	}
	var parts []*formula
	for _, f := range h.facts {
		parts = append(parts, h.passes(f.term))
	}
	m := h.start()
	rest := h.propagate(m, all(append(parts, h.definitions...)...))
	if rest == never {
		return set{}, set{}
	}
	var sets, sizes []set
	complete := false
	q.budget.limited(maxSteps/8, func() {
		complete = h.explore(m.clone(), rest, func(leaf *model) bool {
			sets, sizes = append(sets, leaf.sets[i]), append(sizes, h.longest(leaf, i, n))
			return true
		})
	})
	if !complete {
		return m.sets[i], m.sets[n].values()
	}
	return union(sets...), union(sizes...)
}

// longest bounds the lengths n of a text i by the patterns that it matches.
func (h *hunt) longest(m *model, i, n int) set {
	lengths := m.sets[n].values()
	for j := range h.variables {
		if v := &h.variables[j]; v.op == opCall && v.fn.pattern != nil && v.inputs[0] == i && !m.sets[j].has(zero) {
			if most, ok := v.fn.pattern.longest(); ok {
				lengths = lengths.and(between(zero, whole(int64(most))))
			}
		}
	}
	return lengths
}
