package history

import (
	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pattern"
)

// Changes lists what differs, for the tables that the filter admits.
func Changes(before, after *catalog.Snapshot, filter pattern.Filter) []Change { return nil }
