package values

import (
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalag/schemalag/catalog"
)

// Types below this identifier have the same one in every cluster. Binary arrays
// and records name the types of their parts, and only these are compared.
const firstUnstableOID catalog.OID = 10000

// readsForm reports whether the set's receive function reads the binary form of
// sent as its input function would read the text.
func (s Set) readsForm(sent Set) bool {
	from, to := sent.traits(), s.traits()
	return !s.typ.TextOnly && to.form != "" && (from.form == to.form || from.form == "macaddr" && to.form == "macaddr8")
}

// ReadsAsText reports whether the set makes the same of sent's bytes as of its text.
func (s Set) ReadsAsText(sent Set) bool {
	if m, ok := s.model.(*text); !s.readsForm(sent) || ok && m.clips { // a name that is too long is cut as text only
		return false
	}
	to, isContainer := s.model.(container)
	from, ok := sent.model.(container)
	if !isContainer || !ok {
		return isContainer == ok
	}
	for i, part := range to.parts()[:min(len(to.parts()), len(from.parts()))] {
		if !receivesPart(from.parts()[i], part, to) || !part.ReadsAsText(from.parts()[i]) {
			return false
		}
	}
	return true
}

// misreadsBounds reports whether a range, at any depth, takes another type's bytes
// for its bounds. Some pair of those can then be out of order, or out of range.
func misreadsBounds(sent, kept Set) (found bool) {
	walk(Nested{Sent: sent, Kept: kept}, func(place Nested) {
		found = found || place.Kept.traits().class == rangeClass && !place.Kept.ReadsAsText(place.Sent)
	})
	return found
}

// refusedPart returns the error of an array (column -1) or record that rejects
// a part by its type, whatever its value.
func refusedPart(sent, kept Set, column int) (reading, bool) {
	from, to := sent.oid(), kept.oid()
	switch {
	case sent.typ.TextOnly:
		return refuses(BinaryFormat, "no binary output function available for type %s", sent.declared.SQL), column < 0
	case from == to || from >= firstUnstableOID || to >= firstUnstableOID:
		return accepted, false
	case column < 0:
		return refuses(BinaryFormat, "binary data has array element type %d (%s) instead of expected %d (%s)",
			from, plainName(sent), to, plainName(kept)), true
	}
	return refuses(BinaryFormat, "binary data has type %d (%s) instead of expected %d (%s) in record column %d",
		from, plainName(sent), to, plainName(kept), column+1), true
}

// plainName returns a built-in type's name without its typmod.
func plainName(s Set) string {
	before, rest, _ := strings.Cut(s.declared.SQL, "(")
	_, after, _ := strings.Cut(rest, ")")
	if before == "bpchar" {
		return "character"
	}
	return before + after
}

// receivesPart reports whether a container's receive function lets a part through by its type.
func receivesPart(sent, kept Set, outer container) bool {
	_, refused := refusedPart(sent, kept, -1)
	class := outer.describe().class
	return !sent.typ.TextOnly && (!refused || class == rangeClass || class == multirangeClass)
}

// receive judges a value whose binary form is not one that the set reads.
func (s Set) receive(text string, from source) (r reading, decided bool) {
	switch {
	case from.typ.TextOnly:
		return refuses(BinaryFormat, "no binary output function available for type %s", from.declared.SQL), true
	case s.typ.TextOnly:
		return refuses(BinaryFormat, "no binary input function available for type %s", s.declared.SQL), true
	case s.readsForm(from.Set):
		return r, false
	}
	data, ok := from.send(text)
	if !ok {
		if size := from.traits().size; size > 0 && s.traits().size > size && s.traits().form != "macaddr8" {
			return s.misread(make([]byte, size), from), true
		}
		return unsure, true
	}
	r = s.misread(data, from)
	if r.outcome == Changed && (r.known && r.stored == text || s.traits().class == bytesClass && from.traits().form == textForm) {
		r.outcome, r.kind = Kept, ""
	}
	return r, true
}

