package config

import (
	"fmt"
	"time"

	"github.com/schemalag/schemalag/internal/schedule"
)

const (
	defaultRowsBudget            = 30 * time.Second
	minRowsBudget, maxRowsBudget = 100 * time.Millisecond, day
)

// Rows says when the daemon compares rows.
type Rows struct {
	// Schedule is nil if there is none.
	Schedule *schedule.Schedule
	// Triggered is set to compare after a rewrite, and after conflicts.
	Triggered bool
	// Budget is how long one comparison may read a link's tables.
	Budget time.Duration
}

// String is for the log.
func (r Rows) String() string {
	when := "off"
	if r.Schedule != nil {
		when = r.Schedule.String()
	}
	return fmt.Sprintf("schedule %s, triggered %t, budget %s", when, r.Triggered, r.Budget)
}

type rowSettings struct{ schedule, budget, triggered setting }

func (l *loader) rows(file, flag rowSettings) Rows {
	return Rows{
		Schedule:  parsed(l, parseOptionalSchedule, nil, file.schedule, flag.schedule),
		Triggered: parsed(l, parseSwitch, true, file.triggered, flag.triggered),
		Budget:    parsed(l, parseRowsBudget, defaultRowsBudget, file.budget, flag.budget),
	}
}

func parseOptionalSchedule(text string) (*schedule.Schedule, error) {
	if on, err := parseSwitch(text); err == nil && !on {
		return nil, nil
	}
	s, err := schedule.Parse(text)
	return &s, err
}

func parseRowsBudget(text string) (time.Duration, error) {
	d, err := ParseDuration(text)
	if err == nil && (d < minRowsBudget || d > maxRowsBudget) {
		err = fmt.Errorf("%q is not between %s and 1d", text, minRowsBudget)
	}
	return d, err
}
