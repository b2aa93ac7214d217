package repair

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/diff"
)

// View is one that has to make way for a change to a column.
type View struct {
	Object diff.Object
	// Kind is VIEW or MATERIALIZED VIEW.
	Kind string
	// Definition follows CREATE. Rest has the statements that give it its owner,
	// grants, comments, defaults, triggers and indexes back.
	Definition string
	Rest       []string
	// Obstacle says why it cannot be made again just as it is, if so.
	Obstacle string
}

// aroundViews drops the views that stand in the way of a transaction at its
// start, and creates them again at its end.
func (p *planner) aroundViews(steps []Step) []Step {
	var wrapped []Step
	for _, group := range Groups(steps) {
		var views []View
		for _, step := range group {
			replaced := step.Do.Action == diff.DropColumn && slices.ContainsFunc(group, is(diff.AddColumn))
			if step.Do.Side != diff.Subscriber || step.Do.Action != diff.AlterType && !replaced {
				continue
			}
			for _, view := range p.Survey.Views(step.Do.Object) { // a later list has all that needs what it repeats
				views = append(slices.DeleteFunc(views, func(v View) bool { return v.Object == view.Object }), view)
			}
		}
		var drops, creates []Step
		for _, view := range views {
			step := Step{
				Do: onSubscriber(diff.DropView, view.Object, view.Kind), Findings: group[0].Findings, Phase: group[0].Phase, Joined: true,
				Reason: fmt.Sprintf("%s depends on the column", view.Object), Manual: view.Obstacle,
			}
			drops = slices.Insert(drops, 0, step)
			step.Do = onSubscriber(diff.CreateView, view.Object, view.Definition)
			step.SQL = append([]string{step.Do.SQL()}, view.Rest...)
			creates = append(creates, step)
		}
		start := len(wrapped)
		wrapped = slices.Concat(wrapped, drops, group, creates)
		wrapped[start+len(drops)].Joined = true
		wrapped[start].Joined = false
	}
	return wrapped
}
