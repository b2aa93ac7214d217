package values

import (
	"fmt"
	"strings"
)

// A model stands for a type's input function and for the values it can send.
type model interface {
	describe() *traits
	// input says what the type's input function does with text. It refuses only
	// where that is certain, and leaves to [Set.take] whether the result still
	// means what the sender meant.
	input(text string, from source) reading
	// boundaries returns values as the type writes them, plain ones first.
	boundaries(w wish) []string
	// probes returns texts just inside and outside of what the type accepts,
	// for a sender to try if they are values of its own.
	probes() []string
	// covers reports whether it is proved that input keeps all that from sends.
	covers(from source) bool
}

// An ordered model can compare two of its values, as its btree class does.
type ordered interface {
	compare(a, b string) (order int, ok bool)
}

// class is what a type's values are about. A value that is read into another
// class has as a rule changed its meaning.
type class int8

const (
	otherClass class = iota
	stringClass
	numberClass
	booleanClass
	bytesClass
	bitsClass
	uuidClass
	lsnClass
	jsonClass
	xmlClass
	momentClass
	intervalClass
	networkClass
	macClass
	arrayClass
	rangeClass
	multirangeClass
	compositeClass
)

// equality says which differently written values a type calls equal.
type equality int8

const (
	byText equality = iota // none
	byNumber
	ignoringPadding
	ignoringCase
	byCollation
	byContent // others, such as '1 day' and '24:00:00'
)

const unbounded = -1

// traits are the facts about a type that other types' models ask for.
type traits struct {
	class    class
	equality equality
	// shortest and longest bound the text of a value, in characters.
	shortest, longest int
	// wide types can hold characters beyond ASCII, and markup.
	wide bool
	// bare types write no space, comma, quote, bracket or backslash.
	bare bool
	// form names the binary format. Types that share one read each other's
	// bytes as they would read each other's text.
	form string
	// size is the length of the binary form, or 0 where it varies.
	size int
	// binaries has the binary form of a value or two, for a type with no codec.
	binaries map[string]string
}

func (t *traits) describe() *traits { return t }
func (*traits) probes() []string    { return nil }

// A wish says which values of a sender would put a receiver to the test.
type wish struct {
	// lengths are those that a text should reach, where the type allows.
	lengths []int
	// letters should appear in a value, where the type allows.
	letters []string
	// peer is the receiver, or the zero Set.
	peer Set
}

// A source is the sender of a value, and the way by which it comes.
type source struct {
	Set
	binary bool
	// leftover is the error for bytes that the receive function leaves unread.
	// The bounds of a range are not checked for that, and have none.
	leftover string
	// hasty readers need no stored text for a value that is kept.
	hasty bool
}

func sourceOf(sent Set, wire Wire) source {
	// The publisher falls back to text for a type that has no send function.
	return source{Set: sent, binary: wire.Binary && !sent.typ.TextOnly, leftover: "incorrect binary data format"}
}

// part returns the source of an element, bound or field.
func (s source) part(set Set, leftover string) source {
	return source{Set: set, binary: s.binary, leftover: leftover, hasty: s.hasty}
}

// reading is what a receiver makes of one value.
type reading struct {
	outcome Outcome
	kind    Kind
	// stored is the value as the receiver writes it, if known is set.
	stored string
	known  bool
	// message has a %s for value wherever value is quoted.
	message, value string
	quotes         bool
}

var (
	unsure   = reading{outcome: Unknown, kind: Unmodelled}
	accepted = reading{} // kept, in a spelling that is not worked out
)

func stores(text string) reading { return reading{stored: text, known: true} }

func alters(kind Kind, stored string) reading {
	return reading{outcome: Changed, kind: kind, stored: stored, known: true}
}

func refuses(kind Kind, format string, args ...any) reading {
	return reading{outcome: Refused, kind: kind, message: fmt.Sprintf(format, args...)}
}

