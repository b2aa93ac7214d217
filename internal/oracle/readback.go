package oracle

import (
	"context"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// fate is what became of a change.
type fate int

const (
	// inFlight differs between the sides, which changes that wait may explain.
	inFlight fate = iota
	unread
	// superseded was overwritten or deleted later, and so says nothing.
	superseded
	crossed
	lost
)

// probe is one row to read back. Its maps go by today's names.
type probe struct {
	*place
	Row
	// tx is the transaction that is followed, or nil for a row that was found on the publisher.
	tx *diff.Transaction
	// columns has the indexes, among the place's, of those that count.
	columns []int

	pub, sub           []version
	pubKnown, subKnown bool
	fate               fate
}

// readBack settles the probes. It waits for the subscriber only where rows differ.
func (s *Session) readBack(ctx context.Context, probes []*probe) error {
	const rounds = 3
	for round := 0; round < rounds && len(probes) > 0; round++ {
		if round > 0 {
			if caughtUp, err := s.catchUp(ctx); err != nil || !caughtUp {
				return err
			}
		}
		var left []*probe
		for _, p := range probes {
			if err := p.look(ctx, round > 0); err != nil {
				return err
			}
			if p.fate == inFlight {
				left = append(left, p)
			}
		}
		probes = left
	}
	for _, p := range probes {
		if len(p.sub) > 0 && len(p.pub) > 0 { // it is written too often ever to stand still
			p.fate = superseded
		}
	}
	return nil
}

// look reads both sides. caughtUp says that the subscriber has had all that the last look saw.
func (p *probe) look(ctx context.Context, caughtUp bool) (err error) {
	before := p.pub
	if p.sub, p.subKnown, err = p.lookUp(ctx, diff.Subscriber, p.Key); err != nil {
		return err
	}
	if p.pub, p.pubKnown, err = p.lookUp(ctx, diff.Publisher, p.Key); err != nil {
		return err
	}
	still := slices.EqualFunc(before, p.pub, func(a, b version) bool { return a.xmin == b.xmin })
	p.fate = p.decide(caughtUp && (still || len(before) > 0 && len(p.pub) > 0 && len(p.sub) == 0))
	return nil
}

// decide judges the last look. settled says that nothing in flight explains a difference.
func (p *probe) decide(settled bool) fate {
	// untouched rows are on the publisher just as the transaction left them.
	untouched := p.tx != nil && slices.ContainsFunc(p.pub, func(v version) bool { return v.xmin == p.tx.XID })
	asSent := p.tx != nil && slices.ContainsFunc(p.sub, p.holdsSent) || p.Operation == catalog.Delete && len(p.sub) == 0
	switch {
	case !p.subKnown:
		return unread
	case p.pubKnown && p.equal():
		// Only an INSERT makes a row, so whatever came later, that has arrived.
		if asSent || len(p.sub) > 0 && (untouched || p.tx == nil || p.Operation != catalog.Update || p.byOrigin()) {
			return crossed
		}
		return superseded
	case untouched && !p.keyless:
		return lost
	case asSent && (!p.keyless || !p.pubKnown || p.byOrigin()):
		return crossed
	case !p.pubKnown:
		return unread
	case !settled:
		return inFlight
	case p.excused() && (!untouched || asSent):
		return superseded
	}
	return lost
}

func (p *probe) holdsSent(v version) bool {
	return p.Operation != catalog.Delete && !slices.ContainsFunc(p.columns, func(i int) bool {
		sent, known := p.Digests[p.Columns[i]]
		return known && sent != v.digests[i]
	})
}

func (p *probe) equal() bool { return len(p.pub) == len(p.sub) && p.differing() == nil }

// differing names the columns in which rows that both sides have differ.
func (p *probe) differing() (names []string) {
	hashes := func(versions []version, column int) (all []int64) {
		for _, v := range versions {
			all = append(all, v.hashes[column])
		}
		slices.Sort(all)
		return all
	}
	for _, i := range p.columns {
		if len(p.pub) == len(p.sub) && !slices.Equal(hashes(p.pub, i), hashes(p.sub, i)) {
			names = append(names, p.Columns[i])
		}
	}
	return names
}

// excused reports whether the difference follows from what is not published.
func (p *probe) excused() bool {
	switch {
	case p.Link.Reader.LocalOnly && p.tx == nil: // the publisher may have had it from elsewhere
		return true
	case len(p.pub) > len(p.sub):
		return p.MayLack || p.MayDiffer && p.tx == nil
	case len(p.pub) < len(p.sub):
		return p.MayExceed && p.Operation != catalog.Delete
	}
	return p.MayDiffer
}

// byOrigin reports whether the subscriber's record says that the subscription
// wrote the row, and in the very transaction if one is followed.
func (p *probe) byOrigin() bool {
	return slices.ContainsFunc(p.sub, func(v version) bool { return v.applied != nil && (p.tx == nil || v.applied.Equal(p.tx.CommittedAt)) })
}

// counting returns the indexes of the named columns, but for those that are known
// to change values: they have findings of their own.
func (p *place) counting(names []string) (indexes []int) {
	for i, name := range p.Columns {
		object := diff.Object{Schema: p.From.Name.Schema, Name: p.From.Name.Name, Column: name}
		excepted := p.lenient && p.trouble(func(f diff.Finding) bool { return f.Impact == diff.Diverges && f.Object == object }) != nil
		if slices.Contains(names, name) && !excepted {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
