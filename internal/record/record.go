// Package record builds the Schema Drift Failure Record v1 from an incident. It
// does no I/O. docs/incidents.md explains the parts, and docs/record.schema.json
// is the contract of their JSON.
package record

import (
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

// Status is a record's answer in one word.
type Status string

// The statuses. The first two are of records that have no incident.
const (
	NoDrift    Status = "NO_DRIFT"
	Harmless   Status = "COMPATIBLE"
	Unresolved Status = "OPEN_BOUNDARY_UNRESOLVED"
	Open       Status = "OPEN"
	Contained  Status = "CONTAINED"
	Repaired   Status = "REPAIRED_UNPROVEN"
	Lost       Status = "PROOF_FAILED"
	Verified   Status = "VERIFIED"
	Closed     Status = "CLOSED_WITHOUT_PROOF"
	Dropped    Status = "NO_LONGER_WATCHED"
)

// StatusOf returns the status of an incident's record.
func StatusOf(in *incident.Incident) Status {
	switch {
	case in.State == incident.Dropped:
		return Dropped
	case in.Kept() || in.State == incident.Closed && in.Closure.How == incident.Proven:
		return Verified
	case in.State == incident.Closed:
		return Closed
	case in.Lost():
		return Lost
	case in.State == incident.Repaired:
		return Repaired
	case in.Finding.Impact == diff.Open:
		return Unresolved
	case in.State == incident.Contained:
		return Contained
	case in.Finding.Impact != diff.Compatible:
		return Open
	case in.Finding.Rule != "":
		return Harmless
	}
	return NoDrift
}

// Record is the account of one finding. It holds no value of a real row.
type Record struct {
	Status   Status            `json:"status"`
	Incident incident.ID       `json:"incident,omitempty"`
	Finding  diff.ID           `json:"finding,omitempty"`
	Link     string            `json:"link"`
	Rule     diff.RuleName     `json:"rule,omitempty"`
	Object   diff.Object       `json:"object"`
	Since    time.Time         `json:"since,omitzero"`
	Closure  *incident.Closure `json:"closure,omitempty"`

	Projections   Projections   `json:"schema_projections"`
	Boundary      Boundary      `json:"reader_writer_boundary"`
	Compatibility Compatibility `json:"compatibility_class"`
	Reproduction  Reproduction  `json:"failure_reproduction"`
	Path          Path          `json:"affected_path"`
	Containment   Containment   `json:"containment"`
	Repair        Repair        `json:"repair_order"`
	Oracle        Oracle        `json:"rerun_oracle"`

	RuledOut RuledOut `json:"ruled_out"`
	Timeline []Entry  `json:"timeline,omitempty"`
}

// Entry is a line of the timeline.
type Entry struct {
	At   time.Time          `json:"at"`
	Kind incident.EventKind `json:"kind"`
	Note string             `json:"note,omitempty"`
}

// Of returns an incident's record. Those of the others that share its cause and
// its time count for the affected path and the repair order.
func Of(in *incident.Incident, events []incident.Event, others []incident.Incident) Record {
	f := in.Worst()
	var kin []diff.Finding
	for i := range others {
		if other := &others[i]; related(in, other) {
			kin = append(kin, *other.Worst())
		}
	}
	r := Record{
		Status: StatusOf(in), Incident: in.ID, Finding: f.ID, Link: f.Link, Rule: f.Rule, Object: f.Object, Since: in.Since, Closure: in.Closure,
		Projections: projections(in.Scene), Boundary: boundary(in), Compatibility: compatibility(f), Reproduction: reproduction(f),
		Path: path(in, kin), Containment: containment(in), Repair: repairOrder(f, kin, events), Oracle: oracle(in), RuledOut: ruledOut(f),
	}
	for _, e := range events {
		r.Timeline = append(r.Timeline, Entry{e.At, e.Kind, e.Note})
	}
	return r
}

// OfHarmless returns the record of a compatible finding, which has no incident.
func OfHarmless(f diff.Finding, scene incident.Scene) Record {
	return Of(&incident.Incident{Finding: f, Scene: scene}, nil, nil)
}

// Agreement stands for a finding on a table of which the rules have reported nothing.
func Agreement(link string, table diff.Object) diff.Finding {
	return diff.Finding{
		Link: link, Object: table, Impact: diff.Compatible, Status: diff.Predicted,
		Message: "No rule has found a difference between the two sides that bears on its rows.",
	}
}

func related(a, b *incident.Incident) bool {
	before := func(a, b *incident.Incident) bool { return !a.Ended.IsZero() && a.Ended.Before(b.Since) }
	f, g := a.Worst(), b.Worst()
	return a.Pair == b.Pair && f.ID != g.ID && f.Link == g.Link && f.Cause == g.Cause && f.Cause != "" && !before(a, b) && !before(b, a)
}
