package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/schemalag/schemalag/notify"
)

// ear notes each attempt, and fails the first with these errors.
type ear struct {
	mu       sync.Mutex
	failures []*notify.Error
	attempts []string
	ids      []string
}

func (e *ear) Send(_ context.Context, m notify.Message, thread notify.Thread) (notify.Thread, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.attempts, e.ids = append(e.attempts, fmt.Sprintf("%s %v<%s>", m.Kind, m.Facts, thread)), append(e.ids, m.ID)
	if len(e.failures) == 0 {
		return "thread", nil
	}
	failure := e.failures[0]
	e.failures = e.failures[1:]
	return thread, failure
}

func (e *ear) heard(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Equal(e.attempts, want) {
		t.Fatalf("got %q, want %q", e.attempts, want)
	}
	e.attempts = nil
}

type forgetfulEar struct {
	*ear
	notify.Refresher
}

func (e forgetfulEar) Send(ctx context.Context, m notify.Message, thread notify.Thread) (notify.Thread, error) {
	return e.ear.Send(ctx, m, thread)
}

const (
	raised = "alert [{Cause the disk is full}]<>"
	lifted = "resolved []<thread>"
)

var (
	errFull      = errors.New("the disk is full")
	shop, ledger = Task{"shop", "status"}, Task{"ledger", "status"}
)

func startAlarm(t *testing.T, notifiers map[string]notify.Notifier) *Alarm {
	a := NewAlarm(New(nil, notifiers, slog.New(slog.DiscardHandler)), "host", time.Minute)
	go a.Run(t.Context())
	return a
}

// attempts has the tasks tried every second for so long, with one result.
func attempts(a *Alarm, d time.Duration, err error, tasks ...Task) {
	for range d / time.Second {
		for _, task := range tasks {
			a.Note(task, err)
		}
		time.Sleep(time.Second)
	}
}

func TestAlarmTellsOnceOfALongOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slack := &ear{}
		a := startAlarm(t, map[string]notify.Notifier{"slack": slack})
		for range 3 { // restarts of the state's server
			attempts(a, 50*time.Second, errFull, shop, ledger)
			attempts(a, 20*time.Second, nil, shop, ledger)
		}
		a.Note(shop, errFull)
		time.Sleep(time.Hour) // frozen
		attempts(a, 20*time.Second, nil, shop)
		slack.heard(t)

		for range 2 {
			attempts(a, 65*time.Second, errFull, shop, ledger)
			slack.heard(t, raised)
			attempts(a, 3*time.Second, nil, shop, ledger)
			attempts(a, 5*time.Minute, errFull, shop, ledger)
			attempts(a, time.Minute, nil, shop)
			slack.heard(t)
			a.Forget(ledger.Pair)
			time.Sleep(time.Hour)
			slack.heard(t, lifted)
		}
		if got := a.outbox.Stats()["slack"]; got != (Stats{Sent: 4}) || len(slices.Compact(slices.Sorted(slices.Values(slack.ids)))) != 4 {
			t.Errorf("got %+v, and the IDs %q", got, slack.ids)
		}
	})
}

func TestAlarmServesEachReceiverAsItNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		busy, refusing := &ear{failures: []*notify.Error{{RetryAfter: time.Minute}}}, &ear{failures: []*notify.Error{{Final: true}}}
		down, forgetful := &ear{failures: []*notify.Error{{RetryAfter: time.Hour}}}, forgetfulEar{ear: &ear{}}
		a := startAlarm(t, map[string]notify.Notifier{"busy": busy, "refusing": refusing, "down": down, "forgetful": forgetful})
		attempts(a, 90*time.Second, errFull, shop)
		for _, e := range []*ear{busy, refusing, down, forgetful.ear} {
			e.heard(t, raised)
		}
		attempts(a, time.Minute, errFull, shop)
		attempts(a, 2*time.Hour, nil, shop)
		busy.heard(t, raised, lifted)
		refusing.heard(t, "resolved []<>")
		down.heard(t)
		forgetful.heard(t, "alert [{Cause the disk is full}]<thread>", lifted)
		if busy.ids[0] != busy.ids[1] {
			t.Errorf("a second attempt has another ID: %q", busy.ids)
		}
	})
}
