package values

import (
	"math"
	"math/big"
	"strconv"
	"strings"
)

// float models real and double precision. A number is kept if it is written back
// as the same number: 0.1 stays 0.1.
type float struct {
	traits
	numberOrder
	name string
	bits int
	// decimalDigits is how many digits always survive, and where e-notation starts.
	decimalDigits int
	extremes      []string
}

func newFloat(name string) *float {
	m := &float{name: "double precision", bits: 64, decimalDigits: 15}
	m.traits = traits{class: numberClass, equality: byNumber, shortest: 1, longest: 24, bare: true, form: name, size: 8}
	m.extremes = []string{"0.12345678901234566", "1e+20", "1e+300", "-1e+300", "1.7976931348623157e+308", "5e-324", "-2.2250738585072014e-308"}
	if name == "float4" {
		m.name, m.bits, m.decimalDigits, m.size, m.longest = "real", 32, 6, 4, 15
		m.extremes = []string{"0.12345679", "1e+20", "3.4028235e+38", "-3.4028235e+38", "1e-45", "-1.00000075e-36"}
	}
	return m
}

func (m *float) span() span {
	hi := new(big.Rat).SetFloat64(math.MaxFloat64)
	if m.bits == 32 {
		hi.SetString("3.4028235e+38")
	}
	return span{lo: times(hi, -1), hi: hi, scale: anyScale, nan: true, infinite: true, negated: true}
}

func (m *float) boundaries(wish) []string {
	return append(append([]string{"1", "1.5", "0", "-1"}, m.extremes...), "NaN", "Infinity", "-Infinity")
}

func (m *float) probes() []string {
	if m.bits == 32 {
		return []string{"16777217", "1e39", "1.23456789", "1e-46"}
	}
	return []string{"9007199254740993", "1e309", "1.2345678901234567891", "1e-324"}
}

func (m *float) covers(from source) bool {
	if sent, ok := from.model.(*float); ok {
		return sent.bits <= m.bits
	}
	sent, ok := from.span()
	if !ok || sent.scale == anyScale {
		return false
	}
	// Where floats lie closer than the grid's points, each point has its own
	// float, and is the shortest text for it.
	lo, _ := sent.lo.Float64()
	hi, _ := sent.hi.Float64()
	largest := max(math.Abs(lo), math.Abs(hi))
	gap, exact := math.Nextafter(largest, math.Inf(1))-largest, int64(1<<53)
	if m.bits == 32 {
		gap, exact = float64(math.Nextafter32(float32(largest), float32(math.Inf(1)))-float32(largest)), 1<<24
	}
	if sent.scale <= 0 && sent.within(big.NewRat(-exact, 1), big.NewRat(exact, 1)) {
		return true
	}
	step, _ := power(-sent.scale).Float64()
	return gap < step
}

func (m *float) input(text string, from source) reading {
	if from.hasty && only(unsigned(text), digits+".") && len(text) <= m.decimalDigits {
		return accepted
	}
	n, ok := parseNumber(text)
	switch {
	case !ok && surelyNoNumber(text):
		return badSyntax(m.name, text)
	case !ok:
		return unsure
	case n.special != "":
		return stores(n.special)
	}
	f, err := strconv.ParseFloat(trim(text), m.bits)
	if err != nil || f == 0 && n.value.Sign() != 0 {
		return refusesValue(Range, `"%s" is out of range for type `+m.name, trim(text))
	}
	stored := m.format(f)
	written, _ := parseNumber(stored)
	switch {
	case written.value.Cmp(n.value) != 0:
		return alters(Rounding, stored)
	case hasLeadingZero(text, from):
		return alters(Truncation, stored)
	}
	return stores(stored)
}

// format writes a float as PostgreSQL does: in the fewest digits that are nearer
// to it than to any other. Go would also take digits that are just halfway.
func (m *float) format(f float64) string {
	scientific := strconv.FormatFloat(f, 'e', -1, m.bits)
	mantissa, exponent, _ := strings.Cut(scientific, "e")
	for decimals := count(mantissa, digits); m.halfway(scientific, f); decimals++ {
		scientific = strconv.FormatFloat(f, 'e', decimals, m.bits)
		_, exponent, _ = strings.Cut(scientific, "e")
	}
	if e, _ := strconv.Atoi(exponent); e < -4 || e >= m.decimalDigits {
		return scientific
	}
	return strconv.FormatFloat(f, 'f', -1, m.bits)
}

func (m *float) halfway(text string, f float64) bool {
	written, _ := new(big.Rat).SetString(text)
	other, exact := written.Sub(times(written, 2), new(big.Rat).SetFloat64(f)).Float64()
	if !exact || other == f {
		return false
	}
	if m.bits == 32 {
		return other == float64(math.Nextafter32(float32(f), float32(other)))
	}
	return other == math.Nextafter(f, other)
}
