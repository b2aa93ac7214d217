package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
)

// scaffolding has the generated steps that were run on the subscriber, and are not yet taken back.
type scaffolding []diff.Step

func (s scaffolding) has(action diff.Action, object diff.Object) bool {
	return slices.ContainsFunc(s, func(step diff.Step) bool { return step.Action == action && step.Object == object })
}

// take reports whether there is such a step, and forgets it.
func (s *scaffolding) take(action diff.Action, object diff.Object) bool {
	had := s.has(action, object)
	*s = slices.DeleteFunc(*s, func(step diff.Step) bool { return step.Action == action && step.Object == object })
	return had
}

// widening has the actions of a repair that make the subscriber accept more.
var widening = []diff.Action{
	diff.CreateSchema, diff.CreateExtension, diff.CreateType, diff.CreateDomain, diff.AddLabel, diff.AddField, diff.CreateTable, diff.AddColumn,
	diff.AlterType, diff.DropNotNull, diff.DropConstraint, diff.DropIndex, diff.DropDomainCheck, diff.DropDomainNotNull, diff.DropExpression,
	diff.DropDefault, diff.SetIdentity,
}

// removals take back the steps that make something.
var removals = map[diff.Action]diff.Action{
	diff.CreateSchema: diff.DropSchema, diff.CreateType: diff.DropType, diff.CreateDomain: diff.DropType, diff.CreateTable: diff.DropTable, diff.AddColumn: diff.DropColumn,
}

// scaffold widens the subscriber until none of the leg's states halts it. What
// it cannot mend is left for the play to find.
func (p *planner) scaffold(ctx context.Context, b bench, l leg) (statements []report.Statement, err error) {
	tried := map[string]bool{}
	for again := true; again; {
		sub, err := b.read(ctx, diff.Subscriber)
		if err != nil {
			return nil, err
		}
		again = false
		for _, f := range p.trouble(l, unlike(sub)) {
			if f.Impact == diff.Diverges && f.Rule != "lossy-type" {
				p.stale.add(f.Object.Table())
				p.caveat("Rows of %s can differ until they are backfilled: %s.", f.Object.Table(), f.Rule)
			}
			for _, step := range f.Repair {
				if step.Action == diff.Backfill && f.Rule == "missing-column" && !p.renamesTo(step.Object) {
					p.stale.add(step.Object.Table())
				}
				if step.Side != diff.Subscriber || !slices.Contains(widening, step.Action) || f.Impact == diff.Diverges && step.Action != diff.AlterType {
					break
				}
				if tried[step.SQL()] {
					continue
				}
				tried[step.SQL()] = true
				s := fromStep(step, fmt.Sprintf("Against %s on %s.", f.Rule, f.Object))
				if err := b.try(ctx, diff.Subscriber, nil, s); codeOf(err) != "" {
					break // another state's finding may have made it in another form
				} else if err != nil {
					return nil, err
				}
				statements, p.scaffolding, again = append(statements, s), append(p.scaffolding, step), true
			}
		}
	}
	return statements, nil
}

// trouble returns what is new in any of the leg's states. The last state comes
// first, so that what is made has the form in which it stays.
func (p *planner) trouble(l leg, sub *catalog.Snapshot) (all []diff.Finding) {
	for _, s := range slices.Backward(l.states) {
		include := s.fresh.has
		if s.fresh == nil {
			include = nil
		}
		for _, f := range p.news(s.Snapshot, sub, s.view, include) {
			if f.Impact == diff.Halts || f.Impact == diff.Diverges {
				all = append(all, f)
			}
		}
	}
	return all
}

// unlike renumbers the columns, so that none is taken for a renamed one: both names are needed.
func unlike(sub *catalog.Snapshot) *catalog.Snapshot {
	const mostColumns = 1600
	for _, t := range sub.Tables {
		for i := range t.Columns {
			t.Columns[i].Number += mostColumns
		}
	}
	return sub
}

// renamesTo reports whether a pending statement gives a column that name.
func (p *planner) renamesTo(column diff.Object) bool {
	return slices.ContainsFunc(p.pending, func(next piece) bool {
		return slices.ContainsFunc(next.turns, func(t turn) bool {
			return t.renamesColumn() && objectOf(t.steps[0].Object.Table(), t.to.Name) == column
		})
	})
}

// dismantle returns the steps that remove what neither side has in the end.
func (p *planner) dismantle(sub *catalog.Snapshot) (steps []diff.Step) {
	for _, step := range slices.Backward(p.scaffolding) {
		if removal := removals[step.Action]; removal != "" && exists(sub, step) && !exists(p.meant, step) && !exists(p.final(), step) {
			steps = append(steps, diff.Step{Action: removal, Object: step.Object})
		}
	}
	return steps
}

// exists reports whether a snapshot has what a step makes.
func exists(snap *catalog.Snapshot, step diff.Step) bool {
	switch t := snap.Table(step.Object.Table()); step.Action {
	case diff.CreateSchema:
		return slices.Contains(snap.Schemas, step.Object.Name)
	case diff.CreateTable:
		return t != nil
	case diff.AddColumn:
		return t != nil && t.Column(step.Object.Column) != nil
	default:
		return snap.Type(step.Object.Table()) != nil
	}
}
