package history

import (
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

// An expression's fingerprint and text have names in them, so a rename changes
// both. This file tells such an echo from a change of the expression itself.

var token = regexp.MustCompile(`(?s)"(?:[^"]|"")*"|'(?:[^']|'')*'|[\w$\x{80}-\x{10ffff}]+|.`)

func tokens(sql string) []string { return token.FindAllString(sql, -1) }

// unquote returns a token's text, and whether it is a string constant.
func unquote(word string) (text string, constant bool) {
	if quote := word[:1]; len(word) > 1 && (quote == `"` || quote == `'`) {
		return strings.ReplaceAll(word[1:len(word)-1], quote+quote, quote), quote == `'`
	}
	return word, false
}

// swaps has, for an old word, the words that may stand in its place now.
type swaps map[string][]string

func (s swaps) add(old, now string) bool {
	if old != now && !slices.Contains(s[old], now) {
		s[old] = append(s[old], now)
	}
	return old != now
}

func (s swaps) addName(old, now catalog.Name) {
	s.add(old.Schema, now.Schema)
	s.add(old.Name, now.Name)
}

// explain reports whether two pieces of SQL differ in renamed words only.
func (s swaps) explain(before, after string, columns map[string]string) bool {
	if before == after || len(s)+len(columns) == 0 {
		return before == after
	}
	return slices.EqualFunc(tokens(before), tokens(after), func(a, b string) bool {
		old, constant := unquote(a)
		now, _ := unquote(b)
		if a == b || slices.Contains(s[old], now) {
			return true
		}
		if constant { // a regclass or an array has names inside
			return old != now && s.explain(old, now, nil)
		}
		return now != "" && columns[old] == now
	})
}

// scope is where expressions stand: in a table, or in a domain.
type scope struct {
	*comparison
	// table is as it was, and nil in a domain.
	table   *catalog.Table
	columns map[string]string
	// uneasy is set if an expression may name something renamed that it does not
	// list: the type of the column or domain that it is for, or a sequence.
	uneasy bool
}

func (c *comparison) scope(old *catalog.Table) scope {
	return scope{comparison: c, table: old, columns: c.newColumns[old.Name]}
}

// same reports whether an expression is unchanged, renames apart.
func (s scope) same(old, now *catalog.Expr) bool {
	switch {
	case old.Same(now):
		return true
	case old == nil || now == nil:
		return false
	case old.SQL != "" && now.SQL != "":
		return s.swaps.explain(old.SQL, now.SQL, s.columns)
	case !slices.Equal(lookUpAll(s.columns, old.Columns), now.Columns):
		return false
	case !slices.Equal(old.Columns, now.Columns):
		return true
	case !slices.Equal(old.Functions, now.Functions):
		return slices.EqualFunc(old.Functions, now.Functions, s.sameFunction)
	}
	return s.uneasy || s.table != nil && slices.ContainsFunc(old.Columns, func(name string) bool {
		column := s.table.Column(name)
		return column != nil && s.isStirred(column.Type)
	})
}

func (c *comparison) sameFunction(old, now catalog.Signature) bool {
	return c.swaps.explain(string(old), string(now), nil)
}

// isStirred looks through domains and arrays for a type that was stirred.
func (c *comparison) isStirred(ref *catalog.TypeRef) bool {
	for range len(c.before.Types) { // a file could hold a cycle
		if ref == nil || c.stirred[ref.Name] {
			return ref != nil
		}
		t := c.before.Type(ref.Name)
		if t == nil {
			break
		}
		ref = t.Of
	}
	return false
}

// expr notes an expression that differs.
func (s scope) expr(class Class, of subject, old, now *catalog.Expr) {
	if !s.same(old, now) {
		s.differs(class, of, exprText(old), exprText(now))
	}
}
