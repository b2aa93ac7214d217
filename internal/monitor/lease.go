package monitor

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// beat is how often a daemon shows that it lives, and looks at the others.
	beat = 500 * time.Millisecond
	// regrouping is the time, after the state was away, in which the others can
	// come back to their pairs, and record what they have sent.
	regrouping = 2 * time.Second
)

// leases runs the loops and deliveries that fall to this daemon, among those that
// share a state. Each runs only under its advisory lock. Nothing here waits for a
// loop to stop, as the beats must go on.
type leases struct {
	*daemon
	// id is this process in a division.
	id string
	// member is nil while the state cannot be reached.
	member *store.Member
	offer  store.Offer
	// pairs and notifiers are those whose locks the member holds. A notifier is
	// false while its last send has yet to end.
	pairs, notifiers map[string]bool
	regroupedAt      time.Time
	// divided is the latest roster whose division was found to be right.
	divided store.Roster
}

func newLeases(d *daemon) *leases {
	return &leases{daemon: d, id: rand.Text(), pairs: map[string]bool{}, notifiers: map[string]bool{}}
}

func (l *leases) offerOf(cfg *config.Config) store.Offer {
	offer := store.Offer{Daemon: l.id, Name: status.Self(), Pairs: map[string]string{}}
	for _, pair := range cfg.Pairs {
		offer.Pairs[pair.Name] = pair.Publisher.String()
	}
	return offer
}

func (l *leases) join(ctx context.Context) (err error) {
	l.offer = l.offerOf(l.config.Load())
	l.member, err = l.store.Join(ctx, l.offer)
	return err
}

// run follows join. It returns when ctx has ended, or the state is no longer of this release.
func (l *leases) run(ctx context.Context) error {
	defer l.leave(ctx)
	for ctx.Err() == nil {
		var err error
		if l.member == nil {
			err = l.rejoin(ctx)
		} else if err = l.runOnce(ctx); errors.Is(err, store.ErrNewer) {
			return err
		} else if err != nil {
			l.log.Error("lost the locks; nothing is watched or sent from here until the state answers again", "error", err)
			l.lose()
		}
		l.alarm.Note(outbox.Task{Name: "holding the locks"}, err)
		select {
		case <-ctx.Done():
		case <-time.After(beat):
		}
	}
	return nil
}

func (l *leases) rejoin(ctx context.Context) error {
	if err := l.join(ctx); err != nil {
		l.log.Debug("the state does not answer yet", "error", err)
		return err
	}
	l.log.Info("the state answers again")
	l.regroupedAt = time.Now().Add(regrouping)
	return nil
}

func (l *leases) runOnce(ctx context.Context) error {
	// A statement cut short would end the session before the loops have.
	asking, cfg := context.WithoutCancel(ctx), l.config.Load()
	if offer := l.offerOf(cfg); !maps.Equal(offer.Pairs, l.offer.Pairs) {
		l.offer = offer
		if err := l.member.Offer(asking, offer); err != nil {
			return err
		}
	}
	roster, err := l.member.Beat(asking)
	if err != nil {
		return err
	}
	if time.Now().After(l.regroupedAt) {
		if roster.Division, err = l.agree(asking, roster); err == nil {
			err = l.deliver(asking, l.outbox.Names())
		}
		if err != nil {
			return err
		}
	}
	mine := slices.DeleteFunc(slices.Clone(cfg.Pairs), func(p config.Pair) bool { return roster.Division[p.Name] != l.id })
	if err := l.shed(asking, mine); err != nil {
		return err
	}
	return l.take(ctx, mine)
}

// agree returns the division that holds, after it has proposed a better one if there is any.
func (l *leases) agree(ctx context.Context, roster store.Roster) (store.Division, error) {
	if reflect.DeepEqual(roster, l.divided) {
		return roster.Division, nil
	}
	next := divide(roster)
	if maps.Equal(next, roster.Division) {
		l.divided = roster
		l.tidySoon()
		return next, nil
	}
	if accepted, err := l.member.Propose(ctx, roster, next); !accepted {
		return roster.Division, err
	}
	return next, nil
}

