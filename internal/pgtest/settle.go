package pgtest

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	//go:embed sql/subscription.sql
	subscriptionSQL string
	//go:embed sql/applied.sql
	appliedSQL string
)

// ErrDisabled is wrapped by the error of [Link.TrySettle] for a disabled subscription.
var ErrDisabled = errors.New("the subscription is disabled")

// WorkerError is what stops an apply or table sync worker, in PostgreSQL's words.
type WorkerError struct{ Message string }

func (e *WorkerError) Error() string { return e.Message }

// Settle is [Link.TrySettle], but fails the test on an error.
func (l *Link) Settle(t testing.TB) {
	t.Helper()
	if err := l.TrySettle(); err != nil {
		t.Fatalf("subscription %s does not catch up: %v", l.Name, err)
	}
}

// TrySettle waits until every table is ready and the subscriber has applied all
// that is committed on the publisher. If the link has halted, the error wraps a
// [*WorkerError], [ErrDisabled] or both; any other error means it could not tell.
func (l *Link) TrySettle() error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return l.Pub.Server.admin().session(ctx, housekeeping, func(pub *pgx.Conn) error {
		return l.Sub.session(ctx, housekeeping, func(sub *pgx.Conn) error {
			return l.settle(ctx, pub, sub)
		})
	})
}

func (l *Link) settle(ctx context.Context, pub, sub *pgx.Conn) error {
	// Only a worker that starts from now on proves a halt. One that runs already
	// may be failing on something that the test has just repaired.
	log, err := followLog(l.Sub.Server.LogPath(), l.Name)
	if err != nil {
		return err
	}
	target, err := flushWAL(ctx, pub)
	if err != nil {
		return err
	}
	step := func() (applied bool, err error) {
		var enabled, ready bool
		var slot string
		if err := sub.QueryRow(ctx, subscriptionSQL, l.Name).Scan(&enabled, &slot, &ready); err != nil {
			return false, fmt.Errorf("read subscription %s: %w", l.Name, err)
		}
		switch {
		case !enabled:
			return false, l.whyDisabled()
		case ready:
			err = pub.QueryRow(ctx, appliedSQL, slot, target).Scan(&applied)
		default: // A table's last step waits for the apply worker to hear from the publisher.
			_, err = flushWAL(ctx, pub)
		}
		if applied || err != nil {
			return applied, err
		}
		return false, log.firstFailure()
	}
	var applied bool
	poll(ctx, func() bool {
		applied, err = step()
		return applied || err != nil
	})
	if !applied && ctx.Err() != nil {
		return fmt.Errorf("neither progress nor an error in %s: %w", patience, ctx.Err())
	}
	return err
}

// whyDisabled adds the error on which the subscription disabled itself, if it did.
func (l *Link) whyDisabled() error {
	log := newWorkerLog(l.Sub.Server.LogPath(), l.Name)
	if err := log.read(); err != nil {
		return err
	}
	if log.fatal != nil {
		return fmt.Errorf("%w: %w", ErrDisabled, log.fatal)
	}
	return ErrDisabled
}

// flushWAL commits a record, so that all before it can be sent, and returns its
// LSN. The session is in another database, so no test's stream shows the record.
func flushWAL(ctx context.Context, pub *pgx.Conn) (lsn string, err error) {
	err = pub.QueryRow(ctx, "SELECT pg_catalog.pg_logical_emit_message(true, 'pgtest', '')::pg_catalog.text").Scan(&lsn)
	return lsn, err
}
