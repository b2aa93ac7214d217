package signature

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
)

const (
	// A label is new once the sample that lacked it should have had minSightings of
	// it, and it is overUncounted times as common as all that went uncounted there.
	minSightings  = 20
	overUncounted = 5
)

type labelBaseline struct {
	// Known has each label that has been seen, with the share at which it is yet to
	// be asked about, or 0. A rare one may have been there all along.
	Known map[string]float64 `json:"known,omitempty"`
	// Least is that share for a label that the last reading lacked.
	Least float64 `json:"least,omitempty"`
	// Open is set for good once the column has shown that it is no status.
	Open bool `json:"open,omitempty"`
}

// learnLabels returns nil while there are too few values.
func learnLabels(c Column, r reading) *labelBaseline {
	if !c.Sort.labelled() || r.Sample*(1-r.Nulls) < minValues {
		return nil
	}
	b := &labelBaseline{Known: map[string]float64{}, Least: leastNew(r.Profile)}
	for label := range r.Labels {
		b.Known[label] = 0
	}
	return b
}

func leastNew(p Profile) float64 {
	uncounted := 1 - p.Nulls
	for _, share := range p.Labels {
		uncounted -= share
	}
	return max(minSightings/p.Sample, overUncounted*uncounted)
}

func (b *labelBaseline) observe(c Column, salt string, r reading) []Question {
	if b == nil || b.Open {
		return nil
	}
	if b.Known == nil {
		b.Known = map[string]float64{}
	}
	fresh, total := map[string]bool{}, 0.0
	for label, share := range r.Labels {
		if _, known := b.Known[label]; !known {
			b.Known[label] = b.Least
		}
		if least := b.Known[label]; least > 0 && share*r.size >= least && share*r.Sample >= minSightings {
			fresh[label], total, b.Known[label] = true, total+share, 0
		}
	}
	if r.Open || c.Enum == nil && len(b.Known) > maxLabels {
		*b = labelBaseline{Open: true}
		return nil
	}
	if !r.passing {
		b.Least = leastNew(r.Profile)
	}
	if len(fresh) == 0 {
		return nil
	}
	var names []string
	for _, label := range c.Enum {
		if fresh[hash(salt, c.Name, label)] {
			names = append(names, ident.Literal(label))
		}
	}
	what, them := "A value that had not been seen is", "it means"
	if len(fresh) > 1 {
		what, them = fmt.Sprintf("%d values that had not been seen are", len(fresh)), "they mean"
	}
	seen := fmt.Sprintf("%s now in about %s of its rows", what, percent(total))
	if len(names) > 0 {
		seen += ": " + strings.Join(names, ", ")
	}
	return []Question{{Topic: NewValue, Seen: seen + ".", Ask: "Do its readers know what " + them + "?"}}
}
