package values

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	lastTimestampYear = 294276
	lastDateYear      = 5874897
	firstYear         = -4712 // 4713 BC
)

// clockEpoch is the day on which times without a date lie. PostgreSQL counts
// timestamps from it, and rounds them away from it.
var clockEpoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// A stamp is a date, a time of day or both, as written.
type stamp struct {
	wall               time.Time
	offset             int // seconds east of UTC
	date, clock, zoned bool
}

var (
	isoStamp = regexp.MustCompile(`^(?:(\d{4,7})-(\d\d)-(\d\d))?(?:(?:^|[ T])(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,6}))?)?` +
		`(Z|([+-])(\d\d)(?::(\d\d))?(?::(\d\d))?)?)?( BC)?$`)
	// Without one of these words, a date or time needs some digits.
	stampWords = regexp.MustCompile(`(?i)epoch|infinity|now|today|tomorrow|yesterday|allballs`)
	// A time takes such a word for the name of a zone.
	zoneLike = regexp.MustCompile(`^[^a-zA-Z0-9+-]*([a-zA-Z]+[-/.][-/._a-zA-Z]*)`)
	// An IPv4 address has one part too many for a date.
	fourParts  = regexp.MustCompile(`^\d+\.\d+\.\d+\.\d+(?:/\d+)?$`)
	stampUnits = regexp.MustCompile(`^\d+ (?:year|mon|day)s?\b`)
)

// parseStamp reads the ISO style. PostgreSQL reads far more, so the problem is
// Syntax or Range only where it surely refuses the text, and else Unmodelled.
func parseStamp(text string) (st stamp, problem Kind) {
	parts := isoStamp.FindStringSubmatch(text)
	if parts == nil || parts[1] == "" && (parts[4] == "" || parts[13] != "" || text[0] < '0' || text[0] > '9') {
		if surelyNoStamp(text) {
			return st, Syntax
		}
		return st, Unmodelled
	}
	n := func(i int) int {
		value, _ := strconv.Atoi(parts[i])
		return value
	}
	st = stamp{wall: clockEpoch, date: parts[1] != "", clock: parts[4] != "", zoned: parts[8] != ""}
	if st.date {
		year := n(1)
		if parts[13] != "" {
			year = 1 - year
		}
		st.wall = time.Date(year, time.Month(n(2)), n(3), 0, 0, 0, 0, time.UTC)
		if n(1) == 0 || int(st.wall.Month()) != n(2) || st.wall.Day() != n(3) {
			return st, Range
		}
		if year < firstYear || year > lastDateYear || year == lastTimestampYear {
			return st, Unmodelled
		}
	}
	micros, _ := strconv.Atoi((parts[7] + "000000")[:fullPrecision])
	clock := time.Duration(n(4)*3600+n(5)*60+n(6))*time.Second + time.Duration(micros)*time.Microsecond
	switch {
	case n(6) == 60, n(10) > 15, n(11) > 59, n(12) > 59, parts[6] == "" && n(4) > 23:
		return st, Unmodelled
	case n(5) > 59, n(6) > 60, clock > 24*time.Hour:
		return st, Range
	}
	st.wall = st.wall.Add(clock)
	if st.offset = n(10)*3600 + n(11)*60 + n(12); parts[9] == "-" {
		st.offset = -st.offset
	}
	return st, ""
}

func surelyNoStamp(text string) bool {
	switch n := count(text, digits); {
	case stampWords.MatchString(text):
		return false
	case n == 0, fourParts.MatchString(text), stampUnits.MatchString(text) && strings.Contains(text, "s"):
		return true
	default:
		return n <= 3 && (only(text, digits) || text[0] == '$' && only(text, digits+"$."))
	}
}

func (st stamp) instant() time.Time { return st.wall.Add(-time.Duration(st.offset) * time.Second) }

func (st stamp) rounded(precision int) time.Time {
	unit := time.Second
	for range precision {
		unit /= 10
	}
	if st.date && st.instant().Before(clockEpoch) {
		return st.wall.Add(-time.Nanosecond).Round(unit)
	}
	return st.wall.Round(unit)
}

// place turns the stamp into what a server in zone writes for it, and reports
// whether that is known.
func (st *stamp) place(zone *time.Location, dated bool) bool {
	if !dated {
		return st.zoned || zone == time.UTC
	}
	if zone == nil || !st.zoned && zone != time.UTC && st.wall.Year() < 1970 {
		return false
	}
	local := st.instant().In(zone)
	if !st.zoned {
		w := st.wall
		local = time.Date(w.Year(), w.Month(), w.Day(), w.Hour(), w.Minute(), w.Second(), w.Nanosecond(), zone)
		_, before := local.Add(-24 * time.Hour).Zone()
		if _, after := local.Add(24 * time.Hour).Zone(); before != after {
			return false // near a change of the clocks, Go and PostgreSQL may choose differently
		}
	}
	_, st.offset = local.Zone()
	st.wall = local.UTC().Add(time.Duration(st.offset) * time.Second)
	return true
}

func (st stamp) format(date, clock, zoned bool) string {
	var parts []string
	year := st.wall.Year()
	if date {
		parts = append(parts, fmt.Sprintf("%04d-%02d-%02d", max(year, 1-year), st.wall.Month(), st.wall.Day()))
	}
	if clock {
		text := st.wall.Format("15:04:05.999999")
		if !date && st.wall.Sub(clockEpoch) == 24*time.Hour {
			text = "24:00:00"
		}
		if zoned {
			offset := st.wall.In(time.FixedZone("", st.offset)).Format("-07:00:00")
			text += strings.TrimSuffix(strings.TrimSuffix(offset, ":00"), ":00")
		}
		parts = append(parts, text)
	}
	if date && year < 1 {
		parts = append(parts, "BC")
	}
	return strings.Join(parts, " ")
}
