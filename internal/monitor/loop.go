package monitor

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

const (
	// tick is how often grace periods, reminders and acks are looked at.
	tick = 500 * time.Millisecond
	// patience is how long a server may be away, as for a restart, before it is
	// reported.
	patience = 5 * time.Second
	// A probe that is slow is run less often, so that it takes at most one part
	// in probeShare of a server core, but at least every slowestProbe.
	probeShare   = 20
	slowestProbe = 10 * time.Second
	// maxRereads bounds the wait for both catalogs to stand still.
	maxRereads = 3
)

// loop watches one pair.
type loop struct {
	*daemon
	*checker
	log     *slog.Logger
	tracker *store.Tracker
	streams *streams

	// outcome is the latest judgement, and view the same for incidents. Both are
	// nil until there is one.
	outcome *Outcome
	view    *incident.View
	// dirty is set while the outcome is older than what is known.
	dirty bool
	// unsaved holds the servers whose snapshot is not in the history yet.
	unsaved map[*server]bool

	probeAt, scheduledAt, failingSince time.Time
	storeFailing                       bool
}

func newLoop(d *daemon, pair config.Pair) *loop {
	log := d.log.With("pair", pair.Name)
	return &loop{
		daemon: d, checker: newChecker(pair, d.store), log: log, tracker: d.store.Tracker(pair.Name),
		streams: newStreams(pair, log), unsaved: map[*server]bool{}, scheduledAt: time.Now(),
	}
}

func (l *loop) run(ctx context.Context) {
	defer l.close()
	defer l.streams.stop()
	l.restore(ctx)
	for ctx.Err() == nil {
		l.runOnce(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(max(0, min(tick, time.Until(l.probeAt)))):
		}
	}
}

// restore picks up where an earlier run ended. The stored snapshots save
// deparsing, which takes locks, all over again.
func (l *loop) restore(ctx context.Context) {
	var err error
	l.memory, err = l.store.Memory(ctx, l.pair.Name)
	l.stored(ctx, err)
	for _, s := range l.given() {
		if entry, err := l.store.Latest(ctx, l.pair.Name, s.side); err == nil {
			s.snap, _ = l.store.Load(ctx, entry.ID)
		}
	}
}

func (l *loop) runOnce(ctx context.Context) {
	if now := time.Now(); !now.Before(l.probeAt) || l.failingSince.IsZero() && l.streams.hasNews(now) {
		switch {
		case l.refresh(ctx, now):
			if !l.failingSince.IsZero() {
				l.log.Info("both sides answer again")
			}
			l.failingSince = time.Time{}
		case ctx.Err() != nil:
			return
		default:
			l.failed(now)
		}
	}
	l.record(ctx)
	if l.failingSince.IsZero() {
		l.saveHistory(ctx)
	}
}

// refresh brings the outcome up to date, and reports whether both sides answered.
func (l *loop) refresh(ctx context.Context, now time.Time) bool {
	cfg := l.config.Load()
	// The stream's news is taken first, so that the probe sees all that led to it.
	news := l.streams.take(now)
	defer func() { l.streams.putBack(news) }()
	reached := l.each(func(s *server) error { return s.probe(ctx) })
	l.probeAt = time.Now().Add(max(cfg.ProbeInterval, min(probeShare*time.Since(now), slowestProbe)))
	if !reached {
		l.probeAt = time.Now().Add(min(cfg.ProbeInterval, patience))
		return false
	}
	if len(news) > 0 {
		if !l.sight(ctx, news) {
			return false
		}
		news = nil
	}
	scheduled := !now.Before(cfg.Schedule.Next(l.scheduledAt))
	if scheduled {
		l.scheduledAt = now
	}
	// Two snapshots are taken one after the other. Only if neither catalog has
	// changed since were they ever true together, and worth an alert.
	for try := 0; try < maxRereads && (scheduled || l.pub.stale() || l.sub.stale()); try++ {
		for _, s := range l.given() {
			l.unsaved[s] = l.unsaved[s] || scheduled || s.stale()
		}
		l.dirty = true
		if !l.each(func(s *server) error {
			if scheduled || s.stale() {
				return s.read(ctx)
			}
			return nil
		}) || !l.each(func(s *server) error { return s.probe(ctx) }) {
			return false
		}
		scheduled = false
	}
	if !l.followSlots(ctx) {
		return false
	}
	if l.streams.changed() || l.dirty || l.waitsForLock() {
		return l.rejudge(ctx)
	}
	return true
}

