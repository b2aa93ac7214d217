package diff

import (
	"cmp"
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
	if !samePartitioning(from, to) || !p.alike(keyReads(to.PartitionKey)) || p.hashedApart(to) != "" {
		return false
	}
	if to.PartitionKey.Strategy != catalog.ByRange {
		return true
	}
	// Ranges of text follow the database's collation, unless the key has its own.
	return slices.Equal(from.PartitionKey.Collations, to.PartitionKey.Collations) &&
		(p.pub.Server.Collation == p.sub.Server.Collation || to.PartitionKey.Collations != nil ||
			!slices.ContainsFunc(keyReads(to.PartitionKey), func(name string) bool { return isText(p.sub.base(to.Column(name).Type)) }))
}

// ownOrder reports whether t or a table above it divides ranges under a collation
// that is not their column's, which the reasoning about bounds does not follow.
func (s *side) ownOrder(t *catalog.Table) bool {
	for ; t != nil; t = s.parent(t) {
		if key := t.PartitionKey; key != nil && key.Strategy == catalog.ByRange && slices.ContainsFunc(key.Collations, func(collation catalog.Name) bool {
			return !slices.ContainsFunc(keyReads(key), func(name string) bool { return t.Column(name).Type.Collation == collation })
		}) {
			return true
		}
	}
	return false
}

// hashFamilies names the groups of built-in types whose equal values hash alike.
var hashFamilies = map[string]string{"int2": "int8", "int4": "int8", "float4": "float8", "varchar": "text", "name": "text", "cidr": "inet"}

// hashedApart returns a column of a subscriber's hash key whose values hash
// otherwise than on the publisher, or "". An enum's labels are hashed by their OIDs.
func (p *path) hashedApart(t *catalog.Table) string {
	family := func(t *catalog.Type) string { return cmp.Or(hashFamilies[t.Name.Name], t.Name.Name) }
	for _, name := range t.PartitionKey.Columns {
		if t.PartitionKey.Strategy != catalog.ByHash || !p.receives(name) {
			continue
		}
		sent, kept := p.pub.base(p.from.Column(name).Type), p.sub.base(t.Column(name).Type)
		if family(sent) != family(kept) || slices.ContainsFunc(sent.Labels, func(l catalog.Label) bool {
			i := labelIndex(kept, l.Text)
			return i >= 0 && kept.Labels[i].OID != l.OID
		}) {
			return name
		}
	}
	return ""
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
