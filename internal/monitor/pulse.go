package monitor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/replication"
)

// pulse takes a reading of each subscription, and asks for a new judgement where
// that would differ. A reading that fails is left to the probe to explain.
func (l *loop) pulse(ctx context.Context) {
	if l.outcome == nil {
		return
	}
	for i := range l.outcome.Links {
		link := &l.outcome.Links[i]
		v := l.vitals[link.Title()]
		if link.Slot() == nil {
			continue
		}
		if v == nil { // it seemed to read from another server
			_ = l.together(ctx, probeTimeout, func(ctx context.Context) error {
				reading, err := l.sampler(&link.Link)(ctx)
				l.dirty = l.dirty || err == nil && signOfElsewhere(&link.Link, reading) == ""
				return err
			})
			continue
		}
		before := *v
		if l.together(ctx, probeTimeout, func(ctx context.Context) error {
			reading, err := l.sampler(&link.Link)(ctx)
			if err != nil {
				return err
			}
			return v.learn(v.assessor.Add(reading), nil)
		}) != nil {
			continue
		}
		if v.health.State != before.health.State {
			l.log.Debug("the subscription's state has changed", "link", link.Title(), "state", v.health.State)
		}
		if explained(link.Findings) {
			v.quietUntil = time.Now().Add(2*v.health.Reading.Subscriber.RetryInterval + 2*time.Second)
		}
		if v.loss != "" && l.lose(link.Link, v.loss) {
			l.dirty = true
		}
		l.dirty = l.dirty || v.kind != before.kind || before.unread != nil || v.cause.Culprit != before.cause.Culprit || v.cause.Refusal != before.cause.Refusal ||
			!slices.Equal(v.health.FailingSyncs, before.health.FailingSyncs) || v.wantsScan(link.Subscriber, false) ||
			v.kind != "" && !explained(link.Findings) && link.Stall == nil && time.Now().After(v.quietUntil)
		link.Health = v.summary(link.Findings)
	}
	if len(l.outcome.Links) > 0 {
		l.view.Links = l.outcome.viewLinks()
	}
}

// explained reports whether a link is known to be halted for a reason that a
// repair will remove before the worker's next attempt shows it.
func explained(findings []diff.Finding) bool {
	return slices.ContainsFunc(findings, func(f diff.Finding) bool {
		return f.Impact == diff.Halts && f.Status == diff.Reproduced && !slices.Contains([]diff.RuleName{"unexplained-halt", "not-connecting", "sync-failing"}, f.Rule)
	})
}

// lossBetween says how two readings show that changes were lost, if they do.
func lossBetween(before, after replication.Health) string {
	old, now := before.Reading.Publisher, after.Reading.Publisher
	switch {
	case after.OriginAhead:
		return originAhead
	case old.Slot == nil || now.Slot == nil:
	case now.Slot.Decoded < old.Slot.Decoded && now.Started.Equal(old.Started) && !now.Slot.Reset.After(old.Slot.Reset):
		// It was dropped and made again between the readings, which restarts its count.
		return madeAnew(now.Slot.Name)
	}
	return ""
}

// followWorkers reads the subscriber again if a link without a slot has begun or
// ceased to receive. That tells a missing slot from another publisher, and
// changes no catalog. It reports whether both sides answered.
func (l *loop) followWorkers(ctx context.Context) bool {
	slotless := func(s *catalog.Subscription) bool {
		_, ours := l.memory.Matched[s.Name]
		return ours && l.pub.snap.Slot(s.Slot) == nil
	}
	for _, s := range l.sub.snap.Subscriptions {
		if !slotless(s) {
			continue
		}
		var reading replication.Reading
		if l.together(ctx, probeTimeout, func(ctx context.Context) (err error) {
			reading, err = l.sampler(&diff.Link{Reader: s})(ctx)
			return err
		}) == nil && (reading.Subscriber.Worker.Received != 0) != s.Receiving {
			if l.dirty, l.sub.err = true, l.sub.read(ctx); l.sub.err != nil {
				return false
			}
			break
		}
	}
	// A worker may be receiving from a slot that was made after the slots were read.
	if slices.ContainsFunc(l.sub.snap.Subscriptions, func(s *catalog.Subscription) bool { return s.Receiving && slotless(s) }) {
		return l.readSlots(ctx)
	}
	return true
}

func madeAnew(slot string) string {
	return fmt.Sprintf("Slot %s was made anew. What was committed between the old slot's last position and then is never sent.", ident.Quote(slot))
}

// lose remembers that a link has lost changes, and reports whether that is news.
func (l *loop) lose(link diff.Link, loss string) bool {
	if l.memory.Slots[link.Title()].Loss != "" {
		return false
	}
	if l.memory.Slots == nil {
		l.memory.Slots = map[string]store.SlotMemory{}
	}
	l.memory.Slots[link.Title()], l.memoryUnsaved = store.SlotMemory{Subscription: link.Reader.OID, Loss: loss}, true
	return true
}

// slotsAfter returns what there is to remember of the links' slots. A loss is
// kept until the subscription is made anew, which copies its tables.
func (c *checker) slotsAfter(out Outcome) map[string]store.SlotMemory {
	slots := maps.Clone(c.memory.Slots)
	maps.DeleteFunc(slots, func(name string, m store.SlotMemory) bool {
		s := out.Subscriber.Subscription(name)
		return s == nil || s.OID != m.Subscription
	})
	for _, link := range out.Links {
		if link.Reader == nil {
			continue
		}
		m := store.SlotMemory{Subscription: link.Reader.OID, Loss: c.lossOf(link.Link)}
		m.Broken = slices.ContainsFunc(link.Findings, func(f diff.Finding) bool { return f.Rule == "missing-slot" && f.Status == diff.Reproduced })
		if slots == nil {
			slots = map[string]store.SlotMemory{}
		}
		if slots[link.Title()] = m; !m.Broken && m.Loss == "" {
			delete(slots, link.Title())
		}
	}
	return slots
}

// lossOf says how a link is remembered to have lost changes, if it is.
func (c *checker) lossOf(link diff.Link) string {
	switch m, slot := c.memory.Slots[link.Title()], link.Slot(); {
	case m.Subscription != link.Reader.OID:
		return ""
	case m.Loss == "" && m.Broken && slot != nil && !slot.Lost:
		return madeAnew(slot.Name)
	default:
		return m.Loss
	}
}
