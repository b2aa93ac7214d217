package values

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// The units that an interval's typmod can name as its finest, coarsest first.
const (
	toYear = iota
	toMonth
	toDay
	toHour
	toMinute
	toSecond
)

const (
	microsPerSecond = int64(time.Second / time.Microsecond)
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
	longestInterval = "-177999999 years -11 mons -2147483647 days -2147483646:59:59.111111"
)

type interval struct {
	traits
	finest, precision int
	infinite          bool
	// shortFields is set where each number of the text must fit 32 bits.
	shortFields bool
}

func newInterval(mod int, server *catalog.Server) *interval {
	m := &interval{finest: toSecond, precision: fullPrecision, infinite: server.Major() >= 17, shortFields: server.Major() < 15}
	if mod >= 0 {
		// The upper half of the typmod has a bit for each unit that is named.
		for unit, bit := range [...]int{toYear: 2, toMonth: 1, toDay: 3, toHour: 10, toMinute: 11, toSecond: 12} {
			if mod>>16&(1<<bit) != 0 {
				m.finest = unit
			}
		}
		m.precision = min(mod&0xffff, fullPrecision)
	}
	m.traits = traits{class: intervalClass, equality: byContent, shortest: len("1 day"), form: "interval", size: 16}
	m.longest = len(m.input(longestInterval, source{}).stored)
	return m
}

func (m *interval) boundaries(wish) []string {
	var values []string
	for _, literal := range []string{
		"1 year 2 mons 3 days 04:05:06", "2 years", "1 day", "24:00:00", "00:00:00", "10:30:00", "25:00:00", "00:00:01.75", "00:00:01.111111",
		"-1 days +02:00:00", longestInterval, "infinity", "-infinity",
	} {
		if r := m.input(literal, source{}); r.known {
			values = append(values, r.stored)
		}
	}
	return values
}

func (m *interval) covers(from source) bool {
	switch sent := from.model.(type) {
	case *interval:
		return (m.infinite || !sent.infinite || !from.holds("infinity") && !from.holds("-infinity")) &&
			sent.finest <= m.finest && (sent.finest < toSecond || sent.precision <= m.precision)
	case *moment:
		return !sent.date && !sent.zoned && m.finest == toSecond && sent.precision <= m.precision
	}
	return false
}

// compare orders intervals as PostgreSQL does, by months of 30 days.
func (*interval) compare(a, b string) (int, bool) {
	length := func(text string) (string, bool) {
		d, ok := parseDuration(text)
		if !ok {
			return text, strings.HasSuffix(text, "infinity")
		}
		days, micros := d.months*30+d.days+d.micros/(24*microsPerHour), d.micros%(24*microsPerHour)
		return strconv.FormatFloat(float64(days)*float64(24*microsPerHour)+float64(micros), 'f', 0, 64), true
	}
	x, okX := length(a)
	y, okY := length(b)
	order, ok := numberOrder{}.compare(x, y)
	return order, ok && okX && okY
}

func (m *interval) input(text string, from source) reading {
	if text == "infinity" || text == "-infinity" {
		switch {
		case m.infinite:
			return stores(text)
		case from.binary:
			return reading{outcome: Unknown, kind: Version} // the largest finite interval, which not all versions can handle
		}
		r := badSyntax("interval", text)
		if from.model != nil && from.traits().class == intervalClass {
			r.kind = Version
		}
		return r
	}
	d, ok := parseDuration(text)
	if !ok {
		return m.otherInput(text)
	}
	exact := d
	switch m.finest {
	case toYear:
		d = duration{months: d.months / 12 * 12}
	case toMonth:
		d = duration{months: d.months}
	case toDay:
		d.micros = 0
	case toHour:
		d.micros -= d.micros % microsPerHour
	case toMinute:
		d.micros -= d.micros % microsPerMinute
	default:
		unit := time.Duration(math.Pow10(fullPrecision - m.precision))
		if d.micros = int64(time.Duration(d.micros).Round(unit)); d != exact {
			return alters(Rounding, d.String())
		}
	}
	if d != exact {
		return alters(Truncation, d.String())
	}
	return stores(d.String())
}

