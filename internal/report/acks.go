package report

import (
	"time"

	"github.com/schemalag/schemalag/diff"
)

// Ack is a person's acceptance of a finding.
type Ack struct {
	Reason string `json:"reason"`
	By     string `json:"by,omitempty"`
	// Until is zero if it does not expire.
	Until time.Time `json:"until,omitzero"`
}

// Acks is the result of ack.
type Acks struct {
	Action AckAction
	Acks   []Acked
}

// AckAction is what became of the acks in a list.
type AckAction string

// The actions.
const (
	AcksAdded    AckAction = "added"
	AcksRemoved  AckAction = "removed"
	AcksExisting AckAction = "existing"
)

// Acked is an ack with the finding that it is for.
type Acked struct {
	ID     diff.ID       `json:"id"`
	Link   string        `json:"link"`
	Rule   diff.RuleName `json:"rule"`
	Object diff.Object   `json:"object"`
	Ack
}

// String returns the reason, who gave it, and until when it holds.
func (a Ack) String() string {
	until := "no expiry"
	if !a.Until.IsZero() {
		until = "until " + stamp(a.Until)
	}
	return a.Reason + " (" + join(", ", when(a.By != "", "by "+a.By), until) + ")"
}

func (a Acks) page() page {
	headline := count(len(a.Acks), "acknowledged finding")
	switch a.Action {
	case AcksAdded:
		headline = "Acknowledged " + count(len(a.Acks), "finding")
	case AcksRemoved:
		headline = "Removed " + count(len(a.Acks), "acknowledgement")
	}
	return page{
		kind: "acks", headline: headline, metrics: []metric{{"acks", len(a.Acks)}},
		body: func(w writer, _ bool) {
			var rows [][]string
			for _, ack := range a.Acks {
				rows = append(rows, []string{string(ack.ID), ack.Link, ack.Object.String(), string(ack.Rule), ack.String()})
			}
			if len(rows) > 0 {
				w.table([]string{"ID", "Link", "Object", "Rule", "Reason"}, rows)
			}
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Action AckAction `json:"action"`
				Acks   []Acked   `json:"acks"`
			}{e, a.Action, orEmpty(a.Acks)}
		},
	}
}
