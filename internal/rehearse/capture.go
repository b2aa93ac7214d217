package rehearse

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/replication"
)

// maxChanges bounds how many of a transaction's changes are taken: so many that fail, and as many others.
const maxChanges = 100

// failed is a real transaction, or part of one. It holds rows, and stays in memory.
type failed struct {
	xid     uint32
	changes []catalog.Change
	// total counts the changes that were read.
	total int
	// types spells the type of each column of the changes' shapes.
	types map[catalog.ShapeColumn]string
	// blockers are the subscriber's rows that are in its way, as text, by table.
	blockers map[catalog.Name][]string
}

func (f *failed) String() string {
	if f.total > len(f.changes) {
		return fmt.Sprintf("transaction %d from the backlog (%d of its %d changes)", f.xid, len(f.changes), f.total)
	}
	return fmt.Sprintf("transaction %d from the backlog", f.xid)
}

// capture reads a transaction that waits. The error is [unfit] if it is gone or may not be read.
func capture(ctx context.Context, pair config.Pair, link *monitor.Link, at diff.Transaction) (*failed, error) {
	source := backlog.Source{Link: link.Link, Result: link.Result}
	settings, err := pair.Publisher.Config()
	if err != nil {
		return nil, err
	}
	source.Replication = &settings.Config
	if source.Publisher, err = pair.Publisher.Connect(ctx); err != nil {
		return nil, err
	}
	defer source.Publisher.Close(ctx)
	if source.Subscriber, err = pair.Subscriber.Connect(ctx); err != nil {
		return nil, err
	}
	defer source.Subscriber.Close(ctx)
	if source.Reading, err = replication.Sample(ctx, source.Publisher, source.Subscriber, link.Reader.Name, link.Reader.Slot); err != nil {
		return nil, err
	}
	f := &failed{xid: at.XID, types: map[catalog.ShapeColumn]string{}, blockers: map[catalog.Name][]string{}}
	blocked, err := f.scan(ctx, source, at.LSN)
	switch obstacle := backlog.Obstacle(source, err); {
	case obstacle != "":
		return nil, unfit(obstacle)
	case err != nil:
		return nil, err
	case len(f.changes) == 0:
		return nil, unfit(fmt.Sprintf("Transaction %d was not found in the backlog.", at.XID))
	}
	if err := f.nameTypes(ctx, source); err != nil {
		return nil, err
	}
	return f, f.fetchBlockers(ctx, source.Subscriber, blocked)
}

func (f *failed) scan(ctx context.Context, source backlog.Source, at catalog.LSN) (blocked []peek.Blockers, err error) {
	taken := map[bool]int{}
	_, err = backlog.Scan(ctx, source, backlog.Options{
		Change: func(tx *backlog.Transaction, change catalog.Change) error {
			if tx.LSN != at {
				return nil
			}
			f.total++
			faulty := slices.ContainsFunc(tx.Faults, func(fault backlog.Fault) bool { return fault.Changes.Has(tx.Changes) })
			if taken[faulty]++; taken[faulty] <= maxChanges {
				change.Old, change.New, change.With = clone(change.Old), clone(change.New), slices.Clone(change.With)
				f.changes = append(f.changes, change)
			}
			return nil
		},
		Transaction: func(tx *backlog.Transaction) error {
			if tx.LSN >= at {
				return replication.ErrStop
			}
			return nil
		},
		Blocked: func(_ catalog.Name, b peek.Blockers) {
			if len(b.Rows) > 0 && len(blocked) == 0 {
				b.Rows = slices.Clone(b.Rows)
				blocked = append(blocked, b)
			}
		},
	})
	return blocked, err
}

func clone(row []catalog.Value) []catalog.Value {
	row = slices.Clone(row)
	for i := range row {
		row[i].Text = slices.Clone(row[i].Text)
	}
	return row
}

// nameTypes gives text to a column whose type has been dropped since.
func (f *failed) nameTypes(ctx context.Context, source backlog.Source) (err error) {
	const firstUserOID = 16384
	for _, change := range f.changes {
		for _, c := range change.Shape.Columns {
			switch {
			case f.types[c] != "":
			case c.Type >= firstUserOID && !slices.ContainsFunc(source.Link.Publisher.Types, func(t *catalog.Type) bool { return t.OID == c.Type }):
				f.types[c] = "text"
			default:
				if f.types[c], err = catalog.TypeSQL(ctx, source.Publisher, c.Type, c.Typmod); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (f *failed) fetchBlockers(ctx context.Context, subscriber *pgx.Conn, blocked []peek.Blockers) error {
	for _, b := range blocked {
		var row string
		sql := fmt.Sprintf("SELECT (blocker.*)::text FROM %s blocker WHERE %s LIMIT %d", peek.From(b.Table), b.Condition, 2*maxChanges)
		err := peek.Query(ctx, subscriber, 3*time.Second, sql, []any{b.Rows, b.Leading}, []any{&row}, func() {
			f.blockers[b.Table.Name] = append(f.blockers[b.Table.Name], row)
		})
		if err != nil && !peek.Unanswered(err) {
			return err
		}
	}
	return nil
}
