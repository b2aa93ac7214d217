package rollout

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

func generated(sql, note string) report.Statement {
	sql = strings.TrimSuffix(sql, ";")
	return report.Statement{Statement: migration.Statement{SQL: sql, Words: strings.Fields(sql)}, Note: note}
}

func fromStep(step diff.Step, note string) report.Statement { return generated(step.SQL(), note) }

// has reports whether the statement has all of these words, in lower case.
func has(s migration.Statement, words ...string) bool {
	all := s.Names()
	return !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(all, word) })
}

func hasAny(s migration.Statement, words ...string) bool {
	return slices.ContainsFunc(s.Names(), func(name string) bool { return slices.Contains(words, name) })
}

// isSetting reports whether a statement only bears on those that follow it.
func isSetting(s migration.Statement) bool {
	return s.Begins("SET", "RESET", "SELECT SET_CONFIG", "SELECT PG_CATALOG . SET_CONFIG")
}

// isDML reports whether a statement is there to write rows.
func isDML(s migration.Statement) bool {
	return s.Begins("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "COPY") || s.Begins("WITH", "DO") && hasAny(s, "insert", "update", "delete")
}

// mayWrite reports whether a statement can send a change.
func mayWrite(s migration.Statement) bool {
	return isDML(s) || s.Begins("DO", "CALL", "SELECT") || s.Begins("CREATE TABLE") && has(s, "select")
}

// tablesOf returns the tables that a statement names, in its order. A name stands
// for the tables of all schemas, and for their partitions.
func tablesOf(s migration.Statement, snap *catalog.Snapshot) (tables []catalog.Name) {
	for _, name := range s.Names() {
		for _, t := range snap.Tables {
			for at := t; at != nil; at = snap.Table(at.PartitionOf) {
				if at.Name.Name == name && t.IsTable() {
					tables = append(tables, t.Name)
				}
			}
		}
		if len(tables) > 0 && s.Begins("INSERT", "UPDATE", "DELETE", "MERGE", "COPY") {
			break // the rest is only read
		}
	}
	return tables
}

// nullable returns an ADD COLUMN without its NOT NULL, if it has one.
func nullable(s migration.Statement) (migration.Statement, bool) {
	tokens, depth := slices.Collect(sqlparse.Tokens(s.SQL)), 0
	for i, token := range tokens {
		switch {
		case token.Text == "(":
			depth++
		case token.Text == ")":
			depth--
		case depth == 0 && i > 3 && token.Upper() == "NULL" && tokens[i-1].Upper() == "NOT" && tokens[i-2].Upper() != "IS":
			before := tokens[i-2]
			if tokens[i-3].Upper() == "CONSTRAINT" {
				before = tokens[i-4]
			}
			s.SQL = s.SQL[:before.End()] + s.SQL[token.End():]
			return s, true
		}
	}
	return s, false
}

// pack puts statements into as few transactions as PostgreSQL allows, so that the
// apply worker sees no state between them, and a file that fails can be run again.
func pack(statements []report.Statement) (batches []report.Batch) {
	if !slices.ContainsFunc(statements, func(s report.Statement) bool { return !isSetting(s.Statement) }) {
		return nil
	}
	open := false
	for _, s := range statements {
		if !open || s.Alone() {
			batches = append(batches, report.Batch{Block: !s.Alone()})
		}
		last := &batches[len(batches)-1]
		last.Statements = append(last.Statements, s)
		// A new label cannot be used before it is committed.
		open = last.Block && (!s.Begins("ALTER TYPE") || !has(s.Statement, "add", "value"))
	}
	return batches
}

// converts reports whether a change of type has a USING that is more than a cast. Rows
// that cross between the two sides' changes are then converted twice, or not at all.
func converts(s migration.Statement, column string) bool {
	tokens := slices.Collect(sqlparse.Tokens(s.SQL))
	at := slices.IndexFunc(tokens, func(t sqlparse.Token) bool { return t.Upper() == "USING" })
	if at < 0 {
		return false
	}
	rest := slices.DeleteFunc(tokens[at+1:], func(t sqlparse.Token) bool { return t.Text == "(" || t.Text == ")" })
	return len(rest) == 0 || rest[0].Name() != column || len(rest) > 1 && rest[1].Text != ":" ||
		slices.ContainsFunc(rest, func(t sqlparse.Token) bool { return t.Kind == sqlparse.Symbol && !strings.ContainsAny(t.Text, ":.,[]") })
}
