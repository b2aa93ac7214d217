// Package contract reads and writes data contracts: Open Data Contract Standard
// files that promise what columns mean. docs/contracts.md is the format.
//
// It reaches no database. Below it, fence runs a contract's SQL, audit holds
// catalogs and rows to a contract, and meaning plays its examples and versions.
package contract

import (
	"cmp"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// Place is a line of a contract file.
type Place struct {
	File string
	Line int
}

// Contract is one version of a contract. It is never changed once it is read, so goroutines may share it.
type Contract struct {
	Place
	// ID is equal in all versions of a contract.
	ID, Name, Version string
	Status            Status
	// Owner stands for the tables and columns that name none.
	Owner  Owner
	Tables []*Table
	// History says what the rows that were written under this version mean.
	History    string
	Retirement Retirement
	// Doubts are what the file may mean as a promise and is not read as one, such as a misspelt property.
	Doubts []Fault

	// text is the file, which [Site.Resolve] reads again.
	text string
	// resolution is set on what that returns.
	resolution *resolution
}

// Title is its name, or else its id.
func (c *Contract) Title() string { return cmp.Or(c.Name, c.ID) }

// Status is where a version stands in its life, in lower case. Any word is allowed.
type Status string

// The statuses that change what is checked.
const (
	Proposed Status = "proposed" // checked, but coexists with no other version
	Draft    Status = "draft"    // the same
	Retired  Status = "retired"  // not checked
)

// Owner is who may change a promise.
type Owner struct {
	Name string
	// Channel is a Slack channel's name or ID, or empty.
	Channel string
}

// Retirement is what ends a version. All that is set must hold.
type Retirement struct {
	Place
	Date time.Time
	// Consumers must all have confirmed that they have moved on.
	Consumers []Consumer
	// QuietShadow is how long the next version's reader must have decided alike.
	QuietShadow time.Duration
}

// Consumer is someone who reads a version.
type Consumer struct {
	Name      string
	Confirmed bool
}

// Table is a table or view that a contract speaks of.
type Table struct {
	Place
	// Name has no schema if the contract gives none. [Site.Find] looks it up.
	Name    catalog.Name
	Owner   Owner
	Columns []*Column
	Rules   []Rule
	// RecentBy is the column whose highest values mark the recent rows. Without it, the primary key does.
	RecentBy string
}

// Column is the promise about one column.
type Column struct {
	Place
	Name string
	// Logical is the standard's type, such as integer, and Physical PostgreSQL's. Either may be empty.
	// Physical and ReadAs have passed sqlparse.IsTypeName.
	Logical          Logical
	Physical         string
	Required, Unique bool
	// Rules have the allowed values too, however the file states them.
	Rules []Rule

	Definition string
	// Unit, or Currency and Scale, the number of decimal places that the stored number is shifted by: 2 for cents.
	Unit, Currency string
	Scale          *int
	// Event is the lifecycle event that the column marks.
	Event     string
	NullMeans string
	// Owner is the table's or the contract's unless the column names one.
	Owner Owner

	// Writer turns an example's input, whose names are columns to it, into this column's value.
	Writer *SQL
	// Reader or ReaderView turns a stored row, whose columns it can name, into a decision.
	Reader     *SQL
	ReaderView *View
	Examples   []Example
	// ReadAs is the type that the reader casts the value to, or empty.
	ReadAs string

	// Keys and Mapper are for a column that holds JSON events.
	Keys   []*Key
	Mapper []Mapping

	// stated has the line of each of our custom properties, filled in or not, and of a criticalDataElement that is true.
	stated map[string]Place
}

// Logical is one of the standard's logical types.
type Logical string

// The logical types.
const (
	String    Logical = "string"
	Date      Logical = "date"
	Timestamp Logical = "timestamp"
	Time      Logical = "time"
	Number    Logical = "number"
	Integer   Logical = "integer"
	Object    Logical = "object"
	Array     Logical = "array"
	Boolean   Logical = "boolean"
)

// SQL is an expression or a SELECT of a contract, which fence.Vet has passed.
type SQL struct {
	Place
	sqlparse.Query
}

// View is a column of a view that reads the table.
type View struct {
	Place
	// Name has no schema if the contract gives none.
	Name   catalog.Name
	Column string
}

// Example is a business fact, and how it must be understood.
type Example struct {
	Place
	Name string
	// Input is the fact, for the writers.
	Input []Field
	// Stored, if given, is what the writers must make of it, by column, and what the reader
	// is given. It lets the producer and the consumer each check their half alone.
	Stored []Field
	// Expect is the reader's decision. Its Kind is empty if the file gives none.
	Expect Value
}

// Field is a named value.
type Field struct {
	Name  string
	Value Value
}

// Value is a value as the file has it.
type Value struct {
	Kind Kind
	// Text is as PostgreSQL reads it: a number keeps its digits, and a list or mapping is JSON.
	Text string
}

// Kind is what YAML takes a value for.
type Kind string

// The kinds of value.
const (
	NullValue   Kind = "null"
	TextValue   Kind = "text"
	NumberValue Kind = "number"
	BoolValue   Kind = "boolean"
	JSONValue   Kind = "json"
)

// Key is a key of a JSON payload.
type Key struct {
	Place
	Name     string
	Logical  Logical
	Required bool
	// Keys are those of an object, and Items describes the elements of an array.
	Keys  []*Key
	Items *Key
}

// Mapping fills one column from a payload.
type Mapping struct {
	Place
	// Column is in Table, which is zero for the payload's own.
	Table  catalog.Name
	Column string
	// Path is the keys that lead to the value, or else SQL computes it from the payload's column.
	Path []string
	SQL  *SQL
}
