package diff

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

// side is a snapshot with the indexes that rules need.
type side struct {
	*catalog.Snapshot
	name Side
	// partitions, heirs and referrers list, for each table, its partitions, the
	// tables that inherit from it and those that have a foreign key to it.
	partitions, heirs, referrers map[catalog.Name][]*catalog.Table
}

func newSide(name Side, snap *catalog.Snapshot) *side {
	s := &side{snap, name, map[catalog.Name][]*catalog.Table{}, map[catalog.Name][]*catalog.Table{}, map[catalog.Name][]*catalog.Table{}}
	for _, t := range snap.Tables {
		if !t.PartitionOf.IsZero() {
			s.partitions[t.PartitionOf] = append(s.partitions[t.PartitionOf], t)
		}
		for _, parent := range t.Inherits {
			s.heirs[parent] = append(s.heirs[parent], t)
		}
		for _, key := range t.ForeignKeys {
			s.referrers[key.References] = append(s.referrers[key.References], t)
		}
	}
	return s
}

// parent returns the table that t is a partition of, or nil.
func (s *side) parent(t *catalog.Table) *catalog.Table {
	if t.PartitionOf.IsZero() {
		return nil
	}
	return s.Table(t.PartitionOf)
}

// declarer returns the topmost table from which t takes something, or t.
func (s *side) declarer(t *catalog.Table, has func(*catalog.Table) bool) *catalog.Table {
	for _, name := range append([]catalog.Name{t.PartitionOf}, t.Inherits...) {
		if above := s.Table(name); above != nil && has(above) {
			return s.declarer(above, has)
		}
	}
	return t
}

// leaves returns the relations that hold t's rows: its partitions, or itself.
func (s *side) leaves(t *catalog.Table) []*catalog.Table {
	if t.Kind != catalog.PartitionedTable {
		return []*catalog.Table{t}
	}
	var leaves []*catalog.Table
	for _, partition := range s.partitions[t.Name] {
		leaves = append(leaves, s.leaves(partition)...)
	}
	return leaves
}

// base returns a type without its domains.
func (s *side) base(ref *catalog.TypeRef) *catalog.Type {
	t := s.Type(ref.Name)
	for t.Kind == catalog.DomainType {
		t = s.Type(t.Of.Name)
	}
	return t
}

// isText reports whether a type's values are ordered by a collation.
func isText(t *catalog.Type) bool {
	return t.Kind == catalog.BaseType && slices.Contains([]string{"text", "varchar", "bpchar", "citext"}, t.Name.Name)
}

// asciiOnly reports whether the database's locale knows no letters beyond ASCII.
func (s *side) asciiOnly() bool {
	_, locale, _ := strings.Cut(s.Server.Collation, ":")
	return locale == "C" || locale == "POSIX"
}
