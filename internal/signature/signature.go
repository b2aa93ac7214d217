package signature

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

const (
	// minValues is the least sample that is judged, or taken as a baseline.
	minValues = 500
	// outgrown is the growth between two readings past which the older one says nothing.
	outgrown = 10
	// A table with less than whole of its rows may be half way through a reload.
	// Its baselines stay as they are for reloadTime.
	whole      = 0.9
	reloadTime = 24 * time.Hour
	// month is how long a change that goes on is not asked about again.
	month = 30 * 24 * time.Hour
)

// Signature is what is kept of a table. It follows names and not OIDs, as readers
// do: a column that is swapped for another is compared with the one before it.
type Signature struct {
	Table    catalog.Name `json:"table"`
	Database string       `json:"database"`
	// Stamp is equal while there is nothing new to look at.
	Stamp string `json:"stamp"`
	// Hidden is set if the role may not see the statistics of every column.
	Hidden  bool                 `json:"hidden,omitempty"`
	Salt    string               `json:"salt"`
	Parts   map[catalog.OID]Part `json:"parts,omitempty"`
	Columns map[string]*baseline `json:"columns,omitempty"`
}

// baseline is what a column is compared with. A nil part has not been learned yet.
type baseline struct {
	Type    string `json:"type"`
	Comment string `json:"comment,omitempty"`
	// ReadAs is the type at the last reading.
	ReadAs string `json:"read_as,omitempty"`
	// Rows and At are those of the last reading that it learned from.
	Rows float64   `json:"rows,omitempty"`
	At   time.Time `json:"at,omitzero"`
	// ShrunkAt is set while the table has fewer rows than that.
	ShrunkAt time.Time `json:"shrunk_at,omitzero"`

	Nulls  *nullBaseline  `json:"nulls,omitempty"`
	Scale  *scaleBaseline `json:"scale,omitempty"`
	Labels *labelBaseline `json:"labels,omitempty"`
}

// reading is a column's latest profile, as its baselines meet it.
type reading struct {
	Profile
	at time.Time
	// elapsed is the time since the baselines last learned.
	elapsed time.Duration
	// size is the table's, as a share of its former size and at most 1. Shares are
	// multiplied by it, so that rows which were always there do not seem new when others go.
	size float64
	// passing is set if the table may be in the middle of a reload.
	passing bool
}

// New returns the signature of a table of which nothing is known.
func New(t Table) *Signature {
	return &Signature{Table: t.Name, Database: t.Database, Salt: rand.Text(), Parts: map[catalog.OID]Part{}}
}

// Record replaces the reading of one part. Stats are by column.
func (s *Signature) Record(t Table, part catalog.OID, stamp string, rows float64, stats map[string]Stats) {
	p := Part{Stamp: stamp, Rows: rows, Columns: map[string]Profile{}}
	for _, c := range t.Columns {
		if st, ok := stats[c.Name]; ok && rows > 0 && st.Sample > 0 {
			p.Columns[c.Name] = st.profile(c, s.Salt)
		}
	}
	if s.Parts == nil {
		s.Parts = map[catalog.OID]Part{}
	}
	s.Parts[part] = p
}

// Observe compares the table with what is kept, and then keeps that, so no
// question comes twice. Its parts are compared only if some are fresh.
func (s *Signature) Observe(t Table, fresh bool, now time.Time) (questions []Question) {
	parts, rows := slices.Collect(maps.Values(s.Parts)), 0.0
	for _, part := range parts {
		rows += part.Rows
	}
	columns := make(map[string]*baseline, len(t.Columns))
	for _, c := range t.Columns {
		b := s.Columns[c.Name]
		if b == nil {
			b = &baseline{Comment: c.Comment}
		}
		var asked []Question
		if !slices.Equal(strings.Fields(b.Comment), strings.Fields(c.Comment)) {
			asked = append(asked, commentQuestion(b.Comment, c.Comment))
		}
		b.Type, b.Comment, columns[c.Name] = c.Type, c.Comment, b
		// A first baseline waits for nearly all partitions, which need not be alike.
		if p, covered := merge(parts, c.Name); fresh && p.Sample >= minValues && (b.Nulls != nil || covered >= whole*rows) {
			asked = append(asked, b.observe(c, s.Salt, p, covered, now)...)
		}
		for _, q := range asked {
			q.Object = diff.Object{Schema: t.Name.Schema, Name: t.Name.Name, Column: c.Name}
			q.At, q.Link, q.Owner = now.UTC(), t.Link, "role "+t.Owner
			questions = append(questions, q)
		}
	}
	s.Columns = columns
	return questions
}

func (b *baseline) observe(c Column, salt string, p Profile, rows float64, now time.Time) []Question {
	if rows > outgrown*b.Rows {
		b.Rows, b.At, b.Nulls, b.Scale, b.Labels = rows, now, &nullBaseline{Share: p.Nulls, Sample: p.Sample}, nil, nil
	}
	if rows >= whole*b.Rows {
		b.ShrunkAt = time.Time{}
	} else if b.ShrunkAt.IsZero() {
		b.ShrunkAt = now
	}
	r := reading{Profile: p, at: now, elapsed: now.Sub(b.At), size: min(1, rows/b.Rows), passing: now.Sub(b.ShrunkAt) < reloadTime}
	if b.Scale == nil || !c.Sort.measured() {
		b.Scale = learnScale(r)
	}
	if b.Labels == nil || !c.Sort.labelled() {
		b.Labels = learnLabels(c, r)
	}
	questions := slices.Concat(b.Nulls.observe(r), b.Scale.observe(r), b.Labels.observe(c, salt, r))
	if b.ReadAs != "" && b.ReadAs != c.Type {
		for i := range questions {
			questions[i].Seen += fmt.Sprintf(" Its type has changed from %s to %s.", b.ReadAs, c.Type)
		}
	}
	if b.ReadAs = c.Type; !r.passing {
		b.Rows, b.At, b.ShrunkAt = rows, now, time.Time{}
	}
	return questions
}
