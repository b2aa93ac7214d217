package preflight

import (
	"slices"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/migration"
)

func TestEditOf(t *testing.T) {
	// What is wanted is the table and then a column, or nothing for a statement that is no edit.
	for sql, want := range map[string][]string{
		`ALTER TABLE s.t ALTER COLUMN c TYPE text USING lower(c)`:           {"t", "c"},
		`ALTER TABLE t ALTER "C" SET DATA TYPE int USING "C"::int * 2`:      {"t", "C"},
		`ALTER TABLE t ALTER c TYPE numeric(12, 2) USING c::numeric(12, 2)`: nil,
		`ALTER TABLE t ALTER c TYPE mood USING ("c"::text::"Mood")`:         nil,
		`ALTER TABLE t ALTER c TYPE bigint USING CAST(c AS bigint)`:         nil,
		`ALTER TABLE t ALTER c TYPE bigint`:                                 nil,
		`UPDATE ONLY s."T" SET a = 1, c = 2 FROM u WHERE id = 3`:            {"T", "c"},
		`delete from t where id = 3`:                                        {"t"},
	} {
		script, err := migration.Read("-", strings.NewReader(sql), migration.Options{})
		if err != nil {
			t.Fatal(err)
		}
		e, ok := editOf(script.Transactions[0].Statements[0])
		if ok != (want != nil) || slices.Contains(e.table, "u") || slices.Contains(e.columns, "id") ||
			ok && (!slices.Contains(e.table, want[0]) || len(want) > 1 != (e.columns != nil) || len(want) > 1 && !slices.Contains(e.columns, want[1])) {
			t.Errorf("%s: got %+v, want %q", sql, e, want)
		}
	}
}
