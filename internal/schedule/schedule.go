// Package schedule says when a cron schedule is next due.
//
// It runs nothing. A caller that asks for the next time after each run ends
// can neither overlap runs nor queue up missed ones.
package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // CRON_TZ must work in an image with no zone files

	"github.com/robfig/cron/v3"
)

// Default is every 15 minutes.
const Default = "*/15 * * * *"

// Schedule is a schedule that is known to fire. Its zero value is [Default].
type Schedule struct {
	text string
	cron cron.Schedule
}

// Parse reads five cron fields, a descriptor such as @hourly, or "@every 90s".
// Times are in UTC unless "CRON_TZ=Zone/Name " comes first.
func Parse(text string) (Schedule, error) {
	fields := strings.Fields(text)
	text = strings.Join(fields, " ")
	parsed, err := parse(fields)
	if err != nil {
		return Schedule{}, fmt.Errorf("schedule %q: %w", text, err)
	}
	return Schedule{text, parsed}, nil
}

func parse(fields []string) (cron.Schedule, error) {
	zone := time.UTC
	// The zone is read here because the library panics if nothing follows it.
	if len(fields) > 0 {
		key, value, _ := strings.Cut(fields[0], "=")
		if strings.EqualFold(key, "CRON_TZ") || strings.EqualFold(key, "TZ") {
			var err error
			if zone, err = time.LoadLocation(value); err != nil || value == "" {
				return nil, fmt.Errorf("unknown time zone %q; write it like Europe/Berlin", value)
			}
			fields = fields[1:]
		}
	}
	spec := strings.ToLower(strings.Join(fields, " "))
	if interval, ok := strings.CutPrefix(spec, "@every "); ok {
		// The library would round these without a word.
		d, err := time.ParseDuration(interval)
		if err != nil || d < time.Second || d%time.Second != 0 {
			return nil, errors.New("@every takes whole seconds, at least one, as in 30s, 5m or 24h")
		}
		return cron.Every(d), nil
	}
	if !strings.HasPrefix(spec, "@") && len(fields) != 5 {
		return nil, errors.New(`want five fields (minute hour day month weekday) as in "*/15 * * * *", or "@every 15m"`)
	}
	if err := checkSteps(fields); err != nil {
		return nil, err
	}
	parsed, err := cron.ParseStandard(spec)
	if err != nil {
		return nil, err
	}
	calendar, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return parsed, nil
	}
	calendar.Location = time.UTC
	// An empty field (",") is checked first, as the library would search for it minute by minute.
	if calendar.Minute == 0 || calendar.Hour == 0 || calendar.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("no such time exists, so it would never run")
	}
	if calendar.Hour&everyHour == everyHour {
		calendar.Location = zone
		return calendar, nil
	}
	return wallClock{calendar, zone}, nil
}

// checkSteps refuses the likes of */90 minutes, which cron takes for hourly.
func checkSteps(fields []string) error {
	sizes := []int{60, 24, 31, 12, 7}
	for i, field := range fields[:min(len(fields), len(sizes))] {
		for part := range strings.SplitSeq(field, ",") {
			_, text, _ := strings.Cut(part, "/")
			if step, err := strconv.Atoi(text); err == nil && step > sizes[i] {
				return fmt.Errorf(`the step in %s is larger than its field; for a long interval write "@every 90m"`, part)
			}
		}
	}
	return nil
}

// String returns the schedule as it was written, with single spaces.
func (s Schedule) String() string {
	if s.cron == nil {
		return Default
	}
	return s.text
}

// Equal reports whether both schedules were written alike.
func (s Schedule) Equal(other Schedule) bool { return s.String() == other.String() }

// Next returns the first time after t at which the schedule is due.
func (s Schedule) Next(t time.Time) time.Time {
	if s.cron == nil {
		return t.Truncate(15 * time.Minute).Add(15 * time.Minute)
	}
	return s.cron.Next(t)
}

const everyHour = 1<<24 - 1

// wallClock runs a schedule that names hours once a day for each, also on the
// days when the clocks change. The library would skip or repeat such a run.
type wallClock struct {
	utc  cron.Schedule
	zone *time.Location
}

func (w wallClock) Next(t time.Time) time.Time {
	// Starting early finds a run that a change of the clocks has postponed.
	reading := sameReading(t.Add(-3*time.Hour).In(w.zone), time.UTC)
	for {
		if reading = w.utc.Next(reading); reading.IsZero() {
			return reading
		}
		next := sameReading(reading, w.zone)
		// A reading that the clocks skipped runs after the change, not before.
		if early := reading.Sub(sameReading(next, time.UTC)); early > 0 {
			next = next.Add(early)
		}
		if next.After(t) {
			return next.In(t.Location())
		}
	}
}

// sameReading returns the time at which clocks in zone read what t does.
func sameReading(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
