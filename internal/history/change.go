// Package history says what changed in one database between two snapshots. It
// does no I/O, and judges nothing: package diff says what a difference does.
package history

import "github.com/schemalag/schemalag/catalog"

// Kind is what happened to an object.
type Kind string

// The kinds of change.
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Renamed Kind = "renamed" // or moved to another schema
	Retyped Kind = "retyped"
	Altered Kind = "altered"
)

// Class is the sort of object that changed, or the part of one.
type Class string

// The classes.
const (
	Server    Class = "server"
	Schema    Class = "schema"
	Extension Class = "extension"
	Collation Class = "collation"
	Function  Class = "function"

	Type  Class = "type"
	Label Class = "label"
	Field Class = "field"

	Table           Class = "table" // also a view or a foreign table
	Column          Class = "column"
	NotNull         Class = "not-null"
	Default         Class = "default"
	Generated       Class = "generated"
	Check           Class = "check"
	Index           Class = "index"
	ForeignKey      Class = "foreign-key"
	Trigger         Class = "trigger"
	ReplicaIdentity Class = "replica-identity"
	RowSecurity     Class = "row-security"
	Partition       Class = "partition"
	Inheritance     Class = "inheritance"
	Comment         Class = "comment"
	Owner           Class = "owner"
	Signature       Class = "signature" // a question that a column's statistics or comment raised

	Publication     Class = "publication"
	PublishedSchema Class = "published-schema"
	PublishedTable  Class = "published-table"
	ColumnList      Class = "column-list"
	RowFilter       Class = "row-filter"
	Subscription    Class = "subscription"
	SubscribedTable Class = "subscribed-table"
	Denial          Class = "denial" // what the apply worker may not do to a table
)

// Change is one thing that changed.
type Change struct {
	Kind     Kind     `json:"kind"`
	Class    Class    `json:"class"`
	Category Category `json:"category,omitempty"`
	// Object is the dotted name, each part as quote_ident writes it. A table's
	// index, constraint or trigger is named like a column. After a rename it is
	// the new name.
	Object string `json:"object"`
	// Table is the table that the change is about, if any.
	Table catalog.Name `json:"table,omitzero"`
	// Before and After are the name, definition or setting that changed.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Line says all of it in plain words. Like the rest, it is not escaped.
	Line string `json:"line"`
}
