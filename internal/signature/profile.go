package signature

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode"
)

const (
	// stepsPerDecade is how finely magnitudes are kept: a step is a factor of 1.78.
	stepsPerDecade = 4
	// farthestStep bounds them to between 1e-30 and 1e30.
	farthestStep = 30 * stepsPerDecade
	// A status has at most maxLabels values of at most maxLabelBytes.
	maxLabels     = 30
	maxLabelBytes = 64
)

// Stats is a column's row of pg_stats. It holds values of rows, and is never kept.
type Stats struct {
	// Sample is how many rows ANALYZE looked at.
	Sample, Nulls, Distinct float64
	// Common are the most common values, and Shares their shares of all rows.
	Common []string
	Shares []float64
	// Bounds divide the other values into groups of equal size.
	Bounds []string
}

// Profile is what is kept of [Stats]. Every share is one of all rows.
type Profile struct {
	Sample float64 `json:"sample"`
	Nulls  float64 `json:"nulls,omitempty"`
	// Magnitudes are those of the values other than zero.
	Magnitudes magnitudes `json:"magnitudes,omitempty"`
	// Labels has shares by hash. One that was too rare to be counted has 0.
	Labels map[string]float64 `json:"labels,omitempty"`
	// Open is set where the values are not like those of a status.
	Open bool `json:"open,omitempty"`
}

func (s Stats) profile(c Column, salt string) Profile {
	p := Profile{Sample: s.Sample, Nulls: coarse(s.Nulls)}
	switch {
	case c.Sort.measured():
		p.Magnitudes = s.magnitudes(c.Sort)
	case c.Sort.labelled():
		p.Labels, p.Open = s.labels(c, salt)
	}
	return p
}

func (s Stats) magnitudes(sort Sort) magnitudes {
	m, rest := magnitudes{}, 1-s.Nulls
	add := func(value string, share float64) {
		if sort == Money {
			value = strings.Join(strings.FieldsFunc(value, func(r rune) bool { return r < '0' || r > '9' }), "")
		}
		number, err := strconv.ParseFloat(value, 64)
		if step := math.Round(stepsPerDecade * math.Log10(math.Abs(number))); err == nil && math.Abs(step) <= farthestStep && share > 0 {
			m[int(step)] += share
		}
	}
	for i, value := range s.Common {
		add(value, s.Shares[i])
		rest -= s.Shares[i]
	}
	// The outer bounds are single extreme values, and stand for no share of the rows.
	bounds := s.Bounds
	if len(bounds) > 2 {
		bounds = bounds[1 : len(bounds)-1]
	}
	for _, value := range bounds {
		add(value, rest/float64(len(bounds)))
	}
	for step, share := range m {
		m[step] = coarse(share)
	}
	return m
}

func (s Stats) labels(c Column, salt string) (labels map[string]float64, open bool) {
	if c.Enum == nil && s.Distinct > maxLabels {
		return nil, true
	}
	labels = map[string]float64{}
	for _, value := range s.Bounds {
		labels[hash(salt, c.Name, value)] = 0
	}
	for i, value := range s.Common {
		// Text with digits is mostly a month, a batch or a release, which come and go.
		if c.Sort == Text && (len(value) > maxLabelBytes && strings.TrimSpace(value) != "" || strings.ContainsFunc(value, unicode.IsDigit)) {
			return nil, true
		}
		labels[hash(salt, c.Name, value)] += coarse(s.Shares[i])
	}
	return labels, false
}

// hash leaves out the padding of char(n), which a change of type would drop.
func hash(salt, column, label string) string {
	sum := sha256.Sum256([]byte(salt + "\x00" + column + "\x00" + strings.TrimRight(label, " ")))
	return hex.EncodeToString(sum[:8])
}

// coarse rounds a share to five places, which is finer than a sample can tell.
func coarse(share float64) float64 { return math.Round(share*1e5) / 1e5 }

// Part is the latest reading of one table that holds rows.
type Part struct {
	// Stamp changes when its statistics do.
	Stamp string  `json:"stamp"`
	Rows  float64 `json:"rows"`
	// Columns lacks those that have no statistics.
	Columns map[string]Profile `json:"columns,omitempty"`
}

// merge returns a column's profile over the parts that have one, and their rows.
func merge(parts []Part, column string) (all Profile, rows float64) {
	for _, part := range parts {
		if _, ok := part.Columns[column]; ok {
			rows += part.Rows
		}
	}
	all.Magnitudes, all.Labels = magnitudes{}, map[string]float64{}
	variance := 0.0
	for _, part := range parts {
		p, ok := part.Columns[column]
		if !ok {
			continue
		}
		weight := part.Rows / rows
		variance += weight * weight / p.Sample
		all.Sample = math.Round(1 / variance) // of the single sample that would be as exact
		all.Nulls += weight * p.Nulls
		all.Open = all.Open || p.Open
		for step, share := range p.Magnitudes {
			all.Magnitudes[step] += weight * share
		}
		for label, share := range p.Labels {
			all.Labels[label] += weight * share
		}
	}
	return all, rows
}

// beyondNoise reports whether a share has risen by more than sampling explains.
func beyondNoise(before, beforeSample, after, afterSample float64) bool {
	const standardErrors = 5
	pooled := (before*beforeSample + after*afterSample) / (beforeSample + afterSample)
	return after-before > standardErrors*math.Sqrt(pooled*(1-pooled)*(1/beforeSample+1/afterSample))
}
