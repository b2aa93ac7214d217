package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// passedOn marks the removal of scaffolding that a reader got because the server
// before it did. The statements of those actions take no name.
const passedOn = "passed on"

// chain says which links read from which others' subscribers.
type chain struct {
	links   []Link
	readers [][]int
	// order has each link before its readers, as far as there is no cycle.
	order []int
}

func chainOf(links []Link) chain {
	c := chain{links: links, readers: make([][]int, len(links))}
	for i, link := range links {
		for j, next := range links {
			middle, source := link.Subscriber.Server, next.Publisher.Server
			if i != j && middle.SystemID == source.SystemID && middle.Database == source.Database &&
				(middle.Address == source.Address || next.Reader != nil && link.Subscriber.Slot(next.Reader.Slot) != nil) {
				c.readers[i] = append(c.readers[i], j)
			}
		}
	}
	seen := make([]bool, len(links))
	var visit func(int)
	visit = func(i int) {
		if !seen[i] {
			seen[i] = true
			for _, j := range c.readers[i] {
				visit(j)
			}
			c.order = slices.Insert(c.order, 0, i)
		}
	}
	for i := range slices.Backward(links) {
		visit(i)
	}
	return c
}

// forward gives a link's readers the steps by which its subscriber is widened,
// where they need them too. steps has those of each link.
func (c chain) forward(i int, steps [][]Step) {
	for _, j := range c.readers[i] {
		if slices.Index(c.order, j) < slices.Index(c.order, i) {
			continue // a cycle, whose start has been planned
		}
		var passed []Step
		pass := func(step Step) {
			step.Joined, step.Reason = false, fmt.Sprintf("%s, which %s passes on", step.Reason, c.links[i].Subscriber.Server)
			passed = append(passed, step)
		}
		for _, step := range steps[i] {
			if step.Phase == Expand && step.Manual == "" && c.links[j].needsToo(step.Do, steps[i]) {
				pass(step)
			}
		}
		if slices.ContainsFunc(passed, is(diff.CreateTable)) && c.links[j].Reader != nil {
			for _, step := range passed {
				if step.Do.Action == diff.CreateTable {
					step.Do, step.Phase = onSubscriber(diff.RefreshSubscription, diff.Object{Name: c.links[j].Reader.Name}, ""), Refresh
					steps[j] = append(steps[j], step)
				}
			}
		}
		for _, step := range steps[i] {
			made := slices.ContainsFunc(passed, func(s Step) bool { return s.Do.Object == step.Do.Object && is(diff.AddColumn, diff.CreateTable)(s) })
			if made && step.Phase == Contract && is(diff.DropColumn, diff.DropTable)(step) {
				step.Do.Name = passedOn
				pass(step)
			}
		}
		// A foundation is needed only with what is built on it.
		founds := func(s Step) bool { return rank(s) < len(foundations) }
		for _, step := range passed {
			if !founds(step) || slices.ContainsFunc(passed, func(s Step) bool { return !founds(s) && s.Serves(step) }) {
				steps[j] = append(steps[j], step)
			}
		}
	}
}

