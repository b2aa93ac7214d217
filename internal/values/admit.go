package values

import (
	"slices"
	"strings"
)

// Admission is whether the publisher's constraints let a value through. A lesser one is stricter.
type Admission int8

// The answers.
const (
	Barred Admission = iota
	Doubtful
	Admitted
)

// mostRepeats bounds how far an array is lengthened to get it past a constraint.
const mostRepeats = 16

// admits asks the [Bounds.Admits] of the set and of each part of the value. Nil is NULL.
func (s Set) admits(value *string) Admission {
	if value == nil && slices.ContainsFunc(s.domains, isNotNull) {
		return Barred
	}
	answer := Admitted
	if value != nil {
		answer = s.admitsParts(*value)
	}
	for _, b := range s.bounds {
		if b.Admits != nil && answer != Barred {
			answer = min(answer, b.Admits(value))
		}
	}
	return answer
}

func (s Set) admitsParts(value string) Admission {
	if !s.GuardedInside() {
		return Admitted
	}
	answer, readable := Admitted, false
	switch m := s.model.(type) {
	case *array:
		readable = m.scan(value, true, func(string) {}, func(element *string) { answer = min(answer, m.element.admits(element)) })
	case *composite:
		var fields []*string
		fields, readable = splitRecord(value, len(m.sets))
		for i, field := range fields {
			answer = min(answer, m.sets[i].admits(field))
		}
	case *bounded:
		answer, _, readable = admitsRange(m.subtype, value)
	case *multirange:
		inner, ok := m.parts()[0].model.(*bounded)
		for rest := strings.TrimPrefix(value, "{"); ok && !readable; {
			var next Admission
			if readable = rest == "}"; !readable {
				next, rest, ok = admitsRange(inner.subtype, strings.TrimPrefix(rest, ","))
				answer = min(answer, next)
			}
		}
	}
	if !readable {
		return min(answer, Doubtful)
	}
	return answer
}

// admitsRange asks about the bounds of the range that text starts with.
func admitsRange(subtype Set, text string) (answer Admission, rest string, ok bool) {
	if rest, empty := strings.CutPrefix(text, "empty"); empty || text == "" {
		return Admitted, rest, empty
	}
	answer, rest = Admitted, text[1:]
	for _, ends := range []string{",", ")]"} {
		var bound *string
		if bound, rest, ok = cutField(rest, ends); !ok {
			return Doubtful, "", false
		}
		if rest = rest[1:]; bound != nil {
			answer = min(answer, subtype.admits(bound))
		}
	}
	return answer, rest, true
}

// Guarded reports whether a constraint can bar a value of the set, or a part of one.
func (s Set) Guarded() bool {
	return s.GuardedInside() || slices.ContainsFunc(s.domains, isNotNull) ||
		slices.ContainsFunc(s.bounds, func(b Bounds) bool { return b.Admits != nil })
}

// GuardedInside reports whether a constraint can bar an element, bound or field.
func (s Set) GuardedInside() bool {
	outer, ok := s.model.(container)
	return ok && slices.ContainsFunc(outer.parts(), Set.Guarded)
}

// Admit returns the literal if the publisher surely accepts it. Failing that, it
// tries the same parts in a fuller array or record.
func (s Set) Admit(literal string) (string, bool) {
	if s.parse(literal).outcome != Kept {
		return "", false
	}
	return s.admitted(literal)
}

func (s Set) admitted(value string) (string, bool) { return s.admittedAs(value, true) }

// admittedAs leaves the value's NULLs alone unless fill is set.
func (s Set) admittedAs(value string, fill bool) (string, bool) {
	if s.admits(&value) == Admitted {
		return value, true
	}
	for _, variant := range s.fuller(value, fill) {
		if s.admits(&variant) == Admitted {
			return variant, true
		}
	}
	return "", false
}

// fuller returns values that repeat the elements of a value, and with fill, that
// have samples for its NULLs.
func (s Set) fuller(value string, fill bool) (variants []string) {
	switch m := s.model.(type) {
	case *array:
		var asIs, filled []string
		m.scan(value, true, func(string) {}, func(element *string) {
			if asIs = append(asIs, m.quote(element)); fill {
				element = m.element.filled(element)
			}
			filled = append(filled, m.quote(element))
		})
		for n := 1; n <= mostRepeats && len(asIs) > 0 && n*len(value) < longestParsed; n++ {
			for _, elements := range [][]string{asIs, filled} {
				variants = append(variants, "{"+strings.Join(slices.Repeat(elements, n), m.delimiter)+"}")
			}
		}
	case *composite:
		if fields, ok := splitRecord(value, len(m.sets)); ok && fill {
			for i := range fields {
				fields[i] = m.sets[i].filled(fields[i])
			}
			variants = append(variants, formatRecord(fields))
		}
	}
	return unique(variants)
}

// filled returns a part with a sample in place of NULL, or in a form that is admitted.
func (s Set) filled(part *string) *string {
	if part == nil {
		if sample, ok := s.Sample(); ok {
			return &sample
		}
	} else if value, ok := s.admitted(*part); ok {
		return &value
	}
	return part
}
