package store

import (
	"context"
	"database/sql"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Memory is what is known of a pair that its catalogs no longer show.
type Memory struct {
	// Sightings are those that still count, by link.
	Sightings map[string][]diff.Sighting `json:"sightings,omitempty"`
	// Matched gives, by subscription, the system identifier of the publisher
	// that it was once matched to.
	Matched map[string]string `json:"matched,omitempty"`
	// Refusals says, by link, why a stream that is required did not run.
	Refusals map[string]string `json:"refusals,omitempty"`
	// Notifiers names those that know of all that stands.
	Notifiers []string `json:"notifiers,omitempty"`
	// Slots has, by link, what has happened to its slot.
	Slots map[string]SlotMemory `json:"slots,omitempty"`
	// Registry is the folder that the tables have been compared with.
	Registry string `json:"registry,omitempty"`
	// Rows is for the daemon alone.
	Rows RowMemory `json:"rows,omitzero"`
}

// SlotMemory is the past of a subscription's slot.
type SlotMemory struct {
	Subscription catalog.OID `json:"subscription"`
	// Broken is set while the slot is missing or lost.
	Broken bool `json:"broken,omitempty"`
	// Loss says how changes were lost.
	Loss string `json:"loss,omitempty"`
}

// Memory returns what was last saved for the pair, or a zero value.
func (s *Store) Memory(ctx context.Context, pair string) (Memory, error) {
	found, err := collect(ctx, s, body[Memory], "SELECT body FROM memories WHERE pair = $1", pair)
	if len(found) == 0 {
		return Memory{}, err
	}
	return found[0], err
}

// SaveMemory replaces the pair's memory. Saving the same again writes nothing.
func (s *Store) SaveMemory(ctx context.Context, pair string, m Memory) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO memories VALUES ($1, $2) ON CONFLICT (pair) DO UPDATE SET body = $2 WHERE memories.body <> $2",
			pair, asJSON[Memory]{&m})
		return err
	})
}
