package signature_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/signature"
)

// TestOnlyChangedTablesAreRead has more tables than one query takes.
func TestOnlyChangedTablesAreRead(t *testing.T) {
	t.Parallel()
	w := watch(t, pgtest.Publisher(t), "monitor", fmt.Sprintf(`CREATE PUBLICATION pub FOR ALL TABLES;
		CREATE TABLE seed AS SELECT i AS id, 7 * i AS amount, 'paid' AS status, now() AS at FROM generate_series(1, 20) i;
		SELECT format('CREATE TABLE t%%s WITH (autovacuum_enabled = off) AS SELECT id, amount, status::char(4), at FROM seed', i), 'ANALYZE t' || i
		FROM generate_series(1, %d) i \gexec
		DROP TABLE seed`, *manyTables))
	w.analyze("t1")
	tables := w.tables()
	for round, want := range []int{*manyTables, 0, 1} {
		if round == 2 {
			w.analyze("t7")
		}
		began := time.Now()
		result, err := signature.Update(t.Context(), w.conn, tables, w.shelf, began)
		if err != nil || result.Read != want {
			t.Errorf("read %d tables, want %d: %v", result.Read, want, err)
		}
		t.Logf("%d of %d tables in %s", result.Read, len(tables), time.Since(began))
	}
}
