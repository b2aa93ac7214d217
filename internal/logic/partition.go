package logic

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// Partitions returns, for the bounds of all of one table's partitions, the
// condition that each puts on the key. A condition is never NULL. That of a
// DEFAULT is that no other holds.
func Partitions(key *catalog.PartitionKey, bounds []string) []Expr {
	parts := keyParts(key)
	conditions := make([]Expr, len(bounds))
	var others []Expr
	fallback := -1
	for i, text := range bounds {
		bound, err := sqlparse.ParseBound(text)
		switch {
		case err == nil && bound.Default:
			fallback = i
			continue
		case err != nil || len(parts) == 0 || bound.From != nil && len(bound.From) != len(parts):
			conditions[i] = IsTrue(unread(text, parts))
		default:
			conditions[i] = Expr{within(parts, bound)}
		}
		others = append(others, conditions[i])
	}
	if fallback >= 0 {
		conditions[fallback] = Not(Or(others...))
	}
	return conditions
}

// Routed returns the condition that one of the partitions takes a row. It is
// the Or of [Partitions], and quicker where there is a DEFAULT.
func Routed(key *catalog.PartitionKey, bounds []string) Expr {
	if slices.ContainsFunc(bounds, func(bound string) bool { return strings.EqualFold(bound, "DEFAULT") }) {
		return Expr{}
	}
	return Or(Partitions(key, bounds)...)
}

func keyParts(key *catalog.PartitionKey) []*sqlparse.Node {
	if key == nil {
		return nil
	}
	var exprs []Expr
	if key.Exprs != nil {
		exprs = ParseList(key.Exprs.SQL)
	}
	parts := make([]*sqlparse.Node, len(key.Columns))
	for i, name := range key.Columns {
		switch {
		case name != "":
			parts[i] = Col(name).node
		case len(exprs) > 0:
			parts[i], exprs = exprs[0].node, exprs[1:]
		default:
			parts[i] = unread("partition key "+strconv.Itoa(i+1), []*sqlparse.Node{Of(key.Exprs).node}).node
		}
	}
	return parts
}

func within(key []*sqlparse.Node, bound sqlparse.Bound) *sqlparse.Node {
	number := func(n int) *sqlparse.Node { return &sqlparse.Node{Op: sqlparse.Number, Text: strconv.Itoa(n)} }
	present := func(part *sqlparse.Node) *sqlparse.Node { return sqlparse.New(sqlparse.Distinct, part, Null().node) }
	switch {
	case bound.Modulus > 0:
		return sqlparse.New(sqlparse.Hash, append([]*sqlparse.Node{number(bound.Modulus), number(bound.Remainder)}, key...)...)
	case bound.In != nil:
		list, either := sqlparse.New(sqlparse.Array), sqlparse.New(sqlparse.Or)
		for _, item := range bound.In {
			if item.Op == sqlparse.Null {
				either.Args = append(either.Args, sqlparse.New(sqlparse.Not, present(key[0])))
			} else {
				list.Args = append(list.Args, quoted(item))
			}
		}
		listed := &sqlparse.Node{Op: sqlparse.Any, Text: "=", Args: []*sqlparse.Node{key[0], list}}
		either.Args = append(either.Args, sqlparse.New(sqlparse.IsTrue, listed))
		return either
	}
	all := sqlparse.New(sqlparse.And)
	for _, part := range key {
		all.Args = append(all.Args, present(part))
	}
	all.Args = append(all.Args, atLeast(key, bound.From), sqlparse.New(sqlparse.Not, atLeast(key, bound.To)))
	return all
}

// quoted makes a bound's number take the key's type, as a quoted one does.
func quoted(n *sqlparse.Node) *sqlparse.Node {
	if n.Op == sqlparse.Number {
		return &sqlparse.Node{Op: sqlparse.String, Text: n.Text}
	}
	return n
}

// atLeast compares a key with one end of a range, column by column.
func atLeast(key []*sqlparse.Node, end []sqlparse.Limit) *sqlparse.Node {
	if end[0].Value == nil {
		return &sqlparse.Node{Op: sqlparse.Bool, Text: strconv.FormatBool(!end[0].Max)}
	}
	limit := quoted(end[0].Value)
	reaches := sqlparse.Compare(key[0], ">=", limit)
	if len(key) == 1 {
		return reaches
	}
	return sqlparse.New(sqlparse.And, reaches,
		sqlparse.New(sqlparse.Or, sqlparse.Compare(key[0], ">", limit), atLeast(key[1:], end[1:])))
}
