package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// Mirror says which rows and columns of a publisher's table the subscriber's
// should hold.
type Mirror struct {
	From, To *catalog.Table
	// Columns are those that are sent, and those that the publisher generates
	// and the subscriber has under the same name.
	Columns []string
	// Key tells the publisher's rows apart, and is nil if nothing does.
	Key []string
	// Filters are the row filters, of which a row must pass one. Nil means all rows.
	Filters []*catalog.Expr
	// FiltersFit is set where the filters mean the same on the subscriber.
	FiltersFit bool
	// These say which differences follow from what is not published, or from
	// another subscription to the same table, and so are no drift.
	MayLack, MayExceed, MayDiffer bool
	// Returns is set where the publisher subscribes to the subscriber's table in turn.
	Returns bool
}

// Mirrors returns one for each table that both sides have, and that is
// published or subscribed. Tables whose initial copy is under way are left out.
func (l Link) Mirrors() []Mirror {
	c := newComparison(l)
	everything := &catalog.Publication{Operations: catalog.Operations{Insert: true, Update: true, Delete: true, Truncate: true}}
	var mirrors []Mirror
	for _, to := range c.sub.Tables {
		from, own := c.sentAs(to.Name), c.subscribed[to.Name]
		if t := c.pub.Table(to.Name); from == nil && own != nil && t != nil && t.IsTable() && !c.sentUnderAnotherName(t) {
			from = &sentTable{Table: t, operations: everything.Operations, by: []membership{{publication: everything}}}
		}
		if from != nil && to.IsTable() && c.includes(to.Name) && writesRows(from.operations) && (own == nil || copied(own)) {
			mirrors = append(mirrors, (&path{comparison: c, from: from, to: to}).mirror())
		}
	}
	return mirrors
}

func (p *path) mirror() Mirror {
	ops := p.from.operations
	m := Mirror{
		From: p.from.Table, To: p.to, Filters: p.from.filters(), FiltersFit: true,
		MayLack: !ops.Insert, MayDiffer: !ops.Update, MayExceed: !ops.Delete,
	}
	for i := range p.from.Columns {
		from, to := &p.from.Columns[i], p.to.Column(p.from.Columns[i].Name)
		if to != nil && (p.from.sends(from) || from.Computed() && (to.Computed() || p.from.by[0].columnList() == nil)) {
			m.Columns = append(m.Columns, from.Name)
		}
	}
	for _, x := range []*catalog.Index{lookupIndex(m.From), findIndex(m.From, func(x *catalog.Index) bool { return canIdentify(m.From, x) })} {
		if key := keyColumns(x); m.Key == nil && outside(key, m.Columns) == nil {
			m.Key = key
		}
	}
	for _, filter := range m.Filters {
		m.FiltersFit = m.FiltersFit && p.alike(filter.Columns)
	}
	shared := slices.ContainsFunc(p.sub.Subscriptions, func(s *catalog.Subscription) bool { return s != p.Reader && p.sub.feeds(s, p.to) })
	for _, s := range p.pub.Subscriptions {
		switch {
		case !p.pub.feeds(s, m.From):
		case p.sub.Slot(s.Slot) != nil:
			m.Returns = true
		case p.Reader != nil && p.Reader.LocalOnly: // what a third server writes there is not sent on
			m.MayLack, m.MayExceed, m.MayDiffer = true, true, true
		}
	}
	// Without a key, an UPDATE that is not sent looks like a row gone and one come.
	m.MayExceed = m.MayExceed || shared || !m.FiltersFit || m.MayDiffer && m.Key == nil
	m.MayLack = m.MayLack || m.MayDiffer && m.Key == nil
	return m
}

// feeds reports whether a subscription writes rows of a table, also through a partition or a parent.
func (s *side) feeds(reader *catalog.Subscription, table *catalog.Table) bool {
	return slices.ContainsFunc(append(s.leaves(table), table), func(t *catalog.Table) bool {
		for ; t != nil; t = s.parent(t) {
			if reader.Table(t.Name) != nil {
				return true
			}
		}
		return false
	})
}
