package store

import (
	"context"
	"database/sql"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

// AddAcks stores all the acks or none. Each replaces an earlier one of its finding.
func (s *Store) AddAcks(ctx context.Context, acks ...incident.Ack) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		err := execEach(ctx, tx, "INSERT INTO acks VALUES ($1, $2, $3) ON CONFLICT (finding) DO UPDATE SET at = $2, body = $3",
			acks, func(a incident.Ack) []any { return []any{a.Finding, asMicros{&a.At}, asJSON[incident.Ack]{&a}} })
		if err != nil {
			return err
		}
		return touchAcks(ctx, tx)
	})
}

// RemoveAcks removes the acks of all the findings. If one has no ack, it removes
// none and returns [ErrNotFound].
func (s *Store) RemoveAcks(ctx context.Context, findings ...diff.ID) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		removed := map[diff.ID]bool{}
		for _, id := range findings {
			result, err := tx.ExecContext(ctx, "DELETE FROM acks WHERE finding = $1", id)
			if err != nil {
				return err
			}
			if n, _ := result.RowsAffected(); n == 0 && !removed[id] {
				return notFound("an ack of %q", id)
			}
			removed[id] = true
		}
		return touchAcks(ctx, tx)
	})
}

// ListAcks returns the acks, expired ones too, oldest first.
func (s *Store) ListAcks(ctx context.Context) ([]incident.Ack, error) {
	return collect(ctx, s, body[incident.Ack], "SELECT body FROM acks ORDER BY at, finding")
}

// Acks returns the acks by finding. The map is shared and must not be changed:
// it is read anew only after some process has changed an ack.
func (s *Store) Acks(ctx context.Context) (incident.Acks, error) {
	s.ackMu.Lock()
	defer s.ackMu.Unlock()
	var revision int64
	if err := s.db.QueryRowContext(ctx, "SELECT revision FROM ack_revision").Scan(&revision); err != nil {
		return nil, s.explain(err)
	}
	if revision != s.ackRevision {
		list, err := s.ListAcks(ctx)
		if err != nil {
			return nil, err
		}
		s.acks, s.ackRevision = make(incident.Acks, len(list)), revision
		for _, ack := range list {
			s.acks[ack.Finding] = ack
		}
	}
	return s.acks, nil
}

// voidAcks spares an ack that has been made anew since the daemon read it.
func voidAcks(ctx context.Context, tx *sql.Tx, acks []incident.Ack) error {
	err := execEach(ctx, tx, "DELETE FROM acks WHERE finding = $1 AND at = $2",
		acks, func(a incident.Ack) []any { return []any{a.Finding, asMicros{&a.At}} })
	if err != nil || len(acks) == 0 {
		return err
	}
	return touchAcks(ctx, tx)
}

func touchAcks(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, "UPDATE ack_revision SET revision = revision + 1")
	return err
}
