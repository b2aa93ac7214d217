package values

import (
	"slices"
	"strings"
	"unsafe"
)

// longestParsed is the size in bytes beyond which a [Reader] judges only values
// that go into a string type.
const longestParsed = 1 << 20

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

// Reader judges real values of one column. It says [Refused] only where that is
// certain, and does not apply the constraints of domains. It is safe for
// concurrent use, and keeps no reference to the bytes that it is given.
type Reader struct {
	from source
	kept Set
	// proved is set where every value is kept.
	proved bool
	// fallback is the result for a value that the models cannot read.
	fallback Result
}

// NewReader returns a reader for a subscription that uses wire. It ignores any
// narrowing of sent, as rows can be older than the constraints.
func NewReader(sent, kept Set, wire Wire) *Reader {
	r := &Reader{from: sourceOf(sent.whole(), wire), kept: kept, fallback: Result{Outcome: Unknown, Kind: Unmodelled}}
	r.from.hasty = true
	// The proofs leave out dates beyond the year 9999, which real rows can have.
	if kept.keeps(r.from) && (!hasDates(sent) || sent.ref.Name == kept.ref.Name && sent.ref.Mod == kept.ref.Mod) {
		r.proved = true
	} else if r.from.binary {
		r.refuseByType()
	}
	return r
}

// refuseByType sets the fallback where the binary form is refused whatever the value.
func (r *Reader) refuseByType() {
	sent, kept := r.from.traits(), r.kept.traits()
	var refusal reading
	switch {
	case r.kept.typ.TextOnly:
		refusal, _ = r.kept.receive("", r.from)
	case sent.class == arrayClass && kept.class == arrayClass:
		refusal = r.kept.take("{}", r.from)
	case sent.size > 0 && kept.size > 0 && sent.size != kept.size && kept.form != "macaddr8":
		refusal = r.kept.misread(make([]byte, sent.size), r.from)
	}
	if refusal.outcome == Refused {
		r.fallback = r.result(refusal)
	}
}

func hasDates(s Set) bool {
	if outer, ok := s.model.(container); ok {
		return slices.ContainsFunc(outer.parts(), hasDates)
	}
	m, ok := s.model.(*moment)
	return ok && m.date
}

// Text judges a value that came in text form, whatever the subscription's wire.
// The text is in UTF-8, or as stored where the publisher's encoding is SQL_ASCII.
func (r *Reader) Text(data []byte) Result {
	if r.proved {
		return Result{}
	}
	if len(data) > longestParsed && r.kept.traits().class != stringClass {
		return r.fallback
	}
	// The string does not outlive the call: result copies what it keeps.
	return r.result(r.kept.take(unsafe.String(unsafe.SliceData(data), len(data)), r.from))
}

// Binary judges a value that came in binary form.
func (r *Reader) Binary(data []byte) Result {
	switch {
	case r.proved:
		return Result{}
	case r.from.traits().form == textForm:
		return r.Text(data)
	case len(data) > longestParsed:
		return r.fallback
	}
	text, ok := r.from.decode(data)
	if parsed := r.from.parse(text); ok && parsed.outcome == Kept && parsed.known {
		text = parsed.stored
	} else if !r.from.binary || r.from.traits().class < arrayClass && r.from.traits().class != momentClass {
		ok = false // the verdict may rest on a spelling that is not known
	}
	if ok {
		if result := r.result(r.kept.take(text, r.from)); result.Outcome != Unknown {
			return result
		}
	}
	if r.from.binary && !r.kept.readsForm(r.from.Set) && !r.kept.typ.TextOnly {
		if misread := r.kept.misread(data, r.from); misread.outcome == Refused {
			return r.result(misread)
		}
	}
	return r.fallback
}

func (r *Reader) result(read reading) Result {
	result := Result{Outcome: read.outcome, Kind: read.kind}
	switch {
	case read.outcome == Unknown && r.fallback.Outcome == Refused:
		return r.fallback
	case read.outcome == Refused:
		result.Error, result.Redacted = read.errorWith(abridge(read.value)), read.errorWith("…")
	case read.outcome == Changed && read.known:
		result.Stored = strings.Clone(abridge(read.stored))
	}
	return result
}
