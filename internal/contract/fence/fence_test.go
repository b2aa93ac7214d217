package fence_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func open(t *testing.T, address string, timeout time.Duration) (*fence.Session, error) {
	t.Helper()
	login, err := dsn.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	s, err := fence.Open(t.Context(), login, timeout)
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func TestVet(t *testing.T) {
	for sql, want := range map[string]string{
		"amount / 100.0 -- dollars":   "",
		"select ';' FROM t; ":         "",
		"WITH a AS (TABLE t) TABLE a": "",
		"":                            "empty",
		"1; DROP TABLE t":             "more than one statement",
		"1) FROM t WHERE (true":       "syntax error",
		"delete from t":               "not a SELECT",
		"WITH d AS (DELETE FROM t RETURNING 1) SELECT count(*) FROM d": "writes in a WITH",
		"SELECT 1 INTO t":                            "SELECT INTO",
		"(SELECT 1 FROM t FOR UPDATE)":               "locks rows",
		`pg_catalog."pg_drop_replication_slot"('s')`: "calls pg_drop_replication_slot",
		"$1":                               "parameter",
		"1\x00; DELETE FROM t":             "more than one statement",
		strings.Repeat("1+", 40_000) + "1": "longer than 64 KiB",
		strings.Repeat("(", 5000) + "1":    "nested",
	} {
		if _, err := fence.Vet(sql); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", sql, err, want)
		}
	}
}

func TestPowerfulRolesAreRefused(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, "CREATE ROLE heir LOGIN NOINHERIT IN ROLE monitor; CREATE ROLE shell LOGIN IN ROLE pg_execute_server_program")
	for role, want := range map[string]string{
		"postgres": "has SUPERUSER,", "monitor": "has REPLICATION,", "heir": "has REPLICATION through monitor", "shell": "member of pg_execute_server_program",
	} {
		_, err := open(t, db.DSN(role), time.Minute)
		if _, ok := errors.AsType[*fence.RoleError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", role, err, want)
		}
	}
}

func TestNothingLasts(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, `CREATE TABLE t AS SELECT 'secret' AS c; GRANT ALL ON t TO app; CREATE TABLE closed ();
		CREATE FUNCTION wipe() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM t RETURNING 1';
		CREATE FUNCTION stubborn() RETURNS int LANGUAGE plpgsql AS
			'BEGIN LOOP BEGIN PERFORM pg_sleep(60); EXCEPTION WHEN query_canceled THEN END; END LOOP; END'`)
	patient, err := open(t, db.DSN("app"), time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	hasty, err := open(t, db.DSN("app"), 200*time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	for sql, want := range map[string]fence.Cause{
		"SELECT wipe()": fence.Writes, "TABLE closed": fence.Denied, "SELECT d FROM t": fence.Undefined, "SELECT c::int FROM t": fence.BadValue,
		"SELECT 1; DELETE FROM t": fence.Invalid, "SELECT repeat('x', 20000000)": fence.TooLarge,
		"SELECT repeat('x', 100000) FROM generate_series(1, 1000)": fence.TooLarge,
		"SELECT pg_sleep(600)": fence.TimedOut, "SELECT stubborn()": fence.TimedOut,
	} {
		s := patient
		if want == fence.TimedOut {
			s = hasty
		}
		_, err := s.Query(t.Context(), sql)
		if f, ok := errors.AsType[*fence.Failure](err); !ok || f.Cause != want || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", sql, err, want)
		}
	}
	got, err := patient.Query(t.Context(), "SELECT c || $1, $2::int, pg_advisory_lock(1) FROM t", new(""), nil)
	if err != nil || len(got.Rows) != 1 || *got.Rows[0][0] != "secret" || got.Rows[0][1] != nil {
		t.Errorf("got %v, %v", got, err)
	}
	pgtest.Eventually(t, "no statement or lock is left", func() bool {
		return db.Value(t, `SELECT count(*) FROM pg_stat_activity WHERE usename = 'app' AND state <> 'idle'
			UNION SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'`) == "0"
	})
}
