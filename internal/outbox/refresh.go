package outbox

import (
	"context"
	"time"

	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

// refreshPause is how often a receiver that forgets is told again what stands.
const refreshPause = time.Minute

// refresh does that if it is due, and returns when to call it again. It runs
// between deliveries, so that it cannot bring back what one has just ended.
func (c *courier) refresh(ctx context.Context, notifier notify.Notifier) <-chan time.Time {
	refresher, ok := notifier.(notify.Refresher)
	if !ok {
		return nil
	}
	if !time.Now().Before(c.refreshAt) {
		if err := c.renew(ctx, refresher); err != nil && ctx.Err() == nil {
			c.count(func(s *Stats) { s.Failed++ })
			c.log.Warn("the standing alerts could not be renewed; trying again", "error", err)
		}
		c.refreshAt = time.Now().Add(refreshPause)
	}
	return time.After(time.Until(c.refreshAt))
}

func (c *courier) renew(ctx context.Context, refresher notify.Refresher) error {
	permit, queue := c.outbox.begin(c.name), c.outbox.queue
	if permit == nil {
		return nil
	}
	defer c.outbox.end(c.name)
	conversations, err := queue.Conversations(ctx, c.name)
	if err != nil || len(conversations) == 0 {
		return err
	}
	standing, err := queue.Alarming(ctx)
	if err == nil {
		err = permit(ctx)
	}
	if err != nil {
		return err
	}
	handles := make([]notify.Thread, len(conversations))
	for i, conversation := range conversations {
		handles[i] = conversation.Handle
	}
	over, err := refresher.Refresh(ctx, handles, func(finding string) bool { return standing[finding] })
	for i := 0; err == nil && i < len(over); i++ {
		err = queue.Delivered(ctx, store.Delivery{Notifier: c.name, Thread: conversations[over[i]].Thread}, "")
	}
	return err
}
