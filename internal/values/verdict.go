package values

import "github.com/schemalag/schemalag/catalog"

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
	Overhang     Kind = "overhang" // only spaces beyond a varchar's length are cut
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

// Verdict is the worst that happens to any value of a set.
type Verdict struct {
	Outcome Outcome
	Kind    Kind
	// Always is set where the outcome hits every value but NULL and the infinite dates.
	Always bool
	// Reason is one sentence for a DBA. It is never empty.
	Reason string
	// Example is a value that meets the outcome. It is nil for Kept and Unknown,
	// and with Always where no value is known to pass the publisher's constraints.
	Example *Example
	// Stored is what the subscriber makes of a Changed example, or empty where
	// that is not known.
	Stored string
	// Error is PostgreSQL's message for a Refused example.
	Error string
	// AlsoChanged is set on a refusal where other values are silently changed.
	AlsoChanged *Verdict
	// MayRefuse is set on a change where others of the values may be refused,
	// though none was found that the publisher surely accepts.
	MayRefuse bool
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
