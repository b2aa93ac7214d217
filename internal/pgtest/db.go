package pgtest

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sandbox"
)

var (
	//go:embed sql/grants.sql
	grantsSQL string

	serial atomic.Int64 // makes names unique within the test binary
)

// DB is a database that lasts as long as the test that made it.
type DB struct {
	Server *Server
	Name   string
}

// admin returns the database that every server starts with.
func (s *Server) admin() *DB { return &DB{Server: s, Name: "postgres"} }

// NewDB creates a database, with options as CREATE DATABASE takes them. At the
// end of the test it is dropped, with its sessions, subscriptions and slots.
func (s *Server) NewDB(t testing.TB, options ...string) *DB {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	db := &DB{Server: s, Name: fmt.Sprintf("db%d", serial.Add(1))}
	if err := s.admin().run(ctx, "CREATE DATABASE "+db.Name+" "+strings.Join(options, " ")); err != nil {
		t.Fatalf("create a database: %v", err)
	}
	cleanUp(t, s, "drop database "+db.Name, db.drop)
	if err := db.run(ctx, grantsSQL); err != nil {
		t.Fatalf("grant rights in %s: %v", db.Name, err)
	}
	return db
}

// DSN returns a URL that logs in as the role. "&name=value" can be appended.
func (db *DB) DSN(role string) string { return db.Server.DSN(db.Name, role) }

// Exec is [DB.Try], but fails the test on an error.
func (db *DB) Exec(t testing.TB, script string) {
	t.Helper()
	if err := db.Try(script); err != nil {
		t.Fatal(err)
	}
}

// Try runs a script through the server's own psql, as superuser, and stops at
// the first error. Each statement is a transaction unless the script says
// otherwise, and backslash commands work.
func (db *DB) Try(script string) error {
	if strings.TrimSpace(script) == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, db.Server.Tool("psql"),
		"--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--file=-", "--dbname="+db.DSN(sandbox.Superuser))
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(script), &stderr
	cmd.Env = append(db.Server.Env(), "PGOPTIONS=-c client_min_messages=warning")
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return fmt.Errorf("%s (in %s: %w)", bytes.TrimSpace(stderr.Bytes()), db.Name, err)
	}
	return nil
}

// Value runs a query in a new superuser session, and returns its result as
// psql -At prints it: "t" for true, nothing for NULL or no rows, "|" between
// columns and a newline between rows. Of several statements, the last counts.
func (db *DB) Value(t testing.TB, query string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var lines []string
	err := db.session(ctx, nil, func(conn *pgx.Conn) error {
		results, err := conn.PgConn().Exec(ctx, query).ReadAll()
		if err == nil && len(results) > 0 {
			for _, row := range results[len(results)-1].Rows {
				lines = append(lines, string(bytes.Join(row, []byte("|"))))
			}
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v (in %s: %s)", err, db.Name, query)
	}
	return strings.Join(lines, "\n")
}

// Connect opens a session as the role, and closes it at the end of the test.
func (db *DB) Connect(t testing.TB, role string) *pgx.Conn {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	conn, err := db.connect(ctx, role, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Snapshot reads the catalog as the role, with the text of every expression.
func (db *DB) Snapshot(t testing.TB, role string) *catalog.Snapshot {
	t.Helper()
	conn := db.Connect(t, role)
	defer conn.Close(t.Context())
	snap, err := catalog.Read(t.Context(), conn)
	if err == nil {
		err = catalog.Deparse(t.Context(), conn, snap.Exprs())
	}
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

// housekeeping shields our own sessions from settings that a test has changed.
var housekeeping = map[string]string{
	"default_transaction_read_only": "off",
	"lock_timeout":                  "0",
	"statement_timeout":             "0",
	"synchronous_commit":            "local",
	"session_replication_role":      "replica", // no event triggers
}

func (db *DB) connect(ctx context.Context, role string, settings map[string]string) (*pgx.Conn, error) {
	config, err := pgx.ParseConfig(db.DSN(role))
	if err != nil {
		return nil, err
	}
	// This replaces whatever PGOPTIONS, PGTZ and the like have asked for.
	config.RuntimeParams = map[string]string{"application_name": "pgtest", "client_encoding": "UTF8"}
	maps.Copy(config.RuntimeParams, settings)
	return pgx.ConnectConfig(ctx, config)
}

func (db *DB) session(ctx context.Context, settings map[string]string, use func(*pgx.Conn) error) error {
	conn, err := db.connect(ctx, sandbox.Superuser, settings)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(conn)
}

// run executes housekeeping statements, each on its own.
func (db *DB) run(ctx context.Context, statements ...string) error {
	return db.session(ctx, housekeeping, func(conn *pgx.Conn) error { return execAll(ctx, conn, statements) })
}

func execAll(ctx context.Context, conn *pgx.Conn, statements []string) error {
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
