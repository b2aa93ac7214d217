// Package incident follows findings over time and decides what people are told.
// It does no I/O and reads no clock; docs/incidents.md and docs/alerts.md have its rules.
//
// A [Ledger] holds what is going on for one pair of databases. [Ledger.Next]
// compares it with the current findings and returns a [Change]. The caller
// stores that in one transaction and then passes it to [Ledger.Apply], so a
// change that could not be stored is simply decided again.
package incident

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// ID names an incident.
type ID string

// State is where an incident stands.
type State string

// The states.
const (
	Open      State = "open"
	Contained State = "contained" // someone has limited the harm, and the finding stands
	Repaired  State = "repaired"  // the finding is gone, which does not prove that rows crossed
	Closed    State = "closed"    // see [Closure]
	Dropped   State = "dropped"   // its table, link or pair is no longer watched
)

// Final reports whether nothing is left to repair or to prove.
func (s State) Final() bool { return s == Closed || s == Dropped }

// Incident is one finding, from its first sight to its closure.
type Incident struct {
	ID    ID     `json:"id"`
	Pair  string `json:"pair"`
	State State  `json:"state"`
	// Finding is as it last changed. Fresher evidence alone is no change.
	Finding diff.Finding `json:"finding"`
	Since   time.Time    `json:"since"`
	// Returned is when the finding last came back.
	Returned time.Time `json:"returned,omitzero"`
	// Ended is when the finding went. It can lag behind State: a person may close
	// what still stands, and a command may see a repair before the daemon does.
	Ended time.Time `json:"ended,omitzero"`
	// Scene is the link as it was when the incident began.
	Scene Scene `json:"scene,omitzero"`
	// Trouble is the finding when it was last predicted to do harm, or first
	// reproduced. It is nil while Finding says as much.
	Trouble *diff.Finding `json:"trouble,omitempty"`

	Containments []Containment `json:"containments,omitempty"`
	RepairedAt   time.Time     `json:"repaired_at,omitzero"`
	// Proof is the oracle's latest answer.
	Proof   *Proof   `json:"proof,omitempty"`
	Closure *Closure `json:"closure,omitempty"`

	// Noted is when a command found it, until a daemon finds it too.
	Noted time.Time `json:"noted,omitzero"`
	// Heard is what its thread has been told since the alert.
	Heard Heard `json:"heard,omitzero"`

	// Baseline is set while it is as it was at its link's first sight.
	Baseline bool `json:"baseline,omitempty"`
	// Told is the worst that people have heard of it, in an alert or a digest.
	Told Severity `json:"told,omitzero"`
	// Pending is since when it has been worse than Told.
	Pending time.Time `json:"pending,omitzero"`
	// Thread is set once it has alerted.
	Thread ThreadID `json:"thread,omitempty"`
	Acked  bool     `json:"acked,omitempty"`
	// Voided is the time of making of the last ack that it outgrew.
	Voided time.Time `json:"voided,omitzero"`
	// Unfiltered is set where the filter does not go by its object, as for a type.
	Unfiltered bool `json:"unfiltered,omitempty"`
	// Blind is set where the finding is why its link could not be judged.
	Blind bool `json:"blind,omitempty"`
	// Hidden is set while an open finding on its table stands in its place.
	Hidden bool `json:"hidden,omitempty"`
}

// EventKind says what happened to an incident.
type EventKind string

// The kinds of event. Reminders are not recorded.
const (
	Began      EventKind = "began"
	Worsened   EventKind = "worsened"
	Alerted    EventKind = "alerted"
	Digested   EventKind = "digested"
	AckBegan   EventKind = "ack-began"
	AckEnded   EventKind = "ack-ended"
	Obscured   EventKind = "obscured"
	Reappeared EventKind = "reappeared"
	Ended      EventKind = "ended"
	Returned   EventKind = "returned"
	Containing EventKind = "contained"
	Repairing  EventKind = "repair-step"
	Judged     EventKind = "oracle"
	Closing    EventKind = "closed"
)

// Event is an entry in an incident's timeline.
type Event struct {
	Incident ID
	At       time.Time
	Kind     EventKind
	Note     string
}

// ThreadID names a thread.
type ThreadID string

// Thread is the conversation about incidents that alerted together.
type Thread struct {
	ID   ThreadID
	Link string
	// ToldAt is the time of its last message.
	ToldAt time.Time
	Closed bool
}

// newID returns a short name that is the same for the same parts and time.
func newID(now time.Time, parts ...string) string {
	sum := sha256.Sum256([]byte(now.UTC().Format(time.RFC3339Nano) + "\x00" + strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
