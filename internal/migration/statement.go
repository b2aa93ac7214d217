package migration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/sqlparse"
)

// Place is a line of a file, from 1.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

func (p Place) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: line %d: %s", p.File, p.Line, fmt.Sprintf(format, args...))
}

// Statement is one SQL statement, and where it begins.
type Statement struct {
	Place
	// SQL has neither the comments around it nor its semicolon.
	SQL string
	// Words are its first 12 tokens, with keywords and bare names in upper case.
	Words []string
	// Stdin is set for COPY FROM stdin, and Data then has the lines of its rows.
	Stdin bool
	Data  string
}

// split cuts text, which begins at a place, into statements.
func split(at Place, text string) ([]Statement, error) {
	pieces, err := sqlparse.Split(text)
	if refusal, ok := errors.AsType[*sqlparse.SplitError](err); ok {
		return nil, Place{at.File, at.Line - 1 + refusal.Line}.errorf("%s", refusal.Reason)
	}
	statements := make([]Statement, len(pieces))
	for i, p := range pieces {
		statements[i] = Statement{Place{at.File, at.Line - 1 + p.Line}, p.SQL, p.Words, p.Stdin, p.Data}
	}
	return statements, err
}

// Begins reports whether the statement's first words are those of one of the
// forms, such as "DROP INDEX".
func (s Statement) Begins(forms ...string) bool {
	return slices.ContainsFunc(forms, func(form string) bool {
		rest := s.Words
		for word := range strings.FieldsSeq(form) {
			if len(rest) == 0 || rest[0] != word {
				return false
			}
			rest = rest[1:]
		}
		return true
	})
}

// Text returns the statement as a file for psql has it, with no final line break.
func (s Statement) Text() string {
	if !s.Stdin {
		return s.SQL + ";"
	}
	return s.SQL + ";\n" + s.Data + `\.`
}

// Exec runs the statement, with its rows if it is a COPY.
func (s Statement) Exec(ctx context.Context, conn *pgconn.PgConn) error {
	if s.Stdin {
		_, err := conn.CopyFrom(ctx, strings.NewReader(s.Data), s.SQL)
		return err
	}
	// The extended protocol refuses a second statement, should the server see one here.
	_, err := conn.ExecParams(ctx, s.SQL, nil, nil, nil, nil).Close()
	return err
}

// LineOf returns the file's line for the position in an error of PostgreSQL's.
// With no position, that is the statement's first line.
func (s Statement) LineOf(position int32) int {
	return s.Line - 1 + sqlparse.LineAt(s.SQL, int(position))
}

// Names returns every identifier and keyword once, unquoted and folded. It looks
// inside quotes too, where bodies, dynamic SQL and regclass constants are.
func (s Statement) Names() []string {
	const maxDepth = 8
	var names []string
	seen := map[string]bool{}
	var gather func(sql string, depth int)
	gather = func(sql string, depth int) {
		for token := range sqlparse.Tokens(sql) {
			switch {
			case token.Kind == sqlparse.Word || token.Kind == sqlparse.QuotedName:
				if name := token.Name(); !seen[name] {
					names, seen[name] = append(names, name), true
				}
			case depth == maxDepth:
			case token.Kind == sqlparse.Unterminated: // a body in another language
				gather(token.Text[1:], depth+1)
			case token.Kind == sqlparse.Literal:
				gather(strings.ReplaceAll(token.Inside(), "''", "'"), depth+1)
			case token.Kind == sqlparse.DollarQuoted:
				gather(token.Inside(), depth+1)
			}
		}
	}
	gather(s.SQL, 0)
	return names
}

// Parts returns an ALTER TABLE with several commands as one statement each, at
// the command's own line. Any other statement is its only part.
func (s Statement) Parts() []Statement {
	if !s.Begins("ALTER TABLE") || s.Begins("ALTER TABLE ALL IN") {
		return []Statement{s}
	}
	tokens := slices.Collect(sqlparse.Tokens(s.SQL))
	first := afterTable(tokens)
	var head strings.Builder // on one line, so that a part's lines are the file's
	for i, token := range tokens[:first] {
		if i > 0 && tokens[i-1].End() < token.Start {
			head.WriteByte(' ')
		}
		head.WriteString(token.Text)
	}
	var parts []Statement
	at, counted, depth := s.Place, 0, 0
	for i := first; i <= len(tokens); i++ {
		if i < len(tokens) && (tokens[i].Text != "," || depth > 0) {
			depth += nesting[tokens[i].Text]
			continue
		}
		if i == first {
			return []Statement{s} // for PostgreSQL to refuse
		}
		start := tokens[first].Start
		at.Line, counted = at.Line+strings.Count(s.SQL[counted:start], "\n"), start
		part, err := split(at, head.String()+" "+s.SQL[start:tokens[i-1].End()])
		if err != nil || len(part) != 1 {
			return []Statement{s}
		}
		parts, first = append(parts, part[0]), i+1
	}
	if len(parts) == 1 {
		return []Statement{s}
	}
	return parts
}

var nesting = map[string]int{"(": 1, "[": 1, ")": -1, "]": -1}

// afterTable returns the index of the token after ALTER TABLE and the table's name.
func afterTable(tokens []sqlparse.Token) int {
	i := 2
	skip := func(words ...string) bool {
		if i+len(words) > len(tokens) || !slices.EqualFunc(tokens[i:i+len(words)], words, func(t sqlparse.Token, w string) bool { return t.Upper() == w }) {
			return false
		}
		i += len(words)
		return true
	}
	skip("IF", "EXISTS")
	skip("ONLY")
	skip("(")
	for more := true; more; more = skip(".") {
		skip("U", "&")
		i++
	}
	skip(")")
	skip("*")
	return min(i, len(tokens))
}

// Alone reports whether PostgreSQL refuses the statement in a transaction block.
func (s Statement) Alone() bool {
	switch {
	case s.Begins("REINDEX"):
		return slices.ContainsFunc(s.Words, func(w string) bool {
			return slices.Contains([]string{"CONCURRENTLY", "SCHEMA", "DATABASE", "SYSTEM"}, w)
		})
	case s.Begins("ALTER TABLE"):
		var last sqlparse.Token
		for last = range sqlparse.Tokens(s.SQL) {
		}
		return last.Upper() == "CONCURRENTLY" && slices.Contains(s.Words, "DETACH")
	case s.Begins("ALTER SUBSCRIPTION"):
		return len(s.Words) > 3 && s.Words[3] == "REFRESH"
	}
	return s.Begins("CREATE INDEX CONCURRENTLY", "CREATE UNIQUE INDEX CONCURRENTLY", "DROP INDEX CONCURRENTLY", "VACUUM", "DISCARD ALL", "ALTER SYSTEM",
		"CREATE DATABASE", "DROP DATABASE", "CREATE TABLESPACE", "DROP TABLESPACE", "CREATE SUBSCRIPTION", "DROP SUBSCRIPTION")
}
