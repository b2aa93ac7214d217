package values

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// bits models bit and bit varying.
type bits struct {
	traits
	fixed bool
}

func newBits(length int, fixed bool) *bits {
	m := &bits{traits: traits{class: bitsClass, longest: unbounded, form: "bits"}}
	if length > 0 {
		m.longest, m.fixed = length, fixed
	}
	if m.fixed {
		m.shortest, m.bare = length, true
	}
	return m
}

func (m *bits) all() []string {
	if m.longest != 1 || !m.fixed {
		return nil
	}
	return []string{"1", "0"}
}

func (m *bits) boundaries(w wish) []string {
	if m.fixed {
		return []string{strings.Repeat("1", m.longest), strings.Repeat("0", m.longest), "0" + strings.Repeat("1", m.longest-1)}
	}
	var values []string
	for _, n := range append([]int{1, 0, 2, 8, 32, 64}, w.lengths...) {
		n = tighter(n, m.longest)
		values = append(values, strings.Repeat("1", n), strings.Repeat("0", n))
	}
	return values
}

func (m *bits) covers(from source) bool {
	shortest, longest := from.width()
	return from.traits().class == bitsClass && shortest >= m.shortest && tighter(longest, m.longest) == longest
}

func (m *bits) input(text string, _ source) reading {
	if text != "" && (text[0] == 'x' || text[0] == 'X') {
		return unsure
	}
	if text != "" && (text[0] == 'b' || text[0] == 'B') {
		text = text[1:]
	}
	switch {
	case m.fixed && len(text) != m.longest:
		return refuses(Length, "bit string length %d does not match type bit(%d)", len(text), m.longest)
	case m.longest != unbounded && len(text) > m.longest:
		return refuses(Length, "bit string too long for type bit varying(%d)", m.longest)
	case !only(text, "01"):
		r, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, "01"))
		return refusesValue(Syntax, `"%s" is not a valid binary digit`, string(r))
	}
	return stores(text)
}

type bytea struct{ traits }

func newBytea() *bytea {
	return &bytea{traits{class: bytesClass, shortest: len(`\x`), longest: unbounded, form: "bytea"}}
}

func (*bytea) boundaries(w wish) []string {
	values := []string{`\x61`, `\x`, `\x00`, `\xffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff`}
	for _, n := range w.lengths {
		values = append(values, `\x`+strings.Repeat("ff", n/2+1))
	}
	return values
}

func (*bytea) covers(from source) bool { return from.traits().class == bytesClass }

func (*bytea) input(text string, _ source) reading {
	if rest, isHex := strings.CutPrefix(text, `\x`); isHex {
		if len(rest)%2 == 0 && only(rest, hexDigits) {
			return stores(strings.ToLower(text))
		}
		return unsure
	}
	_, escape, found := strings.Cut(text, `\`)
	switch {
	case !found:
		r := stores(`\x` + hex.EncodeToString([]byte(text)))
		r.known = isASCII(text)
		return r
	case escape == "" || !strings.ContainsRune(`\0123`, rune(escape[0])):
		return refuses(Syntax, "invalid input syntax for type bytea")
	}
	return unsure
}

type uuid struct{ traits }

func newUUID() *uuid {
	return &uuid{traits{class: uuidClass, shortest: 36, longest: 36, bare: true, form: "uuid", size: 16}}
}

func (*uuid) boundaries(wish) []string {
	return []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"}
}

func (*uuid) covers(from source) bool { return from.traits().class == uuidClass }

func (*uuid) input(text string, _ source) reading {
	rest := text
	if len(rest) > 2 && rest[0] == '{' && rest[len(rest)-1] == '}' {
		rest = rest[1 : len(rest)-1]
	}
	var stored [36]byte
	out := stored[:0]
	for group := range 8 { // a hyphen may follow any four digits but the last
		if len(rest) < 4 || !only(rest[:4], hexDigits) {
			return badSyntax("uuid", text)
		}
		for i := range 4 {
			out = append(out, rest[i]|0x20)
		}
		if group >= 1 && group <= 4 {
			out = append(out, '-')
		}
		if rest = rest[4:]; group < 7 {
			rest = strings.TrimPrefix(rest, "-")
		}
	}
	switch {
	case rest != "":
		return badSyntax("uuid", text)
	case string(out) == text:
		return stores(text)
	}
	return stores(string(out))
}

type lsn struct{ traits }

func newLSN() *lsn {
	zero := map[string]string{"0/0": string(make([]byte, 8))}
	return &lsn{traits{class: lsnClass, shortest: 3, longest: 17, bare: true, form: "pg_lsn", size: 8, binaries: zero}}
}

func (*lsn) boundaries(wish) []string { return []string{"0/16B3748", "0/0", "FFFFFFFF/FFFFFFFF"} }
func (*lsn) covers(from source) bool  { return from.traits().class == lsnClass }

func (*lsn) input(text string, _ source) reading {
	halves := strings.Split(text, "/")
	if len(halves) != 2 || slices.ContainsFunc(halves, func(h string) bool { return h == "" || len(h) > 8 || !only(h, hexDigits) }) {
		return badSyntax("pg_lsn", text)
	}
	high, _ := strconv.ParseUint(halves[0], 16, 32)
	low, _ := strconv.ParseUint(halves[1], 16, 32)
	return stores(fmt.Sprintf("%X/%X", high, low))
}
