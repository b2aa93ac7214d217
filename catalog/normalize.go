package catalog

import (
	"cmp"
	"slices"
)

// normalize puts every list whose order means nothing into one order, so that
// equal catalogs give equal snapshots.
func (s *Snapshot) normalize() {
	slices.Sort(s.Schemas)
	slices.SortFunc(s.Tables, func(a, b *Table) int { return a.Name.Compare(b.Name) })
	slices.SortFunc(s.Types, func(a, b *Type) int { return a.Name.Compare(b.Name) })
	slices.SortFunc(s.Functions, func(a, b *Function) int { return cmp.Compare(a.Signature, b.Signature) })
	slices.SortFunc(s.Collations, func(a, b Collation) int { return a.Name.Compare(b.Name) })
	byName := func(a, b Check) int { return cmp.Compare(a.Name, b.Name) }
	for _, t := range s.Tables {
		slices.SortFunc(t.Checks, byName)
		slices.SortFunc(t.Indexes, func(a, b Index) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(t.ForeignKeys, func(a, b ForeignKey) int { return cmp.Compare(a.Name, b.Name) })
		slices.SortFunc(t.Triggers, func(a, b Trigger) int { return cmp.Compare(a.Name, b.Name) })
	}
	for _, t := range s.Types {
		slices.SortFunc(t.Checks, byName)
	}
	slices.SortFunc(s.Dependents, func(a, b *Dependent) int { return cmp.Compare(a.Name, b.Name) })
	for _, d := range s.Dependents {
		slices.SortFunc(d.Uses, Use.compare)
	}
	for _, p := range s.Publications {
		slices.Sort(p.Schemas)
		slices.SortFunc(p.Tables, func(a, b PublishedTable) int { return a.Name.Compare(b.Name) })
	}
	for _, sub := range s.Subscriptions {
		slices.SortFunc(sub.Tables, func(a, b SubscribedTable) int { return a.Name.Compare(b.Name) })
	}
}
