package peek

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
)

// Guard finds the changes that a unique or exclusion index of the subscriber
// would refuse. It looks up who holds each key now, and allows for the changes
// that come before. Where it cannot be sure, it finds none.
type Guard struct {
	Index *catalog.Index
	query *guardQuery
	// sql is written at the first lookup.
	sql     string
	pending []pendingChange
	// blocking has the subscriber's rows that the last flush found in the way.
	blocking []string
	*played
}

type pendingChange struct {
	number    int
	operation catalog.Operation
	// unknown is set if the index reads a value that the change leaves as it was, and does not carry.
	unknown bool
	// values has those that the index reads, then the new identity, the old, and the operation.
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

// For returns a guard for each index that changes of the shape go into. There is
// none for an index that calls users' functions, which must not run as our role,
// nor for a table whose triggers may change the row or clear its way.
func (g *Guards) For(sub *catalog.Snapshot, shape *catalog.Shape) []*Guard {
	table := sub.Table(shape.Table)
	tables := family(sub, table)
	if slices.ContainsFunc(tables, func(t *catalog.Table) bool { return slices.ContainsFunc(t.Triggers, interferes) }) {
		return nil
	}
	var guards []*Guard
	for _, t := range tables {
		for i := range t.Indexes {
			x := &t.Indexes[i]
			if !x.Unique && !x.Exclusion || x.Deferrable || x.Unready || x.Inherited && t != table {
				continue
			}
			q, p := &guardQuery{sub: sub, shape: shape, root: table, table: t, x: x}, g.playedOf(x)
			if !q.plan() {
				p.lost = true
				continue
			}
			p.nameRowsBy(q.identity)
			guards = append(guards, &Guard{Index: x, query: q, played: p})
		}
	}
	return guards
}

func interferes(t catalog.Trigger) bool {
	return t.Before && (t.Fires == catalog.FiresOnReplica || t.Fires == catalog.FiresAlways)
}

// Miss notes that changes to a table go past its guards.
func (g *Guards) Miss(sub *catalog.Snapshot, name catalog.Name) {
	if table := sub.Table(name); table != nil {
		for _, t := range family(sub, table) {
			for i := range t.Indexes {
				g.playedOf(&t.Indexes[i]).lost = true
			}
		}
	}
}

func (g *Guards) playedOf(x *catalog.Index) *played {
	if g.played == nil {
		g.played = map[*catalog.Index]*played{}
	}
	if g.played[x] == nil {
		g.played[x] = &played{gone: map[string]bool{}, holders: map[string]bool{}, keys: map[string]string{}}
	}
	return g.played[x]
}

// Add notes a change under the caller's number for it, and returns how many wait for Flush.
func (g *Guard) Add(number int, change catalog.Change) int {
	c := pendingChange{number: number, operation: change.Operation, unknown: g.query.readsOwn && change.Operation == catalog.Update}
	take := func(columns []string, row, other []catalog.Value) {
		for _, name := range columns {
			var value catalog.Value
			place := g.query.place(name)
			if row != nil {
				value = row[place]
			}
			if other != nil && (row == nil || value.Unchanged && change.Shape.Columns[place].Key) {
				value = other[place]
			}
			if c.unknown = c.unknown || value.Unchanged; value.Text == nil {
				c.values = append(c.values, nil)
			} else {
				c.values = append(c.values, new(string(value.Text)))
			}
		}
	}
	take(g.query.reads, change.New, change.Old)
	take(g.query.identity, change.New, change.Old)
	take(g.query.identity, change.Old, change.New)
	c.values = append(c.values, new(string(change.Operation)))
	g.pending = append(g.pending, c)
	return len(g.pending)
}

// Flush returns the numbers of the changes that conflict. After an error it
// returns [ErrLostTrack] for good.
func (g *Guard) Flush(ctx context.Context, conn *pgx.Conn) (conflicts []int, err error) {
	pending := g.pending
	switch g.pending, g.blocking = nil, nil; {
	case len(pending) == 0:
		return nil, nil
	case g.lost:
		return nil, ErrLostTrack
	}
	defer func() { g.lost = g.lost || err != nil }()
	if g.sql == "" {
		if g.sql, err = g.query.statement(ctx, conn); err != nil {
			return nil, err
		}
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
	var l lookup
	err = query(ctx, conn, g.sql, args, []any{&n, &l.key, &l.row, &l.oldRow, &l.found, &l.holders}, func() {
		change := pending[n-1]
		if change.unknown {
			l.key = nil
		}
		if g.play(change.operation, l) {
			conflicts = append(conflicts, change.number)
			g.blocking = append(g.blocking, slices.DeleteFunc(l.holders, func(row string) bool { return !g.stands(row) })...)
		}
	})
	g.trim()
	return conflicts, err
}
