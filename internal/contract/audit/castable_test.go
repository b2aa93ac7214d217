package audit

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// The server's own cast is the judge of the patterns for 14 and 15.
func TestCastableBeforeSixteen(t *testing.T) {
	texts := strings.Split("|Not Available|0| 12 |+7|-|1,200|1.5|.5|5.|.|1.2.3|1e3|1e999|NaN|-Infinity|32767|32768|-32768|9223372036854775808|99.994|99.995|١٢|$5|"+
		"t|TRUE|of|o|yes|maybe|2026-01-31|2026-02-28|2026-02-30|2026-04-31|2024-02-29|0000-01-01|2026-01-01T10:00:00Z|2026-01-01 23:59:59.5+05:30|2026-01-01 25:00|"+
		"today|10:00|23:59:59Z|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{A0EEBC999C0B4EF8BB6D6BB9BD380A11}|a0eebc99|1\n", "|")
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, fmt.Sprintf(`CREATE TABLE t AS SELECT unnest(ARRAY[%s]) AS v; CREATE FUNCTION casts(v text, type text) RETURNS bool LANGUAGE plpgsql AS
		$$BEGIN EXECUTE format('SELECT $1::%%s', type) USING v; RETURN true; EXCEPTION WHEN data_exception THEN RETURN false; END$$`, literals(texts)))
	for _, name := range []string{"smallint", "bigint", "numeric", "numeric(4,2)", "real", "float8", "boolean", "uuid", "date", "timestamp", "timestamptz", "time", "varchar(2)"} {
		to, _ := parseType(name)
		says := castable("v", to, catalog.Server{Version: 140000})
		if wrong := db.Value(t, fmt.Sprintf("SELECT coalesce(array_agg(v), '{}') FROM t WHERE (%s) <> casts(v, '%s')", says, name)); wrong != "{}" {
			t.Errorf("%s: wrong about %s", name, wrong)
		}
		if db.Value(t, fmt.Sprintf("SELECT (%s) IS NULL FROM t WHERE v = 'Not Available'", says)) == "t" {
			t.Errorf("%s: in doubt about plain words", name)
		}
	}
}