// otherInput judges text that is not in the style that intervals are sent in.
func (m *interval) otherInput(text string) reading {
	if n, ok := parseNumber(strings.TrimPrefix(text, "$")); ok && n.value != nil && only(text, digits+"$-.") {
		// A bare number counts the finest unit.
		switch size, _ := n.value.Float64(); {
		case math.Abs(size) < 1e8 && n.decimals <= fullPrecision && !strings.HasSuffix(text, ".") && !strings.HasPrefix(text, "-."):
			if m.finest == toSecond && n.value.IsInt() {
				return stores(duration{micros: int64(size) * microsPerSecond}.String())
			}
			return accepted
		case m.finest == toYear && size > math.MaxInt32/12+1 && size <= math.MaxInt32:
			return refuses(Range, "interval out of range")
		case len(text) < 30 && (math.Abs(size) > 1e13 || (m.finest <= toDay || m.shortFields) && size > math.MaxInt32+1):
			return refusesValue(Range, `interval field value out of range: "%s"`, text)
		}
		return unsure
	}
	st, problem := parseStamp(text)
	stamped := problem == "" && (st.date || st.zoned && (st.offset == 0 && m.finest >= toHour || st.offset%3600 != 0)) && !strings.ContainsAny(text, "TZ")
	wordy := count(text, digits+".P") == 0 && !strings.Contains(strings.ToLower(text), "infinity")
	if stamped || wordy || fourParts.MatchString(text) || strings.HasPrefix(text, "-$") {
		return badSyntax("interval", text)
	}
	return unsure
}

type duration struct{ months, days, micros int64 }

var sentInterval = regexp.MustCompile(`^(?:([+-]?\d{1,9}) years?(?: |$))?(?:([+-]?\d{1,9}) mons?(?: |$))?(?:([+-]?\d{1,10}) days?(?: |$))?` +
	`(?:([+-]?)(\d{1,10}):([0-5]\d):([0-5]\d)(?:\.(\d{1,6}))?)?$`)

func parseDuration(text string) (duration, bool) {
	parts := sentInterval.FindStringSubmatch(text)
	if parts == nil || text == "" {
		return duration{}, false
	}
	parts[8] = (parts[8] + "000000")[:fullPrecision]
	n := func(i int) int64 {
		value, _ := strconv.ParseInt(parts[i], 10, 64)
		return value
	}
	d := duration{n(1)*12 + n(2), n(3), n(5)*microsPerHour + n(6)*microsPerMinute + n(7)*microsPerSecond + n(8)}
	if parts[4] == "-" {
		d.micros = -d.micros
	}
	return d, max(d.months, -d.months, d.days, -d.days, n(5), n(1)*12, -n(1)*12) <= math.MaxInt32
}

// String writes the duration in IntervalStyle postgres.
func (d duration) String() string {
	var parts []string
	plus := "" // a positive part after a negative one is signed
	for i, n := range []int64{d.months / 12, d.months % 12, d.days} {
		if n == 0 {
			continue
		}
		part := fmt.Sprintf("%d %s", n, [...]string{"year", "mon", "day"}[i])
		if n != 1 {
			part += "s"
		}
		if n > 0 {
			part, plus = plus+part, ""
		} else {
			plus = "+"
		}
		parts = append(parts, part)
	}
	if d.micros != 0 || len(parts) == 0 {
		if d.micros < 0 {
			plus, d.micros = "-", -d.micros
		}
		rest := clockEpoch.Add(time.Duration(d.micros%microsPerHour) * time.Microsecond)
		parts = append(parts, fmt.Sprintf("%s%02d:%s", plus, d.micros/microsPerHour, rest.Format("04:05.999999")))
	}
	return strings.Join(parts, " ")
}