var (
	tooShort = refuses(BinaryFormat, "insufficient data left in message")
	noData   = refuses(BinaryFormat, "no data left in message")
	// misreading is a value that the receiver made of another type's bytes.
	misreading = reading{outcome: Changed, kind: BinaryFormat}
)

// misread says what the set's receive function makes of another type's bytes.
func (s Set) misread(data []byte, from source) reading {
	t := s.traits()
	switch {
	case t.form == textForm:
		return s.misreadText(data, from)
	case t.class == bytesClass:
		return misreading
	case t.size == 0:
		return misreadHeader(s, data)
	case len(data) == 0 && t.size == 1, len(data) < t.size && t.class == macClass && len(data) != 6:
		return noData
	case len(data) < t.size && t.class != macClass && (t.form != "timetz" || len(data) < 8):
		return tooShort
	}
	if r := outOfRange(t.form, data); r.outcome != Kept {
		return r
	}
	if len(data) > t.size && from.leftover != "" {
		return refuses(BinaryFormat, "%s", from.leftover)
	}
	r := misreading
	if text, ok := s.decode(data[:min(len(data), t.size)]); ok {
		parsed := s.parse(text)
		r.stored, r.known = parsed.stored, parsed.known
	} else if t.form == "char" && data[0] > 0 && data[0] < utf8.RuneSelf {
		r.stored, r.known = string(data[:1]), true
	}
	return r
}

func (s Set) misreadText(data []byte, from source) reading {
	r := validate(string(data), s.server.Encoding)
	if r.outcome == Kept || r.outcome == Unknown && isASCII(string(data)) {
		r = s.model.input(string(data), source{Set: from.asText(), binary: true})
	}
	if r.outcome == Kept {
		r.outcome = Changed
	}
	if r.outcome != Unknown {
		r.kind = BinaryFormat
	}
	return r
}

// outOfRange applies the checks of the receive functions of fixed-size types.
func outOfRange(form string, data []byte) reading {
	const (
		firstDay, endOfDays           = -2451545, 2145031949
		firstMicro, endOfMicros       = -211813488000000000, 9223371331200000000
		microsPerDay            int64 = 24 * microsPerHour
	)
	switch form {
	case "date":
		if n := int32At(data, 0); (n < firstDay || n >= endOfDays) && n != math.MinInt32 && n != math.MaxInt32 {
			return refuses(BinaryFormat, "date out of range")
		}
	case "timestamp":
		if n := int64At(data); (n < firstMicro || n >= endOfMicros) && n != math.MinInt64 && n != math.MaxInt64 {
			return refuses(BinaryFormat, "timestamp out of range")
		}
	case "time", "timetz":
		if n := int64At(data); n < 0 || n > microsPerDay {
			return refuses(BinaryFormat, "time out of range")
		}
		if form == "timetz" && len(data) < 12 {
			return tooShort
		}
		if form == "timetz" && max(int32At(data, 8), -int32At(data, 8)) >= 16*3600 {
			return refuses(BinaryFormat, "time zone displacement out of range")
		}
	case "interval":
		if hours := int64At(data) / microsPerHour; max(hours, -hours) > math.MaxInt32 {
			return unsure // older versions store these, and cannot write them
		}
	case "line", "circle":
		return unsure // these check their floats
	}
	return accepted
}

