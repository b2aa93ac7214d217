package migration

import (
	"fmt"
	"slices"
	"strings"
)

// Grouping is how statements are put into transactions.
type Grouping string

// The groupings. Under all but Single, a file's own BEGIN and COMMIT hold too.
const (
	ByTool      Grouping = "tool"      // as each file's tool does; also the zero value
	ByStatement Grouping = "statement" // each statement alone, as psql does
	ByFile      Grouping = "file"      // each file in one transaction
	Single      Grouping = "single"    // everything in one
)

// UnmarshalText reads a grouping's name, in any letter case.
func (g *Grouping) UnmarshalText(text []byte) error {
	switch grouping := Grouping(strings.ToLower(string(text))); grouping {
	case ByTool, ByStatement, ByFile, Single:
		*g = grouping
		return nil
	}
	return fmt.Errorf("there is no grouping %q; expected tool, statement, file or single", text)
}

// wrapping is what a tool does with statements outside the file's own BEGIN and COMMIT.
type wrapping int

const (
	// unwrapped statements commit one by one.
	unwrapped wrapping = iota
	// wrappedOnce is a BEGIN before the file: after a COMMIT in it, the rest is unwrapped.
	wrappedOnce
	// wrapped statements are always in a block; a COMMIT begins the next.
	wrapped
	// oneQuery is a file sent as one query, which PostgreSQL wraps if it has several statements.
	oneQuery
)

// group adds a section's statements to the script.
func (r *reader) group(statements []Statement, wrap wrapping) error {
	var pending []Statement
	var begun *Place
	open := wrap != unwrapped && (wrap != oneQuery || len(statements) > 1)
	commit := func() {
		if len(pending) > 0 {
			r.Script.Transactions = append(r.Script.Transactions, Transaction{pending, open})
		}
		pending = nil
	}
	for _, s := range statements {
		switch {
		case s.Begins("PREPARE TRANSACTION", "COMMIT PREPARED", "ROLLBACK PREPARED"):
			return s.errorf("two-phase commit is not supported in a migration")
		case s.Begins("BEGIN", "START TRANSACTION"):
			if slices.ContainsFunc(s.Words[1:], func(word string) bool { return !slices.Contains(modeWords, word) }) {
				return s.errorf("syntax error after %s; is a semicolon missing?", s.Words[0])
			}
			open, begun = true, &s.Place
		case s.Begins("COMMIT", "END", "ROLLBACK", "ABORT") && !slices.Contains(s.Words[:min(3, len(s.Words))], "TO"):
			if slices.ContainsFunc(s.Words[1:], func(word string) bool { return !slices.Contains(endWords, word) }) {
				return s.errorf("syntax error after %s; is a semicolon missing?", s.Words[0])
			}
			if s.Begins("ROLLBACK", "ABORT") && len(pending) > 0 {
				r.note("%s rolls back what begins at line %d, so that is left out.", s.Place, pending[0].Line)
				pending = nil
			}
			commit()
			if !open || !slices.Contains(s.Words, "CHAIN") || slices.Contains(s.Words, "NO") {
				open, begun = wrap == wrapped || wrap == oneQuery, nil
			}
		default:
			if pending = append(pending, s); !open {
				commit()
			}
		}
	}
	if begun != nil && (wrap == unwrapped || wrap == oneQuery) {
		return begun.errorf("this BEGIN has no COMMIT, so nothing after it would be kept")
	}
	commit()
	return nil
}

// What may follow BEGIN, and COMMIT or ROLLBACK. These statements never reach
// PostgreSQL, so one that has swallowed the next must be refused here.
var (
	modeWords = strings.Fields("WORK TRANSACTION ISOLATION LEVEL SERIALIZABLE REPEATABLE READ COMMITTED UNCOMMITTED WRITE ONLY NOT DEFERRABLE ,")
	endWords  = strings.Fields("WORK TRANSACTION AND NO CHAIN")
)
