// Package outbox delivers stored messages, at least once and in order, to each
// notifier at its own pace. docs/alerts.md states the guarantees. Only an [Alarm]
// sends what is not stored.
package outbox

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

// Queue is where messages wait. [store.Store] is one, and documents the methods.
type Queue interface {
	Queued() <-chan struct{}
	Pending(ctx context.Context, notifier string) ([]store.Delivery, error)
	Message(ctx context.Context, d store.Delivery) (notify.Message, notify.Thread, error)
	Delivered(ctx context.Context, d store.Delivery, handle notify.Thread) error
	Conversations(ctx context.Context, notifier string) ([]store.Conversation, error)
	Alarming(ctx context.Context) (map[string]bool, error)
}

// Outbox sends what is in a queue. It is safe for concurrent use.
type Outbox struct {
	queue Queue
	log   *slog.Logger

	mu        sync.Mutex
	notifiers map[string]notify.Notifier
	replaced  chan struct{} // closed and made anew with each set of notifiers, and each grant
	stats     map[string]Stats
	// permits is nil where no other process delivers. busy has the notifiers with an attempt under way.
	permits map[string]Permit
	busy    map[string]bool
}

// New returns an outbox that does nothing until it is run.
func New(queue Queue, notifiers map[string]notify.Notifier, log *slog.Logger) *Outbox {
	return &Outbox{
		queue: queue, log: log, notifiers: maps.Clone(notifiers), replaced: make(chan struct{}),
		stats: map[string]Stats{}, busy: map[string]bool{},
	}
}

// SetNotifiers replaces the notifiers, and has every waiting message tried again.
// Messages for a name that is gone wait until it comes back.
func (o *Outbox) SetNotifiers(notifiers map[string]notify.Notifier) {
	o.mu.Lock()
	defer o.mu.Unlock()
	close(o.replaced)
	o.notifiers, o.replaced = maps.Clone(notifiers), make(chan struct{})
}

// Names returns the names of the current notifiers, sorted.
func (o *Outbox) Names() []string {
	notifiers, _ := o.current()
	return slices.Sorted(maps.Keys(notifiers))
}

func (o *Outbox) current() (notifiers map[string]notify.Notifier, replaced <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.notifiers, o.replaced
}

// Run delivers until the context ends, and returns once each send in flight has
// finished and been recorded. Call it once, and close the queue after it.
func (o *Outbox) Run(ctx context.Context) {
	var couriers sync.WaitGroup
	defer couriers.Wait()
	started := map[string]bool{}
	for {
		notifiers, replaced := o.current()
		for name := range notifiers {
			if !started[name] {
				started[name] = true
				c := &courier{outbox: o, name: name, log: o.log.With("notifier", name)}
				couriers.Go(func() { c.run(ctx) })
			}
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return
		}
	}
}
