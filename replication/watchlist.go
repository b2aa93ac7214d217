package replication

import "github.com/schemalag/schemalag/catalog"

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
