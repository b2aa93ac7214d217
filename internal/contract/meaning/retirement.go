package meaning

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
)

// Condition is one thing that retires a version.
type Condition struct {
	Kind ConditionKind `json:"kind"`
	Met  bool          `json:"met"`
	// Text says how it stands, as a clause.
	Text string `json:"text"`
}

// ConditionKind is the key under which a retirement states a condition.
type ConditionKind string

// The kinds of condition.
const (
	ByDate      ConditionKind = "date"
	ByConsumers ConditionKind = "consumers"
	ByShadow    ConditionKind = "quietShadow"
)

// conditions says how a version's retirement stands. next is the version in use that follows it, or nil.
func (p *player) conditions(c, next *contract.Contract, shadows []Shadowed, now time.Time) (all []Condition) {
	r := c.Retirement
	if date := r.Date.Format(time.DateOnly); now.Before(r.Date) {
		all = append(all, Condition{ByDate, false, "its date is " + date})
	} else if !r.Date.IsZero() {
		all = append(all, Condition{ByDate, true, "its date, " + date + ", has come"})
	}
	var waiting []string
	for _, consumer := range r.Consumers {
		if !consumer.Confirmed {
			waiting = append(waiting, consumer.Name)
		}
	}
	if len(waiting) > 0 {
		all = append(all, Condition{ByConsumers, false, english.WordSeries(waiting, "and") + " must still confirm"})
	} else if len(r.Consumers) > 0 {
		all = append(all, Condition{ByConsumers, true, "every consumer has confirmed"})
	}
	if r.QuietShadow > 0 {
		quiet := p.quietFor(c, next, shadows)
		all = append(all, Condition{ByShadow, quiet >= r.QuietShadow, fmt.Sprintf("the shadow has been quiet for %s of %s", span(quiet), span(r.QuietShadow))})
	}
	return all
}

// quietFor returns how long all readers of two versions were seen to agree. Time since the last comparison does not count.
func (p *player) quietFor(c, next *contract.Contract, shadows []Shadowed) time.Duration {
	if next == nil {
		return 0
	}
	var spans []time.Duration
	for _, pair := range p.readerPairs(c, next) {
		s, found := p.record(pair).among(shadows)
		if !found || s.QuietSince.IsZero() {
			return 0
		}
		spans = append(spans, s.At.Sub(s.QuietSince))
	}
	if len(spans) == 0 {
		return 0
	}
	return slices.Min(spans)
}

// span words a duration in whole days, once it has two or is exactly one.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	if d >= 2*day || d == day {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.Round(time.Second).String()
}

// judgeRetirement reports a version in use that nothing retires though it has a successor, or that
// is past its retirement. A date that has come is reported even while other conditions are not met.
func (p *player) judgeRetirement(c, next *contract.Contract, conditions []Condition) (result contract.Result) {
	var met, unmet []string
	for _, condition := range conditions {
		if condition.Met {
			met = append(met, condition.Text)
		} else {
			unmet = append(unmet, condition.Text)
		}
	}
	overdue := slices.ContainsFunc(conditions, func(c Condition) bool { return c.Kind == ByDate && c.Met })
	var f diff.Finding
	of, step := contract.Subject{Contract: c}, "Have %s set the status of version %s to retired, or move its retirement."
	switch {
	case !inUse(c), next == nil && !overdue:
		return result
	case len(conditions) == 0:
		f = diff.Finding{Rule: "contract-no-retirement", Message: fmt.Sprintf("Version %s is in use beside %s, and nothing retires it.", c.Version, next.Version)}
		step = "Have %s give version %s a retirement: a date, the consumers that must confirm, or a quiet shadow comparison."
	case overdue || len(unmet) == 0:
		f = diff.Finding{Rule: "contract-past-retirement", Message: fmt.Sprintf("Version %s is still in use, though %s.", c.Version, strings.Join(met, ", and "))}
		if len(unmet) > 0 {
			f.Message += fmt.Sprintf(" It is not ready to end: %s.", strings.Join(unmet, ", and "))
		}
	default:
		return contract.Result{Held: 1}
	}
	return contract.Result{Findings: []diff.Finding{p.breach(of, c.Retirement.Place, f, diff.Publisher, fmt.Sprintf(step, p.owner(of), c.Version))}}
}
