package logic

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	microsPerSecond = 1_000_000
	microsPerDay    = 86400 * microsPerSecond
)

var (
	day = whole(microsPerDay)
	// ourYears are the dates that may decide an answer.
	ourYears = span(cut{moment(civil(1, 1, 1)), false}, cut{moment(civil(10000, 1, 1)), false}).or(infinities).orNull()

	momentText   = regexp.MustCompile(`^(\d{4,5})-(\d\d)-(\d\d)(?: ([\d:.]+)(?:([-+])(\d\d)(?::(\d\d))?(?::(\d\d))?)?)?( BC)?$`)
	clockText    = regexp.MustCompile(`^(\d{2,9}):([0-5]\d):([0-5]\d)(?:\.(\d{1,6}))?$`)
	intervalText = regexp.MustCompile(`^(?:([-+]?\d{1,5}) years? ?)?(?:([-+]?\d{1,5}) mons? ?)?(?:([-+]?\d{1,7}) days? ?)?(?:([-+]?)([\d:.]+))?$`)
)

func civil(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func moment(t time.Time) value { return whole(t.UnixMicro()) }

func (v value) time() (time.Time, bool) {
	micros, ok := v.small()
	return time.UnixMicro(micros).UTC(), ok
}

// digits reads what a pattern matched as a number; nothing is 0.
func digits(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func parseClock(text string) value {
	m := clockText.FindStringSubmatch(text)
	if m == nil {
		return value{}
	}
	return whole((digits(m[1])*3600+digits(m[2])*60+digits(m[3]))*microsPerSecond + digits((m[4] + "000000")[:6]))
}

func parseMoment(text string, c class) value {
	m := momentText.FindStringSubmatch(text)
	if m == nil || c == instants && m[5] == "" {
		return value{}
	}
	year, month := int(digits(m[1])), time.Month(digits(m[2]))
	if m[9] != "" {
		year = 1 - year
	}
	date := civil(year, month, int(digits(m[3])))
	if date.Month() != month {
		return value{}
	}
	if c == dates || m[4] == "" {
		return moment(date)
	}
	clock, ok := parseClock(m[4]).small()
	if !ok || clock > microsPerDay {
		return value{}
	}
	if c == instants {
		clock -= digits(m[5]+"1") * (digits(m[6])*3600 + digits(m[7])*60 + digits(m[8])) * microsPerSecond
	}
	return whole(date.UnixMicro() + clock)
}

// parseInterval counts a month as 30 days, as comparisons do.
func parseInterval(text string) value {
	m := intervalText.FindStringSubmatch(text)
	if m == nil || text == "" {
		return value{}
	}
	p := &parts{months: digits(m[1])*12 + digits(m[2]), days: digits(m[3])}
	v := whole((p.months*30 + p.days) * microsPerDay)
	if m[5] != "" {
		clock := parseClock(m[5])
		if clock.state != known {
			return clock
		}
		v = add(v, multiply(clock, whole(digits(m[4]+"1"))))
	}
	v.parts = p
	return v
}

func formatMoment(v value, c class) string {
	t, _ := v.time()
	era := ""
	year := t.Year()
	if year < 1 {
		year, era = 1-year, " BC"
	}
	layout := map[class]string{dates: "-01-02", timestamps: "-01-02 15:04:05.999999", instants: "-01-02 15:04:05.999999-07"}[c]
	return fmt.Sprintf("%04d%s%s", year, t.Format(layout), era)
}

func formatDuration(v value, c class) string {
	micros, _ := v.small()
	sign, prefix := "", ""
	if micros < 0 {
		sign, micros = "-", -micros
	}
	if c == intervals && micros >= microsPerDay {
		prefix, micros = fmt.Sprint(sign, micros/microsPerDay, " days "), micros%microsPerDay
	}
	seconds := micros / microsPerSecond
	fraction := strings.TrimRight(fmt.Sprintf(".%06d", micros%microsPerSecond), "0")
	return fmt.Sprintf("%s%s%02d:%02d:%02d%s", prefix, sign, seconds/3600, seconds/60%60, seconds%60, strings.TrimSuffix(fraction, "."))
}

// shift adds an interval to a timestamp, or takes it away.
func shift(at, by value, sign int64) value {
	t, ok := at.time()
	switch {
	case by.num == nil || by.parts == nil:
		return value{} // infinite, or of unknown months
	case !ok:
		return at
	}
	first := civil(t.Year(), t.Month()+time.Month(sign*by.parts.months), 1)
	date := first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1)
	months := date.UnixMicro() - civil(t.Date()).UnixMicro() - sign*by.parts.months*30*microsPerDay
	return inOurYears(add(add(at, whole(months)), multiply(by, whole(sign))))
}

func inOurYears(v value) value {
	if v.state == known && !ourYears.has(v) {
		return value{}
	}
	return v
}

// field is a part of a date that EXTRACT gives.
type field struct {
	of       func(time.Time) int
	min, max int64
}

var fields = map[string]field{
	"month":   {func(t time.Time) int { return int(t.Month()) }, 1, 12},
	"quarter": {func(t time.Time) int { return (int(t.Month()) + 2) / 3 }, 1, 4},
	"week":    {func(t time.Time) int { _, week := t.ISOWeek(); return week }, 1, 53},
	"day":     {time.Time.Day, 1, 31},
	"doy":     {time.Time.YearDay, 1, 366},
	"dow":     {func(t time.Time) int { return int(t.Weekday()) }, 0, 6},
	"isodow":  {func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }, 1, 7},
	"hour":    {time.Time.Hour, 0, 23},
	"minute":  {time.Time.Minute, 0, 59},
}

