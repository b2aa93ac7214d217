package oracle

import (
	"context"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/replication"
)

const (
	// leastWait is what a running subscriber is always given, to confirm what it has applied.
	leastWait = 3 * time.Second
	// asyncCommit is how long a commit can be visible before it can be sent: three
	// times the default wal_writer_delay.
	asyncCommit = 600 * time.Millisecond
	pollEvery   = 50 * time.Millisecond
)

func (s *Session) read(ctx context.Context) (err error) {
	s.Reading, err = replication.Sample(ctx, s.Publisher, s.Subscriber, s.Link.Reader.Name, s.Link.Reader.Slot)
	return err
}

// passed reports whether, at the last reading, the subscription was done with
// what begins at that position. That does not say that it has applied it.
func (s *Session) passed(at catalog.LSN) bool {
	slot := s.Reading.Publisher.Slot
	return s.Reading.Subscriber.Origin > at || slot != nil && slot.Confirmed > at
}

// await takes readings until the condition holds, and reports whether it came to.
func (s *Session) await(ctx context.Context, condition func() bool) (bool, error) {
	for began := time.Now(); ; {
		if err := s.read(ctx); err != nil {
			return false, err
		}
		if condition() {
			return true, nil
		}
		if s.stalled || s.halt() != nil || !s.Reading.Subscriber.Enabled || time.Since(began) > leastWait && time.Now().After(s.Deadline) {
			s.stalled = true
			return false, nil
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}

// catchUp waits until the subscription is done with all that is committed by now.
func (s *Session) catchUp(ctx context.Context) (bool, error) {
	var committed, target catalog.LSN
	const sql = "SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END - '0/0'"
	if err := s.ask(ctx, diff.Publisher, sql, nil, []any{(*uint64)(&committed)}, func() {}); err != nil {
		return false, err
	}
	began := time.Now()
	return s.await(ctx, func() bool {
		if flushed := s.Reading.Publisher.Flushed; target == 0 && (flushed >= committed || time.Since(began) > asyncCommit) {
			target = min(flushed, committed)
		}
		return target != 0 && s.passed(target-1)
	})
}

// behind says why the subscriber has not got somewhere.
func (s *Session) behind() string {
	if f := s.halt(); f != nil {
		return "the subscription is stopped by " + describe(*f)
	}
	return "the subscriber has not caught up"
}

func describe(f diff.Finding) string { return string(f.Rule) + " on " + f.Object.String() }
