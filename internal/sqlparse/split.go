package sqlparse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxWords = 12
	// MaxStatements bounds the statements of a script.
	MaxStatements = 500_000
)

// Statement is one of a script's, or one of psql's backslash commands.
type Statement struct {
	// SQL has neither the comments around it nor its semicolon.
	SQL string
	// Line is where it begins, from 1.
	Line int
	// Words are its first 12 tokens, with keywords and bare names in upper case.
	// Those of a backslash command are `\` and its name.
	Words []string
	// Stdin is set for COPY FROM stdin, and Data then has the lines of its rows.
	Stdin bool
	Data  string
}

// SplitError is a script that cannot be cut into statements.
type SplitError struct {
	Line   int
	Reason string
}

func (e *SplitError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Split cuts a script where psql would: at each semicolon outside quotes,
// parentheses and BEGIN ATOMIC. It only scans, so the grammar of any version will
// do. An error is a [*SplitError], and never quotes the script.
func Split(script string) ([]Statement, error) {
	s := splitter{scanner: scanner{text: script}, line: 1}
	if i := strings.IndexByte(script, 0); i >= 0 {
		return nil, &SplitError{s.lineOf(i), "the text has a NUL byte"}
	}
	for token, ok := s.next(); ok; token, ok = s.next() {
		if err := s.take(token); err != nil {
			return nil, &SplitError{s.line, err.Error()}
		}
	}
	if err := s.finish(); err != nil {
		return nil, &SplitError{s.line, err.Error()}
	}
	return s.done, nil
}

type splitter struct {
	scanner
	// line is that of the byte counted.
	line, counted int
	done          []Statement
	draft
}

// draft is the statement that is being read.
type draft struct {
	Statement
	start          int
	previous       Token
	parens, blocks int
}

// lineOf must be asked about bytes in their order.
func (s *splitter) lineOf(at int) int {
	s.line, s.counted = s.line+strings.Count(s.text[s.counted:at], "\n"), at
	return s.line
}

func (s *splitter) take(token Token) error {
	switch {
	case token.Kind == Comment:
	case token.Kind == Unterminated:
		s.lineOf(token.Start)
		return errors.New("unterminated " + opened(token.Text[0]))
	case len(s.done) == MaxStatements:
		return fmt.Errorf("more than the limit of %d statements", MaxStatements)
	case token.Text == `\`:
		line := s.restOfLine()
		name := line[:span(line, func(c byte) bool { return !strings.ContainsRune(space+`\`, rune(c)) })]
		s.done = append(s.done, Statement{SQL: strings.TrimRight(`\`+line, space), Line: s.lineOf(token.Start), Words: []string{`\`, name}})
	case token.Text == ";" && s.parens == 0 && s.blocks == 0:
		return s.finish()
	default:
		s.add(token)
	}
	return nil
}

func opened(first byte) string {
	switch first {
	case '/':
		return "/* comment"
	case '"':
		return "quoted identifier"
	case '$':
		return "dollar-quoted string"
	}
	return "quoted string"
}

func (s *splitter) add(token Token) {
	if s.Words == nil {
		s.start, s.Line = token.Start, s.lineOf(token.Start)
	}
	if len(s.Words) < maxWords {
		s.Words = append(s.Words, token.Upper())
	}
	is := func(t Token, word string) bool { return t.Kind == Word && strings.EqualFold(t.Text, word) }
	switch {
	case token.Text == "(":
		s.parens++
	case token.Text == ")":
		s.parens = max(s.parens-1, 0)
	case s.parens > 0:
	case is(token, "STDIN") && is(s.previous, "FROM") && s.Words[0] == "COPY":
		s.Stdin = true
	case is(token, "ATOMIC") && is(s.previous, "BEGIN") && s.Words[0] == "CREATE" &&
		(slices.Contains(s.Words, "FUNCTION") || slices.Contains(s.Words, "PROCEDURE")):
		s.blocks = 1
	case is(token, "END") && (s.previous.Text == ";" || is(s.previous, "ATOMIC")):
		// The END of a CASE, or a column called so, never follows these.
		s.blocks = 0
	}
	s.previous = token
}

func (s *splitter) finish() error {
	if s.Words == nil {
		return nil
	}
	s.SQL = s.text[s.start:s.previous.End()]
	if s.Stdin {
		if err := s.rows(); err != nil {
			return err
		}
	}
	if w := s.Words; len(w) == 4 && w[0] == "SET" && w[1] == "STANDARD_CONFORMING_STRINGS" {
		s.escapes = strings.EqualFold(strings.Trim(w[3], "'"), "off")
	}
	s.done, s.draft = append(s.done, s.Statement), draft{}
	return nil
}

// rows reads what follows a COPY, up to \. Without that, they could hide statements.
func (s *splitter) rows() error {
	for range Tokens(s.restOfLine()) {
		return errors.New("COPY FROM stdin must end its line, since its rows follow")
	}
	for start := s.at; s.at < len(s.text); {
		if end := s.at; strings.TrimRight(s.restOfLine(), space) == `\.` {
			s.Data = s.text[start:end]
			return nil
		}
	}
	return errors.New(`the rows of this COPY need a line \. after them`)
}

// LineAt returns the line, from 1, of a position as PostgreSQL's errors give it:
// in characters, from 1.
func LineAt(text string, position int) int {
	line := 1
	for _, r := range text {
		if position--; position <= 0 {
			break
		}
		if r == '\n' {
			line++
		}
	}
	return line
}
