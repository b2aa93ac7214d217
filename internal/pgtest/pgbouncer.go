package pgtest

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"github.com/schemalag/schemalag/internal/sandbox"
)

// pgbouncerConfig resets a server connection after every transaction. A client
// that relies on session state then fails every time, and not only when it
// happens to be handed another connection.
const pgbouncerConfig = `[databases]
%s = host=%s port=5432

[pgbouncer]
pool_mode = transaction
server_reset_query_always = 1
unix_socket_dir = %s
listen_port = 6432
auth_type = trust
auth_file = users
`

// Pgbouncer starts pgbouncer in transaction mode in front of the database, on a
// private socket, and returns the role's DSN for it. It ends with the test.
func (db *DB) Pgbouncer(t testing.TB, role string) string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("start pgbouncer: %v", err)
		}
	}
	program := Program(t, "pgbouncer")
	cell, err := sandbox.NewCell()
	check(err)
	t.Cleanup(func() {
		if err := cell.Remove(); err != nil {
			t.Error(err)
		}
	})
	check(cell.Append("pgbouncer.ini", fmt.Sprintf(pgbouncerConfig, db.Name, filepath.Dir(db.Server.Socket()), cell.Dir())))
	check(cell.Append("users", fmt.Sprintf("%q \"\"\n", role)))
	process, err := cell.Start(program, "pgbouncer.ini")
	check(err)
	t.Cleanup(process.Kill)

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	check(process.Await(ctx, func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(cell.Dir(), ".s.PGSQL.6432"))
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	return fmt.Sprintf("postgres://%s@/%s?host=%s&port=6432", role, db.Name, cell.Dir())
}