// misreadHeader applies the first checks of the types whose size varies. Bytes
// that pass them are rare, and stay unknown.
func misreadHeader(s Set, data []byte) reading {
	refusal := func(format string, args ...any) reading { return refuses(BinaryFormat, format, args...) }
	switch form := s.traits().form; {
	case form == "jsonb", form == " jsonpath", form == "ltree ltree":
		if len(data) == 0 {
			return tooShort
		}
		if data[0] != 1 {
			colon := map[string]string{"jsonpath": ":"}[s.typ.Name.Name]
			return refusesValue(BinaryFormat, "unsupported "+s.typ.Name.Name+" version number"+colon+" %s", strconv.Itoa(int(data[0])))
		}
	case form == "inet":
		if len(data) == 0 {
			return noData
		}
		if data[0] != 2 && data[0] != 3 {
			return refusal(`invalid address family in external "%s" value`, s.typ.Name.Name)
		}
	case form == "numeric":
		return misreadNumeric(data)
	case form == "range":
		const empty, noLower, noUpper = 0x01, 0x08, 0x10
		switch {
		case len(data) == 0:
			return noData
		case data[0]&empty != 0 || data[0]&noLower != 0 && data[0]&noUpper != 0:
			if len(data) > 1 {
				return refusal("invalid message format")
			}
		case len(data) < 5 || int32At(data, 1) < 0 || int32At(data, 1) > len(data)-5:
			return tooShort
		}
	case slices.Contains([]string{"array", "record", "bits", "multirange", "polygon", " tsvector", "hstore hstore"}, form):
		return misreadCount(s, data)
	}
	return unsure
}

func misreadNumeric(data []byte) reading {
	const header = 8
	if len(data) >= 6 && !slices.Contains([]uint16{0, 0x4000, 0xc000, 0xd000, 0xf000}, binary.BigEndian.Uint16(data[4:])) {
		return refuses(BinaryFormat, `invalid sign in external "numeric" value`)
	}
	if len(data) < header || len(data) == header && data[6] < 0x40 && binary.BigEndian.Uint16(data) > 0 {
		return tooShort
	}
	if len(data) != header+2*int(binary.BigEndian.Uint16(data)) {
		return refuses(BinaryFormat, "incorrect binary data format")
	}
	return unsure
}

// misreadCount is for the forms that start with a count of what follows.
func misreadCount(s Set, data []byte) reading {
	if len(data) < 4 {
		return tooShort
	}
	n := int32At(data, 0)
	switch m := s.model.(type) {
	case *array:
		const mostDimensions, header = 6, 12
		switch {
		case n < 0:
			return refusesValue(BinaryFormat, "invalid number of dimensions: %s", strconv.Itoa(n))
		case n > mostDimensions:
			return refusesValue(BinaryFormat, "number of array dimensions (%s) exceeds the maximum allowed (6)", strconv.Itoa(n))
		case len(data) >= 8 && int32At(data, 4) != 0 && int32At(data, 4) != 1:
			return refuses(BinaryFormat, "invalid array flags")
		case len(data) < header:
			return tooShort
		}
	case *composite:
		if n != len(m.sets) {
			return refusesValue(BinaryFormat, "wrong number of columns: %s, expected "+strconv.Itoa(len(m.sets)), strconv.Itoa(n))
		}
		if len(data) < 4+8*n {
			return tooShort
		}
	case *bits:
		if m.fixed && n != m.longest && n >= 0 && n < longestText {
			return refusesValue(BinaryFormat, "bit string length %s does not match type bit("+strconv.Itoa(m.longest)+")", strconv.Itoa(n))
		}
		if n > 8*(len(data)-4) && n < longestText && tighter(n, m.longest) == n {
			return tooShort
		}
	default:
		if n > 0 && n < 1<<16 && len(data) == 4 && s.traits().form != " tsvector" {
			return tooShort
		}
	}
	if n == 0 && len(data) > 4 && s.traits().class == multirangeClass {
		return refuses(BinaryFormat, "invalid message format")
	}
	if n == 0 && len(data) > 4 && s.traits().class != arrayClass && s.traits().form != "polygon" {
		return refuses(BinaryFormat, "incorrect binary data format")
	}
	return unsure
}

func int32At(data []byte, at int) int { return int(int32(binary.BigEndian.Uint32(data[at:]))) }
func int64At(data []byte) int64       { return int64(binary.BigEndian.Uint64(data)) }
