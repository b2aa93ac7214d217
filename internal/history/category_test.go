package history_test

import (
	"testing"

	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestCategories(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, `CREATE FUNCTION fee(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1';
		CREATE TABLE t (a int DEFAULT 1, b int, c int, d int GENERATED ALWAYS AS (a * 2) STORED, e int CHECK (fee(e) > 0))`)
	before := read(t, db, true)
	for _, step := range []struct {
		sql  string
		want history.Category
	}{
		{"ALTER TABLE t ADD f int", "added"},
		{"ALTER TABLE t DROP f", "removed"},
		{"ALTER TABLE t RENAME b TO z", "renamed"},
		{"ALTER TABLE t ALTER c TYPE bigint", "retyped"},
		{"COMMENT ON COLUMN t.a IS 'In dollars.'", history.InMeaning},
		{"ALTER TABLE t ALTER a SET DEFAULT 100", history.InMeaning},
		{"ALTER TABLE t ALTER d DROP EXPRESSION", history.InMeaning},
		{"CREATE OR REPLACE FUNCTION fee(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 100'", history.InMeaning},
		{"ALTER TABLE t OWNER TO app", history.Other},
	} {
		db.Exec(t, step.sql)
		after := read(t, db, true)
		if changes := history.Changes(before, after, pattern.Filter{}); len(changes) != 1 || changes[0].Category != step.want {
			t.Errorf("%s: got %+v, want one change that is %s", step.sql, changes, step.want)
		}
		before = after
	}
}
