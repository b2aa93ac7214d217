package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/notify"
)

// ErrUnreadable is the cause when a queued message cannot be decoded.
var ErrUnreadable = errors.New("the stored message is damaged")

// Delivery is one message that waits for one notifier.
type Delivery struct {
	// ID grows in the order in which messages were queued.
	ID       int64
	Notifier string
	// Thread is empty for a message that stands alone.
	Thread incident.ThreadID
}

// Queued returns a channel that is closed when this Store next queues a
// message, or its [Member] learns that there may be something to deliver.
func (s *Store) Queued() <-chan struct{} {
	s.queuedMu.Lock()
	defer s.queuedMu.Unlock()
	return s.queued
}

func (s *Store) wake() {
	s.queuedMu.Lock()
	defer s.queuedMu.Unlock()
	close(s.queued)
	s.queued = make(chan struct{})
}

// Say queues a message that belongs to no incident.
func (s *Store) Say(ctx context.Context, m notify.Message, notifiers []string) error {
	defer s.wake()
	return s.write(ctx, func(tx *sql.Tx) error {
		return enqueue(ctx, tx, incident.Change{Messages: []incident.Message{{Message: m}}}, notifiers)
	})
}

// Pending returns what waits for a notifier, oldest first.
func (s *Store) Pending(ctx context.Context, notifier string) ([]Delivery, error) {
	return collect(ctx, s, func(d *Delivery) []any { return []any{&d.ID, &d.Notifier, &d.Thread} },
		"SELECT id, notifier, thread FROM outbox WHERE notifier = $1 ORDER BY id", notifier)
}

// Message returns a delivery's message, and what its notifier last returned for
// the thread. The error is [ErrNotFound] if the message has been withdrawn.
func (s *Store) Message(ctx context.Context, d Delivery) (m notify.Message, handle notify.Thread, err error) {
	var text []byte
	err = s.db.QueryRowContext(ctx, `SELECT body, coalesce(handle, '')
		FROM outbox LEFT JOIN conversations USING (thread, notifier) WHERE id = $1`, d.ID).Scan(&text, &handle)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return m, "", notFound("message %d", d.ID)
	case err != nil:
		return m, "", s.explain(err)
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, "", fmt.Errorf("%w: %w", ErrUnreadable, err)
	}
	return m, handle, nil
}

// Delivered takes a message out of the queue, and keeps the handle for the
// thread's next one. Earlier messages of the thread, which the receiver has
// refused, go too: after this one they would mislead.
func (s *Store) Delivered(ctx context.Context, d Delivery, handle notify.Thread) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM outbox WHERE notifier = $1 AND (id = $2 OR id < $2 AND thread = $3 AND thread <> '')",
			d.Notifier, d.ID, d.Thread)
		switch {
		case err != nil || d.Thread == "":
		case handle == "":
			_, err = tx.ExecContext(ctx, "DELETE FROM conversations WHERE thread = $1 AND notifier = $2", d.Thread, d.Notifier)
		default:
			_, err = tx.ExecContext(ctx, "INSERT INTO conversations VALUES ($1, $2, $3) ON CONFLICT (thread, notifier) DO UPDATE SET handle = $3",
				d.Thread, d.Notifier, handle)
		}
		return err
	})
}

// enqueue first withdraws the waiting reminder of each thread that has moved
// on, so that an outage leaves at most one.
func enqueue(ctx context.Context, tx *sql.Tx, c incident.Change, notifiers []string) error {
	err := execEach(ctx, tx, "DELETE FROM outbox WHERE thread = $1 AND kind = $2",
		c.Threads, func(t incident.Thread) []any { return []any{t.ID, notify.Reminder} })
	if err != nil {
		return err
	}
	for _, notifier := range notifiers {
		err := execEach(ctx, tx, "INSERT INTO outbox (notifier, thread, kind, body) VALUES ($1, $2, $3, $4)",
			c.Messages, func(m incident.Message) []any {
				return []any{notifier, m.Thread, m.Kind, asJSON[notify.Message]{&m.Message}}
			})
		if err != nil {
			return err
		}
	}
	return nil
}
