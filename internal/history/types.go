package history

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

func (c *comparison) compareTypes() {
	for _, p := range c.types {
		t := p.latest()
		// These are in a snapshot for the sake of something that is listed itself.
		if t.Name.Schema == "pg_catalog" || t.Name.Schema == "information_schema" || t.Extension != "" ||
			t.RowOfTable || t.Kind == catalog.ArrayType || t.Kind == catalog.MultirangeType && !p.both() {
			continue
		}
		if s := named("type", t.Name.String()); !c.presence(Type, s, p.kind(), typeDefinition(t)) {
			c.compareType(s, p)
		}
	}
}

func (c *comparison) compareType(s subject, p pair[*catalog.Type]) {
	old, now := p.old, p.now
	if c.moved(old.Name) != now.Name {
		c.rename(Type, s, old.Name.String(), now.Name.String())
	}
	if old.Kind != now.Kind || !c.sameType(old.Of, now.Of) {
		c.retype(Type, s, typeDefinition(old), typeDefinition(now))
		return
	}
	in := scope{comparison: c, uneasy: c.isStirred(old.Of)}
	c.notNull(s, when(old.NotNull, "NOT NULL"), when(now.NotNull, "NOT NULL"))
	in.expr(Default, s.aspect("default of"), old.Default, now.Default)
	in.parts(Check, s, "check", checks(old.Checks), checks(now.Checks))
	c.labels(s, p)
	c.fields(s, p)
	c.setting(Type, s.aspect("abilities of"), abilities(old), abilities(now))
	c.comment(s, old.Comment, now.Comment)
}

func (c *comparison) retype(class Class, s subject, before, after string) {
	c.add(Retyped, class, s, before, after, "retyped from "+clip(before)+" to "+when(before == after, "a new ")+clip(after))
}

func (c *comparison) matchLabels(p pair[*catalog.Type]) []pair[*catalog.Label] {
	return match(refs(p.old.Labels), refs(p.now.Labels), func(l *catalog.Label, _ bool) string { return c.key(int64(l.OID), l.Text) })
}

func (c *comparison) labels(of subject, t pair[*catalog.Type]) {
	pairs := c.matchLabels(t)
	for _, p := range pairs {
		text := ident.Literal(p.latest().Text)
		switch s := of.aspect("label " + text + " of"); p.kind() {
		case Added:
			c.add(Added, Label, s, "", text, "added")
		case Removed:
			c.add(Removed, Label, s, text, "", "removed")
		default:
			c.rename(Label, s, ident.Literal(p.old.Text), text)
		}
	}
	if reordered(t.old.Labels, pairs) {
		c.differs(Label, of.aspect("order of the labels of"), list(t.old.Labels, labelText), list(t.now.Labels, labelText))
	}
}

// matchFields takes a field for renamed if another of its type has its place.
func (c *comparison) matchFields(p pair[*catalog.Type]) []pair[*catalog.Field] {
	before, after := refs(p.old.Fields), refs(p.now.Fields)
	return matchAlike(match(before, after, func(f *catalog.Field, _ bool) string { return f.Name }), func(old, now *catalog.Field) bool {
		return c.numbered && slices.Index(before, old) == slices.Index(after, now) && *old.Type == *now.Type
	})
}

func (c *comparison) fields(of subject, t pair[*catalog.Type]) {
	pairs := c.matchFields(t)
	for _, p := range pairs {
		s := of.member("field", p.latest().Name)
		if c.presence(Field, s, p.kind(), typeText(p.latest().Type)) {
			continue
		}
		c.rename(Field, s, ident.Quote(p.old.Name), ident.Quote(p.now.Name))
		if !c.sameType(p.old.Type, p.now.Type) {
			c.retype(Field, s, typeText(p.old.Type), typeText(p.now.Type))
		}
	}
	if reordered(t.old.Fields, pairs) {
		c.differs(Field, of.aspect("order of the fields of"), list(t.old.Fields, fieldText), list(t.now.Fields, fieldText))
	}
}

// reordered reports whether the items that were kept stood in another order before.
func reordered[T any](before []T, pairs []pair[*T]) bool {
	rest := refs(before)
	for _, p := range pairs {
		if p.both() {
			i := slices.Index(rest, p.old)
			if i < 0 {
				return true
			}
			rest = rest[i:]
		}
	}
	return false
}

func labelText(l catalog.Label) string { return ident.Literal(l.Text) }

func fieldText(f catalog.Field) string { return ident.Quote(f.Name) + " " + typeText(f.Type) }

func typeDefinition(t *catalog.Type) string {
	members := list(t.Labels, labelText) + list(t.Fields, fieldText)
	return phrase(string(t.Kind), when(t.Of != nil, "of "+typeText(t.Of)), when(members != "", "("+members+")"))
}

// abilities is what a base type's author can add later.
func abilities(t *catalog.Type) string {
	return when(t.Kind == catalog.BaseType, "text"+when(!t.TextOnly, ", binary")+when(!t.NoEquality, ", equality"))
}
