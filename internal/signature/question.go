package signature

import (
	"fmt"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/ident"
)

// Topic is what a question is about.
type Topic string

// The topics.
const (
	MoreNulls  Topic = "more-nulls"
	ScaleShift Topic = "scale-shift"
	NewValue   Topic = "new-value"
	NewComment Topic = "new-comment"
)

// Question is something that a column's owner should look at. It holds no value
// of a row, and its texts are not escaped.
type Question struct {
	At     time.Time   `json:"at"`
	Link   string      `json:"link"`
	Object diff.Object `json:"object"`
	Topic  Topic       `json:"topic"`
	// Seen says what has changed, and Ask is the question itself.
	Seen string `json:"seen"`
	Ask  string `json:"ask"`
	// Owner is a contract's, or else the role that owns the table.
	Owner string `json:"owner"`
	// Channel is the owner's in Slack, if a contract names one.
	Channel string `json:"channel,omitempty"`
}

// Text is all of the question but its column.
func (q Question) Text() string { return fmt.Sprintf("%s %s (For %s.)", q.Seen, q.Ask, q.Owner) }

func (q Question) String() string { return q.Object.String() + ": " + q.Text() }

// Change is the question as the history lists it.
func (q Question) Change() history.Change {
	return history.Change{
		Kind: history.Altered, Class: history.Signature, Category: history.InMeaning,
		Object: q.Object.String(), Table: q.Object.Table(), Line: "column " + q.String(),
	}
}

func commentQuestion(before, after string) Question {
	seen := fmt.Sprintf("Its comment has changed from %s to %s.", quote(before), quote(after))
	switch {
	case before == "":
		seen = fmt.Sprintf("It had no comment, and now has %s.", quote(after))
	case after == "":
		seen = fmt.Sprintf("Its comment %s has been removed.", quote(before))
	}
	return Question{Topic: NewComment, Seen: seen, Ask: "Has its meaning changed too?"}
}

// quote leaves room in one Slack section for two comments and the question.
func quote(comment string) string {
	const most = 150
	if runes := []rune(comment); len(runes) > most {
		comment = string(runes[:most]) + "…"
	}
	return ident.Literal(comment)
}

func percent(share float64) string {
	if share >= 0.0005 && share < 0.0095 {
		return fmt.Sprintf("%.1f%%", 100*share)
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}
