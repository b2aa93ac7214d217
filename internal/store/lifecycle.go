package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

// Prove records the oracle's answer, and closes the incident if that passes. The
// same grade, detail and loss again write nothing; each other answer goes into
// the timeline. A daemon tells of it, now or when it next runs.
func (s *Store) Prove(ctx context.Context, id incident.ID, proof incident.Proof) error {
	return s.amend(ctx, []incident.ID{id}, func(in *incident.Incident) ([]incident.Event, error) { return in.Prove(proof), nil })
}

// Undone closes an incident because the writer's change was taken back before
// any row crossed.
func (s *Store) Undone(ctx context.Context, id incident.ID, detail string, now time.Time) error {
	return s.CloseIncidents(ctx, incident.Closure{How: incident.Undone, At: now, Reason: detail}, id)
}

// CloseIncidents closes all the incidents, or none.
func (s *Store) CloseIncidents(ctx context.Context, c incident.Closure, ids ...incident.ID) error {
	return s.amend(ctx, ids, func(in *incident.Incident) ([]incident.Event, error) { return in.Close(c) })
}

// Contain records a containment for all the incidents, or none.
func (s *Store) Contain(ctx context.Context, c incident.Containment, ids ...incident.ID) error {
	return s.amend(ctx, ids, func(in *incident.Incident) ([]incident.Event, error) { return in.Contain(c) })
}

// Repairing adds a step that was carried out to the timelines of the findings'
// incidents that are not final. The step's text must hold no value of a row.
func (s *Store) Repairing(ctx context.Context, findings []diff.ID, step string, now time.Time) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		return execEach(ctx, tx, "INSERT INTO events (incident, at, kind, note) SELECT id, $2, $3, $4 FROM incidents WHERE finding = $1 AND final = 0",
			findings, func(id diff.ID) []any { return []any{id, asMicros{&now}, incident.Repairing, step} })
	})
}

// amend changes incidents in one transaction. A change that causes no event is not stored.
func (s *Store) amend(ctx context.Context, ids []incident.ID, change func(*incident.Incident) ([]incident.Event, error)) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		for _, id := range ids {
			var in incident.Incident
			err := tx.QueryRowContext(ctx, "SELECT body FROM incidents WHERE id = $1", id).Scan(body(&in)...)
			if errors.Is(err, sql.ErrNoRows) {
				return notFound("incident %q", id)
			} else if err != nil {
				return err
			}
			events, err := change(&in)
			if err == nil && len(events) > 0 {
				err = errors.Join(touchPair(ctx, tx, in.Pair), saveIncidents(ctx, tx, incident.Change{Incidents: []incident.Incident{in}, Events: events}))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// SaveExhibit replaces what the rerun oracle keeps for an incident. It may hold
// values of rows, and is erased when the incident is closed or dropped; after
// that, saving does nothing.
func (s *Store) SaveExhibit(ctx context.Context, id incident.ID, content []byte) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO exhibits SELECT id, $2 FROM incidents WHERE id = $1 AND final = 0
			ON CONFLICT (incident) DO UPDATE SET content = excluded.content WHERE exhibits.content <> excluded.content`, id, append([]byte{}, content...))
		return err
	})
}

// Exhibit returns what was last saved for the incident, or nil.
func (s *Store) Exhibit(ctx context.Context, id incident.ID) ([]byte, error) {
	found, err := collect(ctx, s, only[[]byte], "SELECT content FROM exhibits WHERE incident = $1", id)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}
