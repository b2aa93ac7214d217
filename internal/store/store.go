// Package store keeps schemalag's state, which the daemon and the commands use
// at the same time, in a SQLite file or a PostgreSQL database. docs/state.md says
// what is in it.
//
// The queries are SQL that both understand, with numbered parameters and no
// truth values. What differs is behind [engine], and in the migrations. Only
// PostgreSQL can be shared by daemons, each of which is then a [Member].
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/schemalag/schemalag/internal/incident"
)

// ErrDamaged is the cause when what is stored cannot be read, however often that is tried.
var ErrDamaged = errors.New("damaged")

// ErrNotFound is the cause when a label, snapshot, incident or delivery is not there.
var ErrNotFound = errors.New("not found")

// engine is what differs between SQLite and PostgreSQL.
type engine interface {
	// String names the file or the database.
	fmt.Stringer
	// explain adds that name, and what to do, to an error of the database's. Others pass.
	explain(err error) error
	damaged(cause error) error
	// serialise waits until tx is the only transaction that writes.
	serialise(ctx context.Context, tx *sql.Tx) error
	// watched reports whether a daemon looks after the pair.
	watched(ctx context.Context, s *Store, pair string) (bool, error)
	// exclude keeps daemons out for a move, until tx has ended and release is called.
	exclude(ctx context.Context, tx *sql.Tx) (release func() error, err error)
	// lastID returns the highest id that a table has ever had, and setLastID raises that.
	lastID(ctx context.Context, tx *sql.Tx, table string) (int64, error)
	setLastID(ctx context.Context, tx *sql.Tx, table string, id int64) error
}

// Store is an open state database. It is safe for concurrent use.
type Store struct {
	db     *sql.DB
	engine engine
	lock   io.Closer // the daemon's on the folder, or nil
	// writer lets this process's writes queue in turn, where SQLite would poll.
	writer chan struct{}

	ackMu       sync.Mutex
	acks        incident.Acks
	ackRevision int64

	queuedMu sync.Mutex
	queued   chan struct{}
}

func newStore(db *sql.DB, e engine) *Store {
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	return &Store{db: db, engine: e, writer: make(chan struct{}, 1), queued: make(chan struct{})}
}

// String names the file, or the database without its password.
func (s *Store) String() string { return s.engine.String() }

func (s *Store) explain(err error) error { return s.engine.explain(err) }

// Close closes the database, and gives up the daemon's lock if it has it.
func (s *Store) Close() error {
	err := s.db.Close()
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return s.explain(err)
}

// write runs do in a transaction, which is on disk when it returns nil. No
// other write of any process overlaps it. See [Member.Fence] for [ErrFenced].
func (s *Store) write(ctx context.Context, do func(*sql.Tx) error) error {
	member := fenceOf(ctx)
	select {
	case <-member.lost():
		return ErrFenced
	case s.writer <- struct{}{}:
		defer func() { <-s.writer }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	if err = s.engine.serialise(ctx, tx); err == nil {
		err = member.check(ctx, tx)
	}
	if err == nil {
		err = do(tx)
	}
	if err != nil {
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

// execEach runs one statement for each item.
func execEach[T any](ctx context.Context, tx *sql.Tx, statement string, items []T, args func(T) []any) error {
	if len(items) == 0 {
		return nil
	}
	prepared, err := tx.PrepareContext(ctx, statement)
	if err != nil {
		return err
	}
	defer prepared.Close()
	for _, item := range items {
		if _, err := prepared.ExecContext(ctx, args(item)...); err != nil {
			return err
		}
	}
	return nil
}

// collect runs a query, and scans each row into the fields of a new T.
func collect[T any](ctx context.Context, s *Store, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, s.explain(err)
	}
	defer rows.Close()
	var items []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			if ctx.Err() != nil { // the end of the context has closed the rows
				return nil, s.explain(ctx.Err())
			}
			return nil, s.engine.damaged(err)
		}
		items = append(items, item)
	}
	return items, s.explain(rows.Err())
}

// first returns the first item, or an error that says what is missing.
func first[T any](items []T, err error, what string) (item T, _ error) {
	switch {
	case err != nil:
		return item, err
	case len(items) == 0:
		return item, notFound("%s", what)
	}
	return items[0], nil
}

func notFound(format string, args ...any) error {
	return fmt.Errorf(format+" was %w", append(args, ErrNotFound)...)
}
