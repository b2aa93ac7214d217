package replication

import (
	"cmp"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// lives follows the workers that take turns at one job.
type lives struct {
	pid  int // 0 if there is none
	born time.Duration
	// longest is the most that one worked in vain, since there was progress at progressed.
	longest, progressed time.Duration
}

// see takes the present worker, and reports whether the one before it is gone.
func (l *lives) see(pid int, clock time.Duration) (died bool) {
	if pid == l.pid {
		return false
	}
	if died = l.pid != 0; died {
		l.longest = max(l.longest, clock-max(l.born, l.progressed))
	}
	l.pid, l.born = pid, clock
	return died
}

func (l *lives) settled(clock time.Duration) bool { return l.pid != 0 && clock-l.born >= settleTime }

// outlived reports whether the worker is well past the age at which the others died.
func (l *lives) outlived(clock time.Duration) bool {
	return l.pid != 0 && clock-l.born > 2*l.longest+startTime
}

// trouble is a time in which workers were missing or died, with no progress.
type trouble struct {
	since time.Time
	began time.Duration
	// errors is what the subscriber has counted.
	errors int64
	// failures counts attempts seen to end, the last at failed. One attempt can
	// leave several traces, so those close together count once.
	failures int
	failed   time.Duration
	// sign is when a worker last showed that it gets as far as the slot.
	sign time.Duration
}

// leader judges the leader apply worker.
type leader struct {
	lives
	trouble *trouble // nil if there is none
	// moved is when the worker last advanced, or had nothing to do.
	moved    time.Duration
	caughtUp bool
	// spurts counts the times that there was progress since a worker was last seen settled, at steady.
	spurts int
	steady time.Duration
}

func newLeader(clock time.Duration) leader { return leader{moved: clock, steady: clock} }

// judge sets the state of an enabled subscription whose slot is sound.
func (l *leader) judge(s step, h *Health) {
	pid := cmp.Or(connectedPID(s.after), quietPID(s))
	same := pid != 0 && pid == l.pid
	died := l.see(pid, s.clock)
	progress, wasCaughtUp := progressed(s), l.caughtUp
	l.caughtUp = pid != 0 && caughtUp(s.after, same)

	if progress || l.caughtUp {
		l.trouble, l.longest, l.progressed = nil, 0, s.clock
	} else if l.outlived(s.clock) {
		l.trouble = nil
	}
	if !same || progress || wasCaughtUp || advanced(s) {
		l.moved = s.clock
	}
	if l.settled(s.clock) || l.caughtUp {
		l.spurts, l.steady = 0, s.clock
	} else if progress {
		l.spurts++
	}
	if !l.caughtUp {
		l.note(s, died, progress)
	}

	if l.trouble != nil && l.trouble.judge(s, h) {
		h.Since = l.trouble.since
		return
	}
	switch {
	case l.caughtUp:
		h.State = Idle
	case l.settled(s.clock) && s.clock-l.moved >= settleTime:
		h.State = Slow
	case l.settled(s.clock), same && applied(s.after) >= s.before.Publisher.Flushed:
		h.State = Flowing
	case l.spurts >= 3 && s.clock-l.steady >= s.restartTime(): // no worker lives long, but each gets further
		h.State = Flowing
	default:
		h.State, h.Suspect = Undecided, l.trouble != nil
	}
}

// note records what a step shows of failing workers.
func (l *leader) note(s step, died, progress bool) {
	errors := max(s.after.Subscriber.ApplyErrors-s.before.Subscriber.ApplyErrors, 0) // they can be reset
	if l.trouble == nil {
		if l.pid != 0 && !died && errors == 0 {
			return
		}
		l.trouble = &trouble{since: s.after.At, began: s.clock, sign: s.clock}
	}
	t := l.trouble
	if !progress { // else they may have come before it
		t.errors += errors
	}
	// A failing worker is seldom seen alive, but it leaves traces in its slot.
	before, after := s.before.Publisher.Slot, s.after.Publisher.Slot
	used := l.pid == 0 && !after.Active && (before.Active || after.Decoded > before.Decoded || !after.Released.Equal(before.Released))
	if (died || used) && (t.failures == 0 || s.clock-t.failed >= max(s.after.Subscriber.RetryInterval/2, time.Second)) {
		t.failures, t.failed = t.failures+1, s.clock
	}
	if l.pid != 0 || died || used || errors > 0 {
		t.sign = s.clock
	}
}

// judge sets the state, and reports true, if no single restart explains the trouble.
func (t *trouble) judge(s step, h *Health) bool {
	age, slot := s.clock-t.began, s.after.Publisher.Slot
	switch {
	case s.clock-t.sign >= s.restartTime():
		wouldShow := s.after.Subscriber.Counted || !slot.Released.IsZero()
		nothingToFailOn := applied(s.after) >= s.after.Publisher.Flushed
		if h.State = CannotConnect; !wouldShow && !nothingToFailOn && !heldByAnother(s) {
			h.State, h.MayNotConnect = Halted, true
		}
	case t.errors >= 2 && age >= settleTime, t.failures >= 2 && age >= s.restartTime():
		h.State = Halted
	default:
		return false
	}
	return true
}

// connectedPID returns the leader apply worker if it has heard from the publisher, or 0.
func connectedPID(r *Reading) int {
	if r.Subscriber.Worker.Received == 0 {
		return 0
	}
	return r.Subscriber.Worker.PID
}

// quietPID returns a worker that lives on with its slot in use and nothing to be
// sent, or 0. If it has said so first, the publisher has no reason to speak.
func quietPID(s step) int {
	pid := s.after.Subscriber.Worker.PID
	if s.before == s.after || pid != s.before.Subscriber.Worker.PID || !heldByAnother(s) || applied(s.after) < s.after.Publisher.Flushed {
		return 0
	}
	return pid
}

// applied returns the position before which every commit is applied.
func applied(r *Reading) catalog.LSN {
	return max(r.Publisher.Slot.Confirmed, r.Subscriber.Origin, r.Subscriber.Worker.Acknowledged)
}

// caughtUp reports whether a worker has nothing to do. seenBefore says that it was in the reading before, too.
func caughtUp(r *Reading, seenBefore bool) bool {
	const pageSize = 8192
	worker, behind := r.Subscriber.Worker, distance(applied(r), r.Publisher.Flushed)
	// Whole pages are flushed first, which can leave part of a record for many seconds.
	partOfRecord := seenBefore && worker.XID == 0 && r.Publisher.Flushed%pageSize == 0 && behind < pageSize
	return len(worker.Blockers) == 0 && (behind == 0 || partOfRecord)
}

// heldByAnother reports whether the slot stays in use with no worker connected.
func heldByAnother(s step) bool {
	return s.before.Publisher.Slot.Active && s.after.Publisher.Slot.Active && connectedPID(s.before) == 0 && connectedPID(s.after) == 0
}

// progressed reports whether the next worker would begin further on.
func progressed(s step) bool {
	before, after := s.before.Subscriber, s.after.Subscriber
	return after.Origin > before.Origin && !before.OriginHidden ||
		s.after.Publisher.Slot.Confirmed > s.before.Publisher.Slot.Confirmed && !heldByAnother(s)
}

// advanced reports whether a worker has moved on, other than within one
// transaction. One that works off a backlog seldom pauses to confirm it.
func advanced(s step) bool {
	before, after := s.before.Subscriber.Worker, s.after.Subscriber.Worker
	return after.Received > before.Received && (after.XID == 0 || after.XID != before.XID)
}
