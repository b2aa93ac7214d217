package logic

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// Expr is an expression over a row's columns. It is immutable, and takes its
// types from the [Row] that judges it. The zero Expr is TRUE.
type Expr struct{ node *sqlparse.Node }

func (e Expr) tree() *sqlparse.Node {
	if e.node == nil {
		return &sqlparse.Node{Op: sqlparse.Bool, Text: "true"}
	}
	return e.node
}

// Parse reads an expression as pg_get_expr writes it. Text that it does not
// understand becomes an opaque condition, which only the same text implies.
func Parse(sql string) Expr {
	n, err := sqlparse.Expr(sql)
	if err != nil {
		return unread(sql, sqlparse.Names(sql))
	}
	return Expr{n}
}

// Of is [Parse] for a catalog's expression. One whose text was never fetched is
// an opaque condition on its columns, and nil is NULL.
func Of(e *catalog.Expr) Expr {
	switch {
	case e == nil:
		return Null()
	case e.SQL != "":
		return Parse(e.SQL)
	case len(e.Columns) == 0:
		return Expr{&sqlparse.Node{Op: sqlparse.Unknown, Text: e.Fingerprint, Args: []*sqlparse.Node{sqlparse.New(sqlparse.Value)}}}
	}
	n := &sqlparse.Node{Op: sqlparse.Unknown, Text: e.Fingerprint}
	for _, name := range e.Columns {
		n.Args = append(n.Args, Col(name).node)
	}
	return Expr{n}
}

func unread(text string, names []*sqlparse.Node) Expr {
	return Expr{&sqlparse.Node{Op: sqlparse.Unknown, Text: text, Args: names}}
}

// ParseList reads comma-separated expressions, such as an index's. It returns
// nil if it does not understand them.
func ParseList(sql string) []Expr {
	nodes, _ := sqlparse.List(sql)
	var list []Expr
	for _, n := range nodes {
		list = append(list, Expr{n})
	}
	return list
}

// Col returns the value of a column.
func Col(name string) Expr { return Expr{&sqlparse.Node{Op: sqlparse.Column, Text: name}} }

// Null returns the constant NULL.
func Null() Expr { return Expr{sqlparse.New(sqlparse.Null)} }

// NotNull returns the condition of a NOT NULL constraint.
func NotNull(column string) Expr { return join(sqlparse.Distinct, Col(column), Null()) }

// And returns the conjunction, which is TRUE of nothing.
func And(conditions ...Expr) Expr { return join(sqlparse.And, conditions...) }

// Or returns the disjunction, which is FALSE of nothing.
func Or(conditions ...Expr) Expr { return join(sqlparse.Or, conditions...) }

// Not returns the negation, which is NULL of NULL.
func Not(condition Expr) Expr { return join(sqlparse.Not, condition) }

// IsTrue returns condition IS TRUE: the requirement of an index's predicate or
// a row filter, which NULL does not pass.
func IsTrue(condition Expr) Expr { return join(sqlparse.IsTrue, condition) }

// Computed returns the fact that a generated column holds its formula's value.
func Computed(column string, formula Expr) Expr {
	return Not(join(sqlparse.Distinct, Col(column), Col(column).Substitute(column, formula)))
}

func join(op sqlparse.Op, args ...Expr) Expr {
	n := sqlparse.New(op)
	for _, arg := range args {
		n.Args = append(n.Args, arg.tree())
	}
	return Expr{n}
}

// Bind puts a column in place of a domain's VALUE.
func (e Expr) Bind(column string) Expr {
	return e.replace(sqlparse.Value, "", Col(column).node)
}

// Substitute puts an expression in place of a column: the formula of a
// generated column, or the default or NULL of one that is not sent. The value
// is converted to the column's type, where the [Row] lists the column.
func (e Expr) Substitute(column string, with Expr) Expr {
	return e.replace(sqlparse.Column, column, &sqlparse.Node{Op: sqlparse.Assign, Text: column, Args: []*sqlparse.Node{with.tree()}})
}

func (e Expr) replace(op sqlparse.Op, text string, with *sqlparse.Node) Expr {
	return Expr{e.tree().Replace(func(n *sqlparse.Node) *sqlparse.Node {
		if n.Op == op && n.Text == text {
			return with
		}
		return nil
	})}
}

// Columns returns the sorted names of the columns that the expression reads.
// For text that was not understood it has every name in that text.
func (e Expr) Columns() []string { return e.tree().Columns() }

// Equal reports whether two expressions have the same canonical form. It knows
// no types: [Row.Same] also sees through casts that change nothing.
func (e Expr) Equal(other Expr) bool { return equalTrees(e.tree(), other.tree()) }

func equalTrees(a, b *sqlparse.Node) bool {
	return a.Op == b.Op && a.Schema == b.Schema && a.Text == b.Text &&
		a.Type.Schema == b.Type.Schema && a.Type.Name == b.Type.Name && a.Type.Array == b.Type.Array &&
		slices.Equal(a.Type.Mods, b.Type.Mods) && slices.EqualFunc(a.Args, b.Args, equalTrees)
}
