package values

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"
)

const (
	anyScale     = math.MaxInt32
	mostDigits   = 131072 // before numeric's point
	mostDecimals = 16383  // after it
	// Larger exponents are not expanded, so that a short text stays cheap.
	mostExponent = 2000
	// A set of at most this many integers is judged value by value.
	fewValues = 128
)

// A span is a set of numbers: those on a decimal grid between two ends, and
// perhaps the special values.
type span struct {
	lo, hi                 *big.Rat // nil where there is no end
	scale                  int      // the grid's step is 10^-scale
	nan, infinite, negated bool     // NaN, Infinity, -Infinity
}

func (s span) finite() bool { return !s.nan && !s.infinite && !s.negated }

// within reports whether the finite members lie between lo and hi.
func (s span) within(lo, hi *big.Rat) bool {
	return s.lo != nil && s.hi != nil && s.lo.Cmp(lo) >= 0 && s.hi.Cmp(hi) <= 0
}

// A numeral model writes its values as plain numbers.
type numeral interface{ span() span }

// span returns the numbers that narrowing has left.
func (s Set) span() (span, bool) {
	m, ok := s.model.(numeral)
	if !ok {
		return span{}, false
	}
	sp := m.span()
	sp.nan = sp.nan && s.holds("NaN")
	sp.infinite = sp.infinite && s.holds("Infinity")
	sp.negated = sp.negated && s.holds("-Infinity")
	for _, b := range s.bounds {
		if lo := sp.snap(b.Min, 1); lo != nil && (sp.lo == nil || lo.Cmp(sp.lo) > 0) {
			sp.lo = lo
		}
		if hi := sp.snap(b.Max, -1); hi != nil && (sp.hi == nil || hi.Cmp(sp.hi) < 0) {
			sp.hi = hi
		}
	}
	return sp, true
}

// snap moves a limit inward, in direction 1 or -1, to the first point of the grid.
func (s span) snap(limit Limit, direction int) *big.Rat {
	n, ok := parseNumber(limit.Value)
	if !ok || n.value == nil {
		return nil
	}
	if s.scale == anyScale {
		return n.value
	}
	point := round(n.value, s.scale)
	if order := point.Cmp(n.value); order == -direction || order == 0 && limit.Open {
		point.Add(point, times(power(-s.scale), int64(direction)))
	}
	return point
}

// numberEdges returns literals at and near the ends of a set of numbers.
func (s Set) numberEdges(w wish) []string {
	sp, ok := s.span()
	if !ok {
		return nil
	}
	var offsets []*big.Rat
	if sp.scale == anyScale {
		long, _ := new(big.Rat).SetString("0.000123456789012345678912345")
		offsets = []*big.Rat{big.NewRat(1, 2), big.NewRat(1, 1), long}
		if peer, ok := w.peer.model.(*numeric); ok && peer.precision > 0 {
			offsets = append(offsets, power(-peer.scale-1))
		}
		if _, ok := w.peer.model.(*float); ok {
			offsets = append(offsets, power(-400), power(-50))
		}
		for _, n := range w.lengths {
			offsets = append(offsets, power(-min(n, mostDecimals)))
		}
	} else {
		steps := int64(1)
		if _, ok := w.peer.model.(*float); ok {
			steps = fewValues // which of them a float misses is hard to foresee
		}
		for i := range steps {
			offsets = append(offsets, times(power(-sp.scale), i+1))
		}
	}
	var edges []string
	add := func(end *big.Rat, direction int64) {
		if end == nil {
			return
		}
		edges = append(edges, decimal(end))
		for _, offset := range offsets {
			edges = append(edges, decimal(new(big.Rat).Add(end, times(offset, direction))))
		}
	}
	if _, isFloat := s.model.(*float); !isFloat || len(s.bounds) > 0 {
		add(sp.hi, -1)
		add(sp.lo, 1)
	}
	add(new(big.Rat), 1)
	return edges
}

// numberWidth bounds the text of a set of numbers that are written on a grid.
func (s Set) numberWidth() (shortest, longest int, ok bool) {
	sp, ok := s.span()
	if !ok || sp.scale == anyScale {
		return 0, 0, false
	}
	lo, hi := len(sp.lo.FloatString(max(sp.scale, 0))), len(sp.hi.FloatString(max(sp.scale, 0)))
	shortest, longest = 1, max(lo, hi)
	if sp.lo.Sign() >= 0 {
		shortest = lo
	}
	if sp.nan {
		shortest, longest = min(shortest, len("NaN")), max(longest, len("NaN"))
	}
	return shortest, longest, true
}

