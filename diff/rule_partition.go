package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
)

var (
	missingPartition = define(Rule{
		Name: "missing-partition", Impact: Halts,
		Summary: "No partition on the subscriber takes some rows that the publisher can send.",
		Explanation: "Rows that are sent to a partitioned table are routed by the subscriber's own bounds, which need " +
			"not be the publisher's but must cover them. Rows that are sent to a partition by name must meet its bounds, " +
			"and under a hash of an enum they do not: each server hashes labels by its own OIDs.",
		Error:  `no partition of relation "…" found for row`,
		Remedy: "Create partitions on the subscriber before the publisher, or give the subscriber a DEFAULT partition.",
	})
)

// routing judges whether each row finds a place among the subscriber's partitions.
func (p *path) routing() {
	switch {
	case p.to.PartitionOf.IsZero() || p.sameBounds(p.from.Table, p.to) || p.rehashed():
	case p.pub.ownOrder(p.pub.parent(p.from.Table)) || p.sub.ownOrder(p.sub.parent(p.to)):
		p.suspect(p.report(unknownConstraint, tableObject(p.from.Name), Finding{
			Message: fmt.Sprintf("The two sides partition %s differently, under a collation of the key's own. "+
				"Whether each row meets the subscriber's bounds is not known.", p.from.Name),
			Evidence: p.between(p.sentFact(), "the partition bound "+p.to.Bound), Probe: "Give both sides the same partition key and bounds.",
		}), rowWrites)
	default:
		p.blind = false
		p.enforce(p.to, demand{
			what: "the partition bound " + p.to.Bound, condition: p.bound(p.sub, p.to, nil), rule: missingPartition,
			finding: Finding{
				Message: fmt.Sprintf("On the subscriber %s is a partition of %s, %s. The publisher's table of that name accepts other rows too.",
					p.to.Name, p.to.PartitionOf, p.to.Bound),
				Error:  fmt.Sprintf(`new row for relation "%s" violates partition constraint`, p.to.Name.Name),
				Repair: p.rebound(),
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

// rebound gives the subscriber's partition the publisher's bounds, or none.
func (p *path) rebound() []Step {
	detach := Step{Side: Subscriber, Action: DetachPartition, Object: tableObject(p.to.PartitionOf), Definition: p.to.Name.String()}
	if p.from.PartitionOf != p.to.PartitionOf || p.from.Bound == p.to.Bound || !samePartitioning(p.pub.parent(p.from.Table), p.sub.parent(p.to)) {
		detach.Note = fmt.Sprintf("Its rows then no longer show in %s.", p.to.PartitionOf)
		return []Step{detach}
	}
	return []Step{detach, attach(p.from.Table)}
}

// attach makes the subscriber's table the partition that the publisher's is.
func attach(t *catalog.Table) Step {
	return Step{Side: Subscriber, Action: AttachPartition, Object: tableObject(t.PartitionOf), Definition: t.Name.String() + " " + t.Bound}
}

// catchAll gives each of the subscriber's partitioned tables a place for every row.
func (p *path) catchAll() []Step {
	var steps []Step
	for _, t := range p.targets() {
		if t.PartitionKey != nil && t.PartitionKey.Strategy != catalog.ByHash && !slices.Contains(boundsOf(p.sub.partitions[t.Name]), defaultBound) {
			steps = append(steps, Step{
				Side: Subscriber, Action: CreateTable, Object: tableObject(p.freeName(t.Name, "_default")),
				Definition: "PARTITION OF " + t.Name.String() + " " + defaultBound, Note: "Or add partitions that take these rows.",
			})
		}
	}
	if steps == nil {
		return []Step{{Side: Subscriber, Action: Decide, Object: tableObject(p.to.Name), Note: "Add partitions that take these rows."}}
	}
	return steps
}

// rehashed reports a hash partition that takes other rows than the publisher's
// does, whatever their bounds say.
func (p *path) rehashed() bool {
	for t := p.to; !t.PartitionOf.IsZero(); t = p.sub.parent(t) {
		column := p.hashedApart(p.sub.parent(t))
		if column == "" || strings.Contains(t.Bound, "(modulus 1,") {
			continue
		}
		f := Finding{
			When: SomeValues, Cause: "hash of " + t.PartitionOf.String(), Example: "most values of " + ident.Quote(column), Rerun: p.rewrite(""),
			Message: fmt.Sprintf("On the subscriber %s is a hash partition of %s, and values of %s hash differently there: an enum's by "+
				"their OIDs, others by their type. Rows are sent to partitions that refuse them.", t.Name, t.PartitionOf, ident.Quote(column)),
			Error:    fmt.Sprintf(`new row for relation "%s" violates partition constraint`, p.to.Name.Name),
			Evidence: p.between(p.sendsFact(p.from.Column(column)), fmt.Sprintf("%s is partitioned by the hash of %s", t.PartitionOf, ident.Quote(column))),
			Repair: []Step{{
				Side: Publisher, Action: Decide, Object: tableObject(t.PartitionOf),
				Note: "Publish it with publish_via_partition_root, so that the subscriber routes the rows itself.",
			}},
		}
		p.suspect(p.report(missingPartition, tableObject(p.from.Name), f), rowWrites)
		return true
	}
	return false
}

// silentPartitions judges the partitions of a sent table whose rows are not logged.
func (p *path) silentPartitions() {
	if p.from.Kind != catalog.PartitionedTable {
		return
	}
	for _, leaf := range p.pub.leaves(p.from.Table) {
		kind, own := "an unlogged table", p.sub.Table(leaf.Name)
		if leaf.Kind == catalog.ForeignTable && (own == nil || own.Kind != catalog.ForeignTable) {
			kind = "a foreign table"
		} else if !leaf.Unlogged {
			continue
		}
		object := tableObject(leaf.Name)
		logged := Step{Side: Publisher, Action: SetLogged, Object: object, Note: "Or acknowledge that its rows stay here."}
		if !leaf.Unlogged {
			logged.Action, logged.Note = Decide, "Make it an ordinary table, or acknowledge that its rows stay here."
		}
		p.report(tableNotPublished, object, Finding{
			When: AnyWrite, Cause: tableCause(leaf.Name), Rerun: fmt.Sprintf("INSERT a row into %s", leaf.Name),
			Message:  fmt.Sprintf("Partition %s is %s. Its rows show in the publisher's %s, and are never sent.", leaf.Name, kind, p.from.Name),
			Evidence: []Evidence{p.observed(Writer, fmt.Sprintf("%s is %s", leaf.Name, kind))},
			Repair:   []Step{logged, p.recopy()},
		})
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
			Repair:  p.catchAll(),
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
