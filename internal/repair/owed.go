package repair

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// passing reports whether a finding is about changes in the backlog alone, and has
// a repair that loosens the subscriber for good.
func (p *planner) passing(f diff.Finding) bool {
	_, foreseen := p.foreseen[f.ID]
	return !foreseen && halted(f) && f.Transaction != nil && !slices.ContainsFunc(f.Repair, func(s diff.Step) bool {
		return s.Action == diff.Wait || s.Action == diff.DeleteConflicts
	})
}

// restoring adds the steps that take a repair back once the backlog has passed.
// The catalogs agree as they are, so nothing later needs it.
func (p *planner) restoring(f diff.Finding, repair []diff.Step) []diff.Step {
	var back []diff.Step
	repair = slices.Clone(repair)
	for i, do := range slices.Backward(repair) {
		if do.Action == diff.AddConstraint {
			repair[i] = p.named(do)
		}
		if do.Side == diff.Subscriber && do.Action != diff.SetNotNull {
			undo, _ := p.undo(repair[i])
			back = append(back, undo...)
		}
	}
	if back == nil {
		return repair
	}
	back[0].Note = "Only the backlog needed it otherwise."
	repair = append(repair, onSubscriber(diff.Wait, f.Object, ""))
	if f.Object.Column != "" { // whatever made the old rows fit on the publisher may have sent no change
		repair = append(repair, backfill(f.Object))
	}
	return append(repair, back...)
}

// stillOwed leaves out what someone else has done meanwhile, or made wrong.
func (p *planner) stillOwed() []Step {
	var steps []Step
	for _, group := range Groups(p.Owed) {
		joined := false
		for _, step := range group {
			if step.Phase == Release && p.Parked() || step.Phase != Release && p.needs(step.Do) {
				step.Joined, joined = joined, true
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// Parked reports whether a stand-in has the place of a table that is re-copied.
func (l Link) Parked() bool {
	return slices.ContainsFunc(l.Owed, func(s Step) bool {
		t := l.Subscriber.Table(s.Do.Object.Table())
		return s.Phase == Release && s.Do.Action == diff.DropTable && t != nil && len(t.Columns) == 0
	})
}

func (p *planner) needs(do diff.Step) bool {
	name := do.Object.Table()
	table, own, sent := p.Subscriber.Table(name), p.column(do.Object), columnOf(p.Publisher, do.Object)
	// A thing that is to be dropped first is there, and still has to be made.
	free := func() bool {
		return slices.ContainsFunc(p.Owed, func(s Step) bool {
			return s.Do.Action == diff.DropConstraint && s.Do.Object == do.Object && s.Do.Name == do.Name
		}) || !slices.ContainsFunc(table.Indexes, func(x catalog.Index) bool { return x.Name == do.Name }) &&
			!slices.ContainsFunc(table.Checks, func(c catalog.Check) bool { return c.Name == do.Name }) &&
			!slices.ContainsFunc(table.ForeignKeys, func(k catalog.ForeignKey) bool { return k.Name == do.Name })
	}
	switch do.Action {
	case diff.DropColumn:
		return own != nil && (sent == nil || do.Name == passedOn)
	case diff.DropTable:
		return table != nil && (do.Name == passedOn || p.Publisher.Table(name) == nil && p.subscribed(name) == nil)
	case diff.DropSchema:
		return slices.Contains(p.Subscriber.Schemas, do.Object.Name) && !slices.Contains(p.Publisher.Schemas, do.Object.Name)
	case diff.SetNotNull:
		return own != nil && !own.NotNull && sent != nil && sent.NotNull
	case diff.AlterType:
		return own != nil && own.Type.SQL != newType(do)
	case diff.AddConstraint, diff.CreateIndex:
		return table != nil && free()
	case diff.Backfill:
		return name.IsZero() || p.Parked() || table != nil && (do.Object.Column == "" || own != nil)
	default:
		return true
	}
}
