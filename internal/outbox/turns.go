package outbox

import (
	"context"
	"log/slog"

	"github.com/schemalag/schemalag/notify"
)

// Permit says, just before each send, whether this process is still the one to deliver.
type Permit func(ctx context.Context) error

// NewShared is [New] for a queue that other processes deliver from too. It serves
// a notifier only between [Outbox.Grant] and [Outbox.Revoke].
func NewShared(queue Queue, notifiers map[string]notify.Notifier, log *slog.Logger) *Outbox {
	o := New(queue, notifiers, log)
	o.permits = map[string]Permit{}
	return o
}

// Grant has a notifier's waiting messages delivered.
func (o *Outbox) Grant(name string, permit Permit) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.permits[name] = permit
	close(o.replaced)
	o.replaced = make(chan struct{})
}

// Revoke lets no further send begin, and reports whether the last has ended and been recorded.
func (o *Outbox) Revoke(name string) (idle bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.permits, name)
	return !o.busy[name]
}

// begin returns nil unless it is this process's turn. Otherwise end must follow.
func (o *Outbox) begin(name string) Permit {
	o.mu.Lock()
	defer o.mu.Unlock()
	permit := o.permits[name]
	if o.permits == nil {
		permit = func(context.Context) error { return nil }
	}
	o.busy[name] = permit != nil
	return permit
}

func (o *Outbox) end(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.busy[name] = false
}
