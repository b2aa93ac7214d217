package outbox

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schemalag/schemalag/notify"
)

func TestASharedOutboxSendsOnlyInItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, to := newRig(t), newReceiver()
		r.outbox = NewShared(r.queue, slack(to), slog.New(slog.DiscardHandler))
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { r.outbox.Run(ctx) })
		r.stop = func() { cancel(); running.Wait() }
		counts := func(want Stats) {
			t.Helper()
			if got := r.outbox.Stats(); !maps.Equal(got, map[string]Stats{"slack": want}) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}

		r.drift("a", "b")
		to.expect(t, 10*time.Second)
		r.outbox.Grant("slack", func(context.Context) error { return errors.New("the lock is lost") })
		to.expect(t, 10*time.Second)
		counts(Stats{Waiting: 2})

		to.answerWith(func(context.Context, notify.Message) *notify.Error { time.Sleep(5 * time.Second); return nil })
		r.outbox.Grant("slack", func(context.Context) error { return nil })
		to.expect(t, time.Second, "20s alert a<>")
		if r.outbox.Revoke("slack") {
			t.Error("idle during a send")
		}
		to.expect(t, 9*time.Second)
		if !r.outbox.Revoke("slack") {
			t.Error("busy after the send")
		}
		counts(Stats{Sent: 1})

		to.fail(&notify.Error{RetryAfter: time.Hour})
		r.outbox.Grant("slack", func(context.Context) error { return nil })
		to.expect(t, time.Minute, "30s alert b<>")
		counts(Stats{Sent: 1, Failed: 1, Waiting: 1})
	})
}
