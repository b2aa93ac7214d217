package rows

import (
	"context"
	"time"

	"github.com/schemalag/schemalag/internal/peek"
)

const (
	// stallAfter is how long a subscriber may stand still, and longestWait how
	// long it may take in all, before it counts as not catching up.
	stallAfter, longestWait = 12 * time.Second, 2 * time.Minute
	// asyncCommit is how long a commit can be visible before it is in the log on
	// disk, and so can be sent: three times the default wal_writer_delay.
	asyncCommit = 600 * time.Millisecond
	pollEvery   = 20 * time.Millisecond
)

const positions = `SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END - '0/0',
	CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END - '0/0',
	coalesce((SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $1), '0/0') - '0/0'`

// catchUp waits until the subscriber has applied all that the publisher has
// committed by now, and reports whether it did. With strict it also waits for
// commits that are not on disk yet. A planned link has nothing in flight.
func (r *run) catchUp(ctx context.Context, strict bool) (bool, error) {
	if r.link.Reader == nil {
		return true, nil
	}
	var inserted, flushed, confirmed, committed, target, reached int64
	began, moved := time.Now(), time.Now()
	for {
		if err := peek.Query(ctx, r.conns[publisher], r.timeout(), positions, []any{r.link.Reader.Slot}, []any{&inserted, &flushed, &confirmed}, func() {}); err != nil {
			return false, err
		}
		if committed == 0 {
			committed = inserted
		}
		if target == 0 && (!strict || flushed >= committed || time.Since(began) > asyncCommit) {
			target = flushed
		}
		if confirmed > reached {
			reached, moved = confirmed, time.Now()
		}
		switch {
		case target != 0 && confirmed >= target:
			return true, nil
		case r.stalled || !r.link.Reader.Enabled || time.Since(moved) > stallAfter || time.Since(began) > longestWait:
			r.stalled = true
			return false, nil
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}
