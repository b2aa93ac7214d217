package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"

	"github.com/schemalag/schemalag/internal/dsn"
)

// schema has all our tables, so a database holds one state.
const schema = "schemalag"

// The advisory locks that have two keys. The first is "SLA" and a number.
const (
	// writeLock is held by the one transaction that writes.
	writeLock = "1397506305, 1"
	// upgradeLock is held by the one session that migrates.
	upgradeLock = "1397506305, 2"
	// useLock is shared by the daemons, or else held by a move.
	useLock = "1397506305, 3"
	// daemonLocks is followed by the id of a daemon's session.
	daemonLocks = "1397506306"
)

// postgres is the [engine] of a state database.
type postgres struct{ database dsn.DSN }

func (p postgres) open(ctx context.Context, create bool) (*Store, error) {
	s := newStore(sql.OpenDB(connector{p}), p)
	found, err := p.version(ctx, s)
	switch {
	case err != nil || found == version:
	case found == 0 && !create:
		err = ErrNoState
	default:
		err = p.upgrade(ctx, s)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// version is 0 where the schema is missing or empty.
func (p postgres) version(ctx context.Context, s *Store) (int, error) {
	var tables, ours int
	var usable bool
	err := s.db.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE relname = $2), coalesce(bool_and(has_schema_privilege(n.oid, 'USAGE')), true)
		FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE nspname = $1`, schema, versionTable).Scan(&tables, &ours, &usable)
	switch {
	case err != nil || tables == 0:
		return 0, p.explain(err)
	case ours == 0:
		return 0, fmt.Errorf("the schema %s in %s is another program's, and was left as it is; choose another database for the state", schema, p)
	case !usable:
		return 0, fmt.Errorf("the state in %s belongs to another role; connect as the owner of the schema %s, or as a member of that role", p, schema)
	}
	return storedVersion(ctx, s.db, p)
}

func (p postgres) upgrade(ctx context.Context, s *Store) error {
	lock, err := p.connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(lock)
	waiting, cancel := bounded(ctx)
	defer cancel()
	if _, err := lock.Exec(waiting, "SELECT pg_advisory_lock("+upgradeLock+")"); err != nil {
		return p.explain(err)
	}
	found, err := p.version(ctx, s)
	if err == nil && found == 0 {
		err = p.createSchema(ctx, s)
	}
	if err != nil || found == version {
		return err
	}
	return p.explain(migrate(ctx, s.db, goose.DialectPostgres, "postgres"))
}

func (p postgres) createSchema(ctx context.Context, s *Store) error {
	publications, err := s.Publications(ctx)
	if err != nil {
		return err
	}
	if len(publications) > 0 {
		return fmt.Errorf("the state was not created in %s: the publication %q would send its tables, and so halt the subscribers; give the state a database of its own", p, publications[0])
	}
	// IF NOT EXISTS would need the right to create schemas also where it exists.
	found, err := collect(ctx, s, only[string], "SELECT nspname FROM pg_catalog.pg_namespace WHERE nspname = $1", schema)
	if err == nil && len(found) == 0 {
		_, err = s.db.ExecContext(ctx, "CREATE SCHEMA "+schema)
	}
	return p.explain(err)
}

// Publications names those that send the state's tables, or would once they exist.
func (s *Store) Publications(ctx context.Context) ([]string, error) {
	if _, shared := s.engine.(postgres); !shared {
		return nil, nil
	}
	// pg_depend has the tables and, from PostgreSQL 15 on, the schemas of publications.
	query := `SELECT pubname FROM pg_catalog.pg_publication p WHERE puballtables OR p.oid IN (
		SELECT member.refobjid FROM pg_catalog.pg_depend member JOIN pg_catalog.pg_depend ours USING (classid, objid)
		JOIN pg_catalog.pg_namespace n ON nspname = $1
		WHERE member.refclassid = 'pg_catalog.pg_publication'::regclass AND (
			ours.refclassid = n.tableoid AND ours.refobjid = n.oid OR
			ours.refclassid = 'pg_catalog.pg_class'::regclass AND ours.refobjid IN (SELECT oid FROM pg_catalog.pg_class WHERE relnamespace = n.oid)))
		ORDER BY pubname`
	return collect(ctx, s, only[string], query, schema)
}

func (p postgres) String() string { return p.database.String() }

// databaseError is an error that names the state already.
type databaseError struct{ error }

func (e databaseError) Unwrap() error { return e.error }

func (p postgres) failf(format string, args ...any) error {
	return databaseError{fmt.Errorf("the state in %s"+format, append([]any{p}, args...)...)}
}

func (p postgres) explain(err error) error {
	if explained, ok := errors.AsType[databaseError](err); ok {
		return explained
	}
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, network := errors.AsType[net.Error](err)
	switch {
	case refused && refusal.Code == "42501": // insufficient_privilege
		return p.failf(" needs a role that owns the schema %s, or may create it: %w", schema, refusal)
	case refused && refusal.Code == "55P03": // lock_not_available
		return p.failf(" is locked by another process, as during a move or an upgrade: %w", refusal)
	case errors.Is(err, context.DeadlineExceeded):
		return p.failf(" did not answer in time: %w", err)
	case refused, network, errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, driver.ErrBadConn), errors.Is(err, pgconn.ErrConnClosed):
		return p.failf(": %w", err)
	}
	return err
}

func (p postgres) damaged(cause error) error {
	return p.failf(" is %w, and was left as it is; restore a backup, or drop the schema %s to start afresh: %w", ErrDamaged, schema, cause)
}

func (postgres) serialise(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock("+writeLock+")")
	return err
}

func (postgres) watched(ctx context.Context, s *Store, pair string) (bool, error) {
	offered, err := s.offered(ctx, false)
	return offered[pair], err
}

func (postgres) exclude(ctx context.Context, tx *sql.Tx) (func() error, error) {
	var alone bool
	// One end of a move is idle while the other works.
	err := tx.QueryRowContext(ctx, "SELECT pg_try_advisory_xact_lock("+useLock+"), set_config('idle_in_transaction_session_timeout', '10min', true)").Scan(&alone, new(string))
	if err == nil && !alone {
		err = ErrLocked
	}
	return func() error { return nil }, err
}

func (postgres) lastID(ctx context.Context, tx *sql.Tx, table string) (id int64, err error) {
	err = tx.QueryRowContext(ctx, "SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM "+table+"_id_seq").Scan(&id)
	return id, err
}

func (postgres) setLastID(ctx context.Context, tx *sql.Tx, table string, id int64) error {
	_, err := tx.ExecContext(ctx, "SELECT setval('"+table+"_id_seq', $1)", id)
	return err
}
