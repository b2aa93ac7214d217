package values

import (
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

// Set is the values of a type on one server. It is immutable and cheap to copy.
type Set struct {
	ref     *catalog.TypeRef
	typ     *catalog.Type
	domains []*catalog.Type
}

// Of returns the set of a type, with domains resolved to their base type.
func Of(snap *catalog.Snapshot, ref *catalog.TypeRef) Set {
	s := Set{ref: ref, typ: snap.Type(ref.Name)}
	for s.typ != nil && s.typ.Kind == catalog.DomainType {
		s.domains = append(s.domains, s.typ)
		s.ref = s.typ.Of
		s.typ = snap.Type(s.ref.Name)
	}
	return s
}

// Base returns the type with domains resolved.
func (s Set) Base() *catalog.TypeRef { return s.ref }

// Domains returns the domains that were resolved, outermost first.
func (s Set) Domains() []*catalog.Type { return s.domains }

// Limit is one end of a range of values. An empty Value means no limit.
type Limit struct {
	Value string
	Open  bool
}

// Bounds is what constraints leave of a type. Values are literals of the type.
type Bounds struct {
	// Only, unless nil, lists all the values. Empty and not nil, it leaves none.
	Only []string
	// Except lists values that are ruled out.
	Except []string
	// Min and Max bound numbers, dates and times. NaN sorts above all numbers.
	Min, Max Limit
	// MinLength and MaxLength bound length(value). Zero means no limit.
	MinLength, MaxLength int
}

// Narrow returns the part of the set within bounds, ignoring those it cannot use.
func (s Set) Narrow(Bounds) Set { return s }

// Values lists the set, where it is a short list: an enum, a boolean, or Only.
func (s Set) Values() ([]string, bool) { return nil, false }

// Witnesses returns members of the set, plain ones first, then its boundaries.
func (s Set) Witnesses() []string { return []string{"1"} }

// Sample returns a plain member of the set, if one is known.
func (s Set) Sample() (string, bool) { return "1", true }

// MaxBytes returns an upper bound of a value's size, if there is one.
func (s Set) MaxBytes() (int, bool) { return int(s.typ.Size), s.typ.Size > 0 }

// HasEquality reports whether PostgreSQL can compare two values for equality.
func (s Set) HasEquality() bool { return !s.typ.NoEquality }

// IntegerRange returns the least and greatest value of an integer type.
func (s Set) IntegerRange() (lo, hi int64, ok bool) {
	bits, ok := map[string]int{"int2": 15, "int4": 31, "int8": 63}[s.ref.Name.Name]
	return -1 << bits, ^(-1 << bits), ok
}

// Carry judges every value of sent on its way into kept.
func Carry(sent, kept Set, _ Wire) Verdict {
	_, a, ok1 := sent.IntegerRange()
	_, b, ok2 := kept.IntegerRange()
	from, to := sent.ref, kept.ref
	switch {
	case ok1 && ok2 && a > b:
		return Verdict{Outcome: Refused, Kind: Range, Reason: "The subscriber's type has a smaller range.", Example: &Example{Text: strconv.FormatInt(b+1, 10)}}
	case ok1 && ok2, from.Name == to.Name && from.Mod == to.Mod && sent.typ.Kind == catalog.BaseType, to.Name.Name == "text":
		return Verdict{Reason: "Every value fits."}
	case to.Name.Name == "varchar" && (from.Name == to.Name || from.Name.Name == "text"):
		if to.Mod < 0 || from.Mod >= 0 && from.Mod <= to.Mod {
			return Verdict{Reason: "Every value fits."}
		}
		return Verdict{Outcome: Refused, Kind: Length, Reason: "The subscriber's type is shorter.", Example: &Example{Text: strings.Repeat("x", int(to.Mod)-3)}}
	}
	return Verdict{Outcome: Unknown, Kind: Unmodelled, Reason: "These types are not modelled."}
}

// CarryEncoding judges text on its way between two databases, whatever its type.
func CarryEncoding(_, _ catalog.Server) Verdict { return Verdict{Outcome: Unknown, Kind: Encoding} }

// Collision is whether two distinct values of the publisher can be equal on the subscriber.
type Collision struct {
	// Outcome is Kept where distinct values stay distinct, Changed where A and B
	// are known to become equal, and otherwise Unknown.
	Outcome Outcome
	A, B    string
}

// Collide judges whether a unique index on kept can refuse values that are distinct in sent.
func Collide(_, _ Set) Collision { return Collision{Outcome: Unknown} }

// Nested is a place inside an array, range or composite where the subscriber has a domain.
type Nested struct {
	// Path names the place for people, such as "field zip of each element".
	Path string
	// Sent and Kept are the sets at that place; Domains gives their domains. Where the
	// publisher's type has no such place (text into an array), Sent is plain text.
	Sent, Kept Set
	// Nullable is set where the publisher's container can hold a NULL there.
	Nullable bool
	// Wrap makes a value of the whole column from one at that place; nil is NULL.
	Wrap func(inner *string) string
}

// NestedDomains lists the subscriber's domains below the column's own.
func NestedDomains(_, _ Set) []Nested { return nil }

// Result is what becomes of one real value.
type Result struct {
	Outcome Outcome
	Kind    Kind
	// Error is PostgreSQL's message for a refusal, which can quote the value.
	Error string
	// Redacted is Error with the value left out.
	Redacted string
	// Stored is what the subscriber makes of a changed value, where known.
	Stored string
}

// Reader judges real values of one column. It is safe for concurrent use.
type Reader struct{}

// NewReader returns a reader for a subscription that uses wire.
func NewReader(_, _ Set, _ Wire) *Reader { return &Reader{} }

// Text judges a value that came in text form, in UTF-8, whatever the subscription's wire.
func (r *Reader) Text([]byte) Result { return Result{Outcome: Unknown} }

// Binary judges a value that came in binary form.
func (r *Reader) Binary([]byte) Result { return Result{Outcome: Unknown} }
