// Package fence runs SQL that other people wrote: one SELECT at a time, in a
// read-only transaction that is rolled back, under a time limit, and only as a
// role that cannot do harm from inside such a transaction.
package fence

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgerr"
)

const (
	// maxResult bounds the bytes of a statement's result.
	maxResult = 16 << 20
	// slack is how long after its timeout a statement's session is ended from outside.
	slack = 2 * time.Second
	// patience bounds our own statements.
	patience = 30 * time.Second
)

// With row_security off, a policy is an error and not a silently shorter table.
const begin = `BEGIN READ ONLY; SET LOCAL lock_timeout = '100ms'; SET LOCAL idle_in_transaction_session_timeout = '15s';
	SET LOCAL row_security = off; SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres'; SET LOCAL extra_float_digits = 3;
	SET LOCAL standard_conforming_strings = on; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0;
	SET LOCAL timezone = 'UTC'; SET LOCAL bytea_output = 'hex';
	SELECT pg_catalog.pg_backend_pid(), pg_catalog.now(); SET LOCAL statement_timeout = %d`

//go:embed role.sql
var roleSQL string

// RoleError says why a role may not run other people's SQL.
type RoleError struct{ Role, Reason string }

func (e *RoleError) Error() string {
	return fmt.Sprintf("the role %s %s, which a read-only transaction does not restrain, so it may not run a contract's SQL", ident.Quote(e.Role), e.Reason)
}

// Session is a connection on which nothing lasts from one statement to the next.
type Session struct {
	// Role is who it is logged in as.
	Role    string
	login   dsn.DSN
	timeout time.Duration
	conn    *pgx.Conn
}

// Open logs in. It refuses with a [*RoleError] a role that has, or can take on,
// SUPERUSER, REPLICATION, or a right to the server's files, programs or sessions.
func Open(ctx context.Context, login dsn.DSN, timeout time.Duration) (*Session, error) {
	s := &Session{login: login, timeout: timeout}
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Session) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := s.login.Connect(ctx)
	if err != nil {
		return err
	}
	var role, through, right string
	switch err := conn.QueryRow(ctx, roleSQL).Scan(&role, &through, &right); {
	case errors.Is(err, pgx.ErrNoRows):
		conn.PgConn().Frontend().SetMaxBodyLen(maxResult)
		s.conn, s.Role = conn, conn.Config().User
		return nil
	case err != nil:
		return errors.Join(err, conn.Close(ctx))
	}
	_ = conn.Close(ctx)
	switch {
	case right == "":
		return &RoleError{role, "is a member of " + through}
	case through != role:
		return &RoleError{role, "has " + right + " through " + ident.Quote(through)}
	}
	return &RoleError{role, "has " + right}
}

// Close ends the session.
func (s *Session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), slack)
	defer cancel()
	_ = s.conn.Close(ctx)
}

// Table is the result of a statement.
type Table struct {
	// Types has each column's type.
	Types []catalog.OID
	// Rows have values as text, and nil for NULL.
	Rows [][]*string
}

// Query runs one statement. args fill $1 and so on, as text or NULL, and take the
// types that the statement gives them. An error is a [*Failure] if the statement
// itself went wrong, and otherwise that of the connection.
func (s *Session) Query(ctx context.Context, sql string, args ...*string) (Table, error) {
	if s.conn.IsClosed() {
		if err := s.connect(ctx); err != nil {
			return Table{}, err
		}
	}
	own, cancel := context.WithTimeout(ctx, s.timeout+patience)
	defer cancel()
	conn := s.conn.PgConn()
	results, err := conn.Exec(own, fmt.Sprintf(begin, max(s.timeout.Milliseconds(), 1))).ReadAll()
	if err != nil {
		s.Close()
		return Table{}, err
	}
	backend := results[len(results)-2].Rows[0]

	limited, cancel := context.WithTimeout(ctx, s.timeout+slack)
	defer cancel()
	table, err := read(limited, conn, sql, args)
	if conn.IsClosed() {
		s.stop(string(backend[0]), string(backend[1]))
	} else if conn.Exec(own, "ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()").Close() != nil {
		s.Close()
	}
	switch {
	case err == nil:
		return table, nil
	case ctx.Err() != nil:
		return Table{}, ctx.Err()
	}
	return Table{}, s.failure(err, limited.Err() != nil)
}

func read(ctx context.Context, conn *pgconn.PgConn, sql string, args []*string) (table Table, err error) {
	params := make([][]byte, len(args))
	for i, arg := range args {
		if arg != nil {
			params[i] = append([]byte{}, *arg...)
		}
	}
	// The extended protocol takes one statement only.
	result, size := conn.ExecParams(ctx, sql, params, nil, nil, nil), 0
	for _, field := range result.FieldDescriptions() {
		table.Types = append(table.Types, catalog.OID(field.DataTypeOID))
	}
	for result.NextRow() {
		row := make([]*string, len(result.Values()))
		for i, value := range result.Values() {
			if size += len(value) + 16; value != nil {
				row[i] = new(string(value))
			}
		}
		if table.Rows = append(table.Rows, row); size > maxResult {
			_ = conn.Conn().Close()
			_, _ = result.Close()
			return Table{}, errTooLarge
		}
	}
	_, err = result.Close()
	return table, err
}

// stop ends the backend of a lost connection, if it is still in that transaction.
// A function that catches query_canceled would otherwise run for ever.
func (s *Session) stop(pid, began string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if s.connect(ctx) == nil {
		_, _ = s.conn.Exec(ctx, `SELECT pg_catalog.pg_terminate_backend(pid, 2000) FROM pg_catalog.pg_stat_activity
			WHERE pid = $1::pg_catalog.int4 AND xact_start = $2::pg_catalog.timestamptz`, pid, began)
	}
}

// Explain words an error of [Open] or [Session.Query], and says what to do about it.
// Unless showValues is set, it leaves out the values that PostgreSQL quotes.
func Explain(err error, showValues bool) (message, probe string) {
	if _, refused := errors.AsType[*RoleError](err); refused {
		return err.Error(), "CREATE ROLE contracts LOGIN; grant it SELECT on the promised tables; then pass --contract-role contracts."
	}
	f, ok := errors.AsType[*Failure](err)
	switch {
	case !ok:
		return err.Error(), "Check that the role for contracts can log in: --contract-role, and its password in SCHEMALAG_CONTRACT_PASSWORD or ~/.pgpass."
	case f.Server != nil && f.Cause != TimedOut && f.Cause != Locked:
		message = pgerr.Explain(f.Server, showValues)
		if f.Cause == Writes {
			message = "it tried to write, and was stopped: " + message
		}
	default:
		message = f.Error()
	}
	return message, probes[f.Cause]
}
