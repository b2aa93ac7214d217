package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// answerLimit bounds each statement. It is longer than lock_timeout, whose error says more.
const answerLimit = 20 * time.Second

// sessionSettings make a session behave as SQLite does, whatever the server's
// defaults. One that is frozen in the middle of a write is ended, and so frees the write lock.
const sessionSettings = `SET search_path = ` + schema + `; SET default_transaction_isolation = 'read committed';
	SET lock_timeout = '15s'; SET idle_in_transaction_session_timeout = '8s'; SET tcp_user_timeout = '8s'; SET statement_timeout = 0;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

type patienceKey struct{}

// patient lifts the limit of [bounded], for statements that take as long as the state is large.
func patient(ctx context.Context) context.Context { return context.WithValue(ctx, patienceKey{}, true) }

// bounded returns the context for one statement.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Value(patienceKey{}) != nil {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, answerLimit)
}

func hangUp(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	conn.Close(ctx)
}

// config is read anew for each connection, so a rotated password needs no restart.
func (p postgres) config() (*pgx.ConnConfig, error) {
	config, err := p.database.Config()
	if err != nil {
		return nil, p.unreachable(err)
	}
	// Of several hosts this picks the primary. A standby would grant locks that nobody else sees.
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	config.DefaultQueryExecMode, config.StatementCacheCapacity = pgx.QueryExecModeCacheStatement, 128
	return config, nil
}

// unreachable words a failure to connect, without the password.
func (p postgres) unreachable(err error) error {
	if _, explained := errors.AsType[databaseError](err); explained {
		return err
	}
	if errors.Is(err, pgconn.ErrStandbyConnection) {
		return p.failf(" needs a primary, and only a standby has answered")
	}
	return databaseError{fmt.Errorf("the state: %w", p.database.Explain(err))}
}

func (p postgres) dial(ctx context.Context) (*pgx.Conn, error) {
	config, err := p.config()
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, p.unreachable(err)
	}
	return conn, nil
}

// connect opens a session outside the pool, for locks that end with it.
func (p postgres) connect(ctx context.Context) (*pgx.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	conn, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	return conn, p.setUp(ctx, conn)
}

// setUp makes a new session fit to keep the state, or else closes it.
func (p postgres) setUp(ctx context.Context, conn *pgx.Conn) error {
	// Nothing is set before the checks: through a pooler, it would reach other clients.
	err := p.checkServer(ctx, conn)
	if err == nil {
		_, err = conn.Exec(ctx, sessionSettings)
	}
	if err != nil {
		hangUp(conn)
	}
	return p.explain(err)
}

func (p postgres) checkServer(ctx context.Context, conn *pgx.Conn) error {
	var serverVersion int
	var encoding string
	var backend uint32
	err := conn.QueryRow(ctx, "SELECT current_setting('server_version_num')::int, current_setting('server_encoding'), pg_backend_pid()",
		pgx.QueryExecModeExec).Scan(&serverVersion, &encoding, &backend)
	switch {
	case err != nil:
		return err
	case serverVersion < 140000:
		return p.failf(" needs PostgreSQL 14 or later")
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return p.failf(" needs a database with the encoding UTF8, not %s", encoding)
	case backend != conn.PgConn().PID(): // a pooler makes up its own
		return p.checkPooler(ctx, conn, backend)
	}
	return nil
}

// checkPooler refuses a pooler that lends our backend to a second client, or gives us another.
func (p postgres) checkPooler(ctx context.Context, conn *pgx.Conn, backend uint32) error {
	second, err := p.dial(ctx)
	if err != nil {
		return err
	}
	defer hangUp(second)
	var theirs, ours uint32
	const query = "SELECT pg_backend_pid()"
	err = errors.Join(second.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&theirs), conn.QueryRow(ctx, query, pgx.QueryExecModeExec).Scan(&ours))
	if err == nil && (theirs == backend || ours != backend) {
		return p.failf(" is behind a pooler in transaction mode, where advisory locks do not hold; connect to the server itself, or pool by session")
	}
	return err
}
