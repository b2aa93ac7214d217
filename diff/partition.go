package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

const defaultBound = "DEFAULT"

// targets returns the subscriber's tables whose constraints a row can meet: the
// one it is sent to, and every partition below that.
func (p *path) targets() []*catalog.Table {
	targets := []*catalog.Table{p.to}
	for i := 0; i < len(targets); i++ {
		targets = append(targets, p.sub.partitions[targets[i].Name]...)
	}
	return targets
}

// origin returns the publisher's table that is sure to have held a row which
// lands in target: the partition with the same bounds, or else the sent table.
func (p *path) origin(target *catalog.Table) *catalog.Table {
	if target == p.to {
		return p.from.Table
	}
	parent := p.sub.parent(target)
	above := p.origin(parent)
	if parent != p.to && above == p.from.Table || !p.partitionedAlike(above, parent) ||
		target.Bound == defaultBound && !boundsWithin(p.pub.partitions[above.Name], p.sub.partitions[parent.Name]) {
		return p.from.Table
	}
	if twin := p.pub.Table(target.Name); twin != nil && twin.PartitionOf == above.Name && twin.Bound == target.Bound {
		return twin
	}
	for _, twin := range p.pub.partitions[above.Name] {
		if twin.Bound == target.Bound {
			return twin
		}
	}
	return p.from.Table
}

// partitionedAlike reports whether equal bounds under the two tables take equal rows.
func (p *path) partitionedAlike(from, to *catalog.Table) bool {
	return samePartitioning(from, to) && p.alike(keyReads(to.PartitionKey))
}

func samePartitioning(a, b *catalog.Table) bool {
	x, y := a.PartitionKey, b.PartitionKey
	return x != nil && y != nil && x.Strategy == y.Strategy && slices.Equal(x.Columns, y.Columns) && x.Exprs.Same(y.Exprs)
}

// keyReads returns the columns that a partition key reads.
func keyReads(key *catalog.PartitionKey) []string {
	columns := slices.DeleteFunc(slices.Clone(key.Columns), func(name string) bool { return name == "" })
	if key.Exprs != nil {
		columns = append(columns, key.Exprs.Columns...)
	}
	return columns
}

// partitionColumns returns the columns that decide which partition of t takes a row.
func partitionColumns(s *side, t *catalog.Table) []string {
	if t.PartitionKey == nil {
		return nil
	}
	columns := keyReads(t.PartitionKey)
	for _, partition := range s.partitions[t.Name] {
		columns = append(columns, outside(partitionColumns(s, partition), columns)...)
	}
	return columns
}

func boundsOf(partitions []*catalog.Table) []string {
	bounds := make([]string, len(partitions))
	for i, t := range partitions {
		bounds[i] = t.Bound
	}
	return bounds
}

// boundsWithin reports whether each of some partitions has its bound among the others.
func boundsWithin(some, others []*catalog.Table) bool {
	bounds := make(map[string]bool, len(others))
	for _, t := range others {
		bounds[t.Bound] = true
	}
	return !slices.ContainsFunc(some, func(t *catalog.Table) bool { return !bounds[t.Bound] })
}
