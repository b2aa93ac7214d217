package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// Sample is some of a table's rows.
type Sample struct {
	// SQL is a SELECT of them.
	SQL string
	// By has the columns whose highest values chose them. Without any, they are the first that the server finds.
	By []string
	// Sorts is set where no index has that order, so that the whole table is read to find them.
	Sorts bool
	limit int
}

// Recent returns a table's most recent rows: those with the highest values of the
// column by, or of the primary key if by is empty. A row in which by is NULL is
// not recent. The SELECT has the given columns, or all if none is given.
func Recent(t *catalog.Table, by string, limit int, columns ...string) Sample {
	s := Sample{SQL: fmt.Sprintf("SELECT %s FROM %s", cmp.Or(ident.List(columns), "*"), t.Name), limit: limit}
	if by != "" {
		// NULLS LAST would keep an ordinary index from being used.
		s.SQL, s.By = s.SQL+" WHERE "+ident.Quote(by)+" IS NOT NULL", []string{by}
		s.Sorts = !slices.ContainsFunc(t.Indexes, func(i catalog.Index) bool { return covers(i) && i.Method == "btree" && i.Keys[0].Column == by })
	} else {
		s.By = primaryKey(t)
	}
	var order []string
	for _, column := range s.By {
		order = append(order, ident.Quote(column)+" DESC")
	}
	if order != nil {
		s.SQL += " ORDER BY " + strings.Join(order, ", ")
	}
	s.SQL += fmt.Sprintf(" LIMIT %d", limit)
	return s
}

// String says which rows they are, as in "the 100 rows with the highest id".
func (s Sample) String() string {
	rows := english.Plural(s.limit, "row", "")
	if s.By == nil {
		return rows + " in no order"
	}
	return "the " + rows + " with the highest " + ident.List(s.By)
}

// covers reports whether an index has every row.
func covers(i catalog.Index) bool { return !i.Invalid && i.Predicate == nil && len(i.Keys) > 0 }

func keyColumns(i catalog.Index) []string {
	columns := make([]string, len(i.Keys))
	for n, key := range i.Keys {
		columns[n] = key.Column
	}
	return columns
}

func primaryKey(t *catalog.Table) []string {
	if i := slices.IndexFunc(t.Indexes, func(i catalog.Index) bool { return i.Primary }); i >= 0 {
		return keyColumns(t.Indexes[i])
	}
	return nil
}
