package notify

import "time"

// Kind says why a message is sent.
type Kind string

// The kinds of message.
const (
	Alert     Kind = "alert"     // trouble has begun, or become worse
	Reminder  Kind = "reminder"  // it still lasts
	Contained Kind = "contained" // someone has limited the harm, which repairs nothing
	Repaired  Kind = "repaired"  // the findings are gone, and no write has proved that yet
	Progress  Kind = "progress"  // some of a thread's findings are closed, and others are not
	Verified  Kind = "verified"  // it has ended: a write has crossed the repaired link
	Resolved  Kind = "resolved"  // it has ended without such a proof
	Digest    Kind = "digest"    // many findings, none of them urgent
	Question  Kind = "question"  // something may have changed its meaning, which only its owner can tell
	Test      Kind = "test"      // someone is trying the set-up
)

// Final reports whether a message of this kind is the last of its thread.
func (k Kind) Final() bool { return k == Verified || k == Resolved }

// over reports whether the findings in a message of this kind no longer count.
func (k Kind) over() bool { return k.Final() || k == Repaired || k == Progress }

// Message is what a person is told. Every string is plain text of any length:
// a notifier escapes and shortens it as its medium requires. It survives a
// round trip through JSON, so it can wait in an outbox.
type Message struct {
	// ID is the same in every attempt to deliver this message, so that a
	// receiver can drop repeats.
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Link is the link's name, and Route its two ends: "db1/shop → db2/shop".
	Link  string `json:"link,omitempty"`
	Route string `json:"route,omitempty"`
	// Daemon is set in place of those in a message about a process that cannot record or alert. It has no Items.
	Daemon string `json:"daemon,omitempty"`
	// Channel, if set, is the Slack channel of whoever owns the matter.
	Channel string `json:"channel,omitempty"`
	// Headline is the answer in one sentence. Notifiers add the kind.
	Headline string `json:"headline"`
	// Items are the findings, worst first.
	Items []Item `json:"items,omitempty"`
	// Since is when the trouble was first seen, and Now when the message was made.
	Since time.Time `json:"since,omitzero"`
	Now   time.Time `json:"now,omitzero"`
	Facts []Fact    `json:"facts,omitempty"`
	// Steps are the repair, in the order to run it.
	Steps []Step `json:"steps,omitempty"`
	// Rerun says which write to repeat to prove the repair.
	Rerun string `json:"rerun,omitempty"`
	// Hint is a footer, such as the command that says more.
	Hint string `json:"hint,omitempty"`
	// URL is the address of a web page that says more.
	URL string `json:"url,omitempty"`
}

// Item is one finding.
type Item struct {
	ID          string `json:"id"`
	Object      string `json:"object"`
	Rule        string `json:"rule"`
	Impact      string `json:"impact"`
	Status      string `json:"status"`
	Consequence string `json:"consequence"`
}

// Fact is a labelled detail, such as an LSN or the size of the retained WAL.
type Fact struct {
	Label string `json:"label"`
	Value string `json:"value"`
}

// Step is one step of a repair: SQL, a note, or both.
type Step struct {
	// Side is where to act, "publisher" or "subscriber", or empty for neither.
	Side string `json:"side,omitempty"`
	SQL  string `json:"sql,omitempty"`
	Note string `json:"note,omitempty"`
}

// Sample returns a message of kind [Test] that looks like a real alert.
func Sample(now time.Time) Message {
	return Message{
		ID:       "test-" + now.UTC().Format("20060102T150405.000000000Z"),
		Kind:     Test,
		Link:     "example_sub",
		Route:    "db1/shop → db2/shop",
		Headline: "example_sub will halt on the next write to public.orders",
		Items: []Item{{
			ID: "example", Object: "public.orders.nickname", Rule: "missing-column",
			Impact: "halts", Status: "predicted",
			Consequence: "The publisher sends nickname (text). The subscriber has no such column.",
		}},
		Since: now.Add(-3 * time.Minute),
		Now:   now,
		Steps: []Step{{Side: "subscriber", SQL: "ALTER TABLE public.orders ADD COLUMN nickname text;"}},
		Rerun: "an INSERT into public.orders",
		Hint:  "This is a sample from schemalag notify test. There is nothing to repair.",
	}
}

func (m Message) lag() (lag time.Duration, known bool) {
	return max(m.Now.Sub(m.Since), 0), !m.Since.IsZero() && !m.Now.IsZero()
}
