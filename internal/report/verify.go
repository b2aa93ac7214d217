package report

import (
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

// Verification is the rerun oracle's answer for one incident, or for one
// mutation that was run by hand.
type Verification struct {
	// Incident, Rule and Object are empty for a mutation.
	Incident incident.ID   `json:"incident,omitempty"`
	Link     string        `json:"link"`
	Rule     diff.RuleName `json:"rule,omitempty"`
	Object   diff.Object   `json:"object,omitzero"`
	incident.Proof
	// Standing is set while the finding is still there.
	Standing diff.Status `json:"standing,omitempty"`
	// Undone is set if the publisher's change was taken back, so nothing is left to prove.
	Undone bool `json:"undone,omitempty"`
	// Rerun is a write that would prove the repair.
	Rerun string `json:"rerun,omitempty"`
	// Advice names the rights and settings that would give a better grade.
	Advice []string `json:"advice,omitempty"`
	// Values describe rows that were lost. They are private, and set only on request.
	Values []string `json:"values,omitempty"`
}
