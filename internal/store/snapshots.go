package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// EntryID names a stored snapshot. It grows in the order of saving.
type EntryID int64

// Entry describes a stored snapshot of one side.
type Entry struct {
	ID   EntryID
	Pair string
	Side diff.Side
	// Label is empty for an entry of the daemon's history.
	Label   string
	TakenAt time.Time
	LSN     catalog.LSN
	Digest  string
	Origin  Origin
}

// AddHistory stores the snapshot unless the side's latest entry has the same
// digest, which is [catalog.Snapshot.Digest], and reports whether it did.
func (s *Store) AddHistory(ctx context.Context, pair string, side diff.Side, snap *catalog.Snapshot, digest string) (bool, error) {
	latest, err := s.latest(ctx, pair, side)
	if err != nil || len(latest) > 0 && latest[0].Digest == digest {
		return false, err
	}
	d, err := s.draft(ctx, side, snap, digest)
	if err == nil {
		err = s.write(ctx, func(tx *sql.Tx) error { return d.insert(ctx, tx, pair, "") })
	}
	return err == nil, err
}

// Entries returns a pair's entries, labelled ones too, in order of time.
func (s *Store) Entries(ctx context.Context, pair string) ([]Entry, error) {
	return s.entries(ctx, "WHERE pair = $1 ORDER BY taken_at, id", pair)
}

// Latest returns the entry of a side that was saved last, or [ErrNotFound].
func (s *Store) Latest(ctx context.Context, pair string, side diff.Side) (Entry, error) {
	found, err := s.latest(ctx, pair, side)
	return first(found, err, fmt.Sprintf("a snapshot of the %s of %q", side, pair))
}

func (s *Store) latest(ctx context.Context, pair string, side diff.Side) ([]Entry, error) {
	return s.entries(ctx, "WHERE pair = $1 AND side = $2 ORDER BY id DESC LIMIT 1", pair, side)
}

func (s *Store) entries(ctx context.Context, clauses string, args ...any) ([]Entry, error) {
	// A moment's slots are left unread: a publisher of many links has as many, in as many entries.
	type instant struct {
		TakenAt time.Time   `json:"taken_at"`
		LSN     catalog.LSN `json:"lsn"`
	}
	type row struct {
		Entry
		moment instant
	}
	rows, err := collect(ctx, s, func(r *row) []any {
		return []any{&r.ID, &r.Pair, &r.Side, &r.Label, &r.Digest, &r.Origin.Address, &r.Origin.Database, &r.Origin.SystemID, asJSON[instant]{&r.moment}}
	}, "SELECT id, pair, side, coalesce(label, ''), digest, address, dbname, system_id, body FROM snapshots "+clauses, args...)
	entries := make([]Entry, len(rows))
	for i, r := range rows {
		entries[i] = r.Entry
		entries[i].TakenAt, entries[i].LSN = r.moment.TakenAt, r.moment.LSN
	}
	return entries, err
}

// Load returns an entry's snapshot, as it was saved.
func (s *Store) Load(ctx context.Context, id EntryID) (*catalog.Snapshot, error) {
	type row struct {
		packed []byte
		moment moment
	}
	rows, err := collect(ctx, s, func(r *row) []any { return []any{&r.packed, asJSON[moment]{&r.moment}} },
		"SELECT file, body FROM snapshots JOIN catalogs USING (digest) WHERE id = $1", id)
	r, err := first(rows, err, fmt.Sprintf("snapshot %d", id))
	if err != nil {
		return nil, err
	}
	snap, err := unpack(r.packed, r.moment)
	if err != nil {
		return nil, fmt.Errorf("read snapshot %d in %s: %w", id, s, err)
	}
	return snap, nil
}

// draft is a snapshot made ready outside the transaction, to keep that short.
type draft struct {
	side   diff.Side
	snap   *catalog.Snapshot
	digest string
	packed []byte // nil if it is stored already
}

func (s *Store) draft(ctx context.Context, side diff.Side, snap *catalog.Snapshot, digest string) (draft, error) {
	d := draft{side: side, snap: snap, digest: digest}
	stored, err := collect(ctx, s, only[string], "SELECT digest FROM catalogs WHERE digest = $1", digest)
	if err == nil && len(stored) == 0 {
		d.packed, err = pack(snap)
	}
	return d, err
}

func (d draft) insert(ctx context.Context, tx *sql.Tx, pair, label string) error {
	if d.packed == nil {
		// Pruning may have taken it since the draft was made.
		err := tx.QueryRowContext(ctx, "SELECT digest FROM catalogs WHERE digest = $1", d.digest).Scan(new(string))
		if errors.Is(err, sql.ErrNoRows) {
			d.packed, err = pack(d.snap)
		}
		if err != nil {
			return err
		}
	}
	if d.packed != nil {
		if _, err := tx.ExecContext(ctx, "INSERT INTO catalogs VALUES ($1, $2) ON CONFLICT DO NOTHING", d.digest, d.packed); err != nil {
			return err
		}
	}
	m, server := momentOf(d.snap), d.snap.Server
	_, err := tx.ExecContext(ctx, `INSERT INTO snapshots (pair, side, label, taken_at, digest, address, dbname, system_id, body)
		VALUES ($1, $2, nullif($3, ''), $4, $5, $6, $7, $8, $9)`,
		pair, d.side, label, asMicros{&m.TakenAt}, d.digest, server.Address, server.Database, server.SystemID, asJSON[moment]{&m})
	return err
}
