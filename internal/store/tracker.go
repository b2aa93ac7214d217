package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/incident"
)

// Tracker keeps one pair's [incident.Ledger] in step with the database. It is
// not safe for concurrent use.
type Tracker struct {
	store  *Store
	pair   string
	ledger *incident.Ledger // nil until it is read
	// revision is the pair's that the ledger has.
	revision int64
	adopted  bool
	// skip, if set, names incidents that the ledger is not to have.
	skip func(incident.Incident) bool
}

// Tracker returns a tracker for the pair.
func (s *Store) Tracker(pair string) *Tracker { return &Tracker{store: s, pair: pair} }

// Update decides what follows from the view and the acks, and stores that in one
// transaction, with each message queued for each of the named notifiers. Call it
// after each check, and with the same view every second or so: it also tells
// what commands have done meanwhile. When nothing is due it writes nothing. After
// an error, the next call makes up for this one.
func (t *Tracker) Update(ctx context.Context, view incident.View, policy incident.Policy, notifiers []string, now time.Time) (incident.Change, error) {
	acks, err := t.store.Acks(ctx)
	if err == nil && !t.adopted && !view.Unjudged {
		err = t.store.adopt(ctx, t.pair, view)
		t.adopted = err == nil
	}
	if err != nil {
		return incident.Change{}, err
	}
	return t.step(ctx, notifiers, func(l *incident.Ledger) incident.Change { return l.Next(view, acks, policy, now) })
}

// Introduce queues, for notifiers that are new, what the others have been told
// and still stands.
func (t *Tracker) Introduce(ctx context.Context, view incident.View, notifiers []string, now time.Time) error {
	_, err := t.step(ctx, notifiers, func(l *incident.Ledger) incident.Change { return l.Standing(view, now) })
	return err
}

// errOvertaken says that the ledger has changed since it was read.
var errOvertaken = errors.New("another process has changed the incidents")

// step stores a decision, and decides anew if another process came in between.
func (t *Tracker) step(ctx context.Context, notifiers []string, decide func(*incident.Ledger) incident.Change) (incident.Change, error) {
	for {
		revision, err := revisionOf(ctx, t.store.db, t.pair)
		if err == nil && (t.ledger == nil || revision != t.revision) {
			t.revision = revision
			t.ledger, err = t.load(ctx)
		}
		if err != nil {
			return incident.Change{}, t.store.explain(err)
		}
		change := decide(t.ledger)
		if change.Empty() {
			return change, nil
		}
		if err = t.store.record(ctx, change, notifiers, t.advance); err == nil {
			t.ledger.Apply(change)
			t.revision++
			return change, nil
		}
		t.ledger = nil // a commit can fail after it has reached the disk
		if !errors.Is(err, errOvertaken) {
			return incident.Change{}, err
		}
	}
}

type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func revisionOf(ctx context.Context, from querier, pair string) (revision int64, err error) {
	err = from.QueryRowContext(ctx, "SELECT coalesce(max(revision), 0) FROM revisions WHERE pair = $1", pair).Scan(&revision)
	return revision, err
}

func touchPair(ctx context.Context, tx *sql.Tx, pair string) error {
	_, err := tx.ExecContext(ctx, "INSERT INTO revisions VALUES ($1, 1) ON CONFLICT (pair) DO UPDATE SET revision = revisions.revision + 1", pair)
	return err
}

// KeepPairs drops, in silence, the incidents of every pair but these and those
// that daemons which share the state have in their configs. Call it at the start
// and after a reload, once the other pairs' trackers have stopped.
func (s *Store) KeepPairs(ctx context.Context, keep []string, now time.Time) error {
	pairs, err := collect(ctx, s, only[string], `SELECT pair FROM links
		UNION SELECT pair FROM incidents WHERE ended_at IS NULL UNION SELECT pair FROM threads WHERE closed = 0`)
	if err != nil {
		return err
	}
	// This comes second: a daemon makes its offer before it stores anything of a pair.
	offered, err := s.offered(ctx, true)
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		if offered[pair] || slices.Contains(keep, pair) {
			continue
		}
		if _, err := s.Tracker(pair).step(ctx, nil, func(l *incident.Ledger) incident.Change { return l.Leave(now) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tracker) load(ctx context.Context) (*incident.Ledger, error) {
	s, pair := t.store, t.pair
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
		AND (ended_at IS NULL OR final = 0 OR thread IN (SELECT id FROM threads WHERE pair = $1 AND closed = 0))`, pair)
	if err != nil {
		return nil, err
	}
	if t.skip != nil {
		incidents = slices.DeleteFunc(incidents, t.skip)
	}
	return incident.NewLedger(pair, links, threads, incidents), nil
}

// saver stores a part of a change.
type saver func(context.Context, *sql.Tx, incident.Change) error

// advance counts the revision up, unless another process has.
func (t *Tracker) advance(ctx context.Context, tx *sql.Tx, _ incident.Change) error {
	if current, err := revisionOf(ctx, tx, t.pair); err != nil || current != t.revision {
		return cmp.Or(err, errOvertaken)
	}
	return touchPair(ctx, tx, t.pair)
}

func (s *Store) record(ctx context.Context, c incident.Change, notifiers []string, first ...saver) error {
	if len(c.Messages) > 0 {
		defer s.wake()
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, save := range append(first, saveLinks, saveThreads, saveIncidents) {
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
		c.Threads, func(t incident.Thread) []any {
			return []any{t.ID, c.Pair, t.Link, asMicros{&t.ToldAt}, asFlag(t.Closed)}
		})
}
