package catalog

import (
	"context"
	"embed"
	"fmt"
	"strconv"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/jackc/pgx/v5"
)

// OldestMajor is the oldest PostgreSQL version whose catalogs can be read.
const OldestMajor = 14

//go:embed sql/*.sql
var sqlFiles embed.FS

var queries = template.Must(template.ParseFS(sqlFiles, "sql/*.sql"))

// How long a statement may wait for a lock: on a catalog, which VACUUM FULL can
// hold, and on a user's table.
const (
	catalogLockWait = time.Second
	tableLockWait   = 100 * time.Millisecond
)

// session is a read-only transaction. Every setting is local to it and no
// statement outlives it, which is what a transaction pooler requires.
type session struct {
	ctx     context.Context
	conn    *pgx.Conn
	Major   int
	version int
	// scope, unless it is nil, has the only relations whose parts are read.
	scope []OID
	// Still has the catalogs in which there is no need to look for changes.
	Still bulk[bool]
}

// InScope gives a query the condition that a column's relation is to be read.
func (s *session) InScope(column string) string {
	if s.scope == nil {
		return "true"
	}
	list := make([]string, len(s.scope))
	for i, oid := range s.scope {
		list[i] = strconv.FormatUint(uint64(oid), 10)
	}
	return column + " = ANY ('{" + strings.Join(list, ",") + "}'::pg_catalog.oid[])"
}

// opening returns the statements that begin a transaction which ends by itself on
// the server if this process stalls, so that it cannot hold back vacuum.
func opening(conn *pgx.Conn, lockWait time.Duration) (sql string, major int, err error) {
	reported := conn.PgConn().ParameterStatus("server_version")
	major, _ = strconv.Atoi(reported[:len(reported)-len(strings.TrimLeftFunc(reported, unicode.IsDigit))])
	if major < OldestMajor {
		return "", 0, fmt.Errorf("the server is PostgreSQL %s, and %d or later is needed", reported, OldestMajor)
	}
	begin := fmt.Sprintf(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
		SET LOCAL lock_timeout = %d; SET LOCAL statement_timeout = '60s';
		SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL tcp_user_timeout = '30s';
		SET LOCAL search_path = ''; SET LOCAL quote_all_identifiers = off; SET LOCAL standard_conforming_strings = on;
		SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres';
		SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';
		SET LOCAL jit = off; SET LOCAL max_parallel_workers_per_gather = 0;`, lockWait.Milliseconds())
	if major >= 17 {
		begin += "SET LOCAL transaction_timeout = '120s';"
	}
	if conn.PgConn().ParameterStatus("server_encoding") == "SQL_ASCII" {
		// Such a database may hold bytes that a UTF-8 client would be refused.
		begin += "SET LOCAL client_encoding = 'SQL_ASCII';"
	}
	return begin, major, nil
}

// inSession runs work in a session.
func inSession(ctx context.Context, conn *pgx.Conn, lockWait time.Duration, work func(*session) error) error {
	begin, _, err := opening(conn, lockWait)
	if err != nil {
		return err
	}
	results, err := conn.PgConn().Exec(ctx, begin+"SHOW server_version_num").ReadAll()
	if err == nil {
		version, _ := strconv.Atoi(string(results[len(results)-1].Rows[0][0]))
		err = work(&session{ctx: ctx, conn: conn, Major: version / 10000, version: version})
	}
	if endErr := conn.PgConn().Exec(ctx, "ROLLBACK").Close(); err == nil {
		err = endErr
	}
	return err
}

// oneTrip is a session for sql/name.sql alone, in one round trip. It returns the single row as text.
func oneTrip(ctx context.Context, conn *pgx.Conn, name string) ([][]byte, error) {
	begin, major, err := opening(conn, catalogLockWait)
	if err != nil {
		return nil, err
	}
	sql, err := (&session{Major: major}).query(name)
	if err != nil {
		return nil, err
	}
	results, err := conn.PgConn().Exec(ctx, begin+sql+";ROLLBACK").ReadAll()
	if err != nil {
		_ = conn.PgConn().Exec(ctx, "ROLLBACK").Close() // the first error says more
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return results[len(results)-2].Rows[0], nil
}

func (s *session) query(name string) (string, error) {
	var sql strings.Builder
	err := queries.ExecuteTemplate(&sql, name+".sql", s)
	return sql.String(), err
}

// each runs sql/name.sql, and calls row after scanning each row into dest.
func (s *session) each(name string, dest []any, row func(), args ...any) error {
	sql, err := s.query(name)
	if err != nil {
		return err
	}
	rows, _ := s.conn.Query(s.ctx, sql, append([]any{pgx.QueryExecModeDescribeExec}, args...)...)
	if _, err := pgx.ForEachRow(rows, dest, func() error { row(); return nil }); err != nil {
		return fmt.Errorf("reading %s: %w", strings.ReplaceAll(name, "_", " "), err)
	}
	return nil
}

// texts is one for a query without parameters, in a single round trip.
func (s *session) texts(name string) ([][]byte, error) {
	sql, err := s.query(name)
	if err != nil {
		return nil, err
	}
	results, err := s.conn.PgConn().Exec(s.ctx, sql).ReadAll()
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return results[0].Rows[0], nil
}

// one runs a query that gives a single row.
func (s *session) one(name string, dest ...any) error { return s.each(name, dest, func() {}) }
