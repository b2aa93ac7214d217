package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var (
	leadingDays    = regexp.MustCompile(`^(\d+(?:\.\d+)?)d(.*)$`)
	unitWithSpaces = regexp.MustCompile(` *([a-z]+) *`)
)

// ParseDuration reads a duration that is not negative, such as 30s, 1h30m, 7d
// or 0. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	rest := unitWithSpaces.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), "$1")
	days := 0.0
	if m := leadingDays.FindStringSubmatch(rest); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64) // out of range gives +Inf, refused below
		if rest = m[2]; rest == "" {
			rest = "0"
		}
	}
	d, err := time.ParseDuration(rest)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%q is not a duration; write a number and a unit, as in 30s, 15m, 4h or 7d", text)
	case d < 0:
		return 0, fmt.Errorf("duration %q is negative", text)
	case days*float64(day)+float64(d) >= math.MaxInt64:
		return 0, fmt.Errorf("duration %q is too long", text)
	}
	return time.Duration(days*float64(day)) + d, nil
}
