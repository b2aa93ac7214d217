package monitor

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/replication"
)

// maxSightings bounds what is remembered of one link. The oldest are kept, as
// the subscription stops at those.
const maxSightings = 1000

// sight remembers what the streams have seen, after a probe. It returns what is
// left over because the publisher did not answer.
func (l *loop) sight(ctx context.Context, news []observed) []observed {
	if slices.ContainsFunc(news, func(seen observed) bool { return seen.Chosen }) {
		if _, l.pub.err = l.pub.shared.read(ctx, 0); l.pub.err != nil {
			return news
		}
	}
	for i, seen := range news {
		if !l.streams.feeds.vouches(seen) {
			continue
		}
		sighting := untyped(seen.Observation)
		l.pub.err = l.pub.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
			return backlog.NameTypes(ctx, conn, l.pub.snap, l.sub.snap, seen.Shape, sighting.Columns)
		})
		if l.pub.err != nil {
			return news[i:]
		}
		l.remember(seen.tap.link, sighting)
	}
	return nil
}

func (l *loop) remember(link string, sighting diff.Sighting) {
	if l.memory.Sightings == nil {
		l.memory.Sightings = map[string][]diff.Sighting{}
	}
	if known := l.memory.Sightings[link]; len(known) < maxSightings {
		l.memory.Sightings[link] = append(known, sighting)
	}
	l.dirty, l.memoryUnsaved = true, true
}

func untyped(o replication.Observation) diff.Sighting {
	s := diff.Sighting{Table: o.Table}
	if o.Key != "" {
		_ = json.Unmarshal([]byte(o.Key), &s) // inspect wrote it
	}
	s.Transaction = backlog.TransactionOf(o.Commit)
	for _, column := range o.Columns {
		s.Columns = append(s.Columns, diff.SightedColumn{Name: column.Name, Key: column.Key})
	}
	return s
}

// pending reports whether a sighting ends once its transaction is applied.
func pending(s diff.Sighting) bool { return s.Finding == nil || s.Finding.Impact == diff.Halts }

// followSlots notices when a subscription has got past a sighting, which no
// catalog shows. It reports whether the publisher answered.
func (l *loop) followSlots(ctx context.Context) bool {
	if l.outcome != nil && !slices.ContainsFunc(l.outcome.Links, func(link Link) bool { return slices.ContainsFunc(link.Live, pending) }) && !l.dirty {
		return true
	}
	return l.readSlots(ctx)
}

// readSlots brings the publisher's slots up to date, and reports whether it answered.
func (l *loop) readSlots(ctx context.Context) bool {
	l.pub.err = l.pub.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		snap, err := l.pub.snap.WithSlots(ctx, conn)
		if err != nil {
			return err
		}
		l.dirty = l.dirty || !slices.EqualFunc(snap.Slots, l.pub.snap.Slots, func(a, b catalog.Slot) bool { return a.Confirmed == b.Confirmed })
		l.pub.snap = snap
		return nil
	})
	return l.pub.err == nil
}
