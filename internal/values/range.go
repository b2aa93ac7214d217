package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

const emptyRange = "empty"

// bounded models a range type.
type bounded struct {
	traits
	name    catalog.Name
	subtype Set
	// discrete ranges are rewritten to the form [a,b).
	discrete bool
}

func newRange(name catalog.Name, subtype Set) *bounded {
	m := &bounded{traits: containerTraits(rangeClass, "range", subtype), name: name, subtype: subtype}
	m.discrete = name.Schema == systemSchema && slices.Contains([]string{"int4range", "int8range", "daterange"}, name.Name)
	m.longest = quotedWidth(subtype, subtype)
	return m
}

func (m *bounded) parts() []Set               { return []Set{m.subtype} }
func (m *bounded) with(parts []Set) container { return newRange(m.name, parts[0]) }

func (*bounded) wrap(_ int, inner *string) string {
	return ends{lower: inner, withLower: inner != nil}.String()
}

func (m *bounded) sample() (string, bool) {
	if lower, ok := m.subtype.Sample(); ok {
		return m.wrap(0, &lower), true
	}
	return emptyRange, true
}

func (m *bounded) boundaries(w wish) []string {
	var values []string
	bounds := m.subtype.witnesses(partWish(m, 0, w))
	for _, bound := range bounds {
		values = append(values, m.wrap(0, &bound))
	}
	if order, ok := m.subtype.model.(ordered); ok {
		// Neighbours by value show a receiver that sorts otherwise, and the two
		// longest make the longest text.
		longFirst := slices.SortedStableFunc(slices.Values(bounds), func(a, b string) int { return len(b) - len(a) })
		slices.SortFunc(bounds, func(a, b string) int { n, _ := order.compare(a, b); return n })
		bounds = append(bounds, longFirst[:min(2, len(longFirst))]...)
		for i := 1; i < len(bounds); i++ {
			switch n, ok := order.compare(bounds[i-1], bounds[i]); {
			case ok && n < 0:
				values = append(values, ends{lower: &bounds[i-1], upper: &bounds[i], withLower: true}.String())
			case ok && n > 0:
				values = append(values, ends{lower: &bounds[i], upper: &bounds[i-1], withLower: true}.String())
			}
		}
	}
	return append(values, emptyRange, "(,)")
}

// sortsAlike reports whether the sender's bounds keep their order.
func (m *bounded) sortsAlike(sent Set) bool {
	from, fromEnum := sent.model.(*enum)
	to, toEnum := m.subtype.model.(*enum)
	switch {
	case fromEnum && toEnum:
		return slices.IsSortedFunc(from.labels, func(a, b string) int { return to.rank[a] - to.rank[b] })
	case fromEnum || toEnum || sent.traits().class != m.subtype.traits().class:
		return false
	case sent.traits().class == stringClass:
		return sent.ref.Collation == m.subtype.ref.Collation && sent.traits().equality == m.subtype.traits().equality &&
			(!sent.ref.Collation.IsZero() || sent.server.Collation == m.subtype.server.Collation)
	}
	return true
}

func (m *bounded) covers(from source) bool {
	sent, ok := from.model.(*bounded)
	return ok && (sent.discrete || !m.discrete) && m.sortsAlike(sent.subtype) && coversParts(from, m)
}

func (m *bounded) input(text string, from source) reading {
	if strings.EqualFold(trim(text), emptyRange) {
		return stores(emptyRange)
	}
	e, rest, ok := cutRange(strings.TrimLeft(text, spaces))
	if !ok || trim(rest) != "" {
		return refusesValue(Syntax, `malformed range literal: "%s"`, text)
	}
	part := partOf(from, m, 0, "")
	part.hasty = false // the stored bounds are compared
	var lower, upper reading
	lower, e.lower = takePart(m.subtype, e.lower, part)
	upper, e.upper = takePart(m.subtype, e.upper, part)
	result := lower.and(upper)
	if result.outcome == Refused || result.outcome == Unknown {
		return result
	}
	result.stored = e.String()
	if e.lower != nil && e.upper != nil {
		order, ok := -1, result.outcome == Kept && from.traits().class == rangeClass && m.sortsAlike(part.Set)
		if subtype, isOrdered := m.subtype.model.(ordered); isOrdered && result.known {
			order, ok = subtype.compare(*e.lower, *e.upper)
		}
		switch {
		case !ok:
			return unsure
		case order > 0:
			return refuses(Range, "range lower bound must be less than or equal to range upper bound")
		case order == 0 && (!e.withLower || !e.withUpper):
			result.stored = emptyRange
		}
	}
	if m.discrete && (e.lower != nil && !e.withLower || e.withUpper) {
		if result.stored != emptyRange {
			return result.and(m.shift(e))
		}
	}
	return result
}

