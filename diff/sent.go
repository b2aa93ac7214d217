package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// Sent is what a link's publications send under one table's name.
type Sent struct {
	Publications []string
	Operations   catalog.Operations
	Columns      []catalog.Column
	// Filtered is set where row filters hold some rows back.
	Filtered bool
}

// Sent returns the writer projection, by table. It needs only the publisher's snapshot.
func (l Link) Sent() map[catalog.Name]Sent {
	all := map[catalog.Name]Sent{}
	for _, t := range newSide(Publisher, l.Publisher).resolve(l.Sends()) {
		all[t.Name] = t.export()
	}
	return all
}

// SentLookup is [Link.Sent] for those who ask about few tables of many.
func (l Link) SentLookup() func(catalog.Name) (Sent, bool) {
	s := newSide(Publisher, l.Publisher)
	return func(name catalog.Name) (Sent, bool) {
		root := s.Table(name)
		if root == nil {
			return Sent{}, false
		}
		tree := []*catalog.Table{root}
		for i := 0; i < len(tree); i++ {
			tree = append(tree, s.partitions[tree[i].Name]...)
		}
		slices.SortFunc(tree, func(a, b *catalog.Table) int { return a.Name.Compare(b.Name) })
		for _, t := range s.resolveAmong(tree, l.Sends()) {
			if t.Table == root {
				return t.export(), true
			}
		}
		return Sent{}, false
	}
}

func (t *sentTable) export() Sent {
	sent := Sent{Publications: t.publications(), Operations: t.operations, Filtered: t.filters() != nil}
	for i := range t.Columns {
		if t.sends(&t.Columns[i]) {
			sent.Columns = append(sent.Columns, t.Columns[i])
		}
	}
	return sent
}
