package outbox

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

const (
	// pace is the least time between two attempts: Slack's limit for a channel.
	pace       = time.Second
	maxBackoff = time.Minute
)

// courier serves one notifier's name, whichever notifier has it.
type courier struct {
	outbox *Outbox
	name   string
	log    *slog.Logger

	// notBefore is the pace or the receiver's Retry-After, which outlast a reload.
	notBefore time.Time
	backoff   time.Duration
	refused   refusals
	refreshAt time.Time
}

func (c *courier) run(ctx context.Context) {
	for ctx.Err() == nil {
		notifiers, replaced := c.outbox.current()
		c.backoff, c.refused, c.refreshAt = 0, refusals{}, time.Time{}
		c.serve(ctx, notifiers[c.name], replaced)
	}
}

// serve delivers through one notifier, if any, until it is replaced.
func (c *courier) serve(ctx context.Context, notifier notify.Notifier, replaced <-chan struct{}) {
	for sleep(ctx, max(time.Until(c.notBefore), c.backoff), replaced) {
		queued := c.outbox.queue.Queued()
		if notifier != nil && c.attempt(ctx, notifier) {
			continue
		}
		refreshDue := c.refresh(ctx, notifier)
		select {
		case <-queued:
		case <-refreshDue:
		case <-replaced:
		case <-ctx.Done():
		}
	}
}

// attempt tries the next message, and reports false if there is none.
func (c *courier) attempt(ctx context.Context, notifier notify.Notifier) bool {
	permit := c.outbox.begin(c.name)
	if permit == nil {
		c.count(func(s *Stats) { s.Waiting = 0 })
		return false
	}
	defer c.outbox.end(c.name)
	pending, err := c.outbox.queue.Pending(ctx, c.name)
	if err != nil {
		c.storeFailed(ctx, "cannot read the outbox", err)
		return true
	}
	c.count(func(s *Stats) { s.Waiting = len(pending) })
	d, ok := c.refused.next(pending)
	if !ok {
		c.backoff = 0
		return false
	}
	m, handle, err := c.outbox.queue.Message(ctx, d)
	if err == nil {
		err = permit(ctx)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
	case errors.Is(err, store.ErrUnreadable):
		c.refused.add(d, pending)
		c.log.Error("skipping a message", "error", err)
	case err != nil:
		c.storeFailed(ctx, "cannot read the outbox", err)
	default:
		c.send(ctx, notifier, d, m, handle, pending)
	}
	return true
}

func (c *courier) send(ctx context.Context, notifier notify.Notifier, d store.Delivery, m notify.Message, handle notify.Thread, pending []store.Delivery) {
	log := c.log.With("kind", m.Kind, "headline", m.Headline)
	// A send cut short may have arrived all the same. The notifier bounds its time.
	handle, err := notifier.Send(context.WithoutCancel(ctx), m, handle)
	c.notBefore = time.Now().Add(pace)
	c.count(func(s *Stats) {
		if s.add(err); err == nil {
			s.Waiting--
		}
	})
	failure, _ := errors.AsType[*notify.Error](err)
	switch {
	case err == nil:
		log.Info("sent")
		c.record(ctx, d, handle)
		c.backoff = 0
		if n := c.refused.overtaken(d, pending); n > 0 {
			log.Error("giving up on earlier messages of this thread, which the receiver refuses", "messages", n)
		}
	case failure != nil && failure.Final:
		c.backoff = 0
		c.refused.add(d, pending)
		log.Error("NOT DELIVERED: the receiver refuses; the message is kept, and tried again after a reload or restart", "error", err)
	default:
		c.backOff()
		if failure != nil {
			c.notBefore = time.Now().Add(max(pace, failure.RetryAfter))
		}
		log.Warn("not delivered yet", "error", err, "waiting", len(pending), "retry_in", max(time.Until(c.notBefore), c.backoff).Round(time.Second))
	}
}

// record insists, since to go on would be to send the message again.
func (c *courier) record(ctx context.Context, d store.Delivery, handle notify.Thread) {
	for {
		// The queue also stirs when its database is back.
		stopping, stirred := ctx.Err() != nil, c.outbox.queue.Queued()
		err := c.outbox.queue.Delivered(context.WithoutCancel(ctx), d, handle)
		if err == nil {
			return
		}
		c.log.Error("cannot record that a message was sent; a restart would repeat it", "error", err)
		if stopping {
			return
		}
		c.backOff()
		sleep(ctx, c.backoff, stirred)
	}
}

func (c *courier) storeFailed(ctx context.Context, what string, err error) {
	if ctx.Err() == nil {
		c.log.Error(what, "error", err)
	}
	c.backOff()
}

func (c *courier) backOff() { c.backoff = min(max(2*c.backoff, pace), maxBackoff) }

// sleep waits, and reports false if the context has ended or interrupt is closed.
func sleep(ctx context.Context, d time.Duration, interrupt <-chan struct{}) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-interrupt:
		case <-ctx.Done():
		}
	}
	select {
	case <-interrupt:
		return false
	default:
		return ctx.Err() == nil
	}
}
