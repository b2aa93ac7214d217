package monitor

import (
	"context"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/replication"
)

// diagnoseSyncs asks of each table that is being copied whether it holds rows.
// Those of a copy under way are not visible yet.
func (c *checker) diagnoseSyncs(ctx context.Context, v *vitals, link diff.Link) error {
	filled, prefilled := map[catalog.Name]bool{}, []catalog.Name(nil)
	for _, sync := range v.health.Reading.Subscriber.Syncs {
		t, failing := link.Subscriber.Table(sync.Name), slices.Contains(v.health.FailingSyncs, sync.Name)
		if t == nil || !failing && sync.State != catalog.SyncCopying {
			continue
		}
		hasRows, err := peek.HasRows(ctx, c.sub.conn, t)
		switch {
		case err != nil && !peek.Unanswered(err):
			return err
		case failing:
			filled[sync.Name] = hasRows
		case hasRows:
			prefilled = append(prefilled, sync.Name)
		}
	}
	if prefilled != nil { // a copy may have ended meanwhile
		now, err := c.sampler(&link)(ctx)
		if err != nil {
			return err
		}
		prefilled = slices.DeleteFunc(prefilled, func(name catalog.Name) bool {
			return !slices.ContainsFunc(now.Subscriber.Syncs, func(s replication.SyncReading) bool { return s.Name == name && s.State == catalog.SyncCopying })
		})
	}
	v.filled, v.prefilled = filled, prefilled
	return nil
}
