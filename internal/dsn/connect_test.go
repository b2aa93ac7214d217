package dsn_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestConnectDirectlyAndThroughPgbouncer(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	t.Setenv("PGOPTIONS", "-c work_mem=1MB") // pgbouncer would refuse it
	for _, text := range []string{db.DSN("app"), db.Pgbouncer(t, "app")} {
		conn, err := parse(t, text).Connect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		var name string
		var prepared int
		err = conn.QueryRow(t.Context(), "SELECT current_setting($1), count(*) FROM pg_prepared_statements", "application_name").Scan(&name, &prepared)
		if err := errors.Join(err, conn.Close(t.Context())); err != nil || name != "schemalag" || prepared != 0 {
			t.Errorf("got %q and %d named statements, %v", name, prepared, err)
		}
	}
}

func TestConnectErrors(t *testing.T) {
	db := pgtest.Publisher(t).NewDB(t)
	listen := func() (net.Listener, string) {
		l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = l.Close() })
		return l, fmt.Sprintf("postgres://u@%s/d?connect_timeout=1", l.Addr())
	}
	_, silent := listen()
	closed, refusing := listen()
	_ = closed.Close()
	for text, want := range map[string]string{
		db.DSN("nobody"):                                `role "nobody" does not exist`,
		db.DSN("app") + "&dbname=gone":                  `database "gone" does not exist`,
		db.DSN("app") + "&target_session_attrs=standby": "target_session_attrs",
		"postgres:///d?host=" + t.TempDir():             "is the server running",
		refusing:                                        "is the server running",
		silent:                                          "no answer in time",
	} {
		d := parse(t, text+"&password="+secret)
		_, err := d.Connect(t.Context())
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, "cannot connect to "+d.String()+": ") || !strings.Contains(got, want) ||
			strings.Contains(got, "\n") || strings.Contains(fmt.Sprintf("%#v", err), secret) {
			t.Errorf("got %q, want %q", got, want)
		}
		if _, ok := errors.AsType[*pgconn.PgError](err); ok != strings.Contains(want, "does not exist") {
			t.Errorf("%q: wraps a server error: %t", got, ok)
		}
	}
}
