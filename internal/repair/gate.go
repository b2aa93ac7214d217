package repair

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/diff"
)

// Gate decides, going through a plan, which steps may run. Once a step of a
// finding is held back or fails, so are that finding's later ones.
type Gate struct {
	// Hazardous lets steps through that have a [Hazard].
	Hazardous bool
	held      map[diff.ID]bool
	// unparked has the links on which no stand-in was put in a table's place after all.
	unparked map[int]bool
}

// Refusal says why a group may not run, or returns "". The caller then calls [Gate.Hold].
func (g *Gate) Refusal(group []Step) string {
	const earlier = "An earlier step has not been run."
	first := group[0]
	switch {
	case first.Do.Action == diff.Wait:
		return ""
	case first.Unparks(): // a stand-in goes, whatever else has happened
		if g.unparked[first.Link] {
			return earlier
		}
		return ""
	}
	for _, step := range group {
		if step.Manual != "" {
			return step.Manual
		}
	}
	for _, step := range group {
		if step.Hazard != "" && !g.Hazardous {
			return fmt.Sprintf("It %s, which takes --allow-destructive.", step.Hazard)
		}
	}
	// What widens the subscriber is of use to any one finding. The rest needs all of them repaired.
	held := func(id diff.ID) bool { return g.held[id] }
	if first.Phase == Expand && slices.ContainsFunc(first.Findings, func(id diff.ID) bool { return !held(id) }) || !slices.ContainsFunc(first.Findings, held) {
		return ""
	}
	return earlier
}

// Hold notes that a group has not been run.
func (g *Gate) Hold(group []Step) {
	if g.held == nil {
		g.held, g.unparked = map[diff.ID]bool{}, map[int]bool{}
	}
	for _, step := range group {
		for _, id := range step.Findings {
			g.held[id] = true
		}
	}
	if first := group[0]; first.Phase == Release && first.Do.Action == diff.RenameTable {
		g.unparked[first.Link] = true
	}
}

// Refusals says for each step why it would not be run, or has "" for it.
func (p Plan) Refusals(hazardous bool) []string {
	gate := Gate{Hazardous: hazardous}
	var refusals []string
	for _, group := range Groups(p.Steps) {
		refusal := gate.Refusal(group)
		if refusal != "" {
			gate.Hold(group)
		}
		refusals = append(refusals, slices.Repeat([]string{refusal}, len(group))...)
	}
	return refusals
}

// Runnable returns the steps that would be run, without the waits of links on
// which nothing else would be.
func (p Plan) Runnable(hazardous bool) []Step {
	var steps []Step
	busy := map[int]bool{}
	for i, refusal := range p.Refusals(hazardous) {
		if step := p.Steps[i]; refusal == "" {
			steps, busy[step.Link] = append(steps, step), busy[step.Link] || step.Do.Action != diff.Wait
		}
	}
	return slices.DeleteFunc(steps, func(s Step) bool { return !busy[s.Link] })
}
