package sqlparse

import (
	"slices"
	"strings"
)

// Reference is a name in a function's body. Its parts are unquoted.
type Reference struct {
	// Schema is empty where the body leaves it to the search_path.
	Schema, Name string
	// Whole is set for a table whose rows are read or written with all their columns.
	Whole bool
	// InString is set within the string of an EXECUTE, where a word may be no name at all.
	InString bool
}

// Body is what a function in SQL or PL/pgSQL seems to refer to. It comes from the
// tokens alone, so any text has one, and a variable can pass for a column.
type Body struct {
	Tables, Calls, Casts []Reference
	// Names are all that could be columns.
	Names []Reference
	// WholeTriggerRow is set where NEW or OLD is used with all its columns.
	WholeTriggerRow bool
}

// ScanBody finds the names in a function's body.
func ScanBody(text string) Body {
	var body Body
	body.scan(text, false)
	return body
}

// bodyScan is one pass over a body, or over a string that it executes.
type bodyScan struct {
	*Body
	tokens   []Token
	inString bool
	// wantTable is set where a table's name comes next, and target where a bracket after it holds its columns.
	wantTable, target bool
	// listing says, for each open bracket, whether a comma there is followed by a table.
	listing []bool
	// executing is set from EXECUTE, and raising from RAISE, to the end of the statement.
	executing, raising bool

	// tables are by the names that they go by, and rows has the names that stand for a whole row.
	tables       map[string][]Reference
	rows, locals map[string]bool
	star         bool
}

func (b *Body) scan(text string, inString bool) {
	s := bodyScan{
		Body: b, tokens: slices.Collect(Tokens(text)), inString: inString, listing: []bool{false},
		tables: map[string][]Reference{}, rows: map[string]bool{}, locals: map[string]bool{},
	}
	for i := 0; i < len(s.tokens); i++ {
		switch token := s.tokens[i]; {
		case token.Kind == Symbol:
			s.symbol(i)
		case token.Kind == Word && s.keyword(i):
		case s.isName(i):
			i = s.name(i)
		case s.executing && !inString && token.Kind == DollarQuoted:
			b.scan(token.Inside(), true)
		case s.executing && !inString:
			b.scan(strings.ReplaceAll(token.Inside(), "''", "'"), true)
		}
	}
	for alias, tables := range s.tables {
		for _, table := range tables {
			if table.Whole = table.Whole || s.star || s.rows[alias]; table.Schema != "" || !s.locals[table.Name] {
				b.Tables = append(b.Tables, table)
			}
		}
	}
	b.WholeTriggerRow = b.WholeTriggerRow || s.rows["new"] || s.rows["old"]
}

// is reports whether there is a token at i, and it is one of the keywords or symbols.
func (s *bodyScan) is(i int, texts ...string) bool {
	return i >= 0 && i < len(s.tokens) && slices.ContainsFunc(texts, func(text string) bool { return strings.EqualFold(s.tokens[i].Text, text) })
}

func (s *bodyScan) isName(i int) bool {
	return i < len(s.tokens) && (s.tokens[i].Kind == Word || s.tokens[i].Kind == QuotedName)
}

func (s *bodyScan) symbol(i int) {
	depth := len(s.listing) - 1
	switch s.tokens[i].Text {
	case "(":
		s.listing = append(s.listing, false)
		return // a table can follow, as in FROM (a JOIN b)
	case ")":
		s.listing = s.listing[:max(depth, 1)]
	case ";":
		s.listing, s.executing, s.raising = append(s.listing[:0], false), false, false
	case "*":
		s.star = s.star || s.is(i-1, "SELECT", "DISTINCT", "RETURNING", ",") && !s.is(i-3, "EXISTS")
	}
	s.wantTable, s.target = s.is(i, ",") && s.listing[depth], false
}

// keyword follows the clauses, and reports whether the word is one that it knows to be no name.
func (s *bodyScan) keyword(i int) bool {
	listing := &s.listing[len(s.listing)-1]
	switch s.tokens[i].Upper() {
	case "FROM":
		s.wantTable = !s.is(i-1, "DISTINCT")
		*listing = *listing || s.wantTable
	case "USING":
		s.wantTable = !s.is(i+1, "(") && !s.executing && !s.raising
		*listing = *listing || s.wantTable
	case "TRUNCATE":
		s.wantTable, *listing = true, true
	case "JOIN", "TABLE":
		s.wantTable = true
	case "VIEW":
		s.wantTable = s.is(i-1, "MATERIALIZED")
		return s.wantTable
	case "UPDATE":
		s.wantTable = !s.is(i-1, "FOR", "KEY", "DO") && !s.is(i+1, "SET")
	case "INTO":
		s.wantTable, s.target, *listing = s.is(i-1, "INSERT", "MERGE"), s.is(i-1, "INSERT"), false
	case "SELECT", "WITH", "VALUES", "WHERE", "GROUP", "ORDER", "HAVING", "WINDOW", "SET", "RETURNING", "LOOP":
		s.wantTable, *listing = false, false
	case "EXECUTE":
		s.executing = true
	case "RAISE":
		s.raising = true
	case "ONLY", "LATERAL", "CONCURRENTLY", "AS", "ON", "AND", "OR", "NOT", "NULL", "IS", "IN", "CASE", "WHEN", "THEN", "ELSE", "END",
		"BEGIN", "DECLARE", "IF", "RETURN", "INSERT", "DELETE":
	default:
		return false
	}
	return true
}

// name takes the dotted name that begins at first, and returns where it ends.
func (s *bodyScan) name(first int) (last int) {
	parts := []string{s.tokens[first].Name()}
	for last = first; s.is(last+1, ".") && s.isName(last+2); last += 2 {
		parts = append(parts, s.tokens[last+2].Name())
	}
	m, wantTable, target := s.reference(parts), s.wantTable, s.target
	s.wantTable, s.target = false, false
	switch {
	case s.is(last+1, "(") && !target:
		s.Calls = append(s.Calls, m)
		return last
	case wantTable:
		m.Whole = target && !s.is(last+1, "(", "AS")
		s.table(m, last)
	case s.is(last+1, "%") && s.is(last+2, "ROWTYPE"):
		s.table(m, last)
	case s.is(last+1, "%") && s.is(last+2, "TYPE") && len(parts) > 1:
		s.table(s.reference(parts[:len(parts)-1]), last)
	case s.is(last+1, "AS") && s.is(last+2, "(", "MATERIALIZED", "NOT"):
		s.locals[m.Name] = true
	case s.is(first-1, ":", "AS"):
		s.Casts = append(s.Casts, m)
	case s.is(last+1, ".") && s.is(last+2, "*"), len(parts) == 1 && s.is(first-1, "(", ",", "SELECT"):
		s.rows[m.Name] = true
	}
	// What follows FROM is a column in extract(day FROM at).
	s.Names = append(s.Names, Reference{Name: m.Name, InString: s.inString})
	return last
}

func (s *bodyScan) reference(parts []string) Reference {
	m := Reference{Name: parts[len(parts)-1], InString: s.inString}
	if len(parts) > 1 {
		m.Schema = parts[len(parts)-2]
	}
	return m
}

// table notes a table whose name ends at last, under that name and under the word after it, which may be its alias.
func (s *bodyScan) table(m Reference, last int) {
	s.tables[m.Name] = append(s.tables[m.Name], m)
	if s.is(last+1, "AS") {
		last++
	}
	if s.isName(last + 1) {
		alias := s.tokens[last+1].Name()
		s.tables[alias] = append(s.tables[alias], m)
	}
}
