// Package ident keeps names and values text: it quotes them for SQL, reads
// quoted names back, and makes them safe to print.
package ident

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Quote returns name as quote_ident writes it.
func Quote(name string) string {
	if isPlain(name) && !keywords[name] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func isPlain(name string) bool {
	for i := range len(name) {
		c := name[i]
		if letter, digit := c >= 'a' && c <= 'z' || c == '_', c >= '0' && c <= '9'; !letter && (i == 0 || !digit) {
			return false
		}
	}
	return name != ""
}

// Join quotes the parts that are not empty and joins them with dots.
func Join(parts ...string) string { return join(parts, ".") }

// List quotes the names and joins them with commas.
func List(names []string) string { return join(names, ", ") }

func join(parts []string, separator string) string {
	var b strings.Builder
	for _, part := range parts {
		if part == "" {
			continue
		}
		if b.Len() > 0 {
			b.WriteString(separator)
		}
		b.WriteString(Quote(part))
	}
	return b.String()
}

// Split reads a dotted name as SQL does: quoted parts are taken as they are,
// and others are folded to lower case.
func Split(text string) ([]string, error) {
	var parts []string
	var part []byte
	quoted := false
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) && quoted:
			return nil, fmt.Errorf("name %q has a quote that is not closed", text)
		case i == len(text) || text[i] == '.' && !quoted:
			if len(part) == 0 {
				return nil, fmt.Errorf("name %q has an empty part", text)
			}
			parts, part = append(parts, string(part)), part[:0]
		case quoted && strings.HasPrefix(text[i:], `""`):
			part = append(part, '"')
			i++
		case text[i] == '"':
			quoted = !quoted
		case !quoted && text[i] >= 'A' && text[i] <= 'Z':
			part = append(part, text[i]-'A'+'a')
		default:
			part = append(part, text[i])
		}
	}
	return parts, nil
}

// Literal returns value as a SQL string that reads the same whatever
// standard_conforming_strings says.
func Literal(value string) string {
	quoted := "'" + strings.ReplaceAll(value, "'", "''") + "'"
	if strings.Contains(value, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// Printable spells out what a terminal would obey rather than show: control
// characters, line breaks, changes of writing direction and invalid UTF-8.
func Printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// WithSuffix returns name with a suffix, and from the second on a number, cut so
// that PostgreSQL keeps all of it.
func WithSuffix(name, suffix string, n int) string {
	const longest = 63
	if n > 1 {
		suffix += strconv.Itoa(n)
	}
	return strings.ToValidUTF8(name[:min(len(name), longest-len(suffix))], "") + suffix
}
