package report

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/history"
)

const unknownReach = "The subscriber's views and functions are not known: it was not read, or its snapshot is of an older schemalag."

// Touch is an object that a migration drops, renames or retypes, with what depends on it.
type Touch struct {
	Pair string `json:"pair"`
	// Object has the name from before the migration.
	Object diff.Object  `json:"object"`
	Kind   history.Kind `json:"kind"`
	Sides  []diff.Side  `json:"sides"`
	// Line says what happens in plain words.
	Line string `json:"line"`
	diff.Reach
}

// Refused is the kind of a [Touch] by a statement that fails.
const Refused history.Kind = "refused"

// reachLines has a line for each of the first few dependents, and one for the rest.
func reachLines(reach diff.Reach, all bool) (lines []string) {
	first, hidden := fold(reach.Dependents, fewNames, all)
	for _, d := range first {
		lines = append(lines, d.String())
	}
	if more := hidden + reach.MoreDependents; more > 0 {
		lines = append(lines, fmt.Sprintf("%d more%s", more, when(hidden > 0, allHint)))
	}
	return lines
}

func writeReach(w writer, reach diff.Reach, all bool) {
	if lines := reachLines(reach, all); len(lines) > 0 {
		w.prose("Blast radius", count(len(reach.Dependents)+reach.MoreDependents, "dependent"))
		w.list(lines)
	}
}

// othersOf returns a finding's reach without the contract that it is about, which is shown by itself.
func othersOf(f diff.Finding) diff.Reach {
	reach, p := f.Reach, f.Promise
	if p == nil {
		return reach
	}
	reach.Dependents = nil
	for _, d := range f.Dependents {
		if d.Kind != diff.DependentContract || d.Name != p.Contract || d.Version != p.Version || d.Owner != p.Owner {
			reach.Dependents = append(reach.Dependents, d)
		}
	}
	return reach
}

// promiseLine names the contract that a finding is about, if any.
func promiseLine(p *diff.Promise) string {
	if p == nil {
		return ""
	}
	return join(", ", join(" ", p.Title(), p.Version), when(p.Owner+p.Channel != "", join(" ", "owner", p.Owner, when(p.Channel != "", "("+p.Channel+")"))),
		when(p.File != "", "at "+Place{File: p.File, Line: p.Line}.String()))
}

// reachNotes says once that the blast radius of the findings that are shown is not known.
func (a assessment) reachNotes() []string {
	if a.countActive(func(f diff.Finding) bool { return f.DependentsUnknown }) > 0 {
		return []string{unknownReach}
	}
	return nil
}

func (r Preflight) layOutRadius(w writer, all bool) {
	if len(r.Radius) == 0 {
		return
	}
	w.section("Blast radius of the migration")
	var felt []Touch
	var unfelt []string
	for _, t := range r.Radius {
		if len(t.Dependents) > 0 {
			felt = append(felt, t)
		} else {
			unfelt = append(unfelt, t.Object.String())
		}
	}
	first, hidden := fold(felt, fewSteps, all)
	for _, t := range first {
		where := "on both sides"
		if len(t.Sides) == 1 {
			where = "on the " + string(t.Sides[0])
		}
		w.item(string(t.Kind), t.Object.String(), where, when(len(r.Orders) > 1, t.Pair))
		w.prose("", t.Line)
		w.list(reachLines(t.Reach, all))
	}
	if hidden > 0 {
		w.item("", count(hidden, "more object")+" with dependents"+allHint)
	}
	if names, more := fold(unfelt, fewNames, all); len(names) > 0 {
		w.item("", "No dependents found")
		w.prose("", strings.Join(names, ", ")+when(more > 0, fmt.Sprintf(", and %d more%s", more, allHint)))
	}
}

// radiusAnnotations tell a pull request what its migration reaches. They decide nothing.
func (r Preflight) radiusAnnotations() (notes []annotation) {
	for _, t := range r.Radius {
		if len(t.Dependents) > 0 {
			notes = append(notes, annotation{
				level: noticeLevel, title: fmt.Sprintf("%s: %s (blast radius, %s)", t.Kind, t.Object, t.Pair),
				message: append([]string{t.Line}, reachLines(t.Reach, false)...),
			})
		}
	}
	return notes
}

// radiusRemark ends the headline of a migration that is safe for replication, and not for all else.
func (r Preflight) radiusRemark() string {
	felt := map[diff.Object]bool{}
	for _, t := range r.Radius {
		if len(t.Dependents) > 0 {
			felt[t.Object] = true
		}
	}
	return when(len(felt) > 0, "; it changes "+count(len(felt), "object")+" with dependents")
}
