package values

import (
	"cmp"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that a server's zone is known wherever we run

	"github.com/schemalag/schemalag/catalog"
)

const fullPrecision = 6

// moment models date, time and timestamp, with and without time zone.
type moment struct {
	traits
	name               string
	date, clock, zoned bool
	precision          int
	// zone is the server's, or nil if it is not one that we know.
	zone *time.Location
}

func newMoment(name string, mod int, server *catalog.Server) *moment {
	m := &moment{name: name, precision: fullPrecision, zone: zoneOf(server.TimeZone)}
	m.traits = traits{class: momentClass, shortest: len("infinity"), form: name, size: 8}
	m.date, m.clock, m.zoned = name != "time" && name != "timetz", name != "date", strings.HasSuffix(name, "tz")
	if mod >= 0 && mod < fullPrecision {
		m.precision = mod
	}
	switch name {
	case "date":
		m.longest, m.size, m.bare = len("2026-01-01"), 4, true
	case "time":
		m.longest, m.bare = len("10:30:00"), true
	case "timetz":
		m.name, m.longest, m.size, m.bare = "time with time zone", len("10:30:00+15:59:59"), 12, true
		m.binaries = map[string]string{"00:00:00+00": string(make([]byte, m.size))}
	case "timestamp":
		m.longest = len("2026-01-01 10:30:00")
	default:
		m.name, m.longest, m.form = "timestamp with time zone", len("1800-01-01 10:30:00+09:18:59"), "timestamp"
		if m.zone == time.UTC {
			m.longest = len("2026-01-01 10:30:00+00")
		}
	}
	if m.clock && m.precision > 0 {
		m.longest += len(".") + m.precision
	}
	return m
}

var zones sync.Map // of *time.Location, by name

func zoneOf(name string) *time.Location {
	switch strings.TrimPrefix(strings.ToUpper(name), "ETC/") {
	case "UTC", "GMT", "UCT", "GMT0", "GMT+0", "GMT-0", "UNIVERSAL", "ZULU", "GREENWICH":
		return time.UTC
	case "", "LOCAL":
		return nil
	}
	cached, ok := zones.Load(name)
	if !ok {
		zone, _ := time.LoadLocation(name)
		cached, _ = zones.LoadOrStore(name, zone)
	}
	zone, _ := cached.(*time.Location)
	return zone
}

func (m *moment) boundaries(wish) []string {
	var values []string
	for _, literal := range []string{
		"2026-01-01 10:30:00+00", "2026-01-01 10:30:00.75+00", "2026-01-01 10:30:00.123456+00", "2026-01-01 00:00:00+00",
		"2000-01-01 00:00:00+00", "2026-01-01 10:30:00.111111+15:59:59", "1800-01-01 10:30:00.111111+00",
		"0001-01-02 00:00:00+00", "9999-12-30 23:59:59+00", "24:00:00+00", "infinity", "-infinity",
	} {
		if r := m.read(literal); r.known {
			values = append(values, r.stored)
		} else if r.outcome != Refused && r.outcome != Unknown && m.precision == fullPrecision || len(values) == 0 {
			values = append(values, literal) // valid, though the server's zone would write it otherwise
		}
	}
	return values
}

func (m *moment) probes() []string {
	return []string{"2026-01-01 10:30:00." + strings.Repeat("1", m.precision+1), "20260101", "103000"}
}

// momentEdges returns literals just inside of a narrowed set of moments.
func (s Set) momentEdges() []string {
	m, ok := s.model.(*moment)
	if !ok {
		return nil
	}
	var edges []string
	for _, b := range s.bounds {
		for i, limit := range []Limit{b.Min, b.Max} {
			if st, problem := parseStamp(limit.Value); problem == "" {
				for _, offset := range []time.Duration{24 * time.Hour, 61111111 * time.Microsecond} {
					st.wall = st.wall.Add(offset * time.Duration(1-2*i))
					edges = append(edges, st.format(m.date, m.clock, st.zoned))
				}
			}
		}
	}
	return edges
}

