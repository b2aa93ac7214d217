package logic

import (
	"cmp"
	"fmt"
	"iter"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxExample bounds the length of a value in an example.
const maxExample = 1 << 21

// hints are what the conditions say of a column, beyond its own set.
type hints struct {
	// derived are the variables that are computed from the column.
	derived []int
	// constants are those that they are computed from or compared with.
	constants []value
	hashed    bool
}

func (h *hunt) hintsFor(i int) *hints {
	if found := h.hints[i]; found != nil {
		return found
	}
	found, column := &hints{}, h.variables[i].column
	for j := range h.variables {
		if v := &h.variables[j]; j != i && slices.Contains(v.columns(), column) {
			found.derived = append(found.derived, j)
			found.hashed = found.hashed || v.op == opCall && strings.HasPrefix(v.fn.name, "hash")
		}
	}
	seen := map[*term]bool{}
	for _, f := range append([]fact{{term: h.requirement}}, h.facts...) {
		f.walk(seen, func(t *term) {
			if t.op == opConstant && t.value.state == known {
				found.constants = append(append(found.constants, t.value), t.value.items()...)
			} else if t.op == opIn {
				for _, c := range t.set.cuts[:min(len(t.set.cuts), 8)] {
					found.constants = append(found.constants, c.at)
				}
			}
		})
	}
	found.constants = slices.CompactFunc(found.constants, func(a, b value) bool { return a.key() == b.key() })
	found.constants = found.constants[:min(len(found.constants), 32)]
	h.hints[i] = found
	return found
}

// candidates yields values of a column that are worth trying, the plainest first.
func (h *hunt) candidates(m *model, i int, preferNull bool) iter.Seq[value] {
	return func(yield func(value) bool) {
		t, s := &h.variables[i].typ, m.sets[i]
		if s.null && preferNull && !yield(nullValue) {
			return
		}
		seen := map[string]bool{}
		for v := range h.proposals(m, i) {
			if !h.budget.spend(4 + len(v.str)/64) {
				return
			}
			if key := v.key(); !seen[key] && s.has(v) && h.storable(t, v) {
				if seen[key] = true; !yield(v) {
					return
				}
			}
		}
		if s.null && !preferNull {
			yield(nullValue)
		}
	}
}

// storable reports whether a column of the type holds the value as it is.
func (h *hunt) storable(t *typ, v value) bool {
	switch {
	case v.state != known || !h.q.utf8() && !isASCII(v.str):
		return false
	case t.class == arrays:
		return !slices.ContainsFunc(v.items(), func(item value) bool {
			return item.state != null && (!t.element.domain().has(item) || !h.storable(t.element, item))
		})
	case t.class == texts:
		return v.num == nil && v.rank == finite && t.fits(v.str)
	case !t.numeric() || v.rank != finite:
		return true
	case v.num == nil:
		return false
	case t.class == intervals && t.name != "interval": // with a modifier, only zero is sure
		return v.sign() == 0
	}
	back := t.parse(t.format(v))
	return back.state == known && compare(back, v) == 0 && t.snap(points(v)).hasValues()
}

func (h *hunt) proposals(m *model, i int) iter.Seq[value] {
	t, s, hints := &h.variables[i].typ, m.sets[i].values(), h.hintsFor(i)
	values, listed := t.list(s, 64)
	switch {
	case listed && (!t.numeric() || len(values) < 3):
	case t.numeric():
		values = append(h.numbers(m, t, s, hints), values...)
	case t.class == texts:
		values = h.texts(m, i, hints)
	default:
		values = h.structures(m, t, s, hints)
	}
	return func(yield func(value) bool) {
		for _, v := range values {
			if !yield(v) {
				return
			}
		}
		for n := int64(0); hints.hashed && !listed && len(values) > 0 && n < maxListed; n++ {
			v := t.parse(fmt.Sprintf("00000000-0000-0000-0000-%012d", n))
			if first := slices.IndexFunc(values, s.has); t.numeric() && first >= 0 {
				v = add(values[first], multiply(whole(n), number(cmp.Or(t.step(), one.num))))
			} else if t.class == texts {
				v = str(strconv.FormatInt(n, 36))
			}
			if !yield(v) {
				return
			}
		}
	}
}

// edges returns the cuts of a set, or those near its two ends.
func edges(s set) []cut {
	if len(s.cuts) > 16 {
		return slices.Concat(s.cuts[:8], s.cuts[len(s.cuts)-8:])
	}
	return s.cuts
}

func (h *hunt) numbers(m *model, t *typ, s set, hints *hints) []value {
	origin, unit, step := zero, one, number(big.NewRat(1, 1000))
	if t.dated() {
		origin, unit = moment(civil(2000, 1, 1)), day
	} else if t.class >= clocks {
		unit = whole(3600 * microsPerSecond)
	}
	if t.step() != nil {
		step = number(t.step())
	}
	// Round numbers near the conditions' own come before the ends of the type.
	limits := t.snap(t.domain())
	if t.dated() {
		limits = t.snap(ourYears)
	}
	var near, ends []value
	for _, c := range edges(s) {
		if c.at.num != nil && slices.ContainsFunc(limits.cuts, func(end cut) bool { return end.compare(c) == 0 }) {
			ends = append(ends, c.at)
		} else if c.at.num != nil {
			near = append(near, c.at)
		}
	}
	var values []value
	for _, v := range near {
		low, high := roundTo(v, unit.num, down), roundTo(v, unit.num, up)
		values = append(values, low, high, add(high, unit), subtract(low, unit))
	}
	values = append(values, add(origin, unit), origin, subtract(origin, unit))
	if !t.dated() { // a short number reads better than one next to a limit of the type
		slices.SortStableFunc(values, func(a, b value) int { return a.num.Num().BitLen()/24 - b.num.Num().BitLen()/24 })
	}
	for j, v := range near {
		values = append(values, v, add(v, step), subtract(v, step), quotient(add(v, near[(j+1)%len(near)]), whole(2)))
	}
	base := origin
	if first := slices.IndexFunc(values, s.has); first >= 0 {
		base = values[first]
	}
	for _, c := range slices.Concat(hints.constants, h.derivedEdges(m, hints)) {
		if year, ok := c.small(); ok && t.dated() && year > 0 && year < 10000 {
			values = append(values, moment(civil(int(year), time.January, 1)), moment(civil(int(year), time.December, 31)))
		}
		if c.num != nil {
			values = append(values, c, add(c, unit), subtract(c, unit), negate(c), add(base, c), add(base, multiply(c, unit)), multiply(c, c))
		}
	}
	for _, n := range [...]int64{1, 2, 3, 4, 5, 6, 7, 10, 31, 100, 200, 366, 1000, 100_000} {
		values = append(values, add(base, multiply(whole(n), unit)), subtract(base, multiply(whole(n), unit)))
	}
	values = append(values, add(base, quotient(unit, whole(2))), add(base, step), subtract(base, step), add(base, whole(60*microsPerSecond)))
	for _, v := range ends {
		values = append(values, v, add(v, step), subtract(v, step))
	}
	if t.class == floats {
		for j, v := range values {
			values[j] = fromFloat(v.float(t.bits))
		}
	}
	return append(values, highest, lowest, nan)
}

// derivedEdges returns values at the edges of the variables computed from a column.
func (h *hunt) derivedEdges(m *model, hints *hints) []value {
	var values []value
	for _, j := range hints.derived {
		for _, c := range edges(m.sets[j]) {
			if h.variables[j].typ.class != booleans && len(values) < 24 {
				values = append(values, c.at)
			}
		}
	}
	return values
}

// sizes returns the counts of characters or items that the model points to.
func (h *hunt) sizes(m *model, hints *hints, limit int64) []int {
	var sizes []int
	for _, j := range hints.derived {
		for from, to := range m.sets[j].spans() {
			for _, v := range [...]value{from.at, to.at} {
				if n, ok := v.small(); ok && h.variables[j].typ.class == integers && n > 0 && n <= limit && len(sizes) < 8 {
					sizes = append(sizes, int(n))
				}
			}
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

func (h *hunt) words(m *model, hints *hints) []string {
	var words []string
	for _, j := range hints.derived {
		if h.variables[j].typ.class == texts {
			if found := h.matching(m, j, true); found.ok {
				words = append(words, found.text)
			}
		}
	}
	for _, c := range slices.Concat(h.derivedEdges(m, hints), hints.constants) {
		if c.state == known && c.num == nil && c.rank == finite && c.parts == nil && !slices.Contains(words, c.str) {
			words = append(words, c.str)
		}
	}
	return words
}

func (h *hunt) texts(m *model, i int, hints *hints) []value {
	var out []string
	found := h.matching(m, i, true)
	if found.ok {
		out = append(out, found.text)
	}
	out = append(out, "a", "x", "")
	for _, c := range edges(m.sets[i]) {
		out = append(out, c.at.str, c.at.str+"a")
	}
	words := h.words(m, hints)
	out = append(out, words...)
	for _, n := range h.sizes(m, hints, maxExample) {
		for _, c := range []string{"a", "A", "1", " ", "é", "😀"} {
			out = append(out, strings.Repeat(c, n))
		}
		for _, word := range append([]string{found.text, "a", " "}, words[:min(len(words), 3)]...) {
			fill := strings.Repeat("a", max(n-len(word), 0))
			out = append(out, word+fill, fill+word, word+strings.Repeat(" ", len(fill)))
		}
	}
	out = append(out, "A", " ", "0", "1", "-1", "b", "z", "aa", "a a", " a", "a ", "é", "~")
	for _, word := range words {
		out = append(out, strings.ToUpper(word), strings.TrimRight(word, " "), word+"a", "a"+word, "a"+word+"a", word+" ", " "+word)
	}
	for _, c := range hints.constants {
		if n, ok := c.small(); ok {
			out = append(out, strconv.FormatInt(n, 10), strconv.FormatInt(n+1, 10), strconv.FormatInt(n-1, 10))
		}
	}
	values := make([]value, len(out))
	for j, text := range out {
		values[j] = str(text)
	}
	return values
}
