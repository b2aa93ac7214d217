// Package notify delivers messages to Slack, JSON webhooks and Alertmanager.
//
// A [Notifier] makes one attempt and keeps no state. Its caller owns the rest:
// it stores the [Message], sends it, stores the [Thread] that comes back, and
// on an [*Error] that is not final tries again later, at most about once a
// second, which is Slack's limit.
//
// URLs and tokens are secrets. They appear in no error, and not when a
// notifier is printed.
package notify

import (
	"context"
	"time"
)

// Notifier delivers messages to one destination. It is safe for concurrent use.
type Notifier interface {
	// Send makes one attempt, of bounded time, to deliver m. Pass the thread
	// that the last Send about the same trouble returned, or "" for the first.
	// An error is always an [*Error], and comes with the thread unchanged.
	Send(ctx context.Context, m Message, thread Thread) (Thread, error)
}

// Refresher is a [Notifier] whose receiver forgets trouble unless it hears of it again.
type Refresher interface {
	Notifier
	// Refresh renews the threads of which a finding still stands, by its ID, and
	// ends the others, whose indexes it returns. Call it about once a minute, and
	// never during a Send.
	Refresh(ctx context.Context, threads []Thread, stands func(finding string) bool) (over []int, err error)
}

// Thread is what a notifier needs to continue a conversation. It is opaque
// text that holds no secret, to be stored per incident and notifier. Notifiers
// that cannot thread leave it empty.
type Thread string

// Error is a failed attempt.
type Error struct {
	// Reason says what happened, in one line.
	Reason string
	// Final means that the same attempt would fail again until a person
	// changes something, such as a revoked token.
	Final bool
	// RetryAfter is the least wait that the receiver asked for, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Reason }
