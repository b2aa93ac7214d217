// Package logic decides whether a row that the publisher accepts can break a
// requirement of the subscriber, in SQL's three-valued logic. It does no I/O.
//
// An expression is first given types and a canonical form (a term). A proof
// turns terms into a formula over sets of values, and shows that it has no
// model. Each model that is left guides a search for a real row, which counts
// only if evaluating the terms on it confirms it. What is neither proved nor
// confirmed within a fixed budget is unknown.
package logic

import "github.com/schemalag/schemalag/catalog"

// Row describes the rows that a publisher can send for one table. Its methods
// change nothing, and are safe for concurrent use.
type Row struct {
	// Publisher and Subscriber resolve the types. A nil Subscriber is the Publisher.
	Publisher, Subscriber *catalog.Snapshot
	Columns               []Column
	// Checks are never FALSE on a row: the CHECKs of the table and of its
	// columns' domains.
	Checks []Expr
	// Holds are TRUE of every row: row filters, partition bounds, [Computed].
	Holds []Expr
}

// Column is a column of either side. A domain counts as its base type: its NOT
// NULL and CHECKs are for the caller to add.
type Column struct {
	Name string
	// Type is the publisher's. It is nil for a column that only the subscriber
	// has, whose value is unknown unless [Expr.Substitute] gives it.
	Type *catalog.TypeRef
	// NotNull is the publisher's. Where Type is nil it says that the unknown
	// value is not NULL, as that of an identity column.
	NotNull bool
	// Target is the subscriber's type, under which a requirement is read. Nil
	// means Type. Values that Target refuses are left out of every answer.
	Target *catalog.TypeRef
}

// Verdict is the answer of [Row.Implies].
type Verdict int

// The verdicts.
const (
	Unknown Verdict = iota
	Implied
	Broken
)

// String returns the verdict in lower case.
func (v Verdict) String() string { return [...]string{"unknown", "implied", "broken"}[v] }

// Result says whether every row meets a requirement.
type Result struct {
	Verdict Verdict
	// Example is a row that breaks the requirement: the columns that bear on it,
	// in the order of [Row.Columns]. It is empty with NoExample, and where the
	// requirement reads no column.
	Example []Cell
	// NoExample marks a Broken that was not confirmed on a row: the requirement
	// could not be evaluated, but the publisher does not constrain its columns.
	NoExample bool
	// Always is set where it is proved that every row fails.
	Always bool
	// Raises is set where the example makes the requirement raise an error, such
	// as a division by zero, and not be FALSE.
	Raises bool
	// Reason says what could not be decided, for Unknown and NoExample.
	Reason string
}

// Cell is one column of an example, in the text form of the publisher's type.
type Cell struct {
	Column string
	Text   string
	Null   bool
}

// Bounds is what the facts leave of one column on the publisher. It is never
// too tight. Numbers are in decimal and times in ISO form, in UTC.
type Bounds struct {
	Null bool
	// Finite is set where Values lists all that is possible beside NULL.
	Finite bool
	Values []string
	// Min and Max bound the finite values of a number, date or time. They are nil
	// where there is no bound, or no finite value.
	Min, Max *Limit
	// NaN, Infinity and NegativeInfinity say which other values are possible.
	NaN, Infinity, NegativeInfinity bool
	// MaxLength bounds a text's characters, without char(n)'s padding, or is -1.
	MaxLength int
}

// Limit is one end of a range of values.
type Limit struct {
	Text string
	Open bool
}

// Truth is what a condition gives on one row.
type Truth int

// The results of [Evaluator.Eval].
const (
	EvalUnknown Truth = iota
	EvalTrue
	// EvalFalse is also given where the condition is certain to raise an error.
	EvalFalse
	EvalNull
)

// String returns the result in lower case.
func (t Truth) String() string { return [...]string{"unknown", "true", "false", "null"}[t] }

// Datum is one column of a real row. The zero Datum is absent, as an unchanged
// TOAST value is.
type Datum struct {
	Present bool
	Null    bool
	// Text is the publisher's output. It is not kept.
	Text []byte
}
