package oracle

import (
	"context"
	_ "embed"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/peek"
)

//go:embed sql/altered.sql
var alteredSQL string

// later reads back rows that the publisher has written since the exhibit was
// begun. Any of them can show a loss, but only one that fits, and that the
// subscriber wrote after the repair, counts as having crossed.
func (s *Session) later(ctx context.Context, f diff.Finding, e *Exhibit, targets []target) (*tally, error) {
	t := &tally{}
	haystacks, err := s.haystacks(ctx, targets)
	if err != nil {
		return nil, err
	}
	tried, err := s.tried(ctx, f, e)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	for _, h := range haystacks {
		if time.Since(began) > searchTime {
			break
		}
		p, err := s.newPlace(ctx, h.Mirror, h.Key == nil)
		if err != nil {
			return nil, err
		}
		var needles []needle
		if err = p.unanswered[diff.Publisher]; err == nil {
			needles, err = p.search(ctx, h, e.Publisher.XID)
		}
		if peek.Unanswered(err) {
			p.unanswered[diff.Publisher] = err
			t.unread(p)
			continue
		} else if err != nil {
			return nil, err
		}
		if err := p.weigh(ctx, f, e, needles, tried, t); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (p *place) weigh(ctx context.Context, f diff.Finding, e *Exhibit, needles []needle, tried bool, t *tally) error {
	if len(needles) == 0 {
		return nil
	}
	probes := make([]*probe, len(needles))
	for i, n := range needles {
		probes[i] = n.probe
	}
	if err := p.readBack(ctx, probes); err != nil {
		return err
	}
	t.count(p, probes)
	repaired, rewritten, err := p.repairedAt(ctx, f, e)
	for _, n := range needles {
		if n.fate == crossed && n.fits && tried && slices.ContainsFunc(n.sub, func(v version) bool {
			return older(repaired, v.xmin) == repaired && v.xmin != rewritten && (v.applied != nil || !p.tracked && !p.Link.Reader.LocalOnly)
		}) {
			t.cross(p.From.Name, n.byOrigin())
		}
	}
	return err
}

// repairedAt returns the subscriber's first transaction that is known to have
// met the repaired table, and the last that altered it.
func (p *place) repairedAt(ctx context.Context, f diff.Finding, e *Exhibit) (repaired, altered uint32, err error) {
	err = p.ask(ctx, diff.Subscriber, alteredSQL, []any{uint32(p.To.OID)}, []any{&altered}, func() {})
	switch {
	case f.When == diff.AnyWrite || operations(f) != nil: // no such write could have crossed before
		return e.Subscriber.XID, altered, err
	case older(e.Subscriber.XID, altered) == e.Subscriber.XID:
		return older(altered, e.Repaired), altered, err
	}
	return e.Repaired, altered, err
}

// tried reports whether both sides have done, since the exhibit was begun, the
// kind of change that the finding was about. A row does not show what wrote it.
func (s *Session) tried(ctx context.Context, f diff.Finding, e *Exhibit) (bool, error) {
	kinds := operations(f)
	if kinds == nil {
		return true, nil
	}
	pub, err := s.mark(ctx, diff.Publisher, e.Subject.Publisher)
	if err != nil {
		return false, err
	}
	sub, err := s.mark(ctx, diff.Subscriber, e.Subject.Subscriber)
	return slices.Contains(kinds, catalog.Insert) && pub.Inserts > e.Publisher.Inserts && sub.Inserts > e.Subscriber.Inserts ||
		slices.Contains(kinds, catalog.Update) && pub.Updates > e.Publisher.Updates && sub.Updates > e.Subscriber.Updates, err
}
