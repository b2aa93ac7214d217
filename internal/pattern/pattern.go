// Package pattern chooses tables by name, in the manner of pg_dump -t.
//
// A pattern is "table" or "schema.table". Outside double quotes, * stands for
// any run of characters, ? for one, and A to Z fold to lower case. Unlike in
// pg_dump, a pattern with no schema matches in every schema, since no search
// path applies, and regular expressions are refused.
package pattern

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The wildcards are kept as bytes that valid UTF-8 never has.
const (
	anyRun = "\xff"
	anyOne = "\xfe"
)

// Pattern matches tables.
type Pattern struct {
	text          string
	schema, table string // globs; an empty schema matches any
}

// Parse reads one pattern.
func Parse(text string) (Pattern, error) {
	text = strings.TrimSpace(text)
	parts, err := split(text)
	switch {
	case err != nil:
		return Pattern{}, fmt.Errorf("pattern %q %w", text, err)
	case len(parts) > 2:
		return Pattern{}, fmt.Errorf("pattern %q has too many dots; write table or schema.table", text)
	case len(parts) == 2:
		return Pattern{text, parts[0], parts[1]}, nil
	}
	return Pattern{text, "", parts[0]}, nil
}

func split(text string) ([]string, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("is not valid UTF-8")
	}
	var parts []string
	var part strings.Builder
	quoted, closed := false, false
	for _, r := range text + "." {
		reopened := closed && r == '"'
		closed = quoted && r == '"'
		switch {
		case r == '"':
			if quoted = !quoted; reopened {
				part.WriteRune(r)
			}
		case quoted:
			part.WriteRune(r)
		case r == '.':
			if part.Len() == 0 {
				return nil, errors.New("has an empty part; * stands for any name")
			}
			parts = append(parts, part.String())
			part.Reset()
		case r == '*':
			part.WriteString(anyRun)
		case r == '?':
			part.WriteString(anyOne)
		case r == ',' || unicode.IsSpace(r):
			return nil, errors.New("has a comma or space; give each pattern separately, or put the name in double quotes")
		case strings.ContainsRune(`[](){}|+^\%'“”`, r):
			return nil, fmt.Errorf("has %q; the wildcards are * and ?, and an unusual name goes in double quotes", r)
		case r >= 'A' && r <= 'Z':
			part.WriteRune(unicode.ToLower(r))
		default:
			part.WriteRune(r)
		}
	}
	if quoted {
		return nil, errors.New("has a quote that is not closed")
	}
	return parts, nil
}

// String returns the pattern as it was written.
func (p Pattern) String() string { return p.text }

// Match reports whether the pattern matches the table. The names are unquoted.
func (p Pattern) Match(schema, table string) bool {
	return (p.schema == "" || glob(p.schema, schema)) && glob(p.table, table)
}

func (p Pattern) literal() (name, bool) {
	both := p.schema + p.table
	return name{p.schema, p.table}, !strings.Contains(both, anyRun) && !strings.Contains(both, anyOne)
}

// glob only ever goes back to the latest *, so its time is at worst the
// product of the lengths.
func glob(pattern, text string) bool {
	var afterRun, resume string
	inRun := false
	for text != "" {
		switch {
		case strings.HasPrefix(pattern, anyRun):
			pattern = pattern[1:]
			afterRun, resume, inRun = pattern, text, true
		case strings.HasPrefix(pattern, anyOne):
			pattern, text = pattern[1:], dropRune(text)
		case pattern != "" && pattern[0] == text[0]:
			pattern, text = pattern[1:], text[1:]
		case inRun:
			resume = dropRune(resume)
			pattern, text = afterRun, resume
		default:
			return false
		}
	}
	return strings.Count(pattern, anyRun) == len(pattern)
}

func dropRune(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}
