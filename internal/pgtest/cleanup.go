package pgtest

import (
	"context"
	_ "embed"
	"errors"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed sql/release.sql
var releaseSQL string

// SQLSTATE codes that leave nothing to clean up.
const (
	undefinedDatabase = "3D000"
	undefinedObject   = "42704"
	shuttingDown      = "57P03"
)

func (db *DB) drop(ctx context.Context) error {
	// Releasing fails if the test has dropped the database itself, or
	// if a worker was quicker. Only whether DROP DATABASE then works matters.
	released := db.session(ctx, housekeeping, func(conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, releaseSQL) // CollectRows returns the error.
		statements, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			return err
		}
		return execAll(ctx, conn, statements)
	})
	if err := db.Server.admin().run(ctx, "DROP DATABASE IF EXISTS "+db.Name+" WITH (FORCE)"); err != nil {
		return errors.Join(err, released)
	}
	return nil
}

// cleanUp repeats a step at the end of the test until it works, since a worker
// can take a slot again between two statements. A server that is down is left alone.
func cleanUp(t testing.TB, s *Server, what string, step func(context.Context) error) {
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		var last error
		done := poll(ctx, func() bool {
			if !s.Running() {
				return true
			}
			err := step(ctx)
			if last == nil || ctx.Err() == nil {
				last = err
			}
			return err == nil || hasCode(err, shuttingDown)
		})
		if !done {
			t.Errorf("%s: %v", what, last)
		}
	})
}

func hasCode(err error, codes ...string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, pgErr.Code)
}
