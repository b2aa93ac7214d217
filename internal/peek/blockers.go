package peek

import (
	"fmt"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// Blockers are rows of the subscriber that hold keys which the backlog needs.
type Blockers struct {
	Table *catalog.Table
	// Condition picks them from the table, with Rows as $1 and Leading as $2. Those are private.
	Condition     string
	Rows, Leading []string
}

// Blockers returns the rows that the last [Guard.Flush] found in the way.
func (g *Guard) Blockers() Blockers {
	q := g.query
	if len(q.identity) == 0 {
		return Blockers{}
	}
	b := Blockers{Table: q.table, Rows: g.blocking, Leading: []string{}}
	// The text of a row's identity is exact, and its first column lets an index find it.
	first, indexed := q.identity[0], "$2::text[] IS NOT NULL"
	if !q.keyless {
		indexed = fmt.Sprintf("%s IN (SELECT unnest($2::text[])::%s)", ident.Quote(first), q.base(first).SQL)
		for _, row := range g.blocking {
			if fields := pgtype.NewCompositeTextScanner(nil, []byte(row)); fields.Next() {
				b.Leading = append(b.Leading, string(fields.Bytes()))
			}
		}
	}
	b.Condition = indexed + " AND " + rowText(ident.List(q.identity)) + " = ANY ($1::text[])"
	return b
}
