package store

import (
	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// RowMemory is what the daemon keeps for comparing rows. It holds no value or key of a row.
type RowMemory struct {
	// Layouts show a rewrite, also one that was made while no daemon ran.
	Layouts map[diff.Side]map[catalog.OID]Layout `json:"layouts,omitempty"`
	Links   map[string]LinkRows                  `json:"links,omitempty"`
}

// Layout is how a table is stored.
type Layout struct {
	// File is relfilenode, and Columns changes with any DDL on a column.
	File    uint32 `json:"file"`
	Columns int64  `json:"columns"`
	// Width is the number of the last column ever added, and Filled that of the
	// last one whose default stands in for the values of older rows.
	Width  int16 `json:"width"`
	Filled int16 `json:"filled,omitempty"`
}

// LinkRows is one link's part of a [RowMemory].
type LinkRows struct {
	// Conflicts is the count of conflicts that has been dealt with, or nil before the first reading.
	Conflicts *int64 `json:"conflicts,omitempty"`
	// Due are the tables that a rewrite or a conflict has put in doubt.
	Due []catalog.Name `json:"due,omitempty"`
	// Differing has a report for each table whose rows differ.
	Differing []diff.RowReport `json:"differing,omitempty"`
	// Unscheduled names the tables of which people were told that the schedule fails for them.
	Unscheduled []catalog.Name `json:"unscheduled,omitempty"`
}
