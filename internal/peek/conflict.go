package peek

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
)

// maxRemembered bounds how many rows of a backlog are played in memory.
const maxRemembered = 200_000

// Guard finds the changes that a unique or exclusion index of the subscriber
// would refuse. It looks up who holds each key now, and allows for the changes
// that come before.
type Guard struct {
	Index *catalog.Index
	sql   string
	// reads and identity are the places, in the shape, of the columns that the
	// index needs and of those that name a row.
	reads, identity []int
	pending         []pendingChange
	*played
}

// played is what earlier changes have done to one index. Keys and rows are
// named by their text on the subscriber.
type played struct {
	// gone has the subscriber's rows that were updated or deleted.
	gone map[string]bool
	// holders has the keys that were written, and keys the same by row.
	holders map[string]bool
	keys    map[string]string
	emptied bool
}

type pendingChange struct {
	number    int
	operation catalog.Operation
	// values has those of reads, then the new identity, then the old.
	values []*string
}

// Guards makes the guards of one subscriber. The zero value is ready.
type Guards struct{ played map[*catalog.Index]*played }

// Wanted returns the expressions whose text For needs.
func Wanted(sub *catalog.Snapshot, table *catalog.Table) []*catalog.Expr {
	var exprs []*catalog.Expr
	for _, t := range family(sub, table) {
		for _, x := range t.Indexes {
			exprs = append(exprs, x.Exprs, x.Predicate)
		}
	}
	for _, c := range table.Columns {
		exprs = append(exprs, c.Default)
	}
	return slices.DeleteFunc(exprs, func(e *catalog.Expr) bool { return e == nil })
}

// family returns a table and its partitions.
func family(sub *catalog.Snapshot, table *catalog.Table) []*catalog.Table {
	tables := []*catalog.Table{table}
	for i := 0; i < len(tables); i++ {
		for j := 0; tables[i].PartitionKey != nil && j < len(sub.Tables); j++ {
			if sub.Tables[j].PartitionOf == tables[i].Name {
				tables = append(tables, sub.Tables[j])
			}
		}
	}
	return tables
}

// For returns a guard for each index that changes of the shape go into, but for
// those that call users' functions, which must not run as our role.
func (g *Guards) For(sub *catalog.Snapshot, shape *catalog.Shape) []*Guard {
	table := sub.Table(shape.Table)
	var guards []*Guard
	for _, t := range family(sub, table) {
		for i := range t.Indexes {
			x := &t.Indexes[i]
			if !x.Unique && !x.Exclusion || x.Deferrable || x.Unready || x.Inherited && t != table {
				continue
			}
			guard, ok := (&guardQuery{sub: sub, shape: shape, root: table, table: t, x: x}).build()
			if !ok {
				continue
			}
			if g.played == nil {
				g.played = map[*catalog.Index]*played{}
			}
			if g.played[x] == nil {
				g.played[x] = &played{gone: map[string]bool{}, holders: map[string]bool{}, keys: map[string]string{}}
			}
			guard.played = g.played[x]
			guards = append(guards, guard)
		}
	}
	return guards
}

// Add notes a change under the caller's number for it, and returns how many wait for Flush.
func (g *Guard) Add(number int, change catalog.Change) int {
	c := pendingChange{number: number, operation: change.Operation}
	take := func(places []int, row, other []catalog.Value) {
		for _, place := range places {
			var value catalog.Value
			if row != nil {
				value = row[place]
			}
			if other != nil && (row == nil || value.Unchanged) {
				value = other[place]
			}
			if value.Text == nil {
				c.values = append(c.values, nil)
			} else {
				c.values = append(c.values, new(string(value.Text)))
			}
		}
	}
	take(g.reads, change.New, change.Old)
	take(g.identity, change.New, change.Old)
	take(g.identity, change.Old, change.New)
	g.pending = append(g.pending, c)
	return len(g.pending)
}

// Flush returns the numbers of the changes that conflict.
func (g *Guard) Flush(ctx context.Context, conn *pgx.Conn) (conflicts []int, err error) {
	pending := g.pending
	if g.pending = nil; len(pending) == 0 || len(g.gone)+len(g.keys)+len(g.holders) > maxRemembered {
		return nil, nil
	}
	args := make([]any, len(pending[0].values))
	for i := range args {
		column := make([]*string, len(pending))
		for row := range pending {
			column[row] = pending[row].values[i]
		}
		args[i] = column
	}
	var n int
	var key *string
	var row, oldRow string
	var holders []string
	err = query(ctx, conn, g.sql, args, []any{&n, &key, &row, &oldRow, &holders}, func() {
		if change := pending[n-1]; g.play(change.operation, key, row, oldRow, holders) {
			conflicts = append(conflicts, change.number)
		}
	})
	return conflicts, err
}

// play reports whether a change conflicts. key is nil for a row that the index
// does not cover.
func (p *played) play(operation catalog.Operation, key *string, row, oldRow string, holders []string) bool {
	switch operation {
	case catalog.Truncate:
		clear(p.holders)
		clear(p.keys)
		p.emptied = true
	case catalog.Update, catalog.Delete:
		p.gone[oldRow] = true
		delete(p.holders, p.keys[oldRow])
		delete(p.keys, oldRow)
	case catalog.Insert:
	}
	if key == nil || operation == catalog.Delete || operation == catalog.Truncate {
		return false
	}
	if p.holders[*key] || !p.emptied && slices.ContainsFunc(holders, func(holder string) bool { return !p.gone[holder] }) {
		return true
	}
	p.holders[*key], p.keys[row] = true, *key
	return false
}
