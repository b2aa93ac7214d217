package audit

import (
	"context"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
)

// viewColumns writes types as a snapshot does: with their schema, unless they are built in.
const viewColumns = `SELECT a.attname,
	CASE WHEN n.nspname <> 'pg_catalog' AND pg_catalog.pg_type_is_visible(t.oid) THEN pg_catalog.quote_ident(n.nspname) || '.' ELSE '' END
		|| pg_catalog.format_type(t.oid, a.atttypmod)
FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace
WHERE a.attrelid = $1::pg_catalog.regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

// describeView reads the columns of a view or foreign table, and judges them as [Structure] does a table's.
func (r *reading) describeView(ctx context.Context) (ok bool) {
	result, err := r.session.Query(ctx, viewColumns, new(r.table.Name.String()))
	if err != nil {
		r.failed(r.of, contract.Place{}, "the columns of "+r.table.Name.String(), err)
		return false
	}
	view := *r.table
	for i, row := range result.Rows {
		view.Columns = append(view.Columns, catalog.Column{Name: *row[0], Number: int16(i + 1), Type: &catalog.TypeRef{SQL: *row[1]}})
	}
	r.table = &view
	of := r.of
	for _, of.Column = range of.Table.Columns {
		r.column(of, []diff.Side{r.side}, func(diff.Side) *catalog.Table { return r.table })
	}
	return true
}
