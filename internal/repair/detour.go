package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// detoured replaces the steps that have failed on the subscriber's rows by longer ways to the same end.
func (p *planner) detoured(repair []diff.Step) []diff.Step {
	var steps, later []diff.Step
	emptied := func(table, refilled catalog.Name, why string) {
		empty := onSubscriber(diff.EmptyTable, tableObject(table), "")
		empty.Note = why + ", so its rows are copied anew."
		steps, later = append(steps, empty), append(later, backfill(tableObject(refilled)))
	}
	for _, do := range repair {
		name := do.Object.Table()
		if detaches, after := p.overlapping(do); detaches != nil {
			steps, later = append(steps, detaches...), append(later, after...)
			do.Name = fmt.Sprint(len(detaches)) // the statement takes none, and it is another attempt
		}
		switch sent := p.Publisher.Table(name); {
		case !p.Tried[Step{Do: do, Phase: Expand}.Key()].Unfit:
		case do.Action == diff.AddConstraint && do.Name == "":
			emptied(name, name, "The old rows do not have the new key")
			do = p.named(do)
		case do.Action == diff.AttachPartition:
			if rest := p.defaultPartition(name); rest != nil {
				emptied(rest.Name, name, "It holds rows of the new partition")
				do.Name = rest.Name.Name // the statement takes none, and it is another attempt
			}
		case do.Action == diff.CreateTable && sent != nil && strings.HasPrefix(do.Definition, "PARTITION OF ") && strings.HasSuffix(do.Definition, sent.Bound):
			parent := sent.PartitionOf
			key := strings.TrimSuffix(strings.TrimPrefix(do.Definition, "PARTITION OF "+parent.String()), " "+sent.Bound)
			if key != "" {
				key = ", " + strings.TrimSuffix(strings.TrimPrefix(key, " ("), ")")
			}
			do.Definition = "(LIKE " + parent.String() + " INCLUDING ALL EXCLUDING IDENTITY" + key + ")"
			do.Note = "It is attached once the backlog has taken its rows out of the default partition."
			later = append(later, backfill(tableObject(parent)), onSubscriber(diff.AttachPartition, tableObject(parent), name.String()+" "+sent.Bound))
		}
		steps = append(steps, do)
	}
	return append(steps, later...)
}

// overlapping detaches the partitions that PostgreSQL has named as being in a new one's way, and
// that the publisher no longer has so. They keep their rows, and come back if they have new bounds.
func (p *planner) overlapping(do diff.Step) (detaches, later []diff.Step) {
	var failures []string
	for key, attempt := range p.Tried {
		if attempt.Obstacle == Partitions && key.do.Object == do.Object && key.do.Definition == do.Definition {
			failures = append(failures, attempt.Failure)
		}
	}
	parent := do.Object.Table()
	if sent := p.Publisher.Table(parent); do.Action == diff.CreateTable && sent != nil {
		parent = sent.PartitionOf
	}
	for i := 0; failures != nil && i < len(p.Subscriber.Tables); i++ {
		t := p.Subscriber.Tables[i]
		sent := p.Publisher.Table(t.Name)
		stays := sent != nil && sent.PartitionOf == parent
		if t.PartitionOf != parent || stays && sent.Bound == t.Bound || strings.HasPrefix(do.Definition, t.Name.String()+" ") ||
			!strings.Contains(strings.Join(failures, " "), `"`+t.Name.Name+`"`) {
			continue
		}
		detach := onSubscriber(diff.DetachPartition, tableObject(parent), t.Name.String())
		detach.Note = "The publisher no longer has it with these bounds. It keeps its rows."
		if detaches = append(detaches, detach); stays {
			later = append(later, backfill(tableObject(t.Name)), onSubscriber(diff.AttachPartition, tableObject(parent), t.Name.String()+" "+sent.Bound))
		}
	}
	if detaches != nil {
		later = append([]diff.Step{backfill(tableObject(parent))}, later...)
	}
	return detaches, later
}

func (l Link) defaultPartition(parent catalog.Name) *catalog.Table {
	if i := slices.IndexFunc(l.Subscriber.Tables, func(t *catalog.Table) bool { return t.PartitionOf == parent && t.Bound == "DEFAULT" }); i >= 0 {
		return l.Subscriber.Tables[i]
	}
	return nil
}

// keepsMore reports whether a table may hold rows that a backfill would not bring back.
func (l Link) keepsMore(table catalog.Name) bool {
	return slices.ContainsFunc(l.Mirrors(), func(m diff.Mirror) bool {
		return (m.MayLack || m.MayExceed && m.Filters == nil) && (Within(l.Subscriber, table, m.To.Name) || Within(l.Subscriber, m.To.Name, table))
	})
}
