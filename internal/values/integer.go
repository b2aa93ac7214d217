package values

import (
	"math"
	"math/big"
	"strconv"

	"github.com/schemalag/schemalag/catalog"
)

// integer models smallint, integer and bigint, and the unsigned identifiers.
type integer struct {
	traits
	numberOrder
	name string
	// below and above are the magnitudes of the least and greatest value.
	below, above uint64
	// notations is set where 0x10 and 1_000 are read.
	notations bool
}

func newInteger(name string, server *catalog.Server) *integer {
	m := &integer{name: name, above: math.MaxUint32, notations: server.Major() >= 16}
	m.traits = traits{class: numberClass, shortest: 1, longest: 10, bare: true, form: name, size: 4}
	switch name {
	case "int2":
		m.name, m.below, m.above, m.size, m.longest = "smallint", 1<<15, math.MaxInt16, 2, 6
	case "int4":
		m.name, m.below, m.above, m.longest = "integer", 1<<31, math.MaxInt32, 11
	case "int8":
		m.name, m.below, m.above, m.size, m.longest = "bigint", 1<<63, math.MaxInt64, 8, 20
	case "xid8":
		m.above, m.size, m.longest = math.MaxUint64, 8, 20
	}
	return m
}

func (m *integer) span() span {
	lo := new(big.Rat).SetUint64(m.below)
	return span{lo: lo.Neg(lo), hi: new(big.Rat).SetUint64(m.above)}
}

func (*integer) boundaries(wish) []string { return []string{"1", "0", "2", "12"} }

func (m *integer) probes() []string {
	sp, one := m.span(), big.NewRat(1, 1)
	return []string{decimal(sp.hi.Add(sp.hi, one)), decimal(sp.lo.Sub(sp.lo, one)), "1.5"}
}

func (m *integer) covers(from source) bool {
	if sent, ok := from.model.(*integer); ok && sent.below <= m.below && sent.above <= m.above {
		return true
	}
	sent, ok := from.span()
	own := m.span()
	return ok && sent.finite() && sent.scale <= 0 && sent.within(own.lo, own.hi)
}

func (m *integer) input(text string, from source) reading {
	signed := trim(text)
	body := unsigned(signed)
	negative := len(body) < len(signed) && signed[0] == '-'
	var magnitude uint64
	end, overflow := 0, false
	for ; end < len(body) && body[end] >= '0' && body[end] <= '9'; end++ {
		digit := uint64(body[end] - '0')
		overflow = overflow || magnitude > (math.MaxUint64-digit)/10
		magnitude = magnitude*10 + digit
	}
	whole := end > 0 && end == len(body)
	fits := !overflow && (negative && magnitude <= m.below || !negative && magnitude <= m.above)
	leadingZero := end > 1 && body[0] == '0'

	switch {
	case m.below == 0 && m.name != "oid" && (!whole || !fits || leadingZero):
		return unsure // xid and cid are read by strtoul, unchecked in older versions
	case m.name == "oid" && leadingZero && fits && only(body, "01234567"):
		return reading{outcome: Changed, kind: Truncation} // newer versions read octal
	case m.name == "oid" && (leadingZero || hasRadix(body)):
		return unsure
	case m.notations && (hasRadix(body) || end < len(body) && body[end] == '_'):
		return unsure
	case m.name == "oid" && whole && negative && !overflow && magnitude > 0 && magnitude <= 1<<31:
		return alters(Range, strconv.FormatUint(1<<32-magnitude, 10))
	case m.name == "oid" && whole && !overflow && !fits && magnitude > math.MaxUint64-math.MaxUint32:
		return unsure // these wrap around twice
	case !fits && (whole || overflow || m.name != "oid" && magnitude/10 > m.below/10):
		return refusesValue(Range, `value "%s" is out of range for type `+m.name, text)
	case !whole:
		return badSyntax(m.name, text)
	case !leadingZero && (body == text || negative && magnitude > 0 && signed == text):
		return stores(text)
	}
	stored := strconv.FormatUint(magnitude, 10)
	if negative && magnitude > 0 {
		stored = "-" + stored
	}
	if hasLeadingZero(text, from) {
		return alters(Truncation, stored)
	}
	return stores(stored)
}
