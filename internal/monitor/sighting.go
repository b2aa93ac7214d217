package monitor

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/replication"
)

// maxSightings bounds what is remembered of one link. The oldest are kept, as
// the subscription stops at those.
const maxSightings = 1000

// sight remembers what the streams have seen. It returns what is left over
// because the publisher did not answer.
func (l *loop) sight(ctx context.Context, news []observed) []observed {
	for i, seen := range news {
		sighting := untyped(seen.Observation)
		l.pub.err = l.pub.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
			return l.nameTypes(ctx, conn, seen.Columns, sighting.Columns)
		})
		if l.pub.err != nil {
			return news[i:]
		}
		l.remember(seen.link, sighting)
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
	s := diff.Sighting{Table: o.Table, Transaction: diff.Transaction{XID: o.Commit.XID, LSN: o.Commit.LSN, CommittedAt: o.Commit.Time.UTC()}}
	for _, column := range o.Columns {
		s.Columns = append(s.Columns, diff.SightedColumn{Name: column.Name, Key: column.Key})
	}
	return s
}

// nameTypes fills in the types of the columns, where the subscriber could use
// that name.
func (c *checker) nameTypes(ctx context.Context, conn *pgx.Conn, sent []replication.Column, sighted []diff.SightedColumn) (err error) {
	for i, column := range sent {
		if c.shared(column.Type) {
			if sighted[i].Type, err = catalog.TypeSQL(ctx, conn, column.Type, column.Typmod); err != nil {
				return err
			}
		}
	}
	return nil
}

// shared reports whether both sides have a type of the publisher's.
func (c *checker) shared(oid catalog.OID) bool {
	const firstUserOID = 16384
	return oid < firstUserOID ||
		slices.ContainsFunc(c.pub.snap.Types, func(t *catalog.Type) bool { return t.OID == oid && c.sub.snap.Type(t.Name) != nil })
}

// followSlots notices when a subscription has got past a sighting, which no
// catalog shows. It reports whether the publisher answered.
func (l *loop) followSlots(ctx context.Context) bool {
	if len(l.memory.Sightings) == 0 {
		return true
	}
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
