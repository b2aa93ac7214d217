package replication

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// Observation says that a committed change carried a table or columns that are
// not on the watch list. It holds no row values.
type Observation struct {
	// Table is the name under which the change was sent: the root's, under
	// publish_via_partition_root.
	Table catalog.Name
	// TableMissing is set where the table itself is not on the list.
	TableMissing bool
	// Columns holds the columns that are not on the list and were not reported
	// before; with TableMissing, all that were sent.
	Columns   []Column
	Operation Operation
	Commit    Commit
}

// Column is a column as the publisher sends it.
type Column struct {
	Name string
	// Type is the OID of the column's type on the publisher.
	Type   catalog.OID
	Typmod int32
	// Key is set for the columns of the replica identity: all of them, under
	// REPLICA IDENTITY FULL.
	Key bool
}

// Operation is a kind of change. The apply worker stops at a missing table or
// column on every one of them.
type Operation string

// The operations that a publication sends.
const (
	Insert   Operation = "insert"
	Update   Operation = "update"
	Delete   Operation = "delete"
	Truncate Operation = "truncate"
)

// Commit identifies a transaction that committed on the publisher.
type Commit struct {
	XID uint32
	// LSN is where the commit record begins, which ALTER SUBSCRIPTION … SKIP wants.
	LSN catalog.LSN
	// EndLSN is where it ends. A subscription that has confirmed it is past the transaction.
	EndLSN catalog.LSN
	// Time is by the publisher's clock.
	Time time.Time
}