func (l *loop) waitsForLock() bool {
	return slices.ContainsFunc(l.outcome.Links, func(link Link) bool { return len(link.Wanted) > 0 })
}

func (l *loop) rejudge(ctx context.Context) bool {
	out := l.judge(ctx)
	if l.pub.err != nil || l.sub.err != nil {
		return false
	}
	memory := store.Memory{Matched: maps.Clone(l.memory.Matched), Sightings: map[string][]diff.Sighting{}}
	for i := range out.Links {
		link := &out.Links[i]
		if link.Slot() != nil && out.Publisher.Server.SystemID != "" {
			if memory.Matched == nil {
				memory.Matched = map[string]string{}
			}
			memory.Matched[link.Title()] = out.Publisher.Server.SystemID
		}
		if len(link.Live) > 0 {
			memory.Sightings[link.Title()] = link.Live
		}
		if reason := l.streams.refusal(link.Title()); reason != "" {
			link.Findings = append(link.Findings, link.NoStream(reason))
		}
		link.Earlier = nil // they are large, and can be loaded again
	}
	maps.DeleteFunc(memory.Matched, func(name, _ string) bool { return out.Subscriber.Subscription(name) == nil })
	l.memory, l.dirty = memory, false
	l.stored(ctx, l.store.SaveMemory(ctx, l.pair.Name, memory))
	l.streams.follow(ctx, out)
	l.adopt(out)
	return true
}

// failed reports the pair as unreachable once it has been for long enough.
func (l *loop) failed(now time.Time) {
	l.dirty = true
	if !l.failingSince.IsZero() {
		if time.Since(l.failingSince) >= patience {
			l.adopt(l.failure())
		}
		return
	}
	l.failingSince = now
	for _, s := range l.given() {
		if s.err != nil {
			l.log.Warn("a side could not be read; trying again", "side", s.side, "error", s.err)
		}
	}
}

func (l *loop) adopt(out Outcome) {
	view := out.view()
	if l.view == nil || !slices.EqualFunc(l.view.Findings, view.Findings, func(a, b diff.Finding) bool { return a.ID == b.ID && a.Status == b.Status }) {
		tables := 0
		for _, link := range out.Links {
			tables += link.Tables
		}
		l.log.Info("checked", "verdict", diff.Verdict(view.Findings), "links", len(out.Links), "tables", tables, "findings", len(view.Findings))
		for _, note := range out.Notes {
			l.log.Warn(note)
		}
	}
	l.outcome, l.view = &out, &view
}

// record lets incidents follow the outcome, which queues any message that is due.
func (l *loop) record(ctx context.Context) {
	if l.view == nil {
		return
	}
	cfg := l.config.Load()
	change, err := l.tracker.Update(ctx, *l.view, incident.Policy{Grace: cfg.Grace, Remind: cfg.Remind}, l.outbox.Names(), time.Now())
	if l.stored(ctx, err); err != nil {
		return
	}
	for _, m := range change.Messages {
		level := slog.LevelWarn
		if m.Kind == notify.Resolved {
			level = slog.LevelInfo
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
		l.unsaved[s] = false
		if _, err := s.complete(ctx); err != nil && ctx.Err() == nil {
			l.log.Warn("a snapshot goes into the history without the text of some expressions", "side", s.side, "error", err)
		}
		_, err := l.store.AddHistory(ctx, l.pair.Name, s.side, s.snap)
		l.stored(ctx, err)
	}
}

// stored logs when the state begins to fail, and not again until it has worked.
func (l *loop) stored(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !l.storeFailing {
		l.log.Error("the state cannot be used; alerts wait until it can", "error", err)
	}
	l.storeFailing = err != nil
}