func (s Set) fewIntegers() ([]string, bool) {
	if _, ok := s.model.(*integer); !ok || len(s.bounds) == 0 {
		return nil, false
	}
	sp, _ := s.span()
	if new(big.Rat).Sub(sp.hi, sp.lo).Cmp(big.NewRat(fewValues, 1)) >= 0 {
		return nil, false
	}
	list := []string{}
	for n := new(big.Rat).Set(sp.lo); n.Cmp(sp.hi) <= 0; n.Add(n, big.NewRat(1, 1)) {
		list = append(list, decimal(n))
	}
	return list, true
}

// number is a parsed decimal literal.
type number struct {
	value *big.Rat // nil for the special values
	// special is -Infinity, Infinity or NaN.
	special string
	// decimals is how many digits numeric shows after the point.
	decimals int
}

func parseNumber(text string) (number, bool) {
	text = trim(text)
	if len(text) <= len("+infinity") {
		switch strings.ToLower(text) {
		case "nan":
			return number{special: "NaN"}, true
		case "inf", "+inf", "infinity", "+infinity":
			return number{special: "Infinity"}, true
		case "-inf", "-infinity":
			return number{special: "-Infinity"}, true
		}
	}
	mantissa, exponent := text, 0
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.Atoi(text[at+1:]); err != nil || exponent > mostExponent || exponent < -mostExponent {
			return number{}, false
		}
		mantissa = text[:at]
	}
	whole, fraction, _ := strings.Cut(unsigned(mantissa), ".")
	if whole+fraction == "" || !only(whole+fraction, digits) || len(whole)+exponent > mostDigits || len(fraction)-exponent > mostDecimals {
		return number{}, false
	}
	value, ok := new(big.Rat).SetString(text)
	return number{value: value, decimals: max(len(fraction)-exponent, 0)}, ok
}

func unsigned(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

// surelyNoNumber reports whether text that parseNumber rejects is no number in
// any notation that PostgreSQL or the C library knows.
func surelyNoNumber(text string) bool {
	text = strings.ToLower(unsigned(trim(text)))
	if hasRadix(text) || strings.HasPrefix(text, "nan") {
		return false
	}
	mantissa, exponent, scientific := strings.Cut(text, "e")
	exponent = unsigned(trim(exponent))
	return count(mantissa, digits) == 0 || !only(mantissa, digits+"._") || strings.Count(mantissa, ".") > 1 ||
		scientific && (exponent == "" || !only(exponent, digits+"_"))
}

func hasRadix(text string) bool {
	return len(text) > 1 && text[0] == '0' && strings.IndexByte("xXoObB", text[1]) >= 0
}

// hasLeadingZero reports whether reading a string as a number drops zeros, as of a postal code.
func hasLeadingZero(text string, from source) bool {
	text = unsigned(trim(text))
	return from.traits().class == stringClass && len(text) > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9'
}

// numberOrder gives the models of numbers their ordering.
type numberOrder struct{}

func (numberOrder) compare(a, b string) (int, bool) {
	x, okX := parseNumber(a)
	y, okY := parseNumber(b)
	switch {
	case !okX || !okY:
		return 0, false
	case x.value != nil && y.value != nil:
		return x.value.Cmp(y.value), true
	}
	rank := map[string]int{"-Infinity": -1, "Infinity": 1, "NaN": 2}
	return cmp.Compare(rank[x.special], rank[y.special]), true
}

// power returns 10^n.
func power(n int) *big.Rat {
	p := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, -n))), nil))
	if n < 0 {
		p.Inv(p)
	}
	return p
}

func times(r *big.Rat, n int64) *big.Rat { return new(big.Rat).Mul(r, big.NewRat(n, 1)) }

// round rounds to a number of decimals, which may be negative, halves away from zero.
func round(r *big.Rat, scale int) *big.Rat {
	steps, _ := new(big.Rat).SetString(new(big.Rat).Mul(r, power(scale)).FloatString(0))
	return steps.Mul(steps, power(-scale))
}

func decimal(r *big.Rat) string {
	decimals, _ := r.FloatPrec()
	return r.FloatString(decimals)
}
