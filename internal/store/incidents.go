package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/incident"
)

// OpenIncidents returns every pair's incidents that have not ended, oldest first.
func (s *Store) OpenIncidents(ctx context.Context) ([]incident.Incident, error) {
	return collect(ctx, s, body[incident.Incident], "SELECT body FROM incidents WHERE ended_at IS NULL ORDER BY since, id")
}

// AllIncidents returns every pair's incidents, oldest first, with or without the final ones.
func (s *Store) AllIncidents(ctx context.Context, final bool) ([]incident.Incident, error) {
	return collect(ctx, s, body[incident.Incident], "SELECT body FROM incidents WHERE final <= $1 ORDER BY since, id", asFlag(final))
}

// Incidents returns a pair's incidents, ended ones too, oldest first.
func (s *Store) Incidents(ctx context.Context, pair string) ([]incident.Incident, error) {
	return collect(ctx, s, body[incident.Incident], "SELECT body FROM incidents WHERE pair = $1 ORDER BY since, id", pair)
}

// Incident returns an incident with its timeline.
func (s *Store) Incident(ctx context.Context, id incident.ID) (incident.Incident, []incident.Event, error) {
	found, err := collect(ctx, s, body[incident.Incident], "SELECT body FROM incidents WHERE id = $1", id)
	in, err := first(found, err, fmt.Sprintf("incident %q", id))
	if err != nil {
		return in, nil, err
	}
	events, err := collect(ctx, s, func(e *incident.Event) []any { return []any{&e.Incident, asMicros{&e.At}, &e.Kind, &e.Note} },
		"SELECT incident, at, kind, note FROM events WHERE incident = $1 ORDER BY id", id)
	return in, events, err
}

func saveIncidents(ctx context.Context, tx *sql.Tx, c incident.Change) error {
	err := execEach(ctx, tx, `INSERT INTO incidents VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (id) DO UPDATE SET pair = $2, thread = $3, ended_at = $5, final = $7, body = $8`,
		c.Incidents, func(in incident.Incident) []any {
			ended := sql.NullInt64{Int64: in.Ended.UnixMicro(), Valid: !in.Ended.IsZero()}
			return []any{in.ID, in.Pair, in.Thread, asMicros{&in.Since}, ended, in.Finding.ID, asFlag(in.State.Final()), asJSON[incident.Incident]{&in}}
		})
	if err != nil {
		return err
	}
	final := slices.DeleteFunc(slices.Clone(c.Incidents), func(in incident.Incident) bool { return !in.State.Final() })
	if err := execEach(ctx, tx, "DELETE FROM exhibits WHERE incident = $1", final, idOf); err != nil {
		return err
	}
	err = execEach(ctx, tx, "INSERT INTO events (incident, at, kind, note) VALUES ($1, $2, $3, $4)",
		c.Events, func(e incident.Event) []any { return []any{e.Incident, asMicros{&e.At}, e.Kind, e.Note} })
	if err != nil {
		return err
	}
	return execEach(ctx, tx, "DELETE FROM incidents WHERE id = $1", c.Forgotten, idOf)
}

func idOf(in incident.Incident) []any { return []any{in.ID} }
