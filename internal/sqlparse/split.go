package sqlparse

import (
	"errors"
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"
)

// Statement is one of a script's.
type Statement struct {
	// SQL has neither the comments before it nor its semicolon.
	SQL string
	// Line is where it begins, from 1.
	Line int
	// Words are its first few tokens, in upper case.
	Words []string
}

// Split cuts a script at its semicolons. It only scans, so the grammar of any
// version will do. An error names its line.
func Split(script string) ([]Statement, error) {
	const maxWords = 3
	if strings.ContainsRune(script, 0) {
		return nil, errors.New("the text has a NUL byte")
	}
	scan, err := pg.Scan(script)
	if refusal, ok := errors.AsType[*parser.Error](err); ok {
		reason, _, _ := strings.Cut(refusal.Message, " at or near ") // what follows is the rest of the script
		return nil, fmt.Errorf("line %d: %s", LineAt(script, refusal.Cursorpos), reason)
	} else if err != nil {
		return nil, err
	}
	var statements []Statement
	var current *Statement
	line, start := 1, 0
	for _, token := range scan.GetTokens() {
		switch token.GetToken() {
		case pg.Token_SQL_COMMENT, pg.Token_C_COMMENT:
		case pg.Token_ASCII_59:
			if current != nil {
				current.SQL, current = script[start:token.GetStart()], nil
			}
		default:
			if current == nil {
				line, start = line+strings.Count(script[start:token.GetStart()], "\n"), int(token.GetStart())
				statements = append(statements, Statement{SQL: script[start:], Line: line})
				current = &statements[len(statements)-1]
			}
			// The scanner does not give the end of every kind of string.
			if end := max(token.GetStart(), token.GetEnd()); len(current.Words) < maxWords {
				current.Words = append(current.Words, strings.ToUpper(script[token.GetStart():end]))
			}
		}
	}
	return statements, nil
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
