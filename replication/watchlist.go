package replication

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgoutput"
)

// WatchList holds the tables that the subscriber is known to have.
type WatchList struct {
	Tables map[catalog.Name]WatchedTable
}

// WatchedTable is a table on a [WatchList].
type WatchedTable struct {
	// Columns names the columns that the subscriber can store.
	Columns []string
	// Ignored silences the table, whether or not the subscriber has it.
	Ignored bool
}

// index is a private copy of a [WatchList]. It never changes, so its address
// tells one list from the next.
type index struct {
	tables map[catalog.Name]indexedTable
}

type indexedTable struct {
	columns []string // sorted
	ignored bool
}

func newIndex(list WatchList) *index {
	x := &index{tables: make(map[catalog.Name]indexedTable, len(list.Tables))}
	for name, table := range list.Tables {
		x.tables[name] = indexedTable{columns: slices.Sorted(slices.Values(table.Columns)), ignored: table.Ignored}
	}
	return x
}

// lacks returns what of relation is not on the list. A nil index lacks nothing.
func (x *index) lacks(relation *pgoutput.Relation) (tableMissing bool, columns []Column) {
	if x == nil {
		return false, nil
	}
	table, listed := x.tables[relation.Name]
	if table.ignored {
		return false, nil
	}
	for _, column := range relation.Columns {
		if _, found := slices.BinarySearch(table.columns, column.Name); !found {
			columns = append(columns, Column(column))
		}
	}
	return !listed, columns
}
