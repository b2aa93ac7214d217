package history

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

func (c *comparison) admits(names ...catalog.Name) bool {
	return slices.ContainsFunc(names, func(n catalog.Name) bool { return !n.IsZero() && c.filter.Admits(n.Schema, n.Name) })
}

func (c *comparison) compareTables() {
	start := len(c.changes)
	for _, p := range c.tables {
		t := p.latest()
		if !c.admits(t.Name) && (p.old == nil || !c.admits(p.old.Name)) {
			continue
		}
		s := named(string(t.Kind), t.Name.String())
		s.table = t.Name
		if p.both() {
			c.compareTable(s, p)
		} else {
			c.presence(Table, s, p.kind(), tableDefinition(t))
		}
	}
	c.changes = append(c.changes[:start], c.withoutInherited(c.changes[start:])...)
}

func (c *comparison) compareTable(s subject, p pair[*catalog.Table]) {
	old, now, in := p.old, p.now, c.scope(p.old)
	if c.moved(old.Name) != now.Name {
		c.rename(Table, s, old.Name.String(), now.Name.String())
	}
	c.setting(Table, s.aspect("kind of"), phrase(when(old.Unlogged, "unlogged"), string(old.Kind)), phrase(when(now.Unlogged, "unlogged"), string(now.Kind)))
	for _, column := range c.matchColumns(p) {
		member := s.member("column", column.latest().Name)
		if column.both() {
			in.column(member, column.old, column.now, old.Name.Schema != now.Name.Schema)
		} else {
			c.presence(Column, member, column.kind(), columnDefinition(*column.latest()))
		}
	}
	was, is := naming{in.columns, &c.renames}, naming{nil, &renames{}}
	in.parts(Check, s, "check", checks(old.Checks), checks(now.Checks))
	in.parts(Index, s, "index", was.indexes(old), is.indexes(now))
	in.parts(ForeignKey, s, "foreign key", was.foreignKeys(old), is.foreignKeys(now))
	in.parts(Trigger, s, "trigger", triggers(old), triggers(now))
	c.setting(ReplicaIdentity, s.aspect("replica identity of"), was.identity(old), is.identity(now))
	in.family(s, was, is, p)
	c.setting(RowSecurity, s.aspect("row security of"), rowSecurity(old), rowSecurity(now))
	c.setting(Owner, s.aspect("owner of"), ident.Quote(old.Owner), ident.Quote(now.Owner))
	c.comment(s, old.Comment, now.Comment)
}

func (c *comparison) matchColumns(p pair[*catalog.Table]) []pair[*catalog.Column] {
	return match(refs(p.old.Columns), refs(p.now.Columns), func(k *catalog.Column, _ bool) string { return c.key(int64(k.Number), k.Name) })
}

// column compares a column. A table that moved took its sequences along.
func (s scope) column(of subject, old, now *catalog.Column, moved bool) {
	s.rename(Column, of, ident.Quote(old.Name), ident.Quote(now.Name))
	if !s.sameType(old.Type, now.Type) {
		s.retype(Column, of, typeText(old.Type), typeText(now.Type))
	}
	s.notNull(of, notNull(old), notNull(now))
	s.uneasy = moved || s.isStirred(old.Type)
	switch {
	case old.Generated == now.Generated && s.same(old.Default, now.Default):
	case old.Generated == "" && now.Generated == "":
		s.differs(Default, of.aspect("default of"), exprText(old.Default), exprText(now.Default))
	default:
		s.differs(Generated, of.aspect("generation of"), generation(old), generation(now))
	}
	s.comment(of, old.Comment, now.Comment)
}

// family compares how a table is partitioned, and what it is a child of.
func (s scope) family(of subject, was, is naming, p pair[*catalog.Table]) {
	old, now := p.old, p.now
	if before, after := was.partitionKey(old), is.partitionKey(now); !s.samePart(&before, &after) {
		s.differs(Partition, of.aspect("partition key of"), before.text, after.text)
	}
	switch before, after := partitionOf(old), partitionOf(now); {
	case was.table(old.PartitionOf) == now.PartitionOf && s.swaps.explain(old.Bound, now.Bound, nil):
	case before == "":
		s.add(Added, Partition, of, "", after, "attached as "+clip(after))
	case after == "":
		s.add(Removed, Partition, of, before, "", "detached from "+old.PartitionOf.String())
	default:
		s.differs(Partition, of, before, after)
	}
	parents := func(n naming, t *catalog.Table) string {
		return list(t.Inherits, func(parent catalog.Name) string { return n.table(parent).String() })
	}
	s.setting(Inheritance, of.aspect("parents of"), parents(was, old), parents(is, now))
}

// withoutInherited drops the changes that PostgreSQL passed down from a parent.
func (c *comparison) withoutInherited(changes []Change) []Change {
	passed := []Class{Column, NotNull, Default, Generated, Check, Index, ForeignKey, Trigger}
	as := func(change Change, table catalog.Name) Change {
		change.Object = change.Object[len(change.Table.String()):]
		if change.Class == Index && change.Kind != Renamed { // a partition's has a name of its own
			change.Object = ""
		}
		change.Table, change.Line = table, ""
		return change
	}
	seen := make(map[Change]bool, len(changes))
	for _, change := range changes {
		seen[as(change, change.Table)] = true
	}
	return slices.DeleteFunc(changes, func(change Change) bool {
		t := c.after.Table(change.Table)
		return t != nil && slices.Contains(passed, change.Class) && (seen[as(change, t.PartitionOf)] ||
			change.Class != Index && slices.ContainsFunc(t.Inherits, func(parent catalog.Name) bool { return seen[as(change, parent)] }))
	})
}

func tableDefinition(t *catalog.Table) string {
	if !t.PartitionOf.IsZero() {
		return partitionOf(t)
	}
	return list(t.Columns, func(c catalog.Column) string { return ident.Quote(c.Name) + " " + columnDefinition(c) })
}

func columnDefinition(c catalog.Column) string {
	return phrase(typeText(c.Type), notNull(&c), generation(&c))
}

func notNull(c *catalog.Column) string {
	return when(c.NotNull, "NOT NULL"+when(c.NotValid, " NOT VALID"))
}

func generation(c *catalog.Column) string {
	switch {
	case c.Computed():
		return phrase(string(c.Generated), "as", exprText(c.Default))
	case c.Default != nil:
		return "default " + exprText(c.Default)
	}
	return string(c.Generated)
}

func partitionOf(t *catalog.Table) string {
	return when(!t.PartitionOf.IsZero(), phrase("partition of", t.PartitionOf.String(), t.Bound))
}

func rowSecurity(t *catalog.Table) string {
	return onOff(t.RowSecurity) + when(t.ForceRowSecurity, ", forced")
}
