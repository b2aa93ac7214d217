package twin

import (
	"testing"

	"github.com/schemalag/schemalag/internal/migration"
)

func TestHarmless(t *testing.T) {
	for sql, want := range map[string]bool{
		"create publication p for all tables":                             true,
		"ALTER PUBLICATION p ADD TABLES IN SCHEMA s":                      true,
		"ALTER PUBLICATION p ADD TABLES IN SCHEMA s, TABLE t WHERE (f())": false,
		"ALTER SUBSCRIPTION s REFRESH PUBLICATION":                        true,
		`CREATE EXTENSION IF NOT EXISTS "uuid-ossp"`:                      true,
		"CREATE EXTENSION dblink":                                         false,
		"ALTER EXTENSION citext ADD FUNCTION f()":                         false,
		"DROP EXTENSION plpgsql CASCADE":                                  false,
		"CREATE ROLE r LOGIN PASSWORD 'x' IN ROLE pg_monitor":             true,
		`CREATE ROLE r "superuser"`:                                       false,
		"CREATE USER r IN ROLE pg_write_server_files":                     false,
		"CREATE USER MAPPING FOR r SERVER s":                              false,
		"ALTER ROLE r SET statement_timeout = '1s'":                       true,
		"ALTER ROLE r SET session_preload_libraries = 'x'":                false,
		"ALTER ROLE r IN DATABASE d SET dynamic_library_path = 'x'":       false,
		"GRANT a TO b":            true,
		"GRANT boss TO b":         false,
		`GRANT U&"b\006Fss" TO b`: false,
		"GRANT EXECUTE ON FUNCTION pg_read_file(text) TO b":               false,
		"ALTER FUNCTION f(int, text) OWNER TO app":                        true,
		"ALTER TABLE t ADD c int DEFAULT f() -- OWNER TO\nUNIQUE":         false,
		"ALTER TABLE t OWNER TO boss":                                     false,
		"ALTER TABLE t ADD c int DEFAULT f(), OWNER TO app":               false,
		"ALTER TABLE t ADD c int DEFAULT f() -- x\n, DISABLE TRIGGER ALL": false,
		"ALTER TABLE t DISABLE TRIGGER ALL":                               true,
		"SET session_replication_role = replica":                          true,
		"SET dynamic_library_path = 'x'":                                  false,
		"COPY t TO PROGRAM 'true'":                                        false,
		"DO $$ BEGIN CREATE ROLE r; END $$":                               false,
	} {
		script, err := migration.Parse("change.sql", sql, migration.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := harmless(script.Transactions[0].Statements[0], "boss"); got != want {
			t.Errorf("harmless(%s) = %t", sql, got)
		}
	}
}
