package sqlparse

import (
	"errors"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// Query is one SELECT that, as far as its text shows, changes and locks nothing.
type Query struct {
	// SQL is the statement without its semicolon. It may end in a comment.
	SQL string
	// Bare is set if it was written as an expression, without SELECT.
	Bare bool
	// Functions are those that it calls by name, and Relations the tables, views and WITH queries that it reads.
	Functions, Relations []Mention
	// Columns has the last part of each reference to a column, once, and [WholeRow] for a star.
	Columns []string
}

// Mention is a name in a query.
type Mention struct {
	// Schema is empty if the name is not qualified.
	Schema, Name string
	// Start is the byte of [Query.SQL] at which it begins.
	Start int
	// Aliased is set for a relation that is given another name.
	Aliased bool
}

// statementWords begin a statement, and no expression.
var statementWords = strings.Fields(`SELECT WITH VALUES TABLE INSERT UPDATE DELETE MERGE TRUNCATE COPY CREATE ALTER DROP
	GRANT REVOKE CALL DO VACUUM EXPLAIN`)

// ParseQuery parses a SELECT, or an expression, which it turns into one.
func ParseQuery(text string) (Query, error) {
	var tokens []Token
	if len(text) <= MaxBytes {
		tokens = slices.Collect(Tokens(text))
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].Text == ";" {
		text, tokens = text[:tokens[len(tokens)-1].Start], tokens[:len(tokens)-1]
	}
	q := Query{SQL: text}
	switch {
	case len(tokens) == 0 && len(text) <= MaxBytes:
		return Query{}, errors.New("the SQL is empty")
	case slices.ContainsFunc(tokens, func(t Token) bool { return t.Text == ";" }):
		return Query{}, errors.New("the text has more than one statement")
	case len(tokens) > 0 && !slices.Contains(statementWords, tokens[0].Upper()):
		q.SQL, q.Bare = "SELECT "+text, true
	}
	statement, _, err := parse("", q.SQL)
	if err != nil {
		return Query{}, err
	}
	if statement.GetSelectStmt() == nil {
		return Query{}, errors.New("the statement is not a SELECT, and only those may run")
	}
	err = protorange.Range(statement.ProtoReflect(), q.visit)
	slices.Sort(q.Columns)
	q.Columns = slices.Compact(q.Columns)
	return q, err
}

func (q *Query) visit(path protopath.Values) error {
	message, ok := path.Index(-1).Value.Interface().(protoreflect.Message)
	if !ok {
		return nil
	}
	switch node := message.Interface().(type) {
	case *pg.InsertStmt, *pg.UpdateStmt, *pg.DeleteStmt, *pg.MergeStmt:
		return errors.New("the SELECT writes in a WITH query")
	case *pg.IntoClause:
		return errors.New("SELECT INTO writes a table")
	case *pg.LockingClause:
		return errors.New("the SELECT locks rows")
	case *pg.ParamRef:
		return errors.New("the SQL has a parameter such as $1, which nothing fills")
	case *pg.RangeVar:
		q.Relations = append(q.Relations, Mention{node.GetSchemaname(), node.GetRelname(), int(node.GetLocation()), node.GetAlias() != nil})
	case *pg.FuncCall:
		parts := node.GetFuncname()
		call := Mention{Name: parts[len(parts)-1].GetString_().GetSval(), Start: int(node.GetLocation())}
		if len(parts) > 1 {
			call.Schema = parts[len(parts)-2].GetString_().GetSval()
		}
		q.Functions = append(q.Functions, call)
	case *pg.ColumnRef:
		q.Columns = append(q.Columns, node.GetFields()[len(node.GetFields())-1].GetString_().GetSval())
	}
	return nil
}
