package signature

import (
	"cmp"
	"fmt"
	"math"
	"time"
)

const (
	// A shift is asked about from leastShifted of the values on. It must account for
	// all but looseFit of the change, and leave at most worstFit steps.
	leastShifted = 0.04
	looseFit     = 0.25
	worstFit     = 0.6
	// allShifted is the share from which a shift counts as complete.
	allShifted = 0.95
	// Beyond some magnitude there must be tailGrowth times as many values as
	// before, and tailRise more.
	tailGrowth = 3
	tailRise   = 0.03
	// A change of over drift steps that is no shift becomes the baseline. A column
	// whose centre has just risen by growth steps is growing.
	drift  = 0.2
	growth = 0.7
)

// factors are the changes of unit, by their steps, give or take one.
var factors = map[int]int{7: 100, 8: 100, 9: 100, 11: 1000, 12: 1000, 13: 1000}

// scaleBaseline stays as it is while values move to another unit, so that a
// gradual shift adds up, and follows values that merely grow.
type scaleBaseline struct {
	Magnitudes magnitudes `json:"magnitudes"`
	Values     float64    `json:"values"`
	// Low and High bound where the centre has drifted by itself, as a counter's
	// does between two resets.
	Low     int  `json:"low"`
	High    int  `json:"high"`
	Growing bool `json:"growing,omitempty"`
	// Unfinished has the steps of a shift that was under way at AskedAt.
	Unfinished int       `json:"unfinished,omitempty"`
	AskedAt    time.Time `json:"asked_at,omitzero"`
}

// values is how many of the sample were neither NULL nor zero.
func (r reading) values() float64 { return math.Round(r.Sample * r.Magnitudes.total()) }

// learnScale returns nil while there are too few values.
func learnScale(r reading) *scaleBaseline {
	if r.values() < minValues {
		return nil
	}
	centre := int(math.Round(r.Magnitudes.centre()))
	return &scaleBaseline{Magnitudes: r.Magnitudes, Values: r.values(), Low: centre, High: centre}
}

func (b *scaleBaseline) observe(r reading) []Question {
	now := learnScale(r)
	if b == nil || now == nil {
		return nil
	}
	s := fitShift(b.Magnitudes, now.Magnitudes)
	if s.changesUnit() && b.newGround(s, r) && !b.expected(s, r.at) {
		if *b = *now; s.share < allShifted {
			b.Unfinished, b.AskedAt = s.steps, r.at
		}
		return []Question{s.question()}
	}
	if r.passing {
		return nil
	}
	b.Growing = false
	if beginning := s.share < 0.5 && s.misfit < s.distance/2; s.distance > drift && !beginning {
		b.Growing = now.Magnitudes.centre()-b.Magnitudes.centre() >= growth
		b.Magnitudes, b.Values, b.Low, b.High = now.Magnitudes, now.Values, min(b.Low, now.Low), max(b.High, now.High)
	}
	return nil
}

func (s shift) factor() int { return factors[max(s.steps, -s.steps)] }

func (s shift) changesUnit() bool {
	return s.factor() != 0 && s.share >= leastShifted && s.misfit <= min(looseFit*s.distance, worstFit)
}

// newGround reports whether values have come to where there were few, and as far
// as the shift takes them. Humps that only change their weights have not.
func (b *scaleBaseline) newGround(s shift, r reading) (found bool) {
	const histogramBucket = 0.01
	for i := range s.before {
		before, after := s.before.tail(i, s.steps), s.after.tail(i, s.steps)
		// The moved values may lie a step nearer than the best whole number of steps.
		if after+histogramBucket < s.share*s.moved.tail(i+cmp.Compare(s.steps, 0), s.steps)/4 {
			return false
		}
		after *= r.size
		found = found || after >= tailGrowth*before+tailRise && beyondNoise(before, b.Values, after, r.values())
	}
	return found
}

// expected reports whether the column's past explains the shift.
func (b *scaleBaseline) expected(s shift, now time.Time) bool {
	const near = 2
	target := int(math.Round(b.Magnitudes.centre())) + s.steps
	return b.Growing && s.steps > 0 || b.Low-near <= target && target <= b.High+near ||
		b.Unfinished*s.steps > 0 && now.Sub(b.AskedAt) < month
}

func (s shift) question() Question {
	size := fmt.Sprintf("about %d times as large as", s.factor())
	if s.steps < 0 {
		size = fmt.Sprintf("about 1/%d of", s.factor())
	}
	if s.share < allShifted {
		return Question{
			Topic: ScaleShift, Seen: fmt.Sprintf("About %s of its values are %s the rest.", percent(s.share), size),
			Ask: "Are some rows now written in another unit?",
		}
	}
	return Question{Topic: ScaleShift, Seen: "Its values are " + size + " what they were.", Ask: "Has its unit changed?"}
}
