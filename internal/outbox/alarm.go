package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/schemalag/schemalag/notify"
)

// Alarm tells the notifiers when the state cannot be used, and when it can
// again. No message can be queued meanwhile, so it sends from memory, and a
// restart forgets what it has said. It is safe for concurrent use.
type Alarm struct {
	outbox *Outbox
	daemon string
	// patience is how long the state has to fail before that is told. All other times follow from it.
	patience time.Duration

	mu      sync.Mutex
	failing map[Task]bool
	latest  outage
}

// Task is something that needs the state, and is tried again until it works.
type Task struct {
	// Pair is empty for a task of the whole daemon.
	Pair, Name string
}

// outage is a time in which tasks failed, with no more than short pauses.
type outage struct {
	id string
	// failedAt is the time of the latest failure. ended is zero until no task fails any more.
	began, failedAt, ended time.Time
	cause                  error
}

// NewAlarm returns an alarm for the outbox's notifiers, which does nothing until it is run. daemon names this process.
func NewAlarm(o *Outbox, daemon string, patience time.Duration) *Alarm {
	return &Alarm{outbox: o, daemon: daemon, patience: patience, failing: map[Task]bool{}}
}

// Note takes the result of each attempt at a task. The error's text is sent, so it must hold no secret.
func (a *Alarm) Note(task Task, err error) {
	if err == nil {
		a.clear(func(t Task) bool { return t == task })
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if a.latest.began.IsZero() || a.over(a.latest) {
		a.latest = outage{id: rand.Text(), began: now}
	}
	a.failing[task] = true
	a.latest.failedAt, a.latest.ended, a.latest.cause = now, time.Time{}, err
}

// Forget drops the tasks of a pair that is no longer watched here.
func (a *Alarm) Forget(pair string) { a.clear(func(t Task) bool { return t.Pair == pair }) }

func (a *Alarm) clear(match func(Task) bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.failing, func(t Task, _ bool) bool { return match(t) })
	if len(a.failing) == 0 && a.latest.ended.IsZero() {
		a.latest.ended = time.Now()
	}
}

// over lets a little time pass, as a disk that is nearly full takes one write and refuses the next.
func (a *Alarm) over(o outage) bool { return !o.ended.IsZero() && time.Since(o.ended) >= a.patience/6 }

// overdue goes by failures and not by the clock, so that a process which was frozen raises nothing.
func (a *Alarm) overdue(o outage) bool {
	return o.ended.IsZero() && o.failedAt.Sub(o.began) >= a.patience
}

// listener is what one notifier knows.
type listener struct {
	// told is the outage of which it has heard the beginning and not the end, or nil.
	told   *outage
	thread notify.Thread
	// sentAt is the last delivery, and notBefore the end of the pause after a failure.
	sentAt, notBefore time.Time
}

// Run sends until the context ends.
func (a *Alarm) Run(ctx context.Context) {
	listeners := map[string]*listener{}
	for sleep(ctx, a.patience/60, nil) {
		a.mu.Lock()
		latest := a.latest
		a.mu.Unlock()
		notifiers, _ := a.outbox.current()
		var sends sync.WaitGroup
		for name, notifier := range notifiers {
			if listeners[name] == nil {
				listeners[name] = &listener{}
			}
			l := listeners[name]
			if m, due := a.next(l, notifier, latest); due {
				sends.Go(func() { a.send(ctx, name, notifier, l, m, latest) })
			}
		}
		sends.Wait()
	}
}

// next returns the message that a notifier is due, if any.
func (a *Alarm) next(l *listener, notifier notify.Notifier, latest outage) (m notify.Message, due bool) {
	_, forgets := notifier.(notify.Refresher)
	switch {
	case time.Now().Before(l.notBefore):
	case l.told == nil && a.overdue(latest):
		return a.alert(latest), true
	case l.told != nil && a.over(latest):
		return a.ending(*l.told, latest.ended), true
	case l.told != nil && forgets && time.Since(l.sentAt) >= refreshPause:
		return a.alert(*l.told), true
	}
	return m, false
}

func (a *Alarm) send(ctx context.Context, name string, notifier notify.Notifier, l *listener, m notify.Message, latest outage) {
	thread, err := notifier.Send(ctx, m, l.thread)
	if ctx.Err() != nil {
		return
	}
	a.outbox.count(name, func(s *Stats) { s.add(err) })
	log := a.outbox.log.With("notifier", name, "kind", m.Kind, "headline", m.Headline)
	switch failure, _ := errors.AsType[*notify.Error](err); {
	case err == nil:
		log.Info("sent")
	case failure != nil && failure.Final:
		log.Error("NOT DELIVERED: the receiver refuses", "error", err)
	default:
		pause := a.patience / 6
		if failure != nil {
			pause = max(pause, failure.RetryAfter)
		}
		l.notBefore = time.Now().Add(pause)
		log.Warn("not delivered yet", "error", err, "retry_in", pause)
		return
	}
	if l.thread, l.sentAt = thread, time.Now(); m.Kind.Final() {
		l.told, l.thread = nil, ""
	} else if l.told == nil {
		l.told = &latest
	}
}

func (a *Alarm) alert(o outage) notify.Message {
	return notify.Message{
		ID: o.id, Kind: notify.Alert, Daemon: a.daemon, Since: o.began, Now: time.Now(),
		Headline: "schemalag on " + a.daemon + " cannot use its state, so it cannot record or alert",
		Facts:    []notify.Fact{{Label: "Cause", Value: o.cause.Error()}},
		Hint:     "It keeps trying, and says when the state works again. Until then, its silence does not mean that the links are well.",
	}
}

func (a *Alarm) ending(o outage, ended time.Time) notify.Message {
	return notify.Message{
		ID: o.id + "-end", Kind: notify.Resolved, Daemon: a.daemon, Since: o.began, Now: ended,
		Headline: "schemalag on " + a.daemon + " can use its state again",
		Hint:     "Trouble that began meanwhile and still stands gets its alert.",
	}
}