// extract makes EXTRACT and date_part, or returns nil.
func (r *resolver) extract(unit string, t *term) *term {
	if !r.local(t) && t.typ.class != clocks {
		return nil
	}
	if unit == "year" && t.typ.dated() {
		return r.call(monotone("year", func(v value) value {
			at, ok := v.time()
			if !ok {
				return v
			} else if at.Year() < 1 {
				return whole(int64(at.Year() - 1))
			}
			return whole(int64(at.Year()))
		}), countType, t)
	}
	f, ok := fields[unit]
	if !ok || t.typ.class == dates && (unit == "hour" || unit == "minute") {
		return nil
	}
	if t.typ.class == clocks && unit == "hour" {
		return r.call(monotone("hour of time", func(v value) value {
			return roundTo(quotient(v, whole(3600*microsPerSecond)), one.num, down)
		}), countType, t)
	}
	return r.call(&function{
		name: "extract " + unit, nullable: true,
		image: fixed(between(whole(f.min), whole(f.max))),
		eval: func(a []value) value {
			if at, ok := a[0].time(); ok {
				return whole(int64(f.of(at)))
			}
			return nullValue
		},
	}, countType, t)
}

// local reports whether a term's date and time of day are known from its value.
func (r *resolver) local(t *term) bool { return t.typ.dated() && (t.typ.class != instants || r.utc()) }

// truncate makes date_trunc, or returns nil.
func (r *resolver) truncate(unit string, t *term) *term {
	floor := map[string]func(time.Time) time.Time{
		"year":    func(t time.Time) time.Time { return civil(t.Year(), 1, 1) },
		"quarter": func(t time.Time) time.Time { return civil(t.Year(), (t.Month()-1)/3*3+1, 1) },
		"month":   func(t time.Time) time.Time { return civil(t.Year(), t.Month(), 1) },
		"week":    func(t time.Time) time.Time { return civil(t.Date()).AddDate(0, 0, -(int(t.Weekday())+6)%7) },
		"day":     func(t time.Time) time.Time { return civil(t.Date()) },
		"hour":    func(t time.Time) time.Time { return t.Truncate(time.Hour) },
		"minute":  func(t time.Time) time.Time { return t.Truncate(time.Minute) },
		"second":  func(t time.Time) time.Time { return t.Truncate(time.Second) },
	}[unit]
	if floor == nil || !r.local(t) {
		return nil
	}
	result := r.call(monotone("date_trunc "+unit, func(v value) value {
		if at, ok := v.time(); ok {
			return moment(floor(at))
		}
		return v
	}), t.typ.plain(), t)
	return r.given(result, r.relate(result, less|equal, t))
}
