package record

import (
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/repair"
)

// Containment is part 6. Nothing in it repairs anything.
type Containment struct {
	// Options are the reversible measures that fit the finding.
	Options []repair.Measure `json:"options,omitempty"`
	// Taken is what people have said that they did.
	Taken []incident.Containment `json:"taken,omitempty"`
}

func containment(in *incident.Incident) Containment {
	if in.Finding.Promise != nil && in.Worst().Impact.Trouble() {
		return Containment{[]repair.Measure{
			{What: "Pause the rollout of the writer, so that no more rows take the new meaning.", Undo: "Resume the rollout."},
			{What: "Hold the consumers that act on " + in.Finding.Object.String() + ".", Undo: "Let them run again."},
		}, in.Containments}
	}
	return Containment{repair.Containment(*in.Worst(), in.Scene.Subscription, in.Scene.Slot), in.Containments}
}

// Repair is part 7.
type Repair struct {
	// Steps repair the finding and the related ones, in order.
	Steps []diff.Step `json:"steps,omitempty"`
	// Applied are the steps that repair --apply has carried out.
	Applied []Entry `json:"applied,omitempty"`
}

func repairOrder(f *diff.Finding, kin []diff.Finding, events []incident.Event) (r Repair) {
	if f.Impact.Trouble() {
		r.Steps = repair.Order(append([]diff.Finding{*f}, kin...))
	}
	for _, e := range events {
		if e.Kind == incident.Repairing {
			r.Applied = append(r.Applied, Entry{e.At, e.Kind, e.Note})
		}
	}
	return r
}

// Verdict is the rerun oracle's.
type Verdict string

// The verdicts.
const (
	NotNeeded Verdict = "not-needed" // nothing fails
	Blocked   Verdict = "blocked"    // it is not known what would have to cross
	Pending   Verdict = "pending"
	Passed    Verdict = "passed"
	Failed    Verdict = "failed"
	Waived    Verdict = "waived" // the incident is final without a proof
)

// Oracle is part 8.
type Oracle struct {
	Verdict Verdict `json:"verdict"`
	// Mutation is the write that has to cross the repaired boundary.
	Mutation string `json:"mutation,omitempty"`
	// Proof is the oracle's latest answer.
	Proof *incident.Proof `json:"proof,omitempty"`
}

func oracle(in *incident.Incident) Oracle {
	f := in.Worst()
	o := Oracle{Pending, f.Rerun, in.Proof}
	switch status := StatusOf(in); {
	case f.Impact == diff.Compatible:
		o.Verdict = NotNeeded
	case status == Verified:
		o.Verdict = Passed
	case in.Proof != nil && in.Proof.Grade == incident.Failed && (in.Lost() || status == Repaired):
		o.Verdict = Failed
	case in.State.Final():
		o.Verdict = Waived
	case status == Unresolved:
		o.Verdict = Blocked
	}
	return o
}
