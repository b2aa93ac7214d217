// Package repair turns findings into a plan: steps in the order that is safe,
// each with what it costs and how to take it back. It does no I/O; package apply
// carries plans out, and docs/repair.md has the rules.
//
// Each finding brings its own few steps, in an order that must be kept. The plan
// sorts all of them into phases, so that readers are widened before anything is
// sent to them, and nothing is narrowed before the backlog has drained.
package repair

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Phase is a stage of a repair.
type Phase string

// The phases, in their order.
const (
	Expand   Phase = "expand"   // the subscriber is made to accept all that is sent
	Writer   Phase = "writer"   // the publisher is changed
	Clear    Phase = "clear"    // rows that are in the way are deleted
	Enable   Phase = "enable"   // a refresh needs that first
	Drain    Phase = "drain"    // changes that have old names are applied
	Rename   Phase = "rename"   // the subscriber takes the new names
	Release  Phase = "release"  // tables whose backlog cannot be applied leave the subscription
	Refresh  Phase = "refresh"  // empty tables join it, and are copied
	CatchUp  Phase = "catch-up" // the backlog is applied
	Rejoin   Phase = "rejoin"   // tables that hold rows join it
	Fill     Phase = "fill"     // rows are backfilled
	Contract Phase = "contract" // the subscriber is tightened, and scaffolding removed
)

var phases = []Phase{Expand, Writer, Clear, Enable, Drain, Rename, Release, Refresh, CatchUp, Rejoin, Fill, Contract}

// Before reports whether p comes before other.
func (p Phase) Before(other Phase) bool { return slices.Index(phases, p) < slices.Index(phases, other) }

// Hazard is why a step takes a person's leave.
type Hazard string

// The hazards, as the end of a sentence that begins with "It".
const (
	Drops       Hazard = "drops or loosens something"
	Overwrites  Hazard = "deletes or overwrites rows"
	Recopies    Hazard = "re-copies a table"
	OnPublisher Hazard = "runs on the publisher"
	Downstream  Hazard = "may halt a reader of the subscriber that is not in this plan"
)

// Step is one step of a plan.
type Step struct {
	Do diff.Step `json:"do"`
	// Findings are those that it serves.
	Findings []diff.ID `json:"findings"`
	Reason   string    `json:"reason"`
	Phase    Phase     `json:"phase"`
	// Joined is set if it runs in one transaction with the step before.
	Joined bool `json:"joined,omitempty"`
	// Recopy is set on the steps by which a table gets its rows anew.
	Recopy bool `json:"recopy,omitempty"`

	// The rest follows from the catalogs, and is worked out for each plan.

	// Aside is set on the steps that take something out of a change's way, and put it back in the same transaction.
	Aside bool `json:"-"`
	// Link is the index of the plan's link that it is for.
	Link int `json:"-"`
	// SQL is empty for a step that takes more than statements.
	SQL []string `json:"-"`
	// Role is the one to run it as, where that is possible.
	Role string `json:"-"`
	// LSN is the publisher's position that a wait is for.
	LSN  catalog.LSN `json:"-"`
	Lock string      `json:"-"`
	// Rewrites is set if it writes the whole table anew, and Destroys if data is lost by it.
	Rewrites, Destroys bool   `json:"-"`
	Hazard             Hazard `json:"-"`
	// Manual says why it is left to a person, if it is.
	Manual string `json:"-"`
	// Undo takes it back, as far as UndoNote allows.
	Undo     []diff.Step `json:"-"`
	UndoNote string      `json:"-"`
}

// Key is the same for steps that do the same at the same stage.
type Key struct {
	do    diff.Step
	phase Phase
}

// Key returns the step's key.
func (s Step) Key() Key {
	do := s.Do
	if do.Action == diff.Wait {
		do.Object = diff.Object{}
	}
	if do.Action != diff.Decide {
		do.Note = ""
	}
	return Key{do, s.Phase}
}

// Serves reports whether the two steps have a finding in common.
func (s Step) Serves(other Step) bool {
	return slices.ContainsFunc(s.Findings, func(id diff.ID) bool { return slices.Contains(other.Findings, id) })
}

// Owed reports whether the step must be remembered once the repair of its
// finding has begun, since by then no catalog shows the need for it.
func (s Step) Owed() bool {
	return s.Do.Action != diff.Decide && !s.Aside && (s.Phase == Release || CatchUp.Before(s.Phase))
}

// Groups cuts steps into those that run together.
func Groups(steps []Step) [][]Step {
	var groups [][]Step
	for _, step := range steps {
		if last := len(groups) - 1; step.Joined && last >= 0 {
			groups[last] = append(groups[last], step)
		} else {
			groups = append(groups, []Step{step})
		}
	}
	return groups
}

func is(actions ...diff.Action) func(Step) bool {
	return func(s Step) bool { return slices.Contains(actions, s.Do.Action) }
}

func tableObject(name catalog.Name) diff.Object {
	return diff.Object{Schema: name.Schema, Name: name.Name}
}

func onSubscriber(action diff.Action, object diff.Object, definition string) diff.Step {
	return diff.Step{Side: diff.Subscriber, Action: action, Object: object, Definition: definition}
}
