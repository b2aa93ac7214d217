package rows

import (
	"context"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/peek"
)

const (
	// stallAfter is how long a subscriber may stand still, and longestWait how
	// long it may take in all, before it counts as not catching up.
	stallAfter, longestWait = 12 * time.Second, 2 * time.Minute
	// A log that is flushed to the end of a page can end within a record, which is
	// not sent until the background writer next logs, at most idleFlush later.
	logPage, idleFlush = 8192, 15 * time.Second
	// commitGrace is how long a commit may take from the log to being visible, with no standby to wait for.
	commitGrace = 100 * time.Millisecond
)

// A commit can be visible for three times wal_writer_delay before it is on disk,
// and so can be sent, and for longer if the WAL writer is held up.
const positions = `SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END - '0/0',
	CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END - '0/0',
	coalesce((SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $1), '0/0') - '0/0',
	$2::int8 > 3000 * extract(epoch FROM current_setting('wal_writer_delay')::interval) AND NOT EXISTS (
		SELECT FROM pg_stat_activity WHERE backend_type = 'walwriter' AND wait_event_type IS DISTINCT FROM 'Activity')`

// The worker takes messages in turn, so it has applied all before the one that it
// has in hand, and all up to the last keepalive. The slot says so only after a flush.
const applied = `SELECT subenabled, coalesce((SELECT max(greatest(received_lsn - '0/0' - 1, latest_end_lsn - '0/0'))
	FROM pg_stat_subscription WHERE subid = s.oid AND relid IS NULL), 0) FROM pg_subscription s WHERE oid = $1`

// catchUp waits until the subscriber has applied all that the publisher has
// committed by now, and reports whether it did. With strict it also waits for
// commits that are not on disk yet. A planned link has nothing in flight.
func (r *run) catchUp(ctx context.Context, strict bool) (bool, error) {
	if r.link.Reader == nil {
		return true, nil
	}
	var inserted, flushed, confirmed, received, committed, target, reached int64
	var enabled, written bool
	began, moved, patience := time.Now(), time.Now(), stallAfter
	for try := 0; ; try++ {
		if err := peek.Query(ctx, r.conns[publisher], r.timeout(), positions, []any{r.link.Reader.Slot, time.Since(began).Milliseconds()},
			[]any{&inserted, &flushed, &confirmed, &written}, func() {}); err != nil {
			return false, err
		}
		if err := peek.Query(ctx, r.conns[subscriber], r.timeout(), applied, []any{uint32(r.link.Reader.OID)}, []any{&enabled, &received}, func() {}); err != nil {
			return false, err
		}
		if committed == 0 {
			committed = inserted
		}
		if written {
			r.flushedUpTo = committed
		}
		if target == 0 && (!strict || max(flushed, r.flushedUpTo) >= committed) {
			if target = min(flushed, committed); target%logPage == 0 {
				patience += idleFlush
			}
		}
		// Without its slot here, the worker's positions may be another server's.
		if confirmed > 0 && max(confirmed, received) > reached {
			reached, moved = max(confirmed, received), time.Now()
		}
		switch {
		case target != 0 && reached >= target:
			return true, nil
		case r.stalled || !enabled && reached < flushed || time.Since(moved) > patience || time.Since(began) > longestWait:
			r.stalled = true
			return false, nil
		}
		if err := pause(ctx, try); err != nil {
			return false, err
		}
	}
}

const writers = `SELECT concat(pid, ' ', backend_xid), wait_event IS NOT DISTINCT FROM 'SyncRep' FROM pg_stat_activity
	WHERE datname = current_database() AND (backend_xid IS NOT NULL AND state IS DISTINCT FROM 'idle in transaction' OR wait_event = 'SyncRep')`

// awaitCommits waits until the publisher shows all that the subscriber has applied
// by now. A commit is sent once it is on disk, and shows only after that: much later,
// if it waits for a synchronous standby, for which limit is the most to wait.
func (r *run) awaitCommits(ctx context.Context, limit time.Duration) error {
	var open []string
	began := time.Now()
	for try := 0; ; try++ {
		var writer string
		var waiting, held bool
		var still []string
		err := peek.Query(ctx, r.conns[publisher], r.timeout(), writers, nil, []any{&writer, &waiting}, func() {
			if try == 0 || slices.Contains(open, writer) {
				still, held = append(still, writer), held || waiting
			}
		})
		switch open = still; {
		case err != nil || open == nil || !held && time.Since(began) > commitGrace:
			return err
		case held && time.Since(began) > limit:
			return errUncommitted
		}
		if err := pause(ctx, try); err != nil {
			return err
		}
	}
}

// pause sleeps between tries: not at all after the first, and at most 32 ms.
func pause(ctx context.Context, try int) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Duration(1<<min(try, 5)-1) * time.Millisecond):
		return nil
	}
}
