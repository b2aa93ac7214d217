package catalog

// Shape is a table as the stream described it when a change was made, which
// need not be how any catalog has it now. It is never changed once made.
type Shape struct {
	// Table is the name that changes are sent under.
	Table Name
	// OID is the table's on the publisher.
	OID      OID
	Identity Identity
	Columns  []ShapeColumn
}

// ShapeColumn is a column that is sent.
type ShapeColumn struct {
	Name string
	// Type is the OID of the column's type on the publisher.
	Type   OID
	Typmod int32
	// Key is set for the columns of the replica identity: all of them, under
	// REPLICA IDENTITY FULL.
	Key bool
}

// Operation is a kind of change.
type Operation string

// The operations that a publication sends.
const (
	Insert   Operation = "insert"
	Update   Operation = "update"
	Delete   Operation = "delete"
	Truncate Operation = "truncate"
)

// Value is one column of a row in the stream. The zero Value is NULL.
type Value struct {
	// Text is the publisher's output, in UTF-8. It is nil where there is no value.
	Text []byte
	// Unchanged marks a large value that an UPDATE left alone and did not send.
	Unchanged bool
}

// IsNull reports whether the value is NULL.
func (v Value) IsNull() bool { return v.Text == nil && !v.Unchanged }

// Change is one change to one table. Its slices are valid only during the call
// that it is passed to.
type Change struct {
	Shape     *Shape
	Operation Operation
	// New is the row after an INSERT or UPDATE, with a value for each column of
	// the shape. Old is the row before a DELETE, and before an UPDATE if the
	// publisher sent it; outside the key it has NULLs. Both are nil otherwise.
	Old, New []Value
	// With lists every table that one TRUNCATE empties, this one included.
	With []Name
}

// Has reports whether the operation is in the set.
func (o Operations) Has(operation Operation) bool {
	switch operation {
	case Insert:
		return o.Insert
	case Update:
		return o.Update
	case Delete:
		return o.Delete
	case Truncate:
		return o.Truncate
	}
	return false
}
