package pgtest_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestScriptsRunAsInPsql(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	err := db.Try(`SELECT format('CREATE TABLE t%s (id int)', n) FROM generate_series(1, 2) n \gexec
		CREATE INDEX CONCURRENTLY ON t1 (id);
		INSERT INTO t1 VALUES (1), (NULL);
		SELECT 1 / 0;
		INSERT INTO t2 VALUES (1);`)
	if err == nil || !strings.Contains(err.Error(), ":4: ERROR:  division by zero") {
		t.Errorf("Try() = %v, want the error with its line", err)
	}
	wantValue(t, db, "SELECT id, id IS NULL FROM t1 ORDER BY id", "1|f\n|t")
	wantValue(t, db, "TABLE t2", "")
}

func TestDatabaseOptionsAndRoles(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t, "TEMPLATE template0", "ENCODING 'LATIN1'")
	db.Exec(t, "CREATE TABLE t AS SELECT 'é' AS c")
	wantValue(t, db, "SELECT c, octet_length(c) FROM t", "é|1")
	for role, allowed := range map[string]bool{"monitor": true, "app": false, "applier": false} {
		_, err := db.Connect(t, role).Exec(t.Context(), "TABLE t; TABLE pg_replication_origin_status")
		if (err == nil) != allowed {
			t.Errorf("%s reads rows and origins: error %v, want allowed = %v", role, err, allowed)
		}
	}
}

func TestPgbouncerKeepsNoSession(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	conn, err := pgx.Connect(t.Context(), db.Pgbouncer(t, "app")+"&default_query_exec_mode=simple_protocol")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), "SET lock_timeout = '7s'"); err != nil {
		t.Fatal(err)
	}
	var got string
	err = conn.QueryRow(t.Context(), "SELECT concat_ws(' ', current_user, current_database(), current_setting('lock_timeout'))").Scan(&got)
	if want := "app " + db.Name + " 0"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
