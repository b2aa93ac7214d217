package repair

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/diff"
)

// foundations are what others are built from, in their order. Each runs alone,
// as findings share them and they harm nothing.
var foundations = [][]diff.Action{{diff.CreateSchema}, {diff.CreateExtension}, {diff.CreateType, diff.CreateDomain}}

// ranks orders the steps of a phase by what they depend on. All others come last.
var ranks = append(slices.Clip(foundations),
	[]diff.Action{diff.RenameType, diff.AddLabel, diff.AddField, diff.DropDomainCheck, diff.DropDomainNotNull},
	[]diff.Action{diff.CreateTable},
	[]diff.Action{diff.AddColumn, diff.DropColumn, diff.DropExpression, diff.DropDefault},
	[]diff.Action{diff.DropIndex, diff.DropConstraint, diff.DropNotNull},
	[]diff.Action{diff.AlterType},
	[]diff.Action{diff.DetachPartition, diff.AttachPartition, diff.Inherit, diff.NoInherit},
)

func rank(s Step) int {
	if i := slices.IndexFunc(ranks, func(actions []diff.Action) bool { return slices.Contains(actions, s.Do.Action) }); i >= 0 && s.Phase == Expand {
		return i
	}
	return len(ranks)
}

// Order returns the steps of one link's findings in the order that is safe.
func Order(findings []diff.Finding) []diff.Step {
	var steps []Step
	for _, f := range findings {
		steps = append(steps, stage(f, f.Repair)...)
	}
	var ordered []diff.Step
	for _, step := range arrange(steps) {
		ordered = append(ordered, step.Do)
	}
	return ordered
}

// stage gives each of a finding's steps its phase, and joins those that belong
// in one transaction.
func stage(f diff.Finding, repair []diff.Step) []Step {
	replacing := slices.ContainsFunc(repair, func(s diff.Step) bool { return s.Action == diff.RenameType })
	joins := func(s Step) bool {
		return (s.Do.SQL() != "" || s.Do.Action == diff.EmptyTable) && s.Do.Action != diff.Grant && s.Do.Action != diff.SetSearchPath &&
			slices.Contains([]Phase{Expand, Writer, Rename, Contract}, s.Phase) && (replacing || rank(s) >= len(foundations))
	}
	var steps []Step
	at := Expand
	for i, do := range repair {
		at = phaseOf(do, at, repair[i+1:])
		step := Step{Do: do, Findings: []diff.ID{f.ID}, Reason: fmt.Sprintf("%s on %s", f.Rule, f.Object), Phase: at}
		if i > 0 {
			last := steps[i-1]
			step.Joined = last.Phase == at && last.Do.Side == do.Side && joins(last) && joins(step)
		}
		steps = append(steps, step)
	}
	return steps
}

// phaseOf places a step that follows one in the given phase.
func phaseOf(do diff.Step, after Phase, rest []diff.Step) Phase {
	has := func(actions ...diff.Action) bool {
		return slices.ContainsFunc(rest, func(s diff.Step) bool { return slices.Contains(actions, s.Action) })
	}
	switch do.Action {
	case diff.Wait:
		if has(diff.RenameColumn, diff.RenameTable, diff.MoveTable, diff.RenameLabel) {
			return Drain
		}
		return CatchUp
	case diff.RenameColumn, diff.RenameTable, diff.MoveTable, diff.RenameLabel:
		return Rename
	case diff.AddLabel: // the labels that are new are needed before the backlog can drain
		return Expand
	case diff.DeleteConflicts:
		return Clear
	case diff.EmptyTable:
		if !has(diff.AlterType, diff.AddConstraint, diff.AttachPartition) {
			return Clear
		}
	case diff.EnableSubscription:
		return Enable
	case diff.RefreshSubscription:
		return Refresh
	case diff.Backfill:
		return Fill
	case diff.SetNotNull:
		return Contract
	default:
	}
	switch {
	case do.Side == diff.Publisher && !Writer.Before(after):
		return Writer
	case after == Drain:
		return Rename
	case Rename.Before(after):
		return Contract
	}
	return after
}

// arrange sorts steps by phase and dependency, and keeps one of each.
func arrange(steps []Step) []Step {
	groups := Groups(steps)
	slices.SortStableFunc(groups, func(a, b []Step) int {
		return cmp.Or(cmp.Compare(slices.Index(phases, a[0].Phase), slices.Index(phases, b[0].Phase)), cmp.Compare(rank(a[0]), rank(b[0])))
	})
	var arranged []Step
	at := map[Key]int{}
	for _, group := range groups {
		joined := false
		for _, step := range group {
			if i, seen := at[step.Key()]; seen {
				arranged[i].serve(step)
				continue
			}
			at[step.Key()], step.Joined, joined = len(arranged), joined, true
			arranged = append(arranged, step)
		}
	}
	return arranged
}

// serve makes the step stand in for another.
func (s *Step) serve(other Step) {
	s.Recopy = s.Recopy || other.Recopy
	for _, id := range other.Findings {
		if !slices.Contains(s.Findings, id) {
			s.Findings = append(slices.Clip(s.Findings), id)
		}
	}
}
