package values

import (
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

// money is a count of the smallest coin, written and read by lc_monetary. Its
// text is modelled for the locales that write $1,234.56.
type money struct {
	traits
	locale string
}

var (
	plainSum       = regexp.MustCompile(`^-?\$?\d[\d,]*(?:\.\d*)?$`)
	signAmidDigits = regexp.MustCompile(`\d\D*[-+]\D*\d`)
	moneyMarks     = strings.NewReplacer("$", "", ",", "")
)

const (
	dollars     = "$1,234.56"
	moneyScale  = 2
	largestSum  = "$92,233,720,368,547,758.07"
	smallestSum = "-$92,233,720,368,547,758.08"
)

func newMoney(server *catalog.Server) *money {
	m := &money{}
	m.traits = traits{class: numberClass, shortest: len("$0.00"), longest: len(smallestSum), form: "money", size: 8}
	m.locale, _, _ = strings.Cut(server.Monetary, ".")
	switch m.locale {
	case "", "C", "POSIX", "en_US":
		m.locale = dollars
	default:
		m.shortest, m.longest, m.wide = 1, unbounded, true
	}
	return m
}

func (m *money) boundaries(wish) []string {
	if m.locale != dollars {
		return nil
	}
	return []string{"$1.00", "$0.00", "-$1.00", dollars, largestSum, smallestSum}
}

func (*money) probes() []string { return []string{"100000000000000000", "1.234"} }

func moneyRange() (lo, hi *big.Rat) {
	return big.NewRat(math.MinInt64, 100), big.NewRat(math.MaxInt64, 100)
}

func (m *money) covers(from source) bool {
	if sent, ok := from.model.(*money); ok {
		return sent.locale == m.locale
	}
	sent, ok := from.span()
	return ok && m.locale == dollars && sent.finite() && sent.scale <= moneyScale && sent.within(moneyRange())
}

func (m *money) input(text string, from source) reading {
	if m.covers(from) && from.traits().form == m.form {
		return stores(text)
	}
	if m.locale != dollars {
		return reading{outcome: Unknown, kind: Monetary}
	}
	if !only(text, digits+spaces+"$,.()+-") || signAmidDigits.MatchString(text) {
		return badSyntax("money", text)
	}
	n, ok := parseNumber(moneyMarks.Replace(text))
	if !ok || !plainSum.MatchString(trim(text)) {
		return unsure
	}
	rounded := round(n.value, moneyScale)
	if !(span{lo: rounded, hi: rounded}).within(moneyRange()) {
		return refusesValue(Range, `value "%s" is out of range for type money`, text)
	}
	if rounded.Cmp(n.value) != 0 {
		return alters(Rounding, formatMoney(rounded))
	}
	return stores(formatMoney(rounded))
}

func formatMoney(sum *big.Rat) string {
	text := new(big.Rat).Abs(sum).FloatString(moneyScale)
	for at := len(text) - len("000.00"); at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	if sum.Sign() < 0 {
		return "-$" + text
	}
	return "$" + text
}
