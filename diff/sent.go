package diff

import "github.com/schemalag/schemalag/catalog"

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
		sent := Sent{Publications: t.publications(), Operations: t.operations, Filtered: t.filters() != nil}
		for i := range t.Columns {
			if t.sends(&t.Columns[i]) {
				sent.Columns = append(sent.Columns, t.Columns[i])
			}
		}
		all[t.Name] = sent
	}
	return all
}
