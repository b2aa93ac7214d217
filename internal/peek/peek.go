// Package peek asks small questions about the rows of users' tables. Each runs
// read-only, under short limits, and gives way to any lock. No value of a row
// comes back in an error.
package peek

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// The reasons for which a question goes unanswered while the connection is fine.
var (
	ErrDenied = errors.New("the role may not read the table")
	ErrGaveUp = errors.New("the query gave way to a lock, took too long, or met a value that it could not read")
	// ErrBadValue is the kind of [ErrGaveUp] that a value causes.
	ErrBadValue = fmt.Errorf("%w", ErrGaveUp)
	// ErrLostTrack is a [Guard]'s answer once it has missed a change, which may have freed any key.
	ErrLostTrack = errors.New("earlier changes to the table could not be followed")
)

// With row_security off, a policy is an error and not a silently shorter table.
const begin = `BEGIN READ ONLY; SET LOCAL lock_timeout = '100ms'; SET LOCAL statement_timeout = %d;
	SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL search_path = ''; SET LOCAL row_security = off;
	SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres'; SET LOCAL extra_float_digits = 3;
	SET LOCAL standard_conforming_strings = on; SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0;
	SET LOCAL timezone = 'UTC'; SET LOCAL bytea_output = 'hex'; SET LOCAL log_parameter_max_length_on_error = 0`

func query(ctx context.Context, conn *pgx.Conn, sql string, args, dest []any, row func()) error {
	return Query(ctx, conn, 3*time.Second, sql, args, dest, row)
}

// Query runs one statement for at most that long, and calls row after scanning each row into dest.
func Query(ctx context.Context, conn *pgx.Conn, timeout time.Duration, sql string, args, dest []any, row func()) error {
	err := conn.PgConn().Exec(ctx, fmt.Sprintf(begin, timeout.Milliseconds())).Close()
	if err == nil {
		rows, _ := conn.Query(ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
		_, err = pgx.ForEachRow(rows, dest, func() error { row(); return nil })
	}
	if ended := conn.PgConn().Exec(ctx, "ROLLBACK").Close(); ended != nil {
		return ended
	}
	const insufficientPrivilege, dataException = "42501", "22"
	switch pgErr, ok := errors.AsType[*pgconn.PgError](err); {
	case !ok:
		return err
	case pgErr.Code == insufficientPrivilege:
		return ErrDenied
	case strings.HasPrefix(pgErr.Code, dataException):
		return fmt.Errorf("%w (SQLSTATE %s)", ErrBadValue, pgErr.Code)
	default:
		return fmt.Errorf("%w (SQLSTATE %s)", ErrGaveUp, pgErr.Code)
	}
}

// Unanswered reports whether an error leaves the connection usable.
func Unanswered(err error) bool { return errors.Is(err, ErrDenied) || errors.Is(err, ErrGaveUp) }

// From names a table without those that inherit from it.
func From(t *catalog.Table) string {
	if t.Kind == catalog.PartitionedTable {
		return t.Name.String()
	}
	return "ONLY " + t.Name.String()
}

// HasRows reports whether a table holds a row.
func HasRows(ctx context.Context, conn *pgx.Conn, t *catalog.Table) (bool, error) {
	var filled bool
	err := query(ctx, conn, "SELECT EXISTS (SELECT FROM "+From(t)+")", nil, []any{&filled}, func() {})
	return filled, err
}

// Reach returns the value of an integer column that is farthest from zero. It
// scans no table: it looks at the ends of an index if one begins with the
// column, or else at the last value of the column's sequence.
func Reach(ctx context.Context, conn *pgx.Conn, t *catalog.Table, column string, indexed bool) (reach int64, known bool, err error) {
	var low, high *int64
	if indexed {
		sql := fmt.Sprintf("SELECT min(%[1]s)::int8, max(%[1]s)::int8 FROM %s", ident.Quote(column), From(t))
		err = query(ctx, conn, sql, nil, []any{&low, &high}, func() {})
	}
	if !indexed || errors.Is(err, ErrDenied) {
		err = query(ctx, conn, "SELECT pg_sequence_last_value(pg_get_serial_sequence($1, $2)::regclass)",
			[]any{t.Name.String(), column}, []any{&high}, func() {})
	}
	switch {
	case Unanswered(err) || err == nil && high == nil:
		return 0, false, nil
	case err != nil:
		return 0, false, err
	case low != nil && -float64(*low) > float64(*high):
		return *low, true, nil
	}
	return *high, true, nil
}
