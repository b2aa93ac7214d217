package values

import (
	"slices"
	"strings"
)

// Collision is whether two distinct values of the publisher can be equal on the subscriber.
type Collision struct {
	// Outcome is Kept where distinct values stay distinct, Changed where A and B
	// are known to become equal, and otherwise Unknown.
	Outcome Outcome
	A, B    string
}

// Collide judges whether a unique index on kept can refuse values that are
// distinct in sent. Values that kept refuses by themselves do not count.
func Collide(sent, kept Set) Collision {
	if staysDistinct(sent, kept) {
		return Collision{}
	}
	from := sourceOf(sent, Wire{})
	candidates, all := sent.members(wishOf(sent, kept))
	if !all {
		candidates = lookalikes(from, kept)
	}
	seen := map[string]string{}
	for _, value := range candidates {
		r := kept.take(value, from)
		if !r.known || r.outcome == Unknown {
			all = all && r.outcome == Refused
			continue
		}
		key := kept.key(r.stored)
		if other, ok := seen[key]; ok && sent.distinct(other, value) {
			return Collision{Outcome: Changed, A: other, B: value}
		}
		seen[key] = value
	}
	if equality := kept.traits().equality; all && equality != byCollation && equality != byContent {
		return Collision{}
	}
	return Collision{Outcome: Unknown}
}

// lookalikes returns witnesses, and next to them values that are likely to be stored alike.
func lookalikes(from source, kept Set) []string {
	witnesses := from.witnesses(wishOf(from.Set, kept))
	if from.hasOnly() {
		return witnesses
	}
	var others []string
	for _, value := range witnesses {
		if r := kept.take(value, from); r.known && r.outcome != Refused && len(value) <= longestLiteral*100 {
			others = append(others, r.stored, strings.ToUpper(value), value+" ", "0"+value)
		}
	}
	return append(witnesses, slices.DeleteFunc(from.adopt(others), func(value string) bool { return !from.holds(value) })...)
}

// staysDistinct reports whether it is proved that no two values become equal.
func staysDistinct(sent, kept Set) bool {
	from, to := sent.traits(), kept.traits()
	if outer, ok := sent.model.(container); ok && alike(sent, kept) {
		inner, _ := kept.model.(container)
		return slices.EqualFunc(outer.parts(), inner.parts(), staysDistinct)
	}
	if to.equality == byCollation {
		return from.equality == byCollation && sent.ref.Collation == kept.ref.Collation && kept.keeps(source{Set: sent})
	}
	if to.class == stringClass && to.equality == ignoringCase && from.equality != ignoringCase {
		return !from.wide && from.class != stringClass && from.class != otherClass && from.class < arrayClass
	}
	if _, isEnum := kept.model.(*enum); isEnum {
		return true
	}
	switch m := kept.model.(type) {
	case *integer: // which never rounds
		if from.class == numberClass && m.below > 0 {
			return true
		}
	case *numeric:
		if sp, ok := sent.span(); ok && sp.scale <= m.scale {
			return true
		}
	case *bits, *network:
		if from.class == to.class {
			return true
		}
	case *text: // which cuts or adds nothing but trailing spaces
		if !m.clips && (from.class != stringClass && !from.wide || from.equality == ignoringPadding || m.limit == 0 && !m.padded) {
			return true
		}
	case *interval:
		if sent, ok := sent.model.(*interval); ok && sent.finest <= m.finest && sent.precision <= m.precision {
			return true
		}
	}
	coarser := from.class == stringClass && to.class != stringClass || to.equality == byContent && from.form != to.form && from.class == to.class
	return !coarser && kept.model.covers(source{Set: sent})
}

// key returns a text that is the same for values that the set calls equal, as far as that is known.
func (s Set) key(value string) string {
	switch m := s.model.(type) {
	case *array:
		var key strings.Builder
		m.scan(value, true, func(between string) { key.WriteString(between) }, func(element *string) {
			if element != nil {
				element = new(m.element.key(*element))
			}
			key.WriteString(m.quote(element))
		})
		return key.String()
	case *interval:
		if d, ok := parseDuration(value); ok {
			const day = 24 * microsPerHour
			return duration{days: d.months*30 + d.days + d.micros/day, micros: d.micros % day}.String()
		}
	}
	switch s.traits().equality {
	case ignoringCase:
		return strings.ToLower(value)
	case ignoringPadding:
		return strings.TrimRight(value, " ")
	case byNumber:
		if n, ok := parseNumber(value); ok && n.value != nil {
			return n.value.RatString()
		}
	case byText, byCollation, byContent:
	}
	return value
}

// distinct reports whether two values surely differ. Values of a type with no
// equality differ where their text does.
func (s Set) distinct(a, b string) bool {
	switch m := s.model.(type) {
	case *array:
		if m.element.traits().equality >= byCollation {
			return false
		}
	case *interval:
	default:
		if s.traits().equality >= byCollation && s.HasEquality() {
			return false
		}
	}
	return s.key(a) != s.key(b)
}
