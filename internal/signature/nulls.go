package signature

import (
	"fmt"
	"math"
	"time"
)

const (
	// A jump is a rise by nullRise, or by firstNullRise from under noNulls, that
	// also multiplies the odds of a NULL by nullOdds.
	nullRise      = 0.05
	firstNullRise = 0.02
	noNulls       = 0.001
	nullOdds      = 3
)

type nullBaseline struct {
	Share   float64   `json:"share"`
	Sample  float64   `json:"sample"`
	AskedAt time.Time `json:"asked_at,omitzero"`
}

func (b *nullBaseline) observe(r reading) (questions []Question) {
	if b.jumped(r) && r.at.Sub(b.AskedAt) > month {
		questions = append(questions, Question{
			Topic: MoreNulls,
			Seen:  fmt.Sprintf("NULLs have risen from %s to about %s of its rows.", percent(b.Share), percent(r.Nulls)),
			Ask:   "Has a writer stopped filling it, or does NULL mean something new?",
		})
		b.AskedAt = r.at
	}
	if r.passing {
		return questions
	}
	// It follows a rise slowly, so that small ones add up. Once a rise has been
	// asked about it follows a fall slowly, so that a queue's ups and downs pass.
	weight := 1.0
	if rising, asked := r.Nulls > b.Share, !b.AskedAt.IsZero(); rising != asked {
		weight = -math.Expm1(-max(0, float64(r.elapsed)) / float64(month))
	}
	b.Share, b.Sample = b.Share+weight*(r.Nulls-b.Share), r.Sample
	return questions
}

func (b *nullBaseline) jumped(r reading) bool {
	rise, now := nullRise, r.Nulls*r.size
	if b.Share < noNulls {
		rise = firstNullRise
	}
	return now-b.Share >= rise && now*(1-b.Share) >= nullOdds*b.Share*(1-now) && beyondNoise(b.Share, b.Sample, now, r.Sample)
}
