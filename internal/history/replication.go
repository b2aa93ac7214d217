package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pattern"
)

func (c *comparison) publications() {
	pairs := match(c.before.Publications, c.after.Publications, func(p *catalog.Publication, _ bool) string { return p.Name })
	pairs = matchAlike(pairs, func(old, now *catalog.Publication) bool {
		trial := *c
		trial.changes, trial.filter = nil, pattern.Filter{}
		trial.publication(subject{}, old, now)
		return c.numbered && len(trial.changes) == 0
	})
	for _, p := range pairs {
		s := named("publication", ident.Quote(p.latest().Name))
		if !c.presence(Publication, s, p.kind(), c.publicationDefinition(p.latest())) {
			c.rename(Publication, s, ident.Quote(p.old.Name), ident.Quote(p.now.Name))
			c.publication(s, p.old, p.now)
		}
	}
}

func (c *comparison) publication(s subject, old, now *catalog.Publication) {
	option := func(name, before, after string) {
		c.setting(Publication, s.aspect("option "+name+" of"), before, after)
	}
	option("publish", ident.Literal(old.Operations.String()), ident.Literal(now.Operations.String()))
	option("FOR ALL TABLES", onOff(old.AllTables), onOff(now.AllTables))
	option("publish_via_partition_root", onOff(old.ViaRoot), onOff(now.ViaRoot))
	option("publish_generated_columns", onOff(old.Generated), onOff(now.Generated))

	for _, p := range matchNames(old.Schemas, now.Schemas, c.schema) {
		c.membership(PublishedSchema, s, p.kind(), "schema", ident.Quote(*p.latest()), "")
	}
	for _, m := range members(c, old.Tables, now.Tables, func(t *catalog.PublishedTable) catalog.Name { return t.Name }) {
		s.table = m.latest().Name
		if !m.both() {
			c.membership(PublishedTable, s, m.kind(), "table", s.table.String(), selection(m.latest()))
			continue
		}
		in := scope{comparison: c, table: c.before.Table(m.old.Name), columns: c.newColumns[m.old.Name]}
		of := s.aspect(s.table.String() + " in")
		c.setting(ColumnList, of.aspect("column list of"), columnList(lookUpAll(in.columns, m.old.Columns)), columnList(m.now.Columns))
		in.expr(RowFilter, of.aspect("row filter of"), m.old.Filter, m.now.Filter)
	}
}

func (c *comparison) subscriptions() {
	byNumber := func(s *catalog.Subscription, _ bool) string { return c.key(int64(s.OID), s.Name) }
	for _, p := range match(c.before.Subscriptions, c.after.Subscriptions, byNumber) {
		s := named("subscription", ident.Quote(p.latest().Name))
		if !c.presence(Subscription, s, p.kind(), "to "+ident.List(p.latest().Publications)) {
			c.subscription(s, p.old, p.now)
		}
	}
}

func (c *comparison) subscription(s subject, old, now *catalog.Subscription) {
	c.rename(Subscription, s, ident.Quote(old.Name), ident.Quote(now.Name))
	option := func(name, before, after string) {
		c.setting(Subscription, s.aspect("option "+name+" of"), before, after)
	}
	option("enabled", onOff(old.Enabled), onOff(now.Enabled))
	option("slot_name", old.Slot, now.Slot)
	option("binary", onOff(old.Binary), onOff(now.Binary))
	option("disable_on_error", onOff(old.DisableOnError), onOff(now.DisableOnError))
	option("run_as_owner", onOff(old.RunAsOwner), onOff(now.RunAsOwner))
	option("two_phase", onOff(old.TwoPhase), onOff(now.TwoPhase))
	option("origin", cmp.Or(when(old.LocalOnly, "none"), "any"), cmp.Or(when(now.LocalOnly, "none"), "any"))
	sorted := func(names []string) string { return ident.List(slices.Sorted(slices.Values(names))) }
	c.setting(Subscription, s.aspect("publications of"), sorted(old.Publications), sorted(now.Publications))
	c.setting(Owner, s.aspect("owner of"), roleText(old.Owner), roleText(now.Owner))

	for _, m := range members(c, old.Tables, now.Tables, func(t *catalog.SubscribedTable) catalog.Name { return t.Name }) {
		if s.table = m.latest().Name; m.both() {
			c.setting(SubscribedTable, s.aspect("state of "+s.table.String()+" in"), string(m.old.State), string(m.now.State))
			c.setting(Denial, s.aspect("lack of rights on "+s.table.String()+" in"), denialText(m.old.Denied), denialText(m.now.Denied))
		} else {
			c.membership(SubscribedTable, s, m.kind(), "table", s.table.String(), "")
		}
	}
}

// members pairs the tables of a publication or subscription, through renames.
// It leaves out a dropped table, unless another has taken its name but not its
// place, which is easy to miss.
func members[T any](c *comparison, before, after []T, name func(*T) catalog.Name) []pair[*T] {
	pairs := match(refs(before), refs(after), func(t *T, old bool) string {
		if old {
			return lookUp(c.newTables, name(t)).String()
		}
		return name(t).String()
	})
	return slices.DeleteFunc(pairs, func(p pair[*T]) bool {
		if p.old == nil {
			return !c.admits(name(p.now))
		}
		was, is := name(p.old), lookUp(c.newTables, name(p.old))
		return !c.admits(was, is) || is.IsZero() && c.after.Table(was) == nil
	})
}

func (c *comparison) membership(class Class, of subject, kind Kind, noun, name, detail string) {
	member := subject{of.object, of.table, noun + " " + name}
	switch kind {
	case Added:
		c.add(Added, class, member, "", phrase(name, detail), "added to "+of.words+when(detail != "", ": "+clip(detail)))
	case Removed:
		c.add(Removed, class, member, phrase(name, detail), "", "removed from "+of.words)
	}
}

func (c *comparison) publicationDefinition(p *catalog.Publication) string {
	tables := slices.DeleteFunc(refs(p.Tables), func(t *catalog.PublishedTable) bool { return !c.admits(t.Name) })
	return phrase(p.Operations.String(), when(p.AllTables, "for all tables"), when(len(p.Schemas) > 0, "for schema "+ident.List(p.Schemas)),
		when(len(tables) > 0, "for table "+list(tables, func(t *catalog.PublishedTable) string { return phrase(t.Name.String(), selection(t)) })))
}

func selection(t *catalog.PublishedTable) string {
	return phrase(columnList(t.Columns), when(t.Filter != nil, "WHERE "+exprText(t.Filter)))
}

func columnList(columns []string) string { return when(len(columns) > 0, "("+ident.List(columns)+")") }

func denialText(d *catalog.Denial) string {
	if d == nil {
		return ""
	}
	lacks := []string{when(d.Schema, "schema usage"), when(d.SetRole, "set role"), when(d.Select, "select"), d.Writes.String(), when(d.RowSecurity, "bypassrls")}
	for _, p := range d.Partitions {
		lacks = append(lacks, phrase(when(p.Select, "select"), p.Writes.String(), when(p.RowSecurity, "bypassrls"), "on", p.Name.String()))
	}
	for _, s := range d.Sequences {
		lacks = append(lacks, "usage of "+s.Sequence.String())
	}
	return strings.Join(slices.DeleteFunc(lacks, func(right string) bool { return right == "" }), ", ") + " as " + ident.Quote(d.Role)
}

func roleText(r catalog.Role) string {
	return phrase(ident.Quote(r.Name), when(r.Superuser, "(superuser)"), when(r.BypassRLS && !r.Superuser, "(bypasses row security)"))
}
