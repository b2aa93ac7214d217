package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// part is a check, index, foreign key, trigger or partition key.
type part struct {
	name string
	// text is the whole definition, and shape that without exprs and function.
	text, shape string
	exprs       [2]*catalog.Expr
	function    catalog.Signature
}

func (s scope) samePart(old, now *part) bool {
	return old.shape == now.shape && s.sameFunction(old.function, now.function) &&
		s.same(old.exprs[0], now.exprs[0]) && s.same(old.exprs[1], now.exprs[1])
}

func (s scope) parts(class Class, of subject, noun string, before, after []part) {
	pairs := match(refs(before), refs(after), func(p *part, _ bool) string { return p.name })
	if s.numbered {
		pairs = matchAlike(pairs, s.samePart)
	}
	for _, p := range pairs {
		if p.both() && p.old.name == p.now.name && s.samePart(p.old, p.now) {
			continue
		}
		switch member := of.member(noun, p.latest().name); {
		case s.presence(class, member, p.kind(), p.latest().text):
		case p.old.name != p.now.name:
			s.rename(class, member, ident.Quote(p.old.name), ident.Quote(p.now.name))
		default:
			s.differs(class, member, p.old.text, p.now.text)
		}
	}
}

func checks(checks []catalog.Check) (parts []part) {
	for _, c := range checks {
		shape := phrase(when(c.NotValid && !c.NotEnforced, "NOT VALID"), when(c.NotEnforced, "NOT ENFORCED"))
		parts = append(parts, part{name: c.Name, shape: shape, text: phrase(exprText(c.Expr), shape), exprs: [2]*catalog.Expr{c.Expr}})
	}
	return parts
}

func triggers(t *catalog.Table) (parts []part) {
	for _, g := range t.Triggers {
		shape := phrase(cmp.Or(when(g.Before, "before"), "after"), g.On.String(), when(g.Columns != nil, "of some columns"),
			"for each", cmp.Or(when(g.PerRow, "row"), "statement"), "("+string(g.Fires)+")")
		parts = append(parts, part{name: g.Name, shape: shape, text: shape + " calls " + string(g.Function), function: g.Function})
	}
	return parts
}

// naming writes definitions with the names that things have now.
type naming struct {
	columns map[string]string
	*renames
}

// table keeps the old name of a table that is gone.
func (n naming) table(old catalog.Name) catalog.Name { return cmp.Or(lookUp(n.newTables, old), old) }

func (n naming) column(old string) string {
	return cmp.Or(when(old == "", "…"), ident.Quote(lookUp(n.columns, old)))
}

func (n naming) keys(index catalog.Index) string {
	return "(" + list(index.Keys, func(k catalog.IndexKey) string {
		return phrase(n.column(k.Column), when(!k.Collation.IsZero(), "COLLATE "+n.moved(k.Collation).String()),
			n.moved(k.Class).String(), when(k.Operator != "", "WITH "+k.Operator))
	}) + ")"
}

func (n naming) indexes(t *catalog.Table) (parts []part) {
	for _, x := range t.Indexes {
		kind := cmp.Or(when(x.Primary, "primary key"), when(x.Exclusion, "exclusion"), when(x.Unique, "unique"))
		shape := phrase(kind, when(x.Constraint && !x.Primary, "constraint"), when(x.Method != "btree", x.Method), n.keys(x),
			when(len(x.Include) > 0, "INCLUDE ("+list(x.Include, n.column)+")"), when(x.NullsNotDistinct, "NULLS NOT DISTINCT"),
			when(x.Deferrable, "DEFERRABLE"), when(x.Invalid, "invalid"), when(x.Unready, "unready"))
		text := phrase(withExprs(shape, x.Exprs), when(x.Predicate != nil, "WHERE "+exprText(x.Predicate)))
		parts = append(parts, part{name: x.Name, shape: shape, text: text, exprs: [2]*catalog.Expr{x.Exprs, x.Predicate}})
	}
	return parts
}

func (n naming) foreignKeys(t *catalog.Table) (parts []part) {
	for _, k := range t.ForeignKeys {
		shape := "(" + list(k.Columns, n.column) + ") references " + n.table(k.References).String()
		parts = append(parts, part{name: k.Name, shape: shape, text: shape})
	}
	return parts
}

func (n naming) partitionKey(t *catalog.Table) part {
	key := t.PartitionKey
	if key == nil {
		return part{}
	}
	shape := string(key.Strategy) + " (" + list(key.Columns, n.column) + ")"
	shape = phrase(shape, list(key.Collations, func(c catalog.Name) string { return "COLLATE " + n.moved(c).String() }))
	return part{shape: shape, text: withExprs(shape, key.Exprs), exprs: [2]*catalog.Expr{key.Exprs}}
}

// identity names an index by its keys, which a rename of the index leaves alone.
func (n naming) identity(t *catalog.Table) string {
	if i := slices.IndexFunc(t.Indexes, func(x catalog.Index) bool { return x.Identity }); i >= 0 {
		return "index on " + n.keys(t.Indexes[i])
	}
	return string(t.Identity)
}

// withExprs puts the keys that are expressions where shape has … for them.
func withExprs(shape string, exprs *catalog.Expr) string {
	switch {
	case exprs == nil:
		return shape
	case strings.Count(shape, "…") == 1:
		return strings.Replace(shape, "…", exprText(exprs), 1)
	}
	return shape + " with expressions " + exprText(exprs)
}