// shed stops the loops of all other pairs, and releases those that have stopped.
func (l *leases) shed(ctx context.Context, mine []config.Pair) error {
	for name, loop := range l.loops {
		if !slices.ContainsFunc(mine, loop.pair.Equal) {
			loop.stop()
		}
		select {
		case <-loop.done:
			delete(l.loops, name)
		default:
		}
	}
	for name := range l.pairs {
		if l.loops[name] != nil || slices.ContainsFunc(mine, func(p config.Pair) bool { return p.Name == name }) {
			continue
		}
		if err := l.member.Release(ctx, store.Watching(name)); err != nil {
			return err
		}
		delete(l.pairs, name)
		l.log.Info("gave up a pair", "pair", name)
		l.tidySoon()
	}
	return nil
}

// take starts the loop of each pair whose lock its former holder has given up.
func (l *leases) take(ctx context.Context, mine []config.Pair) error {
	for _, pair := range mine {
		if l.loops[pair.Name] != nil {
			continue
		}
		if !l.pairs[pair.Name] {
			taken, err := l.member.Take(context.WithoutCancel(ctx), store.Watching(pair.Name))
			if err != nil {
				return err
			}
			if !taken {
				continue
			}
			l.pairs[pair.Name] = true
			l.log.Info("took a pair", "pair", pair.Name)
		}
		l.start(l.member.Fence(ctx), pair, func(ctx context.Context) { l.awaitFormerHolder(ctx, pair.Name) })
	}
	return nil
}

// awaitFormerHolder returns once all that another daemon could still write of a pair has been written.
func (l *leases) awaitFormerHolder(ctx context.Context, pair string) {
	task := outbox.Task{Pair: pair, Name: "taking a pair"}
	for first := true; ; first = false {
		err := l.store.Barrier(ctx)
		if ctx.Err() != nil {
			return
		}
		if l.alarm.Note(task, err); err == nil {
			return
		}
		if first {
			l.log.Error("the state cannot be used; trying again", "for", task.Name, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(beat):
		}
	}
}

// deliver takes each of these notifiers that no daemon serves, and releases all others.
func (l *leases) deliver(ctx context.Context, names []string) error {
	for name, granted := range l.notifiers {
		if granted && slices.Contains(names, name) {
			continue
		}
		if l.notifiers[name] = false; l.outbox.Revoke(name) {
			if err := l.member.Release(ctx, store.Delivering(name)); err != nil {
				return err
			}
			delete(l.notifiers, name)
		}
	}
	member := l.member
	for _, name := range names {
		if _, held := l.notifiers[name]; held {
			continue
		}
		taken, err := member.Take(ctx, store.Delivering(name))
		if err != nil {
			return err
		}
		if taken {
			l.notifiers[name] = true
			l.outbox.Grant(name, func(ctx context.Context) error { return l.store.Barrier(member.Fence(ctx)) })
			l.log.Info("delivering for all daemons", "notifier", name)
		}
	}
	return nil
}

// lose ends the session, and all that was done under its locks.
func (l *leases) lose() {
	for name := range l.notifiers {
		l.outbox.Revoke(name)
	}
	for _, loop := range l.loops {
		loop.stop()
	}
	l.member.Close()
	l.member = nil
	clear(l.pairs)
	clear(l.notifiers)
}

// leave keeps the locks until the loops have stored their last, and a send in flight is recorded.
func (l *leases) leave(ctx context.Context) {
	if l.member == nil {
		return
	}
	defer l.lose()
	for ctx = context.WithoutCancel(ctx); ; time.Sleep(beat / 10) {
		_, err := l.member.Beat(ctx)
		if err != nil || l.shed(ctx, nil) != nil || l.deliver(ctx, nil) != nil || len(l.pairs)+len(l.notifiers) == 0 {
			return
		}
	}
}
