package replication

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// Observation says that a committed change carried a table or columns that are
// not on the watch list or, if Key is set, that it tripped an [Inspector]. It
// holds no row values.
type Observation struct {
	// List is the [WatchList.ID] of the list that it is about, and Chosen is set
	// if that list's [WatchList.Only] let the table in.
	List   int
	Chosen bool
	// Table is the name under which the change was sent: the root's, under
	// publish_via_partition_root.
	Table catalog.Name
	// Shape is the table as it was sent.
	Shape *catalog.Shape
	// Key is what an inspector returned. TableMissing and Columns are then unset.
	Key string
	// TableMissing is set where the table itself is not on the list.
	TableMissing bool
	// Columns holds the columns that are not on the list and were not reported
	// before; with TableMissing, all that were sent.
	Columns   []catalog.ShapeColumn
	Operation catalog.Operation
	Commit    Commit
}

// Column is a column as the publisher sends it.
type Column = catalog.ShapeColumn

// Commit identifies a transaction that committed on the publisher.
type Commit struct {
	XID uint32
	// LSN is where the commit record begins, which ALTER SUBSCRIPTION … SKIP wants.
	LSN catalog.LSN
	// EndLSN is where it ends. A subscription that has confirmed it is past the transaction.
	EndLSN catalog.LSN
	// Time is by the publisher's clock.
	Time time.Time
	// Prepared is set only in the backlog of a two_phase subscription, which gets
	// a transaction at PREPARE TRANSACTION. The fields above are then about that
	// record, as SKIP wants, and GID is the name that it was prepared under.
	Prepared bool
	GID      string
}
