package sqlparse

import (
	"iter"
	"strings"
)

// TokenKind is what a token is to the scanner.
type TokenKind int

// The kinds of token.
const (
	Symbol       TokenKind = iota // one character of punctuation or of an operator
	Word                          // a keyword or a bare name
	QuotedName                    // "name"
	Literal                       // a number or a string in single quotes
	DollarQuoted                  // $tag$ … $tag$
	Comment
	Unterminated // a quote or comment that runs to the end of the text
)

// Token is a piece of SQL text.
type Token struct {
	Kind TokenKind
	// Text is as it was written, and begins at the byte Start.
	Text  string
	Start int
}

// End is the byte after the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// Upper returns a word in upper case, and any other token as it was written.
// Like PostgreSQL, it folds only ASCII.
func (t Token) Upper() string {
	if t.Kind != Word {
		return t.Text
	}
	return shift(t.Text, 'a', 'A')
}

// Name returns what a word or a quoted name is called in the catalogs.
func (t Token) Name() string {
	if t.Kind == QuotedName {
		return strings.ReplaceAll(t.Inside(), `""`, `"`)
	}
	return shift(t.Text, 'A', 'a')
}

// Inside returns what stands between a token's quotes, with its escapes as they
// are. It is empty for a token that has no quotes.
func (t Token) Inside() string {
	switch t.Kind {
	case DollarQuoted:
		n := len(dollarTag(t.Text))
		return t.Text[n : len(t.Text)-n]
	case QuotedName, Literal:
		if i := strings.IndexAny(t.Text, `'"`); i >= 0 {
			return t.Text[i+1 : len(t.Text)-1]
		}
	}
	return ""
}

func shift(text string, from, to byte) string {
	shifted := []byte(text)
	for i, c := range shifted {
		if c-from < 26 {
			shifted[i] = c - from + to
		}
	}
	return string(shifted)
}

// Tokens returns the tokens of any text, without its comments.
func Tokens(sql string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		s := scanner{text: sql}
		for token, ok := s.next(); ok; token, ok = s.next() {
			if token.Kind != Comment && !yield(token) {
				return
			}
		}
	}
}

// scanner finds where tokens end, as psql does. The parser's own scanner cannot
// be used for scripts: it takes the whole text at once, and refuses the rows of a
// COPY and the arguments of a backslash command.
type scanner struct {
	text string
	at   int
	// escapes is set while standard_conforming_strings is off.
	escapes bool
}

func (s *scanner) next() (Token, bool) {
	rest := strings.TrimLeft(s.text[s.at:], space)
	if rest == "" {
		return Token{}, false
	}
	kind, length := s.measure(rest)
	if length < 0 {
		kind, length = Unterminated, len(rest)
	}
	token := Token{kind, rest[:length], len(s.text) - len(rest)}
	s.at = token.End()
	return token, true
}

// restOfLine returns what is left of the line, and moves to the next.
func (s *scanner) restOfLine() string {
	line, _, _ := strings.Cut(s.text[s.at:], "\n")
	s.at = min(s.at+len(line)+1, len(s.text))
	return line
}

const space = " \t\n\r\f\v"

// measure returns the kind and length of text's first token, or -1 if it has no end.
func (s *scanner) measure(text string) (TokenKind, int) {
	switch c := text[0]; {
	case strings.HasPrefix(text, "--"):
		return Comment, span(text, func(c byte) bool { return c != '\n' && c != '\r' })
	case strings.HasPrefix(text, "/*"):
		return Comment, commentLength(text)
	case c == '"':
		return QuotedName, quotedLength(text, 0, false)
	case c == '\'':
		return Literal, quotedLength(text, 0, s.escapes)
	case c|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return Literal, quotedLength(text, 1, true)
	case c == '$':
		if tag := dollarTag(text); tag != "" {
			if i := strings.Index(text[len(tag):], tag); i >= 0 {
				return DollarQuoted, i + 2*len(tag)
			}
			return DollarQuoted, -1
		}
	case isLetter(c):
		return Word, span(text, func(c byte) bool { return isAlphanumeric(c) || c == '$' })
	case isAlphanumeric(c):
		return Literal, span(text, isAlphanumeric)
	}
	return Symbol, 1
}

func isLetter(c byte) bool       { return (c|0x20)-'a' < 26 || c == '_' || c >= 0x80 }
func isAlphanumeric(c byte) bool { return isLetter(c) || c-'0' < 10 }

func span(text string, in func(byte) bool) (n int) {
	for n < len(text) && in(text[n]) {
		n++
	}
	return n
}

// dollarTag returns the $tag$ that text begins with, if it does.
func dollarTag(text string) string {
	n := 1 + span(text[1:], isAlphanumeric)
	if !strings.HasPrefix(text[n:], "$") || n > 1 && !isLetter(text[1]) {
		return ""
	}
	return text[:n+1]
}

// commentLength counts nested comments, as PostgreSQL does.
func commentLength(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

func quotedLength(text string, open int, escapes bool) int {
	for i := open + 1; i < len(text); i++ {
		switch {
		case escapes && text[i] == '\\':
			i++
		case text[i] != text[open]:
		case i+1 < len(text) && text[i+1] == text[open]:
			i++
		default:
			// A string that goes on in the next line keeps its escapes.
			gap := continuation(text[i+1:])
			if !escapes || gap == 0 {
				return i + 1
			}
			i += gap
		}
	}
	return -1
}

// continuation returns the length of a line break and the quote after it, with
// the space and comments between them, or 0 if text does not begin so.
func continuation(text string) int {
	rest := strings.TrimLeft(text, space)
	for strings.HasPrefix(rest, "--") {
		rest = strings.TrimLeft(rest[span(rest, func(c byte) bool { return c != '\n' && c != '\r' }):], space)
	}
	gap := len(text) - len(rest)
	if !strings.HasPrefix(rest, "'") || !strings.ContainsAny(text[:gap], "\n\r") {
		return 0
	}
	return gap + 1
}
