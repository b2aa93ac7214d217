package values

import (
	"math"
	"slices"
)

// MaxBytes returns an upper bound of a stored value's size, if there is one.
func (s Set) MaxBytes() (int, bool) {
	const alignment = 8
	if s.typ.Size > 0 {
		return int(s.typ.Size), true
	}
	_, longest := s.width()
	switch m := s.model.(type) {
	case *text:
		if members, all := s.members(wish{}); all && !m.padded && m.equality == byText {
			longest = 0
			for _, member := range members {
				longest = max(longest, len(member))
			}
			return varlenaHeader + longest, true
		}
		return varlenaHeader + longest*bytesPerCharacter(m.encoding), longest != unbounded
	case *numeric:
		// Two bytes hold four digits, and the point can split a group.
		return 2*varlenaHeader + 2*(m.precision/4+2), m.precision > 0
	case *bits:
		return 2*varlenaHeader + (longest+7)/8, longest != unbounded
	case *network:
		return varlenaHeader + 2 + 16, true
	case *bounded:
		bound, ok := m.subtype.MaxBytes()
		return 2*varlenaHeader + 2*(bound+alignment) + 1, ok
	case *composite:
		const tupleHeader = 32
		total := tupleHeader + len(m.sets)/8
		for _, field := range m.sets {
			size, ok := field.MaxBytes()
			if !ok {
				return 0, false
			}
			total += size + alignment
		}
		return total, true
	}
	return 0, false
}

// HasEquality reports whether PostgreSQL can compare two values for equality.
func (s Set) HasEquality() bool {
	if outer, ok := s.model.(container); ok {
		return !slices.ContainsFunc(outer.parts(), func(part Set) bool { return !part.HasEquality() })
	}
	return !s.typ.NoEquality || isVector(s.typ.Name) // those compare as arrays
}

// IntegerRange returns the least and greatest value of smallint, integer, bigint
// or oid, whatever narrowing has left.
func (s Set) IntegerRange() (lo, hi int64, ok bool) {
	m, ok := s.model.(*integer)
	if !ok || m.above > math.MaxInt64 {
		return 0, 0, false
	}
	sp := m.span()
	return sp.lo.Num().Int64(), sp.hi.Num().Int64(), true
}

// IsNumber reports whether the set is of an integer, numeric or floating-point type.
func (s Set) IsNumber() bool {
	_, isNumeric := s.model.(*numeric)
	_, isFloat := s.model.(*float)
	_, _, isInteger := s.IntegerRange()
	return isNumeric || isFloat || isInteger
}

// LengthLimit returns the length that a string type declares, or 0 for none.
func (s Set) LengthLimit() (limit int, isString bool) {
	if m, ok := s.model.(*text); ok {
		return m.limit, true
	}
	return 0, false
}
