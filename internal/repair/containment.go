package repair

import (
	"fmt"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// Measure limits the damage while a finding stands. It can be taken back, and
// repairs nothing.
type Measure struct {
	// Side is empty where it is not done on a server.
	Side diff.Side `json:"side,omitempty"`
	What string    `json:"what"`
	SQL  string    `json:"sql,omitempty"`
	// Undo is SQL if the measure has any.
	Undo string `json:"undo"`
}

// Containment returns the measures that suit a finding. The subscription and its
// slot are empty for a planned link.
func Containment(f diff.Finding, subscription, slot string) []Measure {
	if !f.Impact.Trouble() {
		return nil
	}
	measures := []Measure{{What: "Pause the rollout that brought the difference, so that no more of it goes out.", Undo: "Resume the rollout."}}
	if subscription == "" {
		return measures
	}
	if table := f.Object.Table(); !table.IsZero() && (f.Status == diff.Predicted || f.Impact != diff.Halts) {
		measures = append(measures, Measure{What: fmt.Sprintf("Pause what writes to %s on the publisher.", table), Undo: "Let it write again."})
	}
	if f.Impact == diff.Diverges {
		self := diff.Object{Name: subscription}
		measures = append(measures, Measure{
			Side: diff.Subscriber, What: "Disable the subscription, so that no more rows are stored wrong. The publisher then keeps its WAL.",
			SQL: onSubscriber(diff.DisableSubscription, self, "").SQL(), Undo: onSubscriber(diff.EnableSubscription, self, "").SQL(),
		})
	}
	if f.Impact == diff.Halts && f.Status == diff.Reproduced && slot != "" {
		measures = append(measures, Measure{
			Side: diff.Publisher, Undo: "Set max_slot_wal_keep_size back, and reload.",
			What: fmt.Sprintf("Make room for the WAL that slot %s retains: watch the disk, and raise max_slot_wal_keep_size "+
				"before the slot reaches it and is lost.", ident.Quote(slot)),
		})
	}
	return measures
}
