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

// sight remembers what the streams have seen, and reports whether the publisher
// answered.
func (l *loop) sight(ctx context.Context, news []observed) bool {
	if l.memory.Sightings == nil {
		l.memory.Sightings = map[string][]diff.Sighting{}
	}
	for _, seen := range news {
		var sighting diff.Sighting
		l.pub.err = l.pub.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) (err error) {
			sighting, err = l.describe(ctx, conn, seen.Observation)
			return err
		})
		if l.pub.err != nil {
			return false
		}
		if known := l.memory.Sightings[seen.link]; len(known) < maxSightings {
			l.memory.Sightings[seen.link] = append(known, sighting)
		}
		l.dirty = true
	}
	return true
}

// describe names the types of an observation's columns, where the subscriber
// could use that name.
func (c *checker) describe(ctx context.Context, conn *pgx.Conn, o replication.Observation) (diff.Sighting, error) {
	s := diff.Sighting{Table: o.Table, Transaction: diff.Transaction{XID: o.Commit.XID, LSN: o.Commit.LSN, CommittedAt: o.Commit.Time.UTC()}}
	for _, column := range o.Columns {
		sighted := diff.SightedColumn{Name: column.Name, Key: column.Key}
		if c.shared(column.Type) {
			var err error
			if sighted.Type, err = catalog.TypeSQL(ctx, conn, column.Type, column.Typmod); err != nil {
				return s, err
			}
		}
		s.Columns = append(s.Columns, sighted)
	}
	return s, nil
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
