package values

import (
	"math/big"
	"strings"
)

type numeric struct {
	traits
	numberOrder
	precision, scale int // a precision of 0 is none
}

func newNumeric(mod int) *numeric {
	m := &numeric{}
	m.traits = traits{class: numberClass, equality: byNumber, shortest: 1, longest: unbounded, bare: true, form: "numeric"}
	if mod >= varlenaHeader {
		const scaleBits, scaleSign = 0x7ff, 0x400 // the scale is a signed number of 11 bits
		mod -= varlenaHeader
		m.precision, m.scale, m.equality = mod>>16, (mod&scaleBits^scaleSign)-scaleSign, byText
		m.longest = len("-") + max(m.precision-m.scale, 1)
		if m.scale > 0 {
			m.longest += len(".") + m.scale
		}
		m.longest = max(m.longest, len("NaN"))
	}
	return m
}

func (m *numeric) span() span {
	if m.precision == 0 {
		return span{scale: anyScale, nan: true, infinite: true, negated: true}
	}
	hi := new(big.Rat).Sub(power(m.precision-m.scale), power(-m.scale))
	return span{lo: times(hi, -1), hi: hi, scale: m.scale, nan: true}
}

func (m *numeric) boundaries(w wish) []string {
	literals := []string{"1", "1.5", "0", "-1", "1e20", "-1e20", "1e400", "-1e400", "1e-400", "NaN", "Infinity", "-Infinity"}
	for _, n := range w.lengths {
		literals = append(literals, strings.Repeat("9", min(n, mostDigits)))
	}
	var values []string
	for _, literal := range literals {
		if r := m.read(literal); r.known {
			values = append(values, r.stored)
		}
	}
	return values
}

func (m *numeric) probes() []string {
	if m.precision == 0 {
		return nil
	}
	beyond, finer := power(m.precision-m.scale), power(-m.scale-1)
	return []string{decimal(beyond), decimal(times(beyond, -1)), "1.2345", decimal(finer.Add(finer, big.NewRat(1, 1)))}
}

func (m *numeric) covers(from source) bool {
	if _, isNumber := from.model.(numeral); isNumber && m.precision == 0 {
		return true
	}
	if sent, ok := from.model.(*numeric); ok && sent.precision == m.precision && sent.scale == m.scale {
		return true
	}
	sent, ok := from.span()
	own := m.span()
	return ok && !sent.infinite && !sent.negated && sent.scale <= m.scale && sent.within(own.lo, own.hi)
}

func (m *numeric) input(text string, from source) reading {
	if from.hasty && m.plainlyFits(text) {
		return accepted
	}
	r := m.read(text)
	if r.outcome == Kept && hasLeadingZero(text, from) {
		return alters(Truncation, r.stored)
	}
	return r
}

// plainlyFits tells the common case by counting digits.
func (m *numeric) plainlyFits(text string) bool {
	whole, fraction, _ := strings.Cut(unsigned(text), ".")
	if whole == "" || !only(whole, digits) || !only(fraction, digits) {
		return false
	}
	return m.precision == 0 ||
		len(strings.TrimLeft(whole, "0")) <= m.precision-m.scale && len(strings.TrimRight(fraction, "0")) <= m.scale
}

func (m *numeric) read(text string) reading {
	n, ok := parseNumber(text)
	switch {
	case !ok && surelyNoNumber(text):
		return badSyntax("numeric", text)
	case !ok:
		return unsure
	case n.special == "NaN", n.special != "" && m.precision == 0:
		return stores(n.special)
	case m.precision == 0:
		return stores(n.value.FloatString(n.decimals))
	case n.special != "":
		return refuses(Range, "numeric field overflow")
	}
	rounded := round(n.value, m.scale)
	stored := rounded.FloatString(max(m.scale, 0))
	switch {
	case new(big.Rat).Abs(rounded).Cmp(power(m.precision-m.scale)) >= 0:
		return refuses(Range, "numeric field overflow")
	case rounded.Cmp(n.value) != 0:
		return alters(Rounding, stored)
	}
	return stores(stored)
}
