package replication

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A slot moves on only when its client reports a flush position, which a
// watcher must never do. So a session releases WAL by changing to another slot,
// on another connection, at the very position that it has reached.

// rotation is a way to change slots.
type rotation int

const (
	stay rotation = iota
	// byNewSlot costs the publisher next to nothing, but has to wait for the
	// write transactions that are open.
	byNewSlot
	// byCopy waits for nothing, but reads the slot's WAL again.
	byCopy
)

// progress is how a stream has fared on its present slot.
type progress struct {
	read, unread int64 // bytes of WAL
	age          time.Duration
	// newSlotWouldWait is set while some write transaction is slow to end.
	newSlotWouldWait bool
	// outdated is set if other publications are wanted, which takes another connection.
	outdated bool
}

func (p progress) rotation(limits Limits) rotation {
	switch {
	case !p.outdated && (p.read == 0 || p.read < limits.ReleaseWAL && p.age < limits.ReleaseInterval):
		return stay
	case !p.newSlotWouldWait && p.unread < limits.ReleaseWAL:
		return byNewSlot
	case p.outdated || p.read >= limits.MaxRetainedWAL/3 || p.age/2 >= limits.ReleaseInterval:
		return byCopy
	}
	return stay
}

func (s *session) rotateIfDue(ctx context.Context) error {
	publisher, position, wanted := s.guard.latest.Load(), s.receiver.position, *s.wanted.Load()
	how := progress{
		read:             distance(s.from, position),
		unread:           distance(position, publisher.WALEnd),
		age:              time.Since(s.began),
		newSlotWouldWait: publisher.lingering || time.Now().Before(s.retryAt),
		outdated:         !slices.Equal(wanted, *s.reading.Load()),
	}.rotation(s.config.Limits)
	if how == stay || s.guard.terms.shortBy(publisher) > 0 {
		return nil
	}

	next, err := s.open(ctx)
	if err != nil {
		return err
	}
	previous := s.sender
	defer func() {
		if s.sender != next {
			next.close()
		}
	}()
	if how == byNewSlot {
		err = s.changeToNewSlot(ctx, next)
	} else {
		err = s.changeToCopy(ctx, next)
	}
	if err != nil || s.sender == previous {
		return err
	}
	s.config.Logger.DebugContext(ctx, "released WAL by changing slots", "slot", next.slot, "position", s.receiver.position, "copied", how == byCopy)
	return s.start(ctx, s.receiver.position, *s.wanted.Load())
}

// changeToNewSlot makes a slot at the end of the log, and reads the present one
// until it is there too. If either takes long, the present slot stays.
func (s *session) changeToNewSlot(ctx context.Context, next *walsender) error {
	// Each connection is left silent while the other is in use, and must not time out.
	patience := s.config.Limits.Timeout / 2
	s.retryAt = time.Now().Add(3 * patience)

	from, err := next.create(ctx, patience)
	if errors.Is(err, ErrBusy) {
		s.config.Logger.DebugContext(ctx, "kept the present slot", "reason", err)
		return nil
	} else if err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); s.receiver.position < from; {
		if err := s.receive(ctx); err != nil || time.Now().After(deadline) {
			return err
		}
	}
	s.sender.close()
	s.sender, s.retryAt = next, time.Time{}
	return nil
}

// changeToCopy copies the present slot, and advances the copy.
func (s *session) changeToCopy(ctx context.Context, next *walsender) error {
	// Advancing reads up to MaxRetainedWAL. The guard stays on watch meanwhile.
	ctx, cancel := context.WithTimeout(ctx, 10*s.config.Limits.Timeout)
	defer cancel()
	if _, err := next.copy(ctx, s.sender.slot); err != nil {
		return err
	}
	s.sender.close()
	s.sender = next
	return next.advance(ctx, s.receiver.position)
}
