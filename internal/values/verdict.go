package values

import (
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

// Outcome is what becomes of a value on the subscriber. A greater one is worse.
type Outcome int8

// The outcomes.
const (
	// Kept values arrive with their meaning, if perhaps in another spelling.
	Kept Outcome = iota
	// Unknown is neither proved nor disproved.
	Unknown
	// Changed values are stored without an error, and lose or change meaning.
	Changed
	// Refused values raise an error, which stops the subscription.
	Refused
)

func (o Outcome) String() string { return [...]string{"kept", "unknown", "changed", "refused"}[o] }

// Kind is the reason for an outcome other than [Kept].
type Kind string

// The kinds of reason. Encoding and Monetary come from the two databases'
// settings, and so hold for a whole link.
const (
	Range        Kind = "range"
	Length       Kind = "length"
	Syntax       Kind = "syntax"
	Rounding     Kind = "rounding"
	Padding      Kind = "padding"
	Truncation   Kind = "truncation"
	Zone         Kind = "zone"
	Meaning      Kind = "meaning"
	MissingLabel Kind = "missing-label"
	FieldCount   Kind = "field-count"
	FieldOrder   Kind = "field-order"
	Modifier     Kind = "modifier"
	Version      Kind = "version"
	Encoding     Kind = "encoding"
	Monetary     Kind = "monetary"
	BinaryFormat Kind = "binary-format"
	ObjectName   Kind = "object-name"
	Unmodelled   Kind = "unmodelled"
)

// Wire is how a subscription transfers values.
type Wire struct {
	// Binary is the subscription's binary option.
	Binary bool
}

// Example is a value of the publisher's type.
type Example struct {
	// Text is the value as the publisher writes it, and a valid literal of its
	// type. The empty string is a value too.
	Text string
	// Expr, where set, stands in for Text: an SQL expression of type text, for a
	// value that is too long to show or that UTF-8 cannot spell.
	Expr string
}

// SQL returns the example as a quoted literal or as an expression of type text.
// Either can be cast to the publisher's type.
func (e Example) SQL() string {
	if e.Expr != "" {
		return e.Expr
	}
	return literal(e.Text)
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Verdict is the worst that happens to any value of a set.
type Verdict struct {
	Outcome Outcome
	Kind    Kind
	// Always is set where the outcome hits every value but NULL.
	Always bool
	// Reason is one sentence for a DBA. It is never empty.
	Reason string
	// Example is a value that meets the outcome. It is nil for Kept and Unknown,
	// and where the refusal is certain but no value of the type is known.
	Example *Example
	// Stored is what the subscriber makes of a Changed example, or empty where
	// that is not known.
	Stored string
	// Error is PostgreSQL's message for a Refused example.
	Error string
	// AlsoChanged is set on a refusal where other values are silently changed.
	AlsoChanged *Verdict
	// Gaps lists the enums and composites, at any depth, that lack something.
	Gaps []Gap
}

// Gap is a subscriber's enum that lacks labels which are sent, or its composite
// whose fields are not the publisher's.
type Gap struct {
	// Sent and Kept name the type on the publisher and on the subscriber. Sent
	// need not be an enum where Kept is.
	Sent, Kept catalog.Name
	// Labels are those that the subscriber lacks, in the publisher's order.
	Labels []string
	// Fields are those that the subscriber lacks by name, and Extra those that
	// only it has. Both are empty where only the order differs.
	Fields, Extra []catalog.Field
}
