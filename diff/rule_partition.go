package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/logic"
)

var (
	missingPartition = define(Rule{
		Name: "missing-partition", Impact: Halts,
		Summary: "No partition on the subscriber takes some rows that the publisher can send.",
		Explanation: "Rows that are sent to a partitioned table are routed by the subscriber's own bounds, which need " +
			"not be the publisher's but must cover them. Rows that are sent to a partition by name must meet its bounds.",
		Error:  `no partition of relation "…" found for row`,
		Remedy: "Create partitions on the subscriber before the publisher, or give the subscriber a DEFAULT partition.",
	})
	inheritanceDiffers = define(Rule{
		Name: "inheritance-differs", Impact: Diverges,
		Summary: "A query of a published parent table shows rows on the publisher that it does not on the subscriber.",
		Explanation: "A publication takes in the tables that inherit from a parent when the parent is added, and no later " +
			"ones. Rows are sent under their own table's name, so they are not in the subscriber's parent unless that table inherits there too.",
		Remedy: "Publish the child table, and let it inherit on the subscriber.",
	})
)

// routing judges whether each row finds a place among the subscriber's partitions.
func (p *path) routing() {
	if !p.to.PartitionOf.IsZero() && !p.sameBounds(p.from.Table, p.to) {
		p.blind = false
		p.enforce(p.to, demand{
			what: "the partition bound " + p.to.Bound, condition: p.bound(p.sub, p.to, nil), rule: missingPartition,
			finding: Finding{
				Message: fmt.Sprintf("On the subscriber %s is a partition of %s, %s. The publisher's table of that name accepts other rows too.",
					p.to.Name, p.to.PartitionOf, p.to.Bound),
				Error: fmt.Sprintf(`new row for relation "%s" violates partition constraint`, p.to.Name.Name),
				Repair: []Step{{
					Side: Subscriber, Action: Decide, Object: tableObject(p.to.Name), Note: "Detach the partition, and attach it with the publisher's bounds.",
				}},
			},
		})
	}
	if p.to.Kind != catalog.PartitionedTable || p.readsRenamed(partitionColumns(p.sub, p.to)) {
		return
	}
	covered := map[*catalog.Table]bool{}
	for _, leaf := range p.sub.leaves(p.to) {
		if origin := p.origin(leaf); leaf.IsTable() && origin != p.from.Table &&
			(leaf.Bound != defaultBound || boundsWithin(p.sub.partitions[leaf.PartitionOf], p.pub.partitions[origin.PartitionOf])) {
			covered[origin] = true
		}
	}
	sources := slices.DeleteFunc(slices.Clone(p.from.sources), func(t *catalog.Table) bool { return covered[t] })
	if len(sources) == 0 {
		return
	}
	p.blind = false
	routed := p.routed(p.to)
	if gaps := p.gaps(sources, p.stored(routed), nil); gaps != nil {
		p.riskOfRow(gaps[0], routed)
	}
}

// maxGaps bounds how many of a table's partitions are named at once.
const maxGaps = 24

// gaps reports the sources that have rows which are not routed. It asks about
// many at a time, as there can be thousands and most are fine.
func (p *path) gaps(sources []*catalog.Table, routed logic.Expr, found []Finding) []Finding {
	if len(found) == maxGaps {
		return found
	}
	if len(sources) == 1 {
		result := p.row(sources[0]).Implies(routed)
		if result.Verdict != logic.Implied {
			found = append(found, p.conclude(p.routingDemand(sources[0]), result))
		}
		return found
	}
	bounds := make([]logic.Expr, len(sources))
	for i, source := range sources {
		bounds[i] = p.bound(p.pub, source, p.from.Table)
	}
	row := p.row(p.from.Table)
	if row.Holds = append(row.Holds, logic.Or(bounds...)); row.Implies(routed).Verdict == logic.Implied {
		return found
	}
	half := len(sources) / 2
	return p.gaps(sources[half:], routed, p.gaps(sources[:half], routed, found))
}

// sameBounds reports whether a publisher's table has all the bounds of the
// subscriber's partition.
func (p *path) sameBounds(from, to *catalog.Table) bool {
	for ; !to.PartitionOf.IsZero(); from, to = p.pub.parent(from), p.sub.parent(to) {
		if from.Bound != to.Bound || !p.partitionedAlike(p.pub.parent(from), p.sub.parent(to)) ||
			to.Bound == defaultBound && !boundsWithin(p.sub.partitions[to.PartitionOf], p.pub.partitions[from.PartitionOf]) {
			return false
		}
	}
	return true
}

