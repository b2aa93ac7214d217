package values

import (
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limit is one end of a range of values. An empty Value means no limit.
type Limit struct {
	Value string
	Open  bool
}

// Bounds is what constraints leave of a type. Values are literals of the type.
type Bounds struct {
	// Only, unless nil, lists all the values. Empty and not nil, it leaves none.
	Only []string
	// Except lists values that are ruled out.
	Except []string
	// Min and Max bound numbers, dates and times. NaN sorts above all numbers.
	Min, Max Limit
	// MinLength and MaxLength bound length(value). Zero means no limit.
	MinLength, MaxLength int
	// Admits, unless nil, asks the constraints themselves about a value, or about
	// NULL for nil. An example has to pass it. It plays no part in proofs.
	Admits func(value *string) Admission
	// Samples are values that pass, for where the type's own boundaries do not.
	Samples []string
}

// Narrow returns the part of the set within bounds, ignoring those it cannot use.
func (s Set) Narrow(b Bounds) Set {
	if reflect.ValueOf(b).IsZero() {
		return s
	}
	if s.traits().equality == byCollation {
		b.Only = nil // each entry stands for strings that cannot be listed
	}
	s.bounds = append(slices.Clip(s.bounds), b)
	return s
}

// NarrowNested narrows each element, bound and field that is of a domain, at any
// depth, to what boundsOf says that its domains leave.
func (s Set) NarrowNested(boundsOf func(inner Set) Bounds) Set {
	outer, ok := s.model.(container)
	if !ok {
		return s
	}
	parts := slices.Clone(outer.parts())
	for i, part := range parts {
		if parts[i] = part.NarrowNested(boundsOf); len(part.domains) > 0 {
			parts[i] = parts[i].Narrow(boundsOf(part))
		}
	}
	s.model = outer.with(parts)
	return s
}

// whole undoes all narrowing.
func (s Set) whole() Set {
	s.bounds = nil
	if outer, ok := s.model.(container); ok {
		parts := slices.Clone(outer.parts())
		for i, part := range parts {
			parts[i] = part.whole()
		}
		s.model = outer.with(parts)
	}
	return s
}

// parse returns what the set's own type makes of a literal.
func (s Set) parse(literal string) reading {
	return s.model.input(literal, source{Set: s.asText()})
}

// holds reports whether a value of the type is within the bounds, Only aside.
func (s Set) holds(value string) bool {
	for _, b := range s.bounds {
		if s.beyond(value, b.Min, -1) || s.beyond(value, b.Max, 1) || s.listed(value, b.Except) {
			return false
		}
		if n, ok := s.length(value); ok && (n < b.MinLength || b.MaxLength > 0 && n > b.MaxLength) {
			return false
		}
	}
	return true
}

func (s Set) beyond(value string, limit Limit, side int) bool {
	m, ok := s.model.(ordered)
	if !ok || limit.Value == "" {
		return false
	}
	order, ok := m.compare(value, limit.Value)
	return ok && (order == side || order == 0 && limit.Open)
}

func (s Set) listed(value string, literals []string) bool {
	if len(literals) == 0 || slices.Contains(literals, value) {
		return len(literals) > 0
	}
	key := s.key(value)
	return slices.ContainsFunc(literals, func(literal string) bool {
		named, exists, _ := s.named(literal)
		return exists && s.key(named) == key
	})
}

// named returns the value of the type that equals a constraint's literal. known
// is false where it cannot be told whether there is one, or which.
func (s Set) named(literal string) (value string, exists, known bool) {
	r := s.parse(literal)
	_, isFloat := s.model.(*float)
	switch {
	case r.outcome == Refused:
		return "", false, true
	case !r.known || r.outcome == Unknown:
		return "", false, false
	case r.outcome == Kept, r.kind == Padding && s.traits().equality == ignoringPadding, r.kind == Rounding && isFloat:
		return r.stored, true, true
	}
	return "", false, r.kind == Rounding || r.kind == Padding || r.kind == Overhang
}

// length is SQL's length(), for the types whose text it counts.
func (s Set) length(value string) (int, bool) {
	switch m := s.model.(type) {
	case *text:
		if m.padded {
			value = strings.TrimRight(value, " ")
		}
		return utf8.RuneCountInString(value), true
	case *bits:
		return len(value), true
	}
	return 0, false
}

// lengths returns the bounds on length(value) that narrowing has set.
func (s Set) lengths() (least, most int) {
	most = unbounded
	if _, ok := s.length(""); !ok {
		return 0, most
	}
	for _, b := range s.bounds {
		least = max(least, b.MinLength)
		if b.MaxLength > 0 {
			most = tighter(most, b.MaxLength)
		}
	}
	return least, most
}

func tighter(a, b int) int {
	if a == unbounded || b != unbounded && b < a {
		return b
	}
	return a
}

// width bounds the text of the set's values, in characters.
func (s Set) width() (shortest, longest int) {
	t := s.traits()
	if len(s.bounds) == 0 {
		return t.shortest, t.longest
	}
	if members, all := s.members(wish{}); all && t.equality != byNumber && t.equality != ignoringPadding {
		shortest = longestText
		for _, member := range members {
			n := utf8.RuneCountInString(member)
			shortest, longest = min(shortest, n), max(longest, n)
		}
		return shortest, longest
	}
	if shortest, longest, ok := s.numberWidth(); ok {
		return shortest, longest
	}
	least, most := s.lengths()
	if t.equality == ignoringPadding {
		most = unbounded
	}
	return max(t.shortest, least), tighter(t.longest, most)
}

// longestText is more than any length that a typmod can state.
const longestText = 1 << 30
