package contract

import "math/big"

// Rule is one of the standard's quality rules.
type Rule struct {
	Place
	// Name is the rule's id or name, or empty.
	Name   string
	Metric Metric
	// Values are the valid ones for [InvalidValues], and the missing ones for [MissingValues].
	Values []Value
	// Pattern, Minimum and Maximum are further bounds on what is valid.
	Pattern          string
	Minimum, Maximum *Limit
	// MinLength and MaxLength are in characters.
	MinLength, MaxLength *int
	// Columns are those that a table's [DuplicateValues] takes together.
	Columns []string
	// Query is set for [QueryResult]. The standard's placeholders have been filled in.
	Query *SQL
	// Percent is set if Bounds are on a share of the rows, and not a count.
	Percent bool
	// Bounds must all hold.
	Bounds []Bound
	// Why says, for [Foreign], what kind of rule it is.
	Why string
}

// Metric is what a rule measures.
type Metric string

// The metrics.
const (
	NullValues      Metric = "nullValues"
	MissingValues   Metric = "missingValues"
	InvalidValues   Metric = "invalidValues"
	DuplicateValues Metric = "duplicateValues"
	RowCount        Metric = "rowCount"
	QueryResult     Metric = "sql"
	// Foreign is a rule in words, or for another engine, which is not run.
	Foreign Metric = "foreign"
)

// Limit is one end of the valid values.
type Limit struct {
	Value     Value
	Exclusive bool
}

// Bound is a condition on a measure.
type Bound struct {
	Operator Operator
	// High is set for the operators that take two numbers.
	Low, High *big.Rat
}

// Operator is one of the standard's comparisons.
type Operator string

// The operators.
const (
	MustBe                 Operator = "mustBe"
	MustNotBe              Operator = "mustNotBe"
	MustBeGreaterThan      Operator = "mustBeGreaterThan"
	MustBeGreaterOrEqualTo Operator = "mustBeGreaterOrEqualTo"
	MustBeLessThan         Operator = "mustBeLessThan"
	MustBeLessOrEqualTo    Operator = "mustBeLessOrEqualTo"
	MustBeBetween          Operator = "mustBeBetween"
	MustNotBeBetween       Operator = "mustNotBeBetween"
)
