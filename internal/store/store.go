// Package store keeps schemalag's state in a SQLite file that the daemon and
// the commands use at the same time. docs/state.md says what is in it.
//
// Only open.go, lock.go and the migrations know that it is SQLite: the queries
// are plain SQL with numbered parameters.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/schemalag/schemalag/internal/incident"
)

// ErrNotFound is the cause when a label, snapshot, incident or delivery is not there.
var ErrNotFound = errors.New("not found")

// Store is an open state database. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string
	lock *os.File // the daemon's, or nil
	// writer lets this process's writes queue in turn, where SQLite would poll.
	writer chan struct{}

	ackMu       sync.Mutex
	acks        incident.Acks
	ackRevision int64

	queuedMu sync.Mutex
	queued   chan struct{}
}

// Close closes the database, and gives up the daemon's lock if it has it.
func (s *Store) Close() error {
	err := s.db.Close()
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return s.explain(err)
}

// write runs do in a transaction, which is on disk when it returns nil.
func (s *Store) write(ctx context.Context, do func(*sql.Tx) error) error {
	select {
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
	if err := do(tx); err != nil {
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
			return nil, s.damaged(err)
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
