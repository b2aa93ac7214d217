package replication

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// leaderNap is how late an idle leader may be in starting a sync worker, with some slack.
const leaderNap = 1500 * time.Millisecond

// syncs judges the tables whose initial sync has yet to finish.
type syncs struct {
	tables map[catalog.Name]*tableSync
	// busyUntil is until when a table that has just finished explains why others wait.
	busyUntil time.Duration
}

// tableSync is one table's attempts.
type tableSync struct {
	lives
	deaths  int
	failing bool
	// It could have had a worker, and has had none, since due, when so many sync errors were counted.
	due    time.Duration
	errors int64
}

// judge lists the failing and suspect tables. The state must be set.
func (y *syncs) judge(s step, h *Health) {
	sub := s.after.Subscriber
	known, stalled := y.tables, false
	y.tables = make(map[catalog.Name]*tableSync, len(sub.Syncs))
	for _, table := range sub.Syncs {
		if table.State == catalog.SyncSynchronized { // all that is left is the leader's to do
			continue
		}
		t := known[table.Name]
		if delete(known, table.Name); t == nil {
			t = &tableSync{due: s.clock, errors: sub.SyncErrors}
		}
		y.tables[table.Name] = t
		stalled = stalled || table.State != catalog.SyncWaiting && (table.PID == 0 || t.failing)
	}
	if len(known) > 0 {
		y.busyUntil = s.clock + s.restartTime()
	}

	// Only a leader that is free to start workers shows anything by their absence.
	leading := h.State == Idle || h.State == Flowing
	sameLeader := connectedPID(s.after) != 0 && connectedPID(s.after) == connectedPID(s.before)
	busy := s.clock < y.busyUntil
	for _, table := range sub.Syncs {
		t := y.tables[table.Name]
		if t == nil {
			continue
		}
		// Tables that fail in the middle can keep those that have not begun from their turn.
		queued := !leading || sub.SyncRoom == 0 || table.State == catalog.SyncWaiting && (busy || stalled)
		t.see(s, table.PID, sameLeader, queued)
		switch {
		case t.failing:
			h.FailingSyncs = append(h.FailingSyncs, table.Name)
		case t.pid == 0 && !queued, t.pid != 0 && t.onTrial(s) && !busy:
			h.SuspectSyncs = append(h.SuspectSyncs, table.Name)
		}
	}
}

// onTrial reports whether the table's worker may yet die as others have. On a
// busy server that takes longer than settling does.
func (t *tableSync) onTrial(s step) bool {
	return !t.settled(s.clock) || t.deaths > 0 || s.after.Subscriber.SyncErrors > 0 && s.clock-t.born < startTime
}

func (t *tableSync) see(s step, pid int, sameLeader, queued bool) {
	sub := s.after.Subscriber
	died := t.lives.see(pid, s.clock)
	switch {
	case !sameLeader: // what restarts the leader restarts these too
		t.deaths = 0
	case died:
		t.deaths++
	case t.outlived(s.clock):
		t.deaths, t.failing = 0, false
	}
	if pid != 0 || died || queued || !sameLeader {
		t.due, t.errors = s.clock, sub.SyncErrors
	}
	// A worker that has ended well is gone a moment before its table's state shows that.
	diedTwice := t.deaths > 2 || t.deaths == 2 && !died
	overdue := s.clock - t.due
	t.failing = t.failing || diedTwice || overdue >= s.restartTime() || overdue >= sub.RetryInterval+leaderNap && sub.SyncErrors > t.errors
}