// needsToo reports whether the link's subscriber has to take a step before its
// publisher does. others are the rest of the publisher's.
func (l Link) needsToo(do diff.Step, others []Step) bool {
	name := do.Object.Table()
	table, column, above := l.Subscriber.Table(name), l.column(do.Object), columnOf(l.Publisher, do.Object)
	reads := table != nil && l.sends(do.Object)
	switch own := l.Subscriber.Type(name); do.Action {
	case diff.CreateSchema:
		return !slices.Contains(l.Subscriber.Schemas, do.Object.Name)
	case diff.CreateExtension:
		return !slices.ContainsFunc(l.Subscriber.Extensions, func(e catalog.Extension) bool { return e.Name == do.Object.Name })
	case diff.CreateType, diff.CreateDomain:
		return own == nil
	case diff.AddLabel:
		return own != nil && own.Kind == catalog.EnumType
	case diff.AddField:
		return own != nil && !slices.ContainsFunc(own.Fields, func(f catalog.Field) bool { return f.Name == do.Name })
	case diff.DropDomainCheck:
		return own != nil && slices.ContainsFunc(own.Checks, func(c catalog.Check) bool { return c.Name == do.Name })
	case diff.DropDomainNotNull:
		return own != nil && own.NotNull
	case diff.CreateTable:
		for _, parent := range l.Publisher.Tables {
			if strings.HasPrefix(do.Definition, "PARTITION OF "+parent.Name.String()+" ") {
				twin := l.Subscriber.Table(parent.Name)
				return table == nil && twin != nil && twin.PartitionKey != nil && l.sends(tableObject(parent.Name))
			}
		}
		return table == nil && l.sends(do.Object)
	case diff.AddColumn:
		return reads && column == nil
	case diff.AlterType:
		return reads && column != nil && above != nil && column.Type.SQL == above.Type.SQL && !slices.ContainsFunc(others, is(diff.RenameType))
	case diff.DropNotNull:
		return reads && column != nil && column.NotNull
	case diff.DropConstraint:
		return reads && (slices.ContainsFunc(table.Checks, func(c catalog.Check) bool { return c.Name == do.Name }) ||
			slices.ContainsFunc(table.Indexes, func(x catalog.Index) bool { return x.Name == do.Name && !x.Primary && !x.Identity }))
	case diff.DropIndex:
		p := planner{Link: l}
		return p.indexed(do.Object) != do.Object && l.sends(p.indexed(do.Object))
	default:
		return false
	}
}

func (l Link) sends(object diff.Object) bool {
	return slices.ContainsFunc(l.Sends(), func(name string) bool { return publishes(l.Publisher, l.Publisher.Publication(name), object) })
}

// publishes reports whether a publication has a table or its column, or will once that exists.
func publishes(snap *catalog.Snapshot, p *catalog.Publication, object diff.Object) bool {
	return p != nil && (p.AllTables || slices.Contains(p.Schemas, object.Schema) || slices.ContainsFunc(p.Tables, func(entry catalog.PublishedTable) bool {
		return (Within(snap, entry.Name, object.Table()) || Within(snap, object.Table(), entry.Name)) &&
			(object.Column == "" || entry.Columns == nil || slices.Contains(entry.Columns, object.Column))
	}))
}

// Within reports whether a table is another, or one of its partitions or heirs.
func Within(snap *catalog.Snapshot, table, other catalog.Name) bool {
	t := snap.Table(table)
	return table == other || t != nil && (!t.PartitionOf.IsZero() && Within(snap, t.PartitionOf, other) ||
		slices.ContainsFunc(t.Inherits, func(parent catalog.Name) bool { return Within(snap, parent, other) }))
}

// warn marks a step that changes what the subscriber sends to a reader which the plan does not know.
func (c chain) warn(i int, step *Step) {
	middle := c.links[i].Subscriber
	if step.Hazard != "" || step.Do.Side != diff.Subscriber ||
		!is(diff.CreateTable, diff.AddColumn, diff.AlterType, diff.AddLabel, diff.AddField, diff.RenameColumn, diff.RenameTable, diff.MoveTable, diff.RenameLabel)(*step) {
		return
	}
	unknown := slices.ContainsFunc(middle.Slots, func(slot catalog.Slot) bool {
		return !strings.HasPrefix(slot.Name, "pg_") && !slices.ContainsFunc(c.readers[i], func(j int) bool {
			return c.links[j].Reader != nil && c.links[j].Reader.Slot == slot.Name
		})
	})
	ofType := is(diff.AddLabel, diff.AddField, diff.RenameLabel)(*step)
	if unknown && slices.ContainsFunc(middle.Publications, func(p *catalog.Publication) bool { return ofType || publishes(middle, p, step.Do.Object) }) {
		step.Hazard = Downstream
	}
}
