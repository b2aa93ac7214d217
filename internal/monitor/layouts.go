package monitor

import (
	"context"
	_ "embed"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/store"
)

//go:embed layouts.sql
var layoutsSQL string

// layouts are no part of a snapshot, as a new file is no change of the schema.
type layouts = map[catalog.OID]store.Layout

func (s *server) layouts(ctx context.Context) (all layouts, err error) {
	if s.shared != nil {
		return s.shared.layoutsSince(ctx)
	}
	err = s.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		var oid catalog.OID
		var l store.Layout
		all = layouts{}
		return peek.Query(ctx, conn, probeTimeout, layoutsSQL, nil, []any{&oid, &l.File, &l.Columns, &l.Width, &l.Filled}, func() { all[oid] = l })
	})
	return all, err
}

// rewritten returns the tables whose old rows may have got other values with no
// change being sent, and the partitioned tables that they are part of. A new file
// alone does not count: VACUUM FULL, CLUSTER and TRUNCATE make one too.
func rewritten(snap *catalog.Snapshot, before, after layouts) map[catalog.Name]bool {
	names := map[catalog.Name]bool{}
	for _, t := range snap.Tables {
		old, known := before[t.OID]
		now, exists := after[t.OID]
		if known && exists && (now.File != old.File && now.Columns != old.Columns || now.Filled > old.Width) {
			for ; t != nil; t = snap.Table(t.PartitionOf) {
				names[t.Name] = true
			}
		}
	}
	return names
}
