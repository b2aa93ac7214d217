package outbox

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/notify"
)

// observed passes on the outcome of each attempt.
type observed struct {
	notify.Notifier
	outcomes chan error
}

func (o observed) Send(ctx context.Context, m notify.Message, thread notify.Thread) (notify.Thread, error) {
	thread, err := o.Notifier.Send(ctx, m, thread)
	o.outcomes <- err
	return thread, err
}

func TestSlackThreadSurvivesFaultsAndRestarts(t *testing.T) {
	mock, err := slackmock.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(mock.Close)
	r := newRig(t)
	// restartUntil runs an outbox until an attempt has the outcome, and stops it.
	restartUntil := func(token, outcome string, meanwhile func()) {
		t.Helper()
		bot, err := notify.NewSlackBot(token, slackmock.Channel, mock.APIURL())
		if err != nil {
			t.Fatal(err)
		}
		outcomes := make(chan error, 100)
		r.restart(slack(observed{bot, outcomes}))
		defer r.stop()
		meanwhile()
		for {
			select {
			case err := <-outcomes:
				if err == nil && outcome == "sent" || err != nil && strings.Contains(err.Error(), outcome) {
					return
				}
			case <-time.After(time.Minute):
				t.Fatalf("no attempt ended in %q", outcome)
			}
		}
	}
	restartUntil("xoxb-revoked", "invalid_auth", func() { r.drift("orders") })
	mock.SetDown(true)
	restartUntil(mock.Token(), "503", func() {})
	mock.RateLimit(1, time.Second)
	mock.SetDown(false)
	restartUntil(mock.Token(), "sent", func() {})
	restartUntil(mock.Token(), "sent", func() { r.drift() })

	posts := mock.Posts()
	if len(posts) != 3 {
		t.Fatalf("got %+v, want an alert, its update and a reply", posts)
	}
	alert, update, reply := posts[0], posts[1], posts[2]
	if !strings.Contains(alert.Text, "orders_sub will halt on the next write to public.orders") ||
		update.Method != slackmock.Update || update.TS != alert.TS ||
		reply.ThreadTS != alert.TS || !strings.Contains(reply.Text, "the catalogs agree again") {
		t.Errorf("got %+v", posts)
	}
	if log := r.log.String(); !strings.Contains(log, "429") || strings.Contains(log, "xoxb-") {
		t.Errorf("got the log %s", log)
	}
}
