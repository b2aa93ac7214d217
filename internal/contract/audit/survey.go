package audit

import (
	"slices"
	"sync"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
)

// survey says where at a site a promised table or column is, and where it should be.
type survey struct {
	contract.Site
	earlier func() []catalog.File
	// sent has what the links send, under the table's name and those of the partitioned tables above it.
	sent func() map[catalog.Name][]diff.Sent
}

func newSurvey(site contract.Site) *survey {
	s := &survey{Site: site, earlier: func() []catalog.File { return nil }}
	if site.Earlier != nil {
		s.earlier = sync.OnceValue(site.Earlier)
	}
	s.sent = sync.OnceValue(func() map[catalog.Name][]diff.Sent {
		all := map[catalog.Name][]diff.Sent{}
		for _, link := range site.Links {
			link.Publisher = site.Publisher
			for name, sent := range link.Sent() {
				for t := site.Publisher.Table(name); t != nil; t = site.Publisher.Table(t.PartitionOf) {
					all[t.Name] = append(all[t.Name], sent)
				}
			}
		}
		return all
	})
	return s
}

// relation returns a side's table or view, or nil.
func (s *survey) relation(side diff.Side, name catalog.Name) *catalog.Table {
	if snap := s.Snapshot(side); snap != nil {
		return snap.Table(name)
	}
	return nil
}

// sending returns the ways in which the links send a table's rows.
func (s *survey) sending(name catalog.Name) []diff.Sent {
	for t := s.relation(diff.Publisher, name); t != nil; t = s.Publisher.Table(t.PartitionOf) {
		if sent := s.sent()[t.Name]; sent != nil && (t.Name == name || s.relation(diff.Subscriber, name) != nil) {
			return sent
		}
	}
	return nil
}

// withheld reports whether the links send a table without one of its columns.
func (s *survey) withheld(table catalog.Name, column string) bool {
	return slices.ContainsFunc(s.sending(table), func(sent diff.Sent) bool {
		return !slices.ContainsFunc(sent.Columns, func(c catalog.Column) bool { return c.Name == column })
	})
}

// subscribed returns a subscription's entry for a table, or nil.
func (s *survey) subscribed(name catalog.Name) *catalog.SubscribedTable {
	for _, link := range s.Links {
		if link.Reader != nil && link.Reader.Table(name) != nil {
			return link.Reader.Table(name)
		}
	}
	return nil
}

// expects reports whether a side that lacks a table should have it. One that no
// link carries may well be on the other side alone.
func (s *survey) expects(side diff.Side, name catalog.Name) bool {
	nowhere := s.relation(diff.Publisher, name) == nil && s.relation(diff.Subscriber, name) == nil
	return nowhere || s.subscribed(name) != nil || s.sending(name) != nil || s.formerTables(side, name) != nil
}

// local reports whether a column that the publisher lacks is the subscriber's
// own: one that it fills, with no sign that the publisher has had it.
func (s *survey) local(table catalog.Name, column string) bool {
	from, to := s.relation(diff.Publisher, table), s.relation(diff.Subscriber, table)
	if from == nil || to == nil || to.Column(column) == nil {
		return false
	}
	switch c := to.Column(column); {
	case c.Computed():
		return true
	case c.Default == nil && c.Generated == "" && !triggered(to):
		return false
	}
	dropped := len(from.Columns) > 0 && int(from.Columns[len(from.Columns)-1].Number) > len(from.Columns)
	renamed := slices.ContainsFunc(from.Columns, func(c catalog.Column) bool {
		return c.Number == to.Column(column).Number && to.Column(c.Name) == nil
	})
	return !dropped && !renamed &&
		!slices.ContainsFunc(s.formerTables(diff.Publisher, table), func(t *catalog.Table) bool { return t.Column(column) != nil })
}

// triggered reports whether a trigger can fill in the rows that replication inserts.
func triggered(t *catalog.Table) bool {
	return slices.ContainsFunc(t.Triggers, func(g catalog.Trigger) bool {
		return g.PerRow && g.On.Insert && (g.Fires == catalog.FiresAlways || g.Fires == catalog.FiresOnReplica)
	})
}

// formerTables returns the tables of a name in a side's earlier snapshots.
func (s *survey) formerTables(side diff.Side, name catalog.Name) []*catalog.Table {
	var tables []*catalog.Table
	now := s.Snapshot(side).Server
	for _, file := range s.earlier() {
		old := contract.Site{File: file}.Snapshot(side)
		if old != nil && old.Server.SystemID == now.SystemID && old.Server.Database == now.Database && old.Table(name) != nil {
			tables = append(tables, old.Table(name))
		}
	}
	return tables
}
