package monitor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

const (
	// historyRetry is the pause after a snapshot could not be stored.
	historyRetry = 5 * time.Second
	// lastWords bounds what a loop does after it was told to stop.
	lastWords = 2 * time.Second
)

// part is something that a loop stores, and that can fail by itself.
type part string

const (
	memoryPart    part = "what the stream has shown"
	incidentsPart part = "incidents and their alerts"
	historyPart   part = "the history"
)

// keeper is what a loop has yet to store.
type keeper struct {
	// unsaved holds the servers whose snapshot is not in the history yet.
	unsaved       map[*server]bool
	historyAt     time.Time
	memoryUnsaved bool
	failing       map[part]bool
	// pageBase is the address of the status page under the config pageFor.
	pageBase pagelink.Base
	pageFor  *config.Config
}

func newKeeper() keeper { return keeper{unsaved: map[*server]bool{}, failing: map[part]bool{}} }

// restore picks up where an earlier run ended. The stored snapshots save
// deparsing, which takes locks, all over again.
func (l *loop) restore(ctx context.Context) {
	// Without its memory a loop would tell again of all that stands, so a state that is away is waited for.
	for ctx.Err() == nil {
		var err error
		if l.memory, err = l.store.Memory(ctx, l.pair.Name); l.stored(ctx, memoryPart, err) || errors.Is(err, store.ErrDamaged) {
			break
		}
		l.publish(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(tick):
		}
	}
	l.rows = newRowWatch(l.memory.Rows)
	// A refusal stands until the stream runs, or its alert would end and come again.
	for link, reason := range l.memory.Refusals {
		if l.pair.Stream == config.StreamOn {
			l.streams.refuse(link, reason)
		}
	}
	l.pub.shared.recall(ctx, func() *catalog.Snapshot { return l.lastStored(ctx, diff.Publisher) })
	l.sub.snap = l.lastStored(ctx, diff.Subscriber)
}

// lastStored returns nil if the history has no snapshot of that side that can be read.
func (l *loop) lastStored(ctx context.Context, side diff.Side) (snap *catalog.Snapshot) {
	if entry, err := l.store.Latest(ctx, l.pair.Name, side); err == nil {
		snap, _ = l.store.Load(ctx, entry.ID)
	}
	return snap
}

// finish stops the streams, and stores what they have seen and the loop has not
// judged yet: no later stream would show it again.
func (l *loop) finish(ctx context.Context) {
	l.streams.stop()
	ctx = context.WithoutCancel(ctx)
	asking, cancel := context.WithTimeout(ctx, lastWords)
	defer cancel()
	news := l.streams.take(time.Now().Add(settling))
	if len(news) > 0 && l.pub.probe(asking) == nil {
		news = l.sight(asking, news)
	}
	for _, seen := range news {
		if l.streams.feeds.vouches(seen) {
			l.remember(seen.tap.link, untyped(seen.Observation))
		}
	}
	l.saveMemory(ctx)
}

// keep stores whatever is due, and tries again what has failed.
func (l *loop) keep(ctx context.Context) {
	l.saveMemory(ctx)
	l.record(ctx)
	if l.failingSince.IsZero() && !time.Now().Before(l.historyAt) {
		l.saveHistory(ctx)
	}
}

func (l *loop) saveMemory(ctx context.Context) {
	if l.memoryUnsaved {
		l.memoryUnsaved = !l.stored(ctx, memoryPart, l.store.SaveMemory(ctx, l.pair.Name, l.memory))
	}
}

// record lets incidents follow the outcome, which queues any message that is due.
func (l *loop) record(ctx context.Context) {
	if l.view == nil {
		return
	}
	policy := incident.Policy{Grace: l.applied.Grace, Remind: l.applied.Remind}
	notifiers, known := l.outbox.Names(), l.memory.Notifiers
	var old, newcomers []string
	for _, name := range notifiers {
		if slices.Contains(known, name) {
			old = append(old, name)
		} else {
			newcomers = append(newcomers, name)
		}
	}
	view := *l.view
	view.NewRegistry, view.Page = l.meetsRegistry(), l.page()
	change, err := l.tracker.Update(ctx, view, policy, old, time.Now())
	if err == nil && view.NewRegistry {
		l.memory.Registry, l.memoryUnsaved = l.pair.Registry, true
	}
	if err == nil && !slices.Equal(notifiers, known) {
		// After the update, so that a newcomer hears nothing of what has just ended.
		if err = l.tracker.Introduce(ctx, view, newcomers, time.Now()); err == nil {
			l.memory.Notifiers, l.memoryUnsaved = notifiers, true
			l.saveMemory(ctx)
		}
	}
	if l.stored(ctx, incidentsPart, err) && l.failingSince.IsZero() {
		l.prover.offer(l.outcome)
	}
	for _, m := range change.Messages {
		level := slog.LevelInfo
		if slices.Contains([]notify.Kind{notify.Alert, notify.Reminder, notify.Digest, notify.Contained}, m.Kind) {
			level = slog.LevelWarn
		}
		l.log.Log(ctx, level, string(m.Kind), "link", m.Link, "headline", m.Headline, "findings", len(m.Items))
	}
}

// saveHistory comes after the alert, as it has to deparse all that is new.
func (l *loop) saveHistory(ctx context.Context) {
	for _, s := range l.given() {
		if !l.unsaved[s] {
			continue
		}
		if err := s.complete(ctx); err != nil && ctx.Err() == nil {
			l.log.Warn("a snapshot goes into the history without the text of some expressions", "side", s.side, "error", err)
		}
		if err := l.pub.shared.archive.add(ctx, l.store, l.pair.Name, s); err != nil {
			l.stored(ctx, historyPart, err)
			l.historyAt = time.Now().Add(historyRetry)
			return
		}
		l.unsaved[s] = false
	}
	l.stored(ctx, historyPart, nil)
}

// stored reports whether err is nil. It logs when a part begins to fail, and
// when it works again. The alarm hears of every attempt.
func (l *loop) stored(ctx context.Context, what part, err error) bool {
	if ctx.Err() != nil {
		return err == nil
	}
	// A disk with no room for a snapshot may still have some for alerts.
	if what != historyPart {
		l.alarm.Note(outbox.Task{Pair: l.pair.Name, Name: string(what)}, err)
	}
	switch failing := err != nil; {
	case failing == l.failing[what]:
	case failing:
		l.failing[what] = true
		l.log.Error("the state cannot be used; trying again", "for", what, "error", err)
	default:
		l.failing[what] = false
		l.log.Info("the state can be used again", "for", what)
	}
	return err == nil
}
