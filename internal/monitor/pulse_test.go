package monitor

import (
	"testing"

	"github.com/schemalag/schemalag/catalog"
)

func TestSlotMadeBetweenTwoReadsIsNoOtherPublisher(t *testing.T) {
	t.Parallel()
	l, link := restingLoop(t)
	for _, wasReceiving := range []bool{false, true} {
		pub, sub, subscription := *l.pub.snap, *l.sub.snap, *l.sub.snap.Subscription(link.Name)
		pub.Slots, subscription.Receiving, sub.Subscriptions = nil, wasReceiving, []*catalog.Subscription{&subscription}
		l.pub.snap, l.sub.snap, l.dirty = &pub, &sub, false
		if !l.followWorkers(t.Context()) || !l.dirty {
			t.Errorf("receiving before: %t: no judgement is called for (%v, %v)", wasReceiving, l.pub.err, l.sub.err)
		}
		for _, f := range l.judge(t.Context()).All() {
			t.Errorf("receiving before: %t: %s: %s", wasReceiving, f.Rule, f.Message)
		}
	}
}
