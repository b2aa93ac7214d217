package replication

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// WatchList holds the tables that the subscriber is known to have.
type WatchList struct {
	Tables map[catalog.Name]WatchedTable
	// ID tells apart the lists of subscribers that share one [Watcher]. Each list
	// is judged by itself.
	ID int
	// Only, if set, chooses the tables that concern this subscriber, where the
	// stream also carries others'. It is called as [WatchedTable.Inspect] is.
	Only func(catalog.Name) bool
	// From, if set, leaves out the transactions that commit before it.
	From catalog.LSN
}

// WatchedTable is a table on a [WatchList].
type WatchedTable struct {
	// Columns names the columns that the subscriber can store.
	Columns []string
	// Ignored silences the table, whether or not the subscriber has it.
	Ignored bool
	// Inspect, if set, chooses the inspector for a shape of the table, or nil if
	// its values are of no interest. It is called at the first change in each
	// shape, and again under a new list or after a change of slots.
	Inspect func(*catalog.Shape) Inspector
}

// Inspector looks at a change, and returns a key for each thing that it trips,
// usually none. Keys are the caller's own, not empty, and the same key means the
// same thing in every table. The slice may be reused.
//
// The change may yet roll back: a key is reported when it commits, once under
// each watch list. Inspectors and [WatchedTable.Inspect] run on the goroutine
// that reads the stream, which waits for them.
type Inspector = func(catalog.Change) []string

// index is a private copy of a [WatchList].
type index struct {
	id     int
	tables map[catalog.Name]indexedTable
	only   func(catalog.Name) bool
	from   catalog.LSN
	// reported is guarded by the reporter's mutex. The rest never changes.
	reported map[object]bool
}

type indexedTable struct {
	columns []string // sorted
	ignored bool
	inspect func(*catalog.Shape) Inspector
}

func newIndex(list WatchList) *index {
	x := &index{
		id: list.ID, tables: make(map[catalog.Name]indexedTable, len(list.Tables)), only: list.Only, from: list.From, reported: map[object]bool{},
	}
	for name, table := range list.Tables {
		columns := slices.Clone(table.Columns)
		slices.Sort(columns)
		x.tables[name] = indexedTable{columns: columns, ignored: table.Ignored, inspect: table.Inspect}
	}
	return x
}

func (x *index) ignores(table catalog.Name) bool {
	return x.tables[table].ignored || x.only != nil && !x.only(table)
}

// lacks returns what of shape is not on the list.
func (x *index) lacks(shape *catalog.Shape) (tableMissing bool, columns []catalog.ShapeColumn) {
	table, listed := x.tables[shape.Table]
	for _, column := range shape.Columns {
		if _, found := slices.BinarySearch(table.columns, column.Name); !found {
			columns = append(columns, column)
		}
	}
	return !listed, columns
}

// inspector returns the inspector for shape, or nil.
func (x *index) inspector(shape *catalog.Shape) Inspector {
	if table := x.tables[shape.Table]; table.inspect != nil && !x.ignores(shape.Table) {
		return table.inspect(shape)
	}
	return nil
}
