package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/schedule"
)

func TestNext(t *testing.T) {
	const layout = "2006-01-02 15:04"
	for _, c := range []struct {
		text  string
		times []string // the start, and the runs after it, in UTC
	}{
		{schedule.Default, []string{"2026-01-01 10:07", "2026-01-01 10:15", "2026-01-01 10:30"}},
		{" 0  3 * * MON ", []string{"2026-01-01 10:07", "2026-01-05 03:00"}},
		{"@Daily", []string{"2026-01-01 10:07", "2026-01-02 00:00"}},
		{"@every 2m", []string{"2026-01-01 10:07", "2026-01-01 10:09"}},
		{"0 0 29 2 *", []string{"2026-01-01 10:07", "2028-02-29 00:00"}},
		{"CRON_TZ=Asia/Kolkata 0 * * * *", []string{"2026-01-01 10:07", "2026-01-01 10:30"}},
		// 02:30 does not exist on these days; the run is an hour late, not lost.
		{"CRON_TZ=Europe/Berlin 30 2 * * *", []string{"2026-03-28 12:00", "2026-03-29 01:30", "2026-03-30 00:30"}},
		{"CRON_TZ=Europe/Berlin 30 2 * * *", []string{"2026-03-29 01:10", "2026-03-29 01:30"}},
		{"TZ=America/New_York 30 2 * * *", []string{"2026-03-07 12:00", "2026-03-08 07:30", "2026-03-09 06:30"}},
		// These times occur twice, and run once.
		{"CRON_TZ=Europe/Berlin 30 2 * * *", []string{"2026-10-24 12:00", "2026-10-25 01:30", "2026-10-26 01:30"}},
		{"TZ=America/New_York 30 1 * * *", []string{"2026-10-31 12:00", "2026-11-01 05:30", "2026-11-02 06:30"}},
		// An hourly schedule has no gap.
		{"CRON_TZ=Europe/Berlin 0 * * * *", []string{"2026-10-24 23:30", "2026-10-25 00:00", "2026-10-25 01:00", "2026-10-25 02:00"}},
	} {
		s, err := schedule.Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(layout, c.times[0])
		at = at.In(time.FixedZone("the caller's", 5*3600+20*60))
		for _, want := range c.times[1:] {
			if at = s.Next(at); at.UTC().Format(layout) != want {
				t.Errorf("%s: got %s, want %s", c.text, at.UTC(), want)
			}
		}
	}
}

func TestZeroIsTheDefault(t *testing.T) {
	parsed, err := schedule.Parse(schedule.Default)
	var zero schedule.Schedule
	if now := time.Now(); err != nil || !zero.Equal(parsed) || !zero.Next(now).Equal(parsed.Next(now)) {
		t.Errorf("got %s, want %s (%v)", zero.Next(now), parsed.Next(now), err)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "five fields",
		"TZ=UTC":                        "five fields",
		"CRON_TZ=UTC TZ=UTC":            "five fields",
		"15m":                           "@every 15m",
		"0 */5 * * * *":                 "five fields",
		"CRON_TZ=Mars/Base * * * * *":   "unknown time zone",
		"0 0 30 2 *":                    "never run",
		", * * * *":                     "never run",
		"@every 100ms":                  "whole seconds",
		"@every 1500ms":                 "whole seconds",
		"@every -1h":                    "whole seconds",
		"@reboot":                       "unrecognized",
		"61 * * * *":                    "above maximum",
		"*/90 * * * *":                  "@every",
		"1/9223372036854775807 * * * *": "@every",
	} {
		if _, err := schedule.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
