package notify

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// Routed returns a notifier that sends a message to the one for its Channel, as
// incoming webhooks need, since each posts to one channel only. A message for
// no such channel, or one that is refused there for good, goes to fallback.
// Names match in any letter case, with or without their "#".
func Routed(fallback Notifier, channels map[string]Notifier) Notifier {
	r := router{fallback, map[string]Notifier{}}
	for name, n := range channels {
		r.channels[channelKey(name)] = n
	}
	return r
}

type router struct {
	fallback Notifier
	channels map[string]Notifier
}

func channelKey(name string) string { return strings.ToLower(strings.TrimPrefix(name, "#")) }

func (r router) Send(ctx context.Context, m Message, thread Thread) (Thread, error) {
	if n := r.channels[channelKey(m.Channel)]; n != nil {
		_, err := n.Send(ctx, m, "")
		refused, ok := errors.AsType[*Error](err)
		if !ok || !refused.Final {
			return thread, err
		}
		m = m.redirected(refused.Reason)
	}
	return r.fallback.Send(ctx, m, thread)
}

// redirected returns the message for the default channel, saying why it is there.
func (m Message) redirected(reason string) Message {
	m.Facts, m.Channel = slices.Insert(slices.Clone(m.Facts), 0, Fact{Label: "Not delivered to " + m.Channel, Value: reason}), ""
	return m
}
