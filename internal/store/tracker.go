package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/incident"
)

// Tracker keeps one pair's [incident.Ledger] in step with the database. A pair
// has one at a time, which is not safe for concurrent use.
type Tracker struct {
	store  *Store
	pair   string
	ledger *incident.Ledger // nil until it is read
}

// Tracker returns a tracker for the pair.
func (s *Store) Tracker(pair string) *Tracker { return &Tracker{store: s, pair: pair} }

// Update decides what follows from the view and the acks, and stores that in one
// transaction, with each message queued for each of the named notifiers. Call it
// after each check, and with the same view every second or so; when nothing is
// due it writes nothing. After an error, the next call makes up for this one.
func (t *Tracker) Update(ctx context.Context, view incident.View, policy incident.Policy, notifiers []string, now time.Time) (incident.Change, error) {
	acks, err := t.store.Acks(ctx)
	if err == nil && t.ledger == nil {
		t.ledger, err = t.store.ledger(ctx, t.pair)
	}
	if err != nil {
		return incident.Change{}, err
	}
	change := t.ledger.Next(view, acks, policy, now)
	if err := t.store.record(ctx, change, notifiers); err != nil {
		t.ledger = nil // a commit can fail after it has reached the disk
		return incident.Change{}, err
	}
	t.ledger.Apply(change)
	return change, nil
}

// Introduce queues, for notifiers that are new, what the others have been told
// and still stands.
func (t *Tracker) Introduce(ctx context.Context, view incident.View, notifiers []string, now time.Time) error {
	ledger, err := t.store.ledger(ctx, t.pair)
	if err != nil {
		return err
	}
	return t.store.record(ctx, ledger.Standing(view, now), notifiers)
}

// KeepPairs drops, in silence, the incidents of every pair but these. Call it
// at the start and after a reload, once the other pairs' trackers have stopped.
func (s *Store) KeepPairs(ctx context.Context, keep []string, now time.Time) error {
	pairs, err := collect(ctx, s, only[string], `SELECT pair FROM links
		UNION SELECT pair FROM incidents WHERE ended_at IS NULL UNION SELECT pair FROM threads WHERE closed = 0`)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		if slices.Contains(keep, pair) {
			continue
		}
		ledger, err := s.ledger(ctx, pair)
		if err != nil {
			return err
		}
		if err := s.record(ctx, ledger.Leave(now), nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) ledger(ctx context.Context, pair string) (*incident.Ledger, error) {
	links, err := collect(ctx, s, only[string], "SELECT name FROM links WHERE pair = $1", pair)
	if err != nil {
		return nil, err
	}
	threads, err := collect(ctx, s, func(t *incident.Thread) []any { return []any{&t.ID, &t.Link, asMicros{&t.ToldAt}} },
		"SELECT id, link, told_at FROM threads WHERE pair = $1 AND closed = 0", pair)
	if err != nil {
		return nil, err
	}
	incidents, err := collect(ctx, s, body[incident.Incident], `SELECT body FROM incidents WHERE pair = $1
		AND (ended_at IS NULL OR thread IN (SELECT id FROM threads WHERE pair = $1 AND closed = 0))`, pair)
	if err != nil {
		return nil, err
	}
	return incident.NewLedger(pair, links, threads, incidents), nil
}

func (s *Store) record(ctx context.Context, c incident.Change, notifiers []string) error {
	if c.Empty() {
		return nil
	}
	if len(c.Messages) > 0 {
		defer s.wake()
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, save := range []func(context.Context, *sql.Tx, incident.Change) error{saveLinks, saveThreads, saveIncidents} {
			if err := save(ctx, tx, c); err != nil {
				return err
			}
		}
		if err := voidAcks(ctx, tx, c.Voided); err != nil {
			return err
		}
		return enqueue(ctx, tx, c, notifiers)
	})
}

func saveLinks(ctx context.Context, tx *sql.Tx, c incident.Change) error {
	err := execEach(ctx, tx, "INSERT INTO links VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
		c.Sighted, func(link string) []any { return []any{c.Pair, link, asMicros{&c.At}} })
	if err != nil {
		return err
	}
	return execEach(ctx, tx, "DELETE FROM links WHERE pair = $1 AND name = $2",
		c.Left, func(link string) []any { return []any{c.Pair, link} })
}

func saveThreads(ctx context.Context, tx *sql.Tx, c incident.Change) error {
	return execEach(ctx, tx, "INSERT INTO threads VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET told_at = $4, closed = $5",
		c.Threads, func(t incident.Thread) []any { return []any{t.ID, c.Pair, t.Link, asMicros{&t.ToldAt}, t.Closed} })
}
