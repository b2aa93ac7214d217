package outbox

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a real store with an outbox that can be stopped and started.
type rig struct {
	t      *testing.T
	store  *store.Store
	queue  Queue
	outbox *Outbox
	stop   func()
	// log may be read while the outbox is stopped.
	log bytes.Buffer
}

func newRig(t *testing.T) *rig {
	s, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, store: s, queue: s, stop: func() {}}
	t.Cleanup(func() {
		r.stop()
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) restart(notifiers map[string]notify.Notifier) {
	r.stop()
	outbox := New(r.queue, notifiers, slog.New(slog.NewTextHandler(&r.log, nil)))
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() { outbox.Run(ctx) })
	r.outbox, r.stop = outbox, func() { cancel(); running.Wait() }
}

// drift says which tables are missing now, which queues alerts and endings.
func (r *rig) drift(tables ...string) {
	r.t.Helper()
	view := incident.View{Links: map[string]incident.Link{"orders_sub": {}}}
	for _, table := range tables {
		view.Findings = append(view.Findings, diff.Finding{
			ID: diff.ID(table), Link: "orders_sub", Rule: "missing-table", Object: diff.Object{Schema: "public", Name: table},
			Impact: diff.Halts, Status: diff.Predicted, When: diff.AnyWrite, Cause: table,
		})
	}
	_, err := r.store.Tracker("shop").Update(r.t.Context(), view, incident.Policy{Remind: 24 * time.Hour}, r.outbox.Names(), time.Now())
	if err != nil {
		r.t.Fatal(err)
	}
}

// receiver notes each attempt, with its time and the thread that it was given.
type receiver struct {
	mu       sync.Mutex
	began    time.Time
	answer   func(context.Context, notify.Message) *notify.Error
	attempts []string
}

func newReceiver() *receiver { return &receiver{began: time.Now()} }

func (r *receiver) Send(ctx context.Context, m notify.Message, thread notify.Thread) (notify.Thread, error) {
	r.mu.Lock()
	r.attempts = append(r.attempts, fmt.Sprintf("%v %s %s<%s>", time.Since(r.began), m.Kind, m.Items[0].ID, thread))
	answer := r.answer
	r.mu.Unlock()
	if answer != nil {
		if err := answer(ctx, m); err != nil {
			return thread, err
		}
	}
	return notify.Thread(m.Items[0].ID), nil
}

func (r *receiver) answerWith(answer func(context.Context, notify.Message) *notify.Error) *receiver {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
	return r
}

func (r *receiver) fail(err *notify.Error) *receiver {
	return r.answerWith(func(context.Context, notify.Message) *notify.Error { return err })
}

// expect lets time pass, and compares the attempts since its last call.
func (r *receiver) expect(t *testing.T, wait time.Duration, want ...string) {
	t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.attempts, want) {
		t.Fatalf("got attempts %q, want %q", r.attempts, want)
	}
	r.attempts = nil
}

func slack(n notify.Notifier) map[string]notify.Notifier {
	return map[string]notify.Notifier{"slack": n}
}

func TestAtOnceInOrderAndPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, to := newRig(t), newReceiver()
		r.restart(slack(to))
		to.expect(t, time.Minute)
		r.drift("a", "b")
		to.expect(t, 0, "1m0s alert a<>")
		r.drift("b")
		to.expect(t, time.Minute, "1m1s alert b<>", "1m2s repaired a<a>")
		r.restart(slack(to))
		r.drift()
		to.expect(t, time.Hour, "2m0s repaired b<b>")
	})
}

func TestNotifiersAreIndependent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, well := newRig(t), newReceiver()
		slow := newReceiver().answerWith(func(context.Context, notify.Message) *notify.Error {
			time.Sleep(15 * time.Second)
			return &notify.Error{Reason: "no answer in time"}
		})
		r.restart(map[string]notify.Notifier{"slack": slow, "webhook": well})
		r.drift("a", "b")
		well.expect(t, 5*time.Second, "0s alert a<>", "1s alert b<>")
		slow.expect(t, 0, "0s alert a<>")
	})
}

func TestReplacingNotifiers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, old, next, added := newRig(t), newReceiver().fail(&notify.Error{Reason: "down"}), newReceiver(), newReceiver()
		r.restart(slack(old))
		r.drift("a")
		old.expect(t, 0, "0s alert a<>")
		r.outbox.SetNotifiers(map[string]notify.Notifier{"webhook": added})
		r.drift("a", "b")
		added.expect(t, time.Minute, "0s alert b<>")
		r.outbox.SetNotifiers(slack(next))
		next.expect(t, time.Minute, "1m0s alert a<>")
		old.expect(t, 0)
	})
}

func TestStopLetsASendFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		to := newReceiver().answerWith(func(ctx context.Context, _ notify.Message) *notify.Error {
			select {
			case <-time.After(5 * time.Second):
				return nil
			case <-ctx.Done():
				return &notify.Error{Reason: "interrupted"}
			}
		})
		r.restart(slack(to))
		r.drift("a", "b")
		to.expect(t, time.Second, "0s alert a<>")
		r.restart(slack(to))
		to.expect(t, time.Hour, "5s alert b<>")
	})
}
