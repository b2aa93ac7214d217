package oracle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/sqlparse"
	"github.com/schemalag/schemalag/internal/textfile"
)

// maxScript bounds the size of a script's file.
const maxScript = 1 << 20

// Script is a mutation that a person has written, to be run as one transaction.
type Script struct {
	Path       string
	Statements []sqlparse.Statement
}

// mutations begin the statements that a script may have.
var mutations = []string{"INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "WITH", "SELECT", "CALL", "DO", "SET"}

// ReadScript reads a file of SQL. A BEGIN at its start with a COMMIT at its end is left out.
func ReadScript(path string) (Script, error) {
	text, err := textfile.Read(path, maxScript)
	if err != nil {
		return Script{}, err
	}
	statements, err := parseScript(text)
	if err != nil {
		return Script{}, fmt.Errorf("%s: %w", path, err)
	}
	return Script{path, statements}, nil
}

func parseScript(text string) ([]sqlparse.Statement, error) {
	statements, err := sqlparse.Split(text)
	if err != nil {
		return nil, err
	}
	if n := len(statements); n >= 2 && isOneOf(statements[0], "BEGIN", "BEGIN WORK", "BEGIN TRANSACTION", "START TRANSACTION") &&
		isOneOf(statements[n-1], "COMMIT", "COMMIT WORK", "COMMIT TRANSACTION", "END") {
		statements = statements[1 : n-1]
	}
	for _, s := range statements {
		switch word := s.Words[0]; {
		case word == `\`:
			return nil, fmt.Errorf("line %d: psql's backslash commands cannot be run", s.Line)
		case slices.Contains([]string{"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT"}, word):
			return nil, fmt.Errorf("line %d: the file is run as one transaction, so it can have only a plain BEGIN first with a COMMIT last", s.Line)
		case !slices.Contains(mutations, word):
			return nil, fmt.Errorf("line %d: a rerun changes rows, so each statement begins with one of %s, and not with %.20q",
				s.Line, strings.Join(mutations, ", "), word)
		}
	}
	if len(statements) == 0 {
		return nil, errors.New("it has no statement")
	}
	return statements, nil
}

func isOneOf(s sqlparse.Statement, forms ...string) bool {
	return slices.Contains(forms, strings.Join(s.Words, " "))
}