// refusesValue is a refusal whose message quotes a value at its last %s.
func refusesValue(kind Kind, message, value string) reading {
	return reading{outcome: Refused, kind: kind, message: message, value: value, quotes: true}
}

func badSyntax(typeName, text string) reading {
	return refusesValue(Syntax, "invalid input syntax for type "+typeName+`: "%s"`, text)
}

// errorWith returns the message with value in place of the one that it quotes.
func (r reading) errorWith(value string) string {
	at := strings.LastIndex(r.message, "%s")
	if !r.quotes || at < 0 {
		return r.message
	}
	return r.message[:at] + value + r.message[at+len("%s"):]
}

// and joins the readings of two parts of one value, the earlier first.
func (r reading) and(next reading) reading {
	known := r.known && next.known
	switch {
	case r.outcome == Refused:
	case next.outcome == Refused, next.outcome == Unknown, r.outcome == Kept, r.kind == Overhang && next.outcome == Changed:
		// A part that may be refused leaves a change in another part uncertain.
		r = next
	}
	r.known = known
	return r
}

// take says what becomes of one value of from that arrives for the set.
func (s Set) take(text string, from source) reading {
	sent, kept := from.traits(), s.traits()
	if from.binary {
		if r, decided := s.receive(text, from); decided {
			return r
		}
	}
	converted := accepted
	if sent.wide {
		if converted = convert(text, from.server.Encoding, s.server.Encoding); converted.outcome == Refused {
			return converted
		}
	}
	if sent.class != kept.class {
		from.hasty = false
	}
	r := s.model.input(text, from)
	switch {
	case r.outcome == Refused:
	case converted.outcome == Unknown:
		return converted
	case r.outcome == Unknown, sameSense(from.Set, s):
	case !r.known || r.stored != text || kept.class >= arrayClass:
		r.outcome, r.kind = Changed, Meaning
	}
	return r
}

// sameSense reports whether a value that kept accepts from sent is about the
// same thing as before, however it is now spelled.
func sameSense(sent, kept Set) bool {
	from, to := sent.traits(), kept.traits()
	switch {
	case from.class == stringClass, to.class == stringClass, to.class == xmlClass, to.class == booleanClass:
		return true
	case from.class == otherClass:
		return sameBaseType(sent, kept) || from.form == to.form
	case from.class == arrayClass:
		return alike(sent, kept)
	}
	return from.class == to.class || from.class == numberClass && to.class == jsonClass
}

func sameBaseType(a, b Set) bool {
	if a.typ.Extension != "" {
		return a.typ.Extension == b.typ.Extension && a.typ.Name.Name == b.typ.Name.Name
	}
	return a.typ.Name == b.typ.Name && b.typ.Extension == ""
}

// keeps reports whether it is proved that every value of from is kept.
func (s Set) keeps(from source) bool {
	if from.binary && !s.readsForm(from.Set) {
		// A string's bytes are the string.
		return s.traits().class == bytesClass && from.traits().form == textForm && convertible(from.server.Encoding, s.server.Encoding)
	}
	if s.model.covers(from) && (!from.traits().wide || alike(from.Set, s) || convertible(from.server.Encoding, s.server.Encoding)) {
		return true
	}
	members, all := from.members(wishOf(from.Set, s))
	if !all {
		return false
	}
	for _, member := range members {
		if s.take(member, from).outcome != Kept {
			return false
		}
	}
	return true
}

const spaces = " \t\n\r\v\f"

func trim(text string) string { return strings.Trim(text, spaces) }

// only reports whether text has no character outside of alphabet.
func only(text, alphabet string) bool { return strings.Trim(text, alphabet) == "" }

// count returns how many of the bytes of text are in alphabet.
func count(text, alphabet string) int {
	n := 0
	for i := range len(text) {
		if strings.IndexByte(alphabet, text[i]) >= 0 {
			n++
		}
	}
	return n
}

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdefABCDEF"
)
