package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var referencedTable = define(Rule{
	Name: "referenced-table", Impact: Halts,
	Summary: "A foreign key on the subscriber keeps it from applying a TRUNCATE.",
	Explanation: "Foreign keys are not checked for replicated rows, but a table can be truncated only together with all " +
		"that refer to it. The subscriber truncates just the tables that are sent, also after CASCADE.",
	Error:  "cannot truncate a table referenced in a foreign key constraint",
	Remedy: "Drop the foreign key on the subscriber, or do not publish truncate.",
})

func (p *path) truncation() {
	targets := p.targets()
	var along map[catalog.Name]bool
	for _, target := range targets {
		for _, referrer := range p.sub.referrers[target.Name] {
			if slices.Contains(targets, referrer) || p.truncatedAlong(referrer, p.pub.referrers[p.from.Name]) {
				continue
			}
			if along == nil {
				along = p.referringToSent()
			}
			if as := p.truncatedAs(referrer); as == nil || !along[as.Name] {
				p.stopsTruncate(referrer, target)
			}
		}
	}
}

// truncatedAs returns the sent table whose TRUNCATE empties a subscriber's table, or nil.
func (p *path) truncatedAs(t *catalog.Table) *sentTable {
	for ; t != nil; t = p.sub.parent(t) {
		if sent := p.sentAs(t.Name); sent != nil && sent.operations.Truncate && (p.Reader == nil || p.subscribed[t.Name] != nil) {
			return sent
		}
	}
	return nil
}

// truncatedAlong settles the usual case, in which the publisher has the same key.
func (p *path) truncatedAlong(t *catalog.Table, direct []*catalog.Table) bool {
	as := p.truncatedAs(t)
	return as != nil && slices.Contains(direct, as.Table)
}

// referringToSent returns the tables without which the publisher cannot
// truncate the sent one.
func (p *path) referringToSent() map[catalog.Name]bool {
	along := map[catalog.Name]bool{}
	for queue := []*catalog.Table{p.from.Table}; len(queue) > 0; queue = queue[1:] {
		if name := queue[0].Name; !along[name] {
			along[name] = true
			queue = append(append(queue, p.pub.referrers[name]...), p.pub.partitions[name]...)
		}
	}
	return along
}

func (p *path) stopsTruncate(referrer, target *catalog.Table) {
	i := slices.IndexFunc(referrer.ForeignKeys, func(k catalog.ForeignKey) bool { return k.References == target.Name })
	key := referrer.ForeignKeys[i]
	if key.Inherited && !referrer.PartitionOf.IsZero() || key.Inherited && target != p.to {
		return // the key that it comes from is reported
	}
	why := "which a TRUNCATE on the publisher need not take in"
	if referrer.Kind == catalog.PartitionedTable && p.pub.Table(referrer.Name) != nil {
		why = "a partitioned table, of which only the partitions are sent"
	}
	drop := Step{Side: Subscriber, Action: DropConstraint, Object: tableObject(referrer.Name), Name: key.Name, Note: "Or take truncate out of what is published."}
	if key.Inherited {
		drop.Action, drop.Name, drop.Note = Decide, "", "Drop its foreign key to the partitioned table, or take truncate out of what is published."
	}
	f := p.report(referencedTable, tableObject(p.from.Name), Finding{
		When: SomeOperations, Error: referencedTable.Error, Example: "TRUNCATE " + p.from.Name.String(), Repair: []Step{drop},
		Rerun:    fmt.Sprintf("TRUNCATE %s, when it is next due", p.from.Name),
		Message:  fmt.Sprintf("On the subscriber, %s is referred to by %s of %s, %s.", target.Name, ident.Quote(key.Name), referrer.Name, why),
		Evidence: p.between(p.sentFact(), fmt.Sprintf("%s references %s", referrer.Name, target.Name)),
	})
	var emptiedWith catalog.Name
	for t := referrer; t != nil; t = p.sub.parent(t) {
		if p.subscribed[t.Name] != nil {
			emptiedWith = t.Name
		}
	}
	p.risk(f, catalog.Operations{Truncate: true}, nil, func() test {
		return func(_ []catalog.Value, change catalog.Change) Fault {
			return Fault{Proof: proofIf(!slices.Contains(change.With, emptiedWith), Certain)}
		}
	})
}
