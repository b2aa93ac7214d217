package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/schemalag/schemalag/internal/contract/meaning"
)

// Shadows returns the latest comparisons of contracts' readers on a database.
func (s *Store) Shadows(ctx context.Context, on Origin) ([]meaning.Shadowed, error) {
	found, err := collect(ctx, s, body[[]meaning.Shadowed],
		"SELECT body FROM shadows WHERE system_id = $1 AND database = $2", cmp.Or(on.SystemID, on.Address), on.Database)
	return slices.Concat(found...), err
}

// SaveShadows replaces what [Store.Shadows] returns.
func (s *Store) SaveShadows(ctx context.Context, on Origin, shadows []meaning.Shadowed) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO shadows VALUES ($1, $2, $3) ON CONFLICT (system_id, database) DO UPDATE SET body = $3",
			cmp.Or(on.SystemID, on.Address), on.Database, asJSON[[]meaning.Shadowed]{&shadows})
		return err
	})
}
