package diff

import (
	"iter"
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// Replication matches by name, so a rename looks like a drop and an add. It must
// not be repaired as one: the old rows' values would be left behind. OIDs and
// attribute numbers survive a rename, and tell the two apart.

// earlier yields the older snapshots of a side's database.
func (c *comparison) earlier(s *side) iter.Seq[*catalog.Snapshot] {
	c.result.WantsHistory = true
	c.remarks++
	return func(yield func(*catalog.Snapshot) bool) {
		for _, file := range c.Earlier {
			old := file.Publisher
			if s == c.sub {
				old = file.Subscriber
			}
			if old != nil && old.Server.SystemID == s.Server.SystemID && old.Server.Database == s.Server.Database && !yield(old) {
				return
			}
		}
	}
}

// formerly returns the older forms of a side's table.
func (c *comparison) formerly(s *side, t *catalog.Table) []*catalog.Table {
	var forms []*catalog.Table
	for old := range c.earlier(s) {
		if same := old.Table(t.Name); same != nil && same.OID == t.OID {
			forms = append(forms, same)
		} else if i := slices.IndexFunc(old.Tables, func(o *catalog.Table) bool { return o.OID == t.OID }); i >= 0 {
			forms = append(forms, old.Tables[i])
		}
	}
	return forms
}

// formerTable returns the subscribed table that is the sent one under another
// name, or nil. Equal columns are no evidence, as last month's table has them
// too; an index that has kept its name is.
func (p *path) formerTable() *catalog.Table {
	if p.orphans == nil {
		p.orphans = []*catalog.Table{}
		for _, to := range p.sub.Tables {
			if _, subscribed := p.subscribed[to.Name]; subscribed && p.sentAs(to.Name) == nil {
				p.orphans = append(p.orphans, to)
			}
		}
	}
	for _, to := range p.orphans {
		if p.pub.Table(to.Name) != nil {
			continue
		}
		if wasNamed(p.formerly(p.pub, p.from.Table), to.Name) || wasNamed(p.formerly(p.sub, to), p.from.Name) || shareIndex(p.from.Table, to) {
			return to
		}
	}
	return nil
}

func wasNamed(forms []*catalog.Table, name catalog.Name) bool {
	return slices.ContainsFunc(forms, func(t *catalog.Table) bool { return t.Name == name })
}

func shareIndex(a, b *catalog.Table) bool {
	return (a.Name.Schema == b.Name.Schema || a.Name.Name == b.Name.Name) && a.Bound == b.Bound &&
		slices.ContainsFunc(a.Indexes, func(x catalog.Index) bool {
			return slices.ContainsFunc(b.Indexes, func(y catalog.Index) bool { return x.Name == y.Name })
		})
}

func (c *comparison) renameTable(old, name catalog.Name) []Step {
	steps := []Step{drain(tableObject(old))}
	if old.Schema != name.Schema {
		steps = slices.Concat(c.createSchema(name.Schema), steps, []Step{{Side: Subscriber, Action: MoveTable, Object: tableObject(old), Name: name.Schema}})
		old.Schema = name.Schema
	}
	if old != name {
		steps = append(steps, Step{Side: Subscriber, Action: RenameTable, Object: tableObject(old), Name: name.Name})
	}
	return steps
}

func drain(object Object) Step {
	return Step{Side: Subscriber, Action: Wait, Object: object, Note: "Wait until the changes sent under the old name have been applied."}
}

// formerColumn returns the subscriber's column that is the sent one under
// another name, or nil. sure is set where history shows the rename.
func (p *path) formerColumn(from *catalog.Column) (former *catalog.Column, sure bool) {
	for i := range p.to.Columns {
		to := &p.to.Columns[i]
		if p.from.Column(to.Name) != nil || to.Computed() {
			continue
		}
		pubForms, subForms := p.formerly(p.pub, p.from.Table), p.formerly(p.sub, p.to)
		sentWas, keptWas := numberOf(pubForms, to.Name), numberOf(subForms, from.Name)
		switch {
		case sentWas == from.Number || keptWas == to.Number:
			return to, true
		case sentWas != 0 || keptWas != 0: // history knows it for another column
		case to.Number == from.Number && (to.Type.SQL == from.Type.SQL || p.bothKeys(from, to)) && p.numberedAlike() && !addedApart(pubForms, from):
			former = to
		}
	}
	return former, false
}

// bothKeys reports whether each column is in its side's primary key.
func (p *path) bothKeys(from, to *catalog.Column) bool {
	return slices.Contains(keyColumns(primaryKey(p.from.Table)), from.Name) && slices.Contains(keyColumns(primaryKey(p.to)), to.Name)
}

// addedApart reports whether history shows the column to be new.
func addedApart(forms []*catalog.Table, c *catalog.Column) bool {
	return slices.ContainsFunc(forms, func(t *catalog.Table) bool {
		return !slices.ContainsFunc(t.Columns, func(old catalog.Column) bool { return old.Number == c.Number })
	})
}

func numberOf(forms []*catalog.Table, name string) int16 {
	for _, t := range forms {
		if c := t.Column(name); c != nil {
			return c.Number
		}
	}
	return 0
}

// numberedAlike reports whether the shared columns have the same attribute
// numbers, without which equal numbers mean nothing.
func (p *path) numberedAlike() bool {
	return !slices.ContainsFunc(p.to.Columns, func(to catalog.Column) bool {
		from := p.from.Column(to.Name)
		return from != nil && from.Number != to.Number
	})
}

// formerLabel returns the subscriber's label that the publisher now calls text,
// or "". Without history, a label in the same place that is no longer sent is it.
func (c *comparison) formerLabel(sent, kept *catalog.Type, text string) string {
	at := labelIndex(sent, text)
	if at < 0 {
		return ""
	}
	spare := func(label string) bool { return labelIndex(sent, label) < 0 && labelIndex(kept, label) >= 0 }
	for old := range c.earlier(c.pub) {
		if t := old.Type(sent.Name); t != nil && t.OID == sent.OID {
			i := slices.IndexFunc(t.Labels, func(l catalog.Label) bool { return l.OID == sent.Labels[at].OID })
			if i < 0 {
				return ""
			}
			if spare(t.Labels[i].Text) {
				return t.Labels[i].Text
			}
		}
	}
	if len(sent.Labels) == len(kept.Labels) && spare(kept.Labels[at].Text) {
		return kept.Labels[at].Text
	}
	return ""
}

func labelIndex(t *catalog.Type, text string) int {
	return slices.IndexFunc(t.Labels, func(l catalog.Label) bool { return l.Text == text })
}
