package diff

import "github.com/schemalag/schemalag/catalog"

// Sighting is a committed change that was seen to carry a table or columns which
// the subscriber lacked. It counts until the subscriber has them, or its slot
// has passed the transaction.
type Sighting struct {
	Table catalog.Name `json:"table"`
	// Columns are those that were lacking; for a table that was, all of them.
	Columns     []SightedColumn `json:"columns"`
	Transaction Transaction     `json:"transaction"`
}

// SightedColumn is a column as the stream described it.
type SightedColumn struct {
	Name string `json:"name"`
	// Type is as DDL spells it, or empty if the publisher no longer knows it.
	Type string `json:"type,omitempty"`
	Key  bool   `json:"key,omitempty"`
}
