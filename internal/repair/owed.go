package repair

import (
	"slices"
	"strings"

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

// Renamed returns what is owed under the names that a group gives, and whether any is new.
func Renamed(owed, group []Step) (steps []Step, changed bool) {
	steps = slices.Clone(owed)
	for _, rename := range group {
		for i := 0; rename.Phase == Rename && i < len(steps); i++ {
			switch old, object := rename.Do.Object, &steps[i].Do.Object; {
			case rename.Do.Action == diff.RenameColumn && *object == old:
				object.Column, changed = rename.Do.Name, true
			case rename.Do.Action == diff.RenameTable && object.Table() == old.Table():
				object.Name, changed = rename.Do.Name, true
			case rename.Do.Action == diff.MoveTable && object.Table() == old.Table():
				object.Schema, changed = rename.Do.Name, true
			}
		}
	}
	return steps, changed
}

// stillOwed leaves out what someone else has done meanwhile, or made wrong.
func (p *planner) stillOwed() []Step {
	var steps []Step
	for _, group := range Groups(p.Owed) {
		joined := false
		for _, step := range group {
			if step.Phase == Release && p.Parked() || step.Phase != Release && p.needs(step.Do) {
				steps = append(steps, Step{Do: step.Do, Findings: step.Findings, Reason: step.Reason, Phase: step.Phase, Joined: joined, Recopy: step.Recopy})
				joined = true
			}
		}
	}
	return steps
}

func (p *planner) needs(do diff.Step) bool {
	name := do.Object.Table()
	table, own, sent := p.Subscriber.Table(name), p.column(do.Object), columnOf(p.Publisher, do.Object)
	// A thing that is to be dropped first is there, and still has to be made.
	free := func() bool {
		return slices.ContainsFunc(p.Owed, func(s Step) bool {
			return s.Do.Action == diff.DropConstraint && s.Do.Object == do.Object && s.Do.Name == do.Name
		}) || !hasConstraint(table, do.Name)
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
		return own != nil && own.Type.SQL != newType(do) && sent != nil && sent.Type.SQL == newType(do)
	case diff.AttachPartition:
		return table != nil && slices.ContainsFunc(p.Subscriber.Tables, func(t *catalog.Table) bool {
			return t.PartitionOf.IsZero() && strings.HasPrefix(do.Definition, t.Name.String()+" ")
		})
	case diff.DropConstraint:
		return table != nil && hasConstraint(table, do.Name)
	case diff.AddConstraint, diff.CreateIndex:
		return table != nil && free()
	case diff.Backfill:
		return name.IsZero() || p.Parked() || table != nil && (do.Object.Column == "" || own != nil)
	default:
		return true
	}
}

// hasConstraint also finds an index.
func hasConstraint(t *catalog.Table, name string) bool {
	return slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool { return x.Name == name }) ||
		slices.ContainsFunc(t.Checks, func(c catalog.Check) bool { return c.Name == name }) ||
		slices.ContainsFunc(t.ForeignKeys, func(k catalog.ForeignKey) bool { return k.Name == name })
}
