package monitor

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// A stream does not say for which of its publications it carries a change. Where
// all are plain that does not matter: each would send the change in the same form,
// so a link is sent exactly the changes to the tables that its own take in.

// plain reports whether a publication, which may be nil, sends every change to
// its tables, whole and under the table's own name.
func plain(p *catalog.Publication) bool {
	return p != nil && !p.ViaRoot && !p.Generated && p.Operations == catalog.Operations{Insert: true, Update: true, Delete: true, Truncate: true} &&
		!slices.ContainsFunc(p.Tables, func(t catalog.PublishedTable) bool { return t.Columns != nil || t.Filter != nil })
}

// takesIn reports whether plain publications send the changes to a table, which
// the snapshot need not have.
func takesIn(snap *catalog.Snapshot, publications []*catalog.Publication, name catalog.Name) bool {
	t := snap.Table(name)
	if t != nil && t.Kind == catalog.PartitionedTable {
		return false // its partitions go by their own names
	}
	for {
		if slices.ContainsFunc(publications, func(p *catalog.Publication) bool { return lists(p, name) }) {
			return true
		}
		if t == nil || t.PartitionOf.IsZero() {
			return false
		}
		name, t = t.PartitionOf, snap.Table(t.PartitionOf)
	}
}

func lists(p *catalog.Publication, name catalog.Name) bool {
	_, named := slices.BinarySearchFunc(p.Tables, name, func(t catalog.PublishedTable, name catalog.Name) int { return t.Name.Compare(name) })
	return named || p.AllTables || slices.Contains(p.Schemas, name.Schema)
}
