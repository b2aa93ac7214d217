package backlog

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/peek"
)

// shaped is all that can go wrong with changes of one shape.
type shaped struct {
	table catalog.Name
	// lacking is set if the subscriber lacks the table or a column.
	lacking *diff.Sighting
	// applied is set if the apply worker does more than pass over the changes.
	applied bool
	checks  []check
	guards  []*peek.Guard
	// conflicts has the sighting of each index that has refused a change.
	conflicts map[*catalog.Index]diff.Sighting
}

type check struct {
	risk  *diff.Risk
	judge func(catalog.Change) diff.Fault
	// current is set for a risk that today's catalogs show.
	current bool
}

func (s *scan) shape(shape *catalog.Shape) (*shaped, error) {
	if known := s.shapes[shape]; known != nil {
		return known, nil
	}
	// A table is described again after each ANALYZE, mostly just as before.
	for other, known := range s.shapes {
		if other.Table == shape.Table && other.Identity == shape.Identity && slices.Equal(other.Columns, shape.Columns) {
			s.shapes[shape] = known
			return known, nil
		}
	}
	sh, sub := &shaped{table: shape.Table, conflicts: map[*catalog.Index]diff.Sighting{}}, s.Link.Subscriber
	s.shapes[shape] = sh
	if sighting, lacks := s.Link.Lacks(shape, diff.Transaction{}); lacks {
		sh.lacking = &sighting
		s.guards.Miss(sub, shape.Table)
		return sh, NameTypes(s.ctx, s.Publisher, s.Link.Publisher, sub, shape, sighting.Columns)
	}
	t := s.Link.Reader.Table(shape.Table)
	if sh.applied = t != nil && (t.State == catalog.SyncReady || t.State == catalog.SyncSynchronized); !sh.applied {
		return sh, nil
	}
	past, err := s.pastRisks(shape)
	if err != nil {
		return nil, err
	}
	for i, risk := range slices.Concat(s.Result.Risks, past) {
		if risk.Table != shape.Table || risk.Finding.Impact == diff.Diverges {
			continue
		}
		if judge := risk.Bind(shape); judge != nil {
			sh.checks = append(sh.checks, check{risk, judge, i < len(s.Result.Risks)})
		}
	}
	if !s.Reading.Subscriber.OriginHidden {
		sh.guards = s.guards.For(sub, shape)
	}
	return sh, nil
}

// pastRisks returns the risks of a shape, whatever the publisher's catalog says now.
func (s *scan) pastRisks(shape *catalog.Shape) ([]*diff.Risk, error) {
	described, err := catalog.Describe(s.ctx, s.Publisher, s.Link.Publisher, shape)
	if err != nil {
		return nil, err
	}
	link := s.Link
	link.Include = nil // an excluded table stops the subscription all the same
	_, wanted := link.PastRisks(described)
	wanted = append(wanted, peek.Wanted(link.Subscriber, link.Subscriber.Table(shape.Table))...)
	if err := catalog.Deparse(s.ctx, s.Subscriber, slices.Values(wanted)); err != nil {
		return nil, err
	}
	risks, _ := link.PastRisks(described)
	return risks, nil
}

// NameTypes fills in the types of a shape's columns, where the subscriber has a
// type of that name.
func NameTypes(ctx context.Context, publisher *pgx.Conn, pub, sub *catalog.Snapshot, shape *catalog.Shape, columns []diff.SightedColumn) error {
	const firstUserOID = 16384
	for i := range columns {
		c := shape.Columns[slices.IndexFunc(shape.Columns, func(c catalog.ShapeColumn) bool { return c.Name == columns[i].Name })]
		if c.Type >= firstUserOID && !slices.ContainsFunc(pub.Types, func(t *catalog.Type) bool {
			return t.OID == c.Type && sub.Type(t.Name) != nil
		}) {
			continue
		}
		var err error
		if columns[i].Type, err = catalog.TypeSQL(ctx, publisher, c.Type, c.Typmod); err != nil {
			return err
		}
	}
	return nil
}
