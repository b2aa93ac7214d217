package monitor

import (
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
)

// edition is a snapshot that pairs share. Nothing writes to it: it has the text of
// its expressions from the start, and if a lock has kept some back, another
// edition follows.
type edition struct {
	snap *catalog.Snapshot
	// mark is the catalog's state just before it was read.
	mark catalog.Mark
	// fullReads counts the editions so far that took nothing from an earlier one.
	fullReads int
	// whole is set if no expression lacks its text. unfinished is why one does, unless for a lock.
	whole      bool
	unfinished error
	superseded atomic.Bool

	digest func() string
}

// attempt is one question to the publisher, whose answer serves all who asked before it began.
type attempt struct {
	began, ended time.Time
	err          error
}

// failedSince reports whether it failed while someone waited, who then need not try too.
func (a attempt) failedSince(asked time.Time) bool { return a.err != nil && a.ended.After(asked) }

// editions is what is known of a shared publisher's catalog. Each gate guards the fields below it.
type editions struct {
	probing   gate
	lastProbe attempt
	pace      pace
	mark      atomic.Pointer[catalog.Mark]
	// whole is the latest edition's snapshot if that is whole, from which a probe can read ahead.
	whole atomic.Pointer[catalog.Snapshot]
	ahead atomic.Pointer[readAhead]

	reading  gate
	lastRead attempt
	latest   *edition
	// stored is from the history, and saves the first edition its deparsing.
	stored *catalog.Snapshot
	// layouts are those at layoutsAt.
	layouts   layouts
	layoutsAt catalog.Mark
}

func newEditions() editions { return editions{probing: make(gate, 1), reading: make(gate, 1)} }

// probeAnswer is the catalog's state, and when it was last asked for.
type probeAnswer struct {
	mark catalog.Mark
	pace pace
	at   time.Time
}

// probe is [server.probeWithin] for all pairs. Without a maxAge, the answer is sure and from after the call.
func (p *publisher) probe(ctx context.Context, maxAge time.Duration) (answer probeAnswer, err error) {
	asked := time.Now()
	if err := p.probing.enter(ctx); err != nil {
		return answer, err
	}
	defer p.probing.leave()
	last := p.lastProbe
	if answer.pace, answer.at = p.pace, last.began; p.mark.Load() != nil {
		answer.mark = *p.mark.Load()
	}
	switch {
	case last.failedSince(asked), last.err == nil && maxAge > 0 && last.began.After(asked.Add(-maxAge)):
		return answer, last.err
	case last.err == nil && p.pace.exactAt.After(asked):
		answer.pace.unsure = false
		return answer, nil
	}
	answer.at = time.Now()
	err = p.pool.lend(func(s *server) error {
		before := s.renewAt
		s.mark, s.pace, s.snap = answer.mark, p.pace, p.whole.Load()
		err := s.probeWithin(ctx, maxAge)
		if s.ahead != nil {
			p.ahead.Store(s.ahead)
		}
		// The others may lead to a server that is shutting down, or is no longer the first choice.
		if answer.mark, answer.pace = s.mark, s.pace; err != nil || !before.IsZero() && !s.renewAt.Equal(before) {
			p.pool.drain()
		}
		return err
	})
	if p.pace = answer.pace; ctx.Err() == nil {
		p.lastProbe = attempt{answer.at, time.Now(), err}
	}
	p.mark.Store(new(answer.mark))
	return answer, err
}

// read returns an edition that is as new as the last probe, and has at least
// that many full reads behind it.
func (p *publisher) read(ctx context.Context, fullReads int) (*edition, error) {
	asked := time.Now()
	if err := p.reading.enter(ctx); err != nil {
		return nil, err
	}
	defer p.reading.leave()
	last, next := p.latest, &edition{mark: *p.mark.Load(), fullReads: 1}
	switch {
	case last != nil && !last.superseded.Load() && !last.mark.Differs(next.mark) && last.fullReads >= fullReads:
		return last, nil
	case p.lastRead.failedSince(asked):
		return nil, p.lastRead.err
	}
	err := p.pool.lend(func(s *server) error {
		read := s.read
		s.mark, s.ahead = next.mark, p.ahead.Swap(nil)
		if s.snap = p.stored; last != nil {
			s.snap, next.fullReads = last.snap, last.fullReads+1
			// Expressions without text would be shared with the last, and then written to.
			if last.whole && last.fullReads >= fullReads {
				read, next.fullReads = s.reread, last.fullReads
			}
		}
		if err := read(ctx); err != nil {
			return err
		}
		next.snap, next.unfinished = s.snap, s.complete(ctx)
		return ctx.Err()
	})
	if ctx.Err() == nil {
		p.lastRead = attempt{asked, time.Now(), err}
	}
	if err != nil {
		return nil, err
	}
	next.whole, next.digest = unread(next.snap) == 0, sync.OnceValue(next.snap.Digest)
	if p.whole.Store(nil); next.whole {
		p.whole.Store(next.snap)
	}
	if p.latest, p.stored = next, nil; last != nil {
		last.superseded.Store(true)
	}
	p.feeds.survey(next.snap)
	return next, nil
}

// recall calls load unless there is a snapshot to take the text of expressions from.
func (p *publisher) recall(ctx context.Context, load func() *catalog.Snapshot) {
	if p.reading.enter(ctx) != nil {
		return
	}
	defer p.reading.leave()
	if p.latest == nil && p.stored == nil {
		p.stored = load()
	}
}

// layoutsSince returns layouts that are no older than the last probe. They must not be changed.
func (p *publisher) layoutsSince(ctx context.Context) (layouts, error) {
	waiting, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := p.reading.enter(waiting); err != nil {
		return nil, err
	}
	defer p.reading.leave()
	mark := *p.mark.Load()
	if !mark.Differs(p.layoutsAt) {
		return p.layouts, nil
	}
	err := p.pool.lend(func(s *server) error {
		all, err := s.layouts(ctx)
		if err == nil {
			p.layouts, p.layoutsAt = all, mark
		}
		return err
	})
	return p.layouts, err
}

// follow is [server.read], if full, or [server.reread] for a shared publisher.
// A full read that another pair has made since this one's last will do.
func (s *server) follow(ctx context.Context, full bool) error {
	wanted := 0
	if full {
		wanted = s.fullReads + 1
	}
	e, err := s.shared.read(ctx, wanted)
	if err != nil {
		return err
	}
	if full || s.edition == nil {
		s.fullReads = e.fullReads
	}
	s.edition, s.snap, s.readAt, s.superseded = e, e.snap, e.mark, false
	return nil
}

// askForText is [server.deparse] for a shared publisher. It leaves the
// expressions as they are, and calls for a new edition once their locks are gone.
func (s *server) askForText(ctx context.Context, exprs iter.Seq[*catalog.Expr]) error {
	var copies []*catalog.Expr
	for e := range exprs {
		if e.SQL == "" {
			copies = append(copies, new(*e))
		}
	}
	err := s.use(ctx, readTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		return catalog.Deparse(ctx, conn, slices.Values(copies))
	})
	if slices.ContainsFunc(copies, func(e *catalog.Expr) bool { return e.SQL != "" }) {
		s.edition.superseded.Store(true)
		s.superseded = true
	}
	return err
}
