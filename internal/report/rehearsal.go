package report

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

// RehearsalOutcome is how the rehearsal of one finding's repair has ended.
type RehearsalOutcome string

// The outcomes. Only the first passes.
const (
	Rehearsed       RehearsalOutcome = "rehearsed"
	NotReproduced   RehearsalOutcome = "not-reproduced"
	RehearsalFailed RehearsalOutcome = "failed"
)

// Rehearsal is one finding's repair, tried on a twin. It holds no value of a real row, unless that was asked for.
type Rehearsal struct {
	Finding diff.ID          `json:"finding"`
	Link    string           `json:"link"`
	Rule    diff.RuleName    `json:"rule"`
	Object  diff.Object      `json:"object"`
	Outcome RehearsalOutcome `json:"outcome"`
	// Mutation names the write that set it off, and Error is what PostgreSQL said to that.
	Mutation string `json:"mutation,omitempty"`
	Error    string `json:"error,omitempty"`
	// Steps are all that were run on the twin.
	Steps  []string `json:"steps,omitempty"`
	Detail string   `json:"detail"`
	// Incident is the one that was graded.
	Incident incident.ID `json:"incident,omitempty"`
}

// Rehearsals is nil where none was asked for.
type Rehearsals []Rehearsal

// Passed reports whether every one has.
func (all Rehearsals) Passed() bool {
	return !slices.ContainsFunc(all, func(r Rehearsal) bool { return r.Outcome != Rehearsed })
}

// headline continues that of the repair.
func (all Rehearsals) headline() string {
	switch {
	case len(all) == 0:
		return ""
	case all.Passed():
		return "; the rehearsal passed"
	}
	return "; the rehearsal did NOT pass"
}

func (all Rehearsals) layOut(w writer) {
	if len(all) > 0 {
		w.section("Rehearsal on a twin")
	}
	for i, r := range all {
		w.item(string(r.Outcome), r.Object.String(), string(r.Rule))
		if r.Outcome == NotReproduced {
			w.prose("", "The failure could not be reproduced, so its repair is untried. "+r.Detail)
			continue
		}
		w.prose("Write", sentence(r.Mutation))
		w.prose("Failure", r.Error)
		if i > 0 && len(r.Steps) > 1 && slices.Equal(r.Steps, all[i-1].Steps) {
			r.Steps = []string{"the same steps"}
		}
		for _, line := range r.Steps {
			w.prose("Ran", line)
		}
		w.prose("Result", join(" ", r.Detail, when(r.Incident != "", fmt.Sprintf("Incident %s is graded rehearsed only, which does not close it.", r.Incident))))
	}
}
