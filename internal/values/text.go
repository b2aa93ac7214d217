package values

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemalag/schemalag/catalog"
)

// textForm is the binary format that is the text itself.
const textForm = "text"

// text models text, varchar, char(n), name and citext.
type text struct {
	traits
	limit  int  // 0 is none
	padded bool // char(n), whose trailing spaces mean nothing
	// clips is set for name, which counts bytes and cuts off what is too long.
	clips    bool
	encoding string
}

func newText(limit int, server *catalog.Server) *text {
	m := &text{limit: limit, encoding: server.Encoding}
	m.traits = traits{class: stringClass, longest: unbounded, wide: true, form: textForm}
	if limit > 0 {
		m.longest = limit
	}
	return m
}

func newPadded(limit int, server *catalog.Server) *text {
	m := newText(limit, server)
	m.padded, m.shortest, m.equality = true, limit, ignoringPadding
	return m
}

func newName(server *catalog.Server) *text {
	const nameBytes = 63
	m := newText(nameBytes, server)
	m.clips = true
	return m
}

func (m *text) boundaries(w wish) []string {
	literals := []string{"a", "A", "", "a "}
	literals = append(literals, w.letters...)
	for _, n := range w.lengths {
		if m.limit > 0 {
			n = min(n, m.limit)
		}
		if n > 0 {
			literals = append(literals, strings.Repeat("x", n), strings.Repeat("x", n-1)+" ")
		}
		if n <= longestLiteral*100 {
			for _, letter := range w.letters {
				literals = append(literals, strings.Repeat(letter, n))
			}
		}
	}
	var values []string
	for _, literal := range literals {
		if r := m.read(literal, m.encoding); r.known {
			values = append(values, r.stored)
		}
	}
	return values
}

// countsBytes reports whether the limit is one of bytes.
func (m *text) countsBytes() bool { return m.clips || m.encoding == noEncoding }

func (m *text) covers(from source) bool {
	shortest, longest := from.width()
	least, most := from.lengths()
	sent, _ := from.model.(*text)
	fromPadded := sent != nil && sent.padded
	if fromPadded && m.padded {
		longest = tighter(longest, most) // only spaces are cut
	}
	if fromPadded && !m.padded && least < sent.limit || fromPadded && !m.padded && sent.limit == 0 {
		return false
	}
	if m.limit == 0 {
		return !m.padded || fromPadded || from.traits().class != stringClass
	}
	encoding := storedEncoding(from.server.Encoding, m.encoding)
	if m.countsBytes() && from.traits().wide && longest != unbounded && (sent == nil || !sent.countsBytes() || sent.encoding != encoding) {
		longest *= bytesPerCharacter(encoding)
	}
	if m.padded && !fromPadded && (shortest < m.limit || sent != nil && least < m.limit) {
		return false
	}
	return longest != unbounded && longest <= m.limit
}

func (m *text) input(value string, from source) reading {
	r := m.read(value, storedEncoding(from.server.Encoding, m.encoding))
	sent, _ := from.model.(*text)
	fromPadded := sent != nil && sent.padded
	switch {
	case r.kind == Truncation && from.binary:
		return refuses(Length, "identifier too long")
	case r.kind == Padding && fromPadded && m.padded:
		return stores(r.stored)
	case r.kind == Padding && !fromPadded && !m.padded:
		return alters(Overhang, r.stored)
	case r.outcome == Kept && fromPadded && !m.padded && strings.HasSuffix(value, " "):
		return alters(Padding, value) // the spaces now count
	case r.outcome == Kept && !fromPadded && m.padded && m.limit == 0 && strings.HasSuffix(value, " "):
		return alters(Padding, value) // the spaces no longer count
	}
	return r
}

func (m *text) read(value, encoding string) reading {
	if m.limit == 0 || !m.padded && len(value) <= m.limit {
		return stores(value)
	}
	inBytes := m.countsBytes() && singleByte[encoding] == nil
	if inBytes && encoding != unicodeEncoding && encoding != noEncoding && !isASCII(value) {
		return reading{outcome: Unknown, kind: Encoding}
	}
	n, cut := 0, len(value)
	for i := range value {
		if !inBytes && n == m.limit || inBytes && i <= m.limit {
			cut = i
		}
		n++
	}
	if inBytes {
		n = len(value)
	}
	switch {
	case n < m.limit && m.padded:
		return alters(Padding, value+strings.Repeat(" ", m.limit-n))
	case n <= m.limit:
		return stores(value)
	case m.clips:
		return alters(Truncation, value[:cut])
	case only(value[cut:], " "):
		return alters(Padding, value[:cut])
	case m.padded:
		return refuses(Length, "value too long for type character(%d)", m.limit)
	}
	return refuses(Length, "value too long for type character varying(%d)", m.limit)
}

// char models "char", which is one byte.
type char struct {
	traits
	// escapes is set where bytes beyond ASCII are written and read as \ooo.
	escapes bool
}

func newChar(server *catalog.Server) *char {
	m := &char{escapes: server.Major() >= 15}
	m.traits = traits{class: stringClass, longest: 1, form: "char", size: 1}
	if m.escapes {
		m.longest = len(`\377`)
	}
	return m
}

func (m *char) all() []string {
	values := []string{"a", "A", ""}
	for b := 1; b < utf8.RuneSelf; b++ {
		values = append(values, string(rune((b+' ')%(utf8.RuneSelf-1)+1)))
	}
	for b := utf8.RuneSelf; m.escapes && b <= 0xff; b++ {
		values = append(values, fmt.Sprintf(`\%o`, b))
	}
	return values
}

func (m *char) boundaries(wish) []string { return m.all() }

func (m *char) covers(from source) bool {
	sent, ok := from.model.(*char)
	return ok && (m.escapes || !sent.escapes || from.binary)
}

func (m *char) input(value string, from source) reading {
	if len(value) == len(`\377`) && value[0] == '\\' && only(value[1:], "01234567") {
		b, err := strconv.ParseUint(value[1:], 8, 8)
		switch {
		case from.binary && from.traits().form == m.form:
			return accepted
		case !m.escapes && from.traits().form == m.form:
			return alters(Version, `\`)
		case m.escapes && err == nil && b >= utf8.RuneSelf:
			return stores(value)
		case m.escapes:
			return unsure
		}
	}
	switch {
	case value != "" && value[0] >= utf8.RuneSelf:
		return reading{outcome: Changed, kind: Truncation}
	case len(value) > 1:
		return alters(Truncation, value[:1])
	}
	return stores(value)
}