// shift judges the step to the next value that brings a discrete range to the form [a,b).
func (m *bounded) shift(e ends) reading {
	for _, bound := range []*string{e.lower, e.upper} {
		if bound == nil || bound == e.lower && e.withLower || bound == e.upper && !e.withUpper {
			continue
		}
		if subtype, ok := m.subtype.model.(*integer); ok && *bound == strconv.FormatUint(subtype.above, 10) {
			return refuses(Range, "%s out of range", subtype.name)
		}
		if strings.HasPrefix(*bound, strconv.Itoa(lastDateYear)+"-") {
			return unsure
		}
	}
	return accepted
}

// ends is a range that is not empty. A nil bound is none.
type ends struct {
	lower, upper         *string
	withLower, withUpper bool
}

func (e ends) String() string {
	opening, closing := "(", ")"
	if e.withLower {
		opening = "["
	}
	if e.withUpper {
		closing = "]"
	}
	return opening + quoteField(e.lower, "()[]") + "," + quoteField(e.upper, "()[]") + closing
}

func cutRange(text string) (e ends, rest string, ok bool) {
	if text == "" || text[0] != '[' && text[0] != '(' {
		return e, "", false
	}
	if e.lower, rest, ok = cutField(text[1:], ",)]"); !ok || rest[0] != ',' {
		return e, "", false
	}
	if e.upper, rest, ok = cutField(rest[1:], ",)]"); !ok || rest[0] == ',' {
		return e, "", false
	}
	e.withLower, e.withUpper = text[0] == '[' && e.lower != nil, rest[0] == ']' && e.upper != nil
	return e, rest[1:], true
}

type multirange struct {
	traits
	member Set
}

func newMultirange(member Set) *multirange {
	return &multirange{containerTraits(multirangeClass, "multirange", member), member}
}

func (m *multirange) parts() []Set             { return []Set{m.member} }
func (*multirange) with(parts []Set) container { return newMultirange(parts[0]) }
func (m *multirange) covers(from source) bool  { return coversParts(from, m) }

func (*multirange) wrap(_ int, inner *string) string {
	if inner == nil || *inner == emptyRange {
		return "{}"
	}
	return "{" + *inner + "}"
}

func (m *multirange) sample() (string, bool) {
	member, ok := m.member.Sample()
	return m.wrap(0, &member), ok
}

func (m *multirange) boundaries(w wish) []string {
	var values []string
	for _, member := range m.member.witnesses(partWish(m, 0, w)) {
		values = append(values, m.wrap(0, &member))
	}
	for _, n := range w.lengths {
		values = append(values, m.many(n))
	}
	return values
}

// many returns ranges of numbers or dates that lie apart, to fill a length if it can.
func (m *multirange) many(length int) string {
	var ranges []string
	member, ok := m.member.model.(*bounded)
	for n := 2000; ok && length >= 0 && n < 9000; n += 2 {
		literals := []string{strconv.Itoa(n), strconv.Itoa(n + 1)}
		if hasDates(member.subtype) {
			literals = []string{literals[0] + "-01-01", literals[1] + "-01-01"}
		}
		bounds := member.subtype.adopt(literals)
		if len(bounds) < 2 || len(member.subtype.bounds) > 0 {
			break
		}
		ranges = append(ranges, ends{lower: &bounds[0], upper: &bounds[1], withLower: true}.String())
		length -= len(ranges[len(ranges)-1])
	}
	return "{" + strings.Join(ranges, ",") + "}"
}

func (m *multirange) input(text string, from source) reading {
	malformed := refusesValue(Syntax, `malformed multirange literal: "%s"`, text)
	rest, ok := strings.CutPrefix(trim(text), "{")
	if rest = trim(rest); !ok || rest == "" || !strings.ContainsAny(rest[:1], "[(}eE") {
		return malformed
	}
	result := stores("{}")
	for n := 0; rest != "}"; n++ {
		if n > 0 {
			if rest, ok = strings.CutPrefix(rest, ","); !ok {
				return result.and(unsure)
			}
		}
		_, after, ok := cutRange(rest)
		if !ok {
			return result.and(unsure)
		}
		r := m.member.take(rest[:len(rest)-len(after)], partOf(from, m, 0, ""))
		result, rest = result.and(r), after
		// Several ranges may be merged.
		result.stored, result.known = m.wrap(0, &r.stored), result.known && n == 0
	}
	return result
}
