package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/status"
)

// SaveStatus replaces a pair's status, for the other daemons to show.
func (s *Store) SaveStatus(ctx context.Context, p status.Pair) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO statuses VALUES ($1, $2, $3) ON CONFLICT (pair) DO UPDATE SET at = excluded.at, body = excluded.body",
			p.Name, asMicros{&p.At}, asJSON[status.Pair]{&p})
		return err
	})
}

// SampleWAL stores what is retained for the pair's running subscriptions, as of
// when they were checked, and notes that its stored status still holds.
func (s *Store) SampleWAL(ctx context.Context, p status.Pair) error {
	running := slices.DeleteFunc(slices.Clone(p.Links), func(l status.Link) bool { return l.Health == nil })
	return s.write(ctx, func(tx *sql.Tx) error {
		err := execEach(ctx, tx, "INSERT INTO wal_samples VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING", running,
			func(l status.Link) []any {
				return []any{p.Name, l.Name, asMicros{&p.CheckedAt}, l.Health.Retained, l.OwnWAL}
			})
		if err == nil {
			_, err = tx.ExecContext(ctx, "UPDATE statuses SET at = $2 WHERE pair = $1", p.Name, asMicros{&p.At})
		}
		return err
	})
}

// Statuses returns the stored status of each pair, but for those that skip names.
func (s *Store) Statuses(ctx context.Context, skip func(pair string) bool) ([]status.Pair, error) {
	names, err := collect(ctx, s, only[string], "SELECT pair FROM statuses ORDER BY pair")
	if err != nil {
		return nil, err
	}
	var pairs []status.Pair
	for _, name := range slices.DeleteFunc(names, skip) {
		// The column comes second, as it is newer than the time in the body.
		found, err := collect(ctx, s, func(p *status.Pair) []any { return []any{asJSON[status.Pair]{p}, asMicros{&p.At}} },
			"SELECT body, at FROM statuses WHERE pair = $1", name)
		if err != nil {
			return nil, err
		}
		pairs = append(pairs, found...)
	}
	return pairs, nil
}

// WALSamples returns a link's samples from that time on, oldest first.
func (s *Store) WALSamples(ctx context.Context, pair, link string, since time.Time) ([]status.Sample, error) {
	return collect(ctx, s, func(w *status.Sample) []any { return []any{asMicros{&w.At}, &w.Theirs, &w.Ours} },
		"SELECT at, theirs, ours FROM wal_samples WHERE pair = $1 AND link = $2 AND at >= $3 ORDER BY at", pair, link, asMicros{&since})
}

// StandingSince says of each of a pair's standing findings since when it has stood without a break.
func (s *Store) StandingSince(ctx context.Context, pair string) (map[diff.ID]time.Time, error) {
	incidents, err := collect(ctx, s, body[incident.Incident], "SELECT body FROM incidents WHERE pair = $1 AND ended_at IS NULL", pair)
	since := make(map[diff.ID]time.Time, len(incidents))
	for _, in := range incidents {
		if since[in.Finding.ID] = in.Since; !in.Returned.IsZero() {
			since[in.Finding.ID] = in.Returned
		}
	}
	return since, err
}
