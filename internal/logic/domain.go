package logic

import (
	"math"
	"math/big"
	"strings"
	"unicode/utf8"
)

// step returns the distance between neighbouring finite values, or nil.
func (t *typ) step() *big.Rat {
	switch {
	case t.class == dates:
		return day.num
	case t.scaled && t.class == decimals:
		return powerOfTen(-t.scale)
	case t.scaled:
		return powerOfTen(6 - t.scale)
	case t.numeric() && t.class != decimals && t.class != floats:
		return one.num
	}
	return nil
}

// domain returns the values of the type, and NULL.
func (t *typ) domain() set {
	s := anyValue
	switch t.class {
	case booleans:
		s = between(zero, one)
	case integers:
		s = finites
		if t.bits > 0 {
			s = between(whole(-1<<(t.bits-1)), whole(1<<(t.bits-1)-1))
		}
	case decimals:
		s = finites.or(specials)
		if t.precision > 0 {
			limit := number(powerOfTen(t.precision - t.scale))
			s = span(cut{negate(limit), true}, cut{limit, false}).or(points(nan))
		}
	case floats:
		limit := math.MaxFloat64
		if t.bits == 32 {
			limit = math.MaxFloat32
		}
		s = between(fromFloat(-limit), fromFloat(limit)).or(specials)
	case dates, timestamps, instants:
		s = finites.or(infinities)
	case clocks:
		s = between(zero, day)
	case intervals:
		s = finites
		if t.endless {
			s = s.or(infinities)
		}
	case texts:
		s = comparing(equal|greater, str(""))
		if t.enum {
			s = stringSet(t.labels...)
		}
	case uuids:
		s = between(str("00000000-0000-0000-0000-000000000000"), str("ffffffff-ffff-ffff-ffff-ffffffffffff"))
	default:
	}
	return s.orNull()
}

func stringSet(members ...string) set {
	values := make([]value, len(members))
	for i, member := range members {
		values[i] = str(member)
	}
	return points(values...)
}

// nearest returns the type's first value from a cut, upward or downward.
func (t *typ) nearest(c cut, step *big.Rat, how rounding) value {
	var v value
	if t.class == floats {
		v = fromFloat(c.at.float(t.bits))
	} else {
		v = roundTo(c.at, step, how)
	}
	by := cut{v, how == down}.compare(c)
	switch toward := float64(2*int(how) - 1); {
	case by == 0 || (by > 0) == (how == up):
		return v
	case t.bits == 32 && t.class == floats:
		return fromFloat(float64(math.Nextafter32(float32(v.float(32)), float32(math.Inf(int(toward))))))
	case t.class == floats:
		return fromFloat(math.Nextafter(v.float(64), math.Inf(int(toward))))
	case how == up:
		return add(v, number(step))
	}
	return subtract(v, number(step))
}

// snap shrinks each stretch of a subset of the domain until its ends are values
// of the type.
func (t *typ) snap(s set) set {
	step := t.step()
	if step == nil && t.class != floats && t.class != texts || !s.bounded() {
		return s
	}
	out := set{null: s.null}
	for from, to := range s.spans() {
		if t.class == texts && compare(from.at, to.at) == 0 && !t.fits(from.at.str) {
			continue
		}
		if from.at.num != nil {
			from = cut{t.nearest(from, step, up), false}
		}
		if to.at.num != nil {
			to = cut{t.nearest(to, step, down), true}
		}
		if from.compare(to) < 0 {
			out.cuts = append(out.cuts, from, to)
		}
	}
	return out
}

func (t *typ) fits(text string) bool {
	return (t.length == 0 || utf8.RuneCountInString(text) <= t.length) && (!t.padded || !strings.HasSuffix(text, " "))
}

// list returns the values of a snapped set, if there are no more than limit.
func (t *typ) list(s set, limit int) ([]value, bool) {
	if !s.bounded() || len(s.cuts) > 2*limit {
		return nil, !s.hasValues()
	}
	var values []value
	step := t.step()
	for from, to := range s.spans() {
		if compare(from.at, to.at) == 0 {
			values = append(values, from.at)
			continue
		}
		if step == nil || from.at.num == nil || to.at.num == nil ||
			compare(subtract(to.at, from.at), multiply(number(step), whole(int64(limit-len(values))))) >= 0 {
			return nil, false
		}
		for v := from.at; compare(v, to.at) <= 0; v = add(v, number(step)) {
			values = append(values, v)
		}
	}
	return values, len(values) <= limit
}
