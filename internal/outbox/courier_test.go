package outbox

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

func TestBackoffIsCappedAndKeepsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, to := newRig(t), newReceiver().fail(&notify.Error{Reason: "down"})
		r.restart(slack(to))
		r.drift("a", "b")
		var want []string
		for at := range strings.FieldsSeq("0s 1s 3s 7s 15s 31s 1m3s 2m3s 3m3s") {
			want = append(want, at+" alert a<>")
		}
		to.expect(t, 4*time.Minute, want...)
		to.fail(nil).expect(t, time.Hour, "4m3s alert a<>", "4m4s alert b<>")
	})
}

func TestRetryAfterOutlastsNewMessagesAndReloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, to := newRig(t), newReceiver().fail(&notify.Error{Reason: "429", RetryAfter: 5 * time.Minute})
		r.restart(slack(to))
		r.drift("a")
		to.expect(t, time.Minute, "0s alert a<>")
		r.drift()
		r.outbox.SetNotifiers(slack(to.fail(nil)))
		to.expect(t, time.Hour, "5m0s alert a<>", "5m1s repaired a<a>")
	})
}

var revoked = &notify.Error{Reason: "token_revoked", Final: true}

func TestRefusedMessagesAreKept(t *testing.T) {
	for name, again := range map[string]func(*rig, map[string]notify.Notifier){
		"reload":  func(r *rig, n map[string]notify.Notifier) { r.outbox.SetNotifiers(n) },
		"restart": (*rig).restart,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, to := newRig(t), newReceiver().fail(revoked)
				r.restart(slack(to))
				r.drift("a", "b")
				synctest.Wait() // the first refusal comes before the repair is queued
				r.drift("b")
				to.expect(t, time.Hour, "0s alert a<>", "1s alert b<>", "2s alert a<>", "3s repaired a<>")
				again(r, slack(to.fail(nil)))
				to.expect(t, time.Hour, "1h0m0s alert a<>", "1h0m1s alert b<>", "1h0m2s repaired a<a>")
				r.stop()
				if log := r.log.String(); !strings.Contains(log, `level=ERROR msg="NOT DELIVERED`) || !strings.Contains(log, "token_revoked") {
					t.Errorf("got the log %s", log)
				}
			})
		})
	}
}

func TestMendedReceiverGetsWhatItRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, to := newRig(t), newReceiver().fail(&notify.Error{Reason: "not_in_channel", Final: true})
		r.restart(slack(to))
		r.drift("a", "b")
		to.expect(t, time.Minute, "0s alert a<>", "1s alert b<>")
		to.fail(nil)
		r.drift("a")
		to.expect(t, time.Hour, "1m0s alert b<>", "1m1s alert a<>", "1m2s repaired b<b>")
	})
}

func TestRejectedMessageBlocksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		to := newReceiver().answerWith(func(_ context.Context, m notify.Message) *notify.Error {
			if m.Kind == notify.Alert && m.Items[0].ID == "a" {
				return &notify.Error{Reason: "invalid_blocks", Final: true}
			}
			return nil
		})
		r.restart(slack(to))
		r.drift("a", "b", "c")
		to.expect(t, time.Minute, "0s alert a<>", "1s alert b<>", "2s alert a<>", "3s alert c<>")
		r.drift("b", "c")
		to.expect(t, time.Minute, "1m0s alert a<>", "1m1s repaired a<>")
		r.restart(slack(to))
		to.expect(t, time.Hour) // no alert after its own ending
	})
}

// faulty is a store whose disk can fill, and whose first message can be damaged.
type faulty struct {
	*store.Store
	full, damaged atomic.Bool
}

func (f *faulty) Delivered(ctx context.Context, d store.Delivery, handle notify.Thread) error {
	if f.full.Load() {
		return errors.New("disk full")
	}
	return f.Store.Delivered(ctx, d, handle)
}

func (f *faulty) Message(ctx context.Context, d store.Delivery) (notify.Message, notify.Thread, error) {
	if f.damaged.Load() && d.ID == 1 {
		return notify.Message{}, "", store.ErrUnreadable
	}
	return f.Store.Message(ctx, d)
}

func faultyRig(t *testing.T) (*rig, *faulty) {
	r := newRig(t)
	f := &faulty{Store: r.store}
	r.queue = f
	return r, f
}

func TestRepeatsOnlyWhatWasNeverRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, disk := faultyRig(t)
		to := newReceiver()
		r.restart(slack(to))
		disk.full.Store(true)
		r.drift("a", "b")
		to.expect(t, 10*time.Second, "0s alert a<>")
		r.restart(slack(to))
		to.expect(t, 10*time.Second, "10s alert a<>")
		disk.full.Store(false)
		to.expect(t, time.Hour, "25s alert b<>")
	})
}

func TestDamagedMessageBlocksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, disk := faultyRig(t)
		to := newReceiver()
		disk.damaged.Store(true)
		r.restart(slack(to))
		r.drift("a", "b")
		to.expect(t, time.Hour, "0s alert b<>")
	})
}