func (m *moment) covers(from source) bool {
	sent, ok := from.model.(*moment)
	if !ok || sent.date != m.date || sent.clock && (!m.clock || sent.precision > m.precision) {
		return false
	}
	return sent.zoned == m.zoned || m.zoned && m.takesForUTC(from)
}

// takesForUTC reports whether a value without a zone is read as UTC, and is that
// on the publisher too.
func (m *moment) takesForUTC(from source) bool {
	return (m.zone == time.UTC || from.binary) && zoneOf(from.server.TimeZone) == time.UTC
}

func (m *moment) input(text string, from source) reading {
	if from.binary && m.form == "timestamp" {
		if st, problem := parseStamp(text); problem == "" && st.zoned != m.zoned {
			st.wall, st.offset = st.instant(), 0
			text = st.format(true, true, true) // the bytes count from midnight in UTC
			if m.zoned && !m.takesForUTC(from) {
				r := m.read(text)
				r.outcome, r.kind = Changed, Zone
				return r
			}
		}
	}
	r := m.read(text)
	if r.kind == Zone && m.zoned && m.takesForUTC(from) {
		r.outcome, r.kind = Kept, ""
	}
	return r
}

func (m *moment) read(text string) reading {
	if text == "infinity" || text == "-infinity" {
		if !m.date {
			return badSyntax(m.name, text)
		}
		return stores(text)
	}
	st, problem := parseStamp(text)
	switch {
	case !m.date && problem == Syntax && zoneLike.MatchString(text):
		return refusesValue(Syntax, `time zone "%s" not recognized`, strings.ToLower(zoneLike.FindStringSubmatch(text)[1]))
	case !m.date && only(text, digits) && len(text) != len("1030") && len(text) != len("103000"):
		return badSyntax(m.name, text)
	case !m.date && problem == "" && st.date && (strings.Contains(text, "T") || strings.Contains(text, " 24:")):
		return unsure
	case problem == Range, m.date && text != "" && only(text, "0") && len(text) <= len("00000000"):
		return refusesValue(Range, `date/time field value out of range: "%s"`, text)
	case problem == Syntax, problem == "" && (m.date && !st.date || !m.clock && !st.date || !m.date && !st.clock):
		return badSyntax(m.name, text)
	case problem != "":
		return unsure
	case m.clock && m.date && st.wall.Year() > lastTimestampYear:
		return refusesValue(Range, `timestamp out of range: "%s"`, text)
	}
	var r reading
	lose := func(kind Kind) { r = r.and(reading{outcome: Changed, kind: kind}) }
	day := st.wall.Truncate(24 * time.Hour)
	switch {
	case !m.date && st.date:
		st.wall, st.date = clockEpoch.Add(st.wall.Sub(day)), false
		lose(Truncation)
	case !m.clock && !st.wall.Equal(day):
		st.wall = day
		lose(Truncation)
	}
	if rounded := st.rounded(m.precision); !rounded.Equal(st.wall) {
		st.wall = rounded
		lose(Rounding)
	}
	if st.zoned != m.zoned {
		lose(Zone)
	}
	// Which way a half is rounded depends on the zone that the value is read in.
	r.known = !m.zoned || st.place(m.zone, m.date) && (st.zoned || m.zone == time.UTC || r.kind != Rounding)
	r.stored = st.format(m.date, m.clock, m.zoned)
	return r
}

func (m *moment) compare(a, b string) (int, bool) {
	rank := map[string]int{"-infinity": -1, "infinity": 1}
	x, problemX := parseStamp(a)
	y, problemY := parseStamp(b)
	if rank[a] != 0 || rank[b] != 0 {
		return cmp.Compare(rank[a], rank[b]), (problemX == "" || rank[a] != 0) && (problemY == "" || rank[b] != 0)
	}
	return x.instant().Compare(y.instant()), problemX == "" && problemY == "" && x.date == y.date
}