// routed returns the condition under which a row ends up in a table below t.
func (p *path) routed(t *catalog.Table) logic.Expr {
	partitions := p.sub.partitions[t.Name]
	p.read(p.sub, t.PartitionKey.Exprs)
	all := []logic.Expr{logic.Routed(t.PartitionKey, boundsOf(partitions))}
	for _, partition := range partitions {
		switch {
		case partition.Kind == catalog.PartitionedTable:
			all = append(all, logic.Or(logic.Not(p.bound(p.sub, partition, t)), p.routed(partition)))
		case !partition.IsTable():
			all = append(all, logic.Not(p.bound(p.sub, partition, t)))
		}
	}
	return logic.And(all...)
}

func (p *path) routingDemand(source *catalog.Table) demand {
	d := demand{
		what: "the partition bounds of " + p.to.Name.String(), rule: missingPartition, quiet: true,
		finding: Finding{
			Message: fmt.Sprintf("No partition of %s on the subscriber takes all rows that the publisher accepts.", p.to.Name),
			Error:   fmt.Sprintf(`no partition of relation "%s" found for row`, p.to.Name.Name),
			Repair: []Step{{
				Side: Subscriber, Action: Decide, Object: tableObject(p.to.Name), Note: "Add partitions that take these rows, or a DEFAULT partition.",
			}},
		},
	}
	if source == p.from.Table {
		return d
	}
	d.finding.Message = fmt.Sprintf("The publisher has partition %s %s. No partition of %s on the subscriber takes all of its rows.",
		source.Name, source.Bound, p.to.Name)
	// The same partition can be made if it collides with none that the subscriber has.
	for _, parent := range p.targets() {
		if parent.Kind == catalog.PartitionedTable && p.origin(parent) == p.pub.parent(source) && p.sub.Table(source.Name) == nil &&
			samePartitioning(p.pub.parent(source), parent) && p.disjoint(source, parent) {
			d.finding.Repair = append(p.createSchema(source.Name.Schema), p.createPartition(source, parent))
		}
	}
	return d
}

func (p *path) disjoint(source, parent *catalog.Table) bool {
	return source.Bound == defaultBound || boundsWithin(p.sub.partitions[parent.Name], p.pub.partitions[source.PartitionOf]) ||
		p.row(source).Implies(logic.Not(logic.Routed(parent.PartitionKey, boundsOf(p.sub.partitions[parent.Name])))).Verdict == logic.Implied
}

// heirs judges the tables that inherit from the sent one.
func (p *path) heirs() {
	for _, heir := range p.pub.heirs[p.from.Name] {
		if !p.includes(heir.Name) || heir.Kind != catalog.OrdinaryTable || heir.Unlogged {
			continue
		}
		object, own := tableObject(heir.Name), p.sub.Table(heir.Name)
		f := Finding{
			When: AnyWrite, Cause: tableCause(heir.Name), Rerun: fmt.Sprintf("INSERT a row into %s", heir.Name),
			Evidence: []Evidence{p.observed(Writer, fmt.Sprintf("%s inherits from %s", heir.Name, p.from.Name))},
		}
		inherit := Step{Side: Subscriber, Action: Inherit, Object: object, Definition: p.to.Name.String()}
		switch entry := p.from.by[0].listed; {
		case p.sentAs(heir.Name) == nil:
			// An older heir was left out on purpose, with ONLY.
			if entry == nil || heir.OID < entry.OID || p.subscribed[heir.Name] != nil {
				continue
			}
			f.Message = fmt.Sprintf("%s inherits from %s, but was made after that was published. Its rows show in the parent "+
				"on the publisher, and are never sent.", heir.Name, p.from.Name)
			if own == nil {
				f.Repair = p.createTable(&sentTable{Table: heir, by: []membership{{publication: p.from.by[0].publication}}})
			}
			f.Repair = append(f.Repair, Step{Side: Publisher, Action: Publish, Object: object, Name: p.from.by[0].publication.Name})
			f.Repair = append(f.Repair, p.refresh("This copies the table's rows.")...)
		case own != nil && own.PartitionOf != p.to.Name && !slices.Contains(own.Inherits, p.to.Name):
			f.Message = fmt.Sprintf("%s inherits from %s on the publisher only. Its rows arrive, but do not show in the subscriber's parent.", heir.Name, p.from.Name)
			f.Repair = []Step{inherit}
		default:
			continue
		}
		p.report(inheritanceDiffers, object, f)
	}
}
