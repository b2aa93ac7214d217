package catalog

import (
	"cmp"
	"slices"
)

// normalize puts every list whose order means nothing into one order, so that
// equal catalogs give equal snapshots.
func (s *Snapshot) normalize() {
	slices.SortFunc(s.Tables, compareTables)
	for _, t := range s.Tables {
		t.normalize()
	}
	s.normalizeRest()
}

func compareTables(a, b *Table) int { return a.Name.Compare(b.Name) }
func compareChecks(a, b Check) int  { return cmp.Compare(a.Name, b.Name) }

func (t *Table) normalize() {
	slices.SortFunc(t.Checks, compareChecks)
	slices.SortFunc(t.Indexes, func(a, b Index) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(t.ForeignKeys, func(a, b ForeignKey) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(t.Triggers, func(a, b Trigger) int { return cmp.Compare(a.Name, b.Name) })
}

// merge makes one sorted list of two.
func merge(many, few []*Table) []*Table {
	all := make([]*Table, 0, len(many)+len(few))
	for _, t := range few {
		i, _ := slices.BinarySearchFunc(many, t, compareTables)
		all, many = append(append(all, many[:i]...), t), many[i:]
	}
	return append(all, many...)
}

// normalizeRest orders all but the tables.
func (s *Snapshot) normalizeRest() {
	slices.Sort(s.Schemas)
	slices.SortFunc(s.Types, func(a, b *Type) int { return a.Name.Compare(b.Name) })
	slices.SortFunc(s.Functions, func(a, b *Function) int { return cmp.Compare(a.Signature, b.Signature) })
	slices.SortFunc(s.Collations, func(a, b Collation) int { return a.Name.Compare(b.Name) })
	for _, t := range s.Types {
		slices.SortFunc(t.Checks, compareChecks)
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
