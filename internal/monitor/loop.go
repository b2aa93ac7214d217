package monitor

import (
	"context"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// tick is how often grace periods, reminders and acks are looked at.
	tick = 500 * time.Millisecond
	// patience is how long a server may be away, as for a restart, before it is
	// reported.
	patience = 5 * time.Second
	// maxRereads bounds the wait for both catalogs to stand still.
	maxRereads = 3
)

// loop watches one pair.
type loop struct {
	*daemon
	*checker
	log        *slog.Logger
	tracker    *store.Tracker
	streams    *streams
	rows       rowWatch
	prover     *prover
	contracts  contractWatch
	notice     notice
	signatures signatureWatch
	// helpers are the goroutines of the prover and of comparisons of rows.
	helpers sync.WaitGroup

	// outcome is the latest judgement, and view the same for incidents. Both are
	// nil until there is one.
	outcome *Outcome
	view    *incident.View
	// dirty is set while the outcome is older than what is known.
	dirty bool
	// applied is the config that the times below follow.
	applied *config.Config

	probeAt, probedAt, scheduledAt, failingSince time.Time
	// routineAt equals probeAt unless something has called for an earlier probe.
	routineAt time.Time
	// exactAt is when both catalogs were last known for sure.
	exactAt time.Time
	keeper
}

// newLoop joins the pair's publisher, which run leaves again.
func newLoop(d *daemon, pair config.Pair) *loop {
	log := d.log.With("pair", pair.Name)
	c := newChecker(pair, d.store)
	c.vitals = map[string]*vitals{}
	c.share(d.shared.join(pair.Publisher, d.log))
	return &loop{
		daemon: d, checker: c, log: log, tracker: d.store.Tracker(pair.Name),
		streams: newStreams(pair, c.pub.shared.feeds, log), prover: newProver(pair, c.pub.shared, d.store, log),
		keeper: newKeeper(), scheduledAt: time.Now(),
	}
}

func (l *loop) run(ctx context.Context) {
	defer l.shared.leave(l.pub.shared)
	defer l.helpers.Wait()
	defer l.close()
	defer l.finish(ctx)
	defer l.board.Remove(l.pair.Name)
	l.publish(ctx)
	l.restore(ctx)
	l.helpers.Go(func() { l.prover.run(ctx) })
	for ctx.Err() == nil {
		l.runOnce(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(max(0, min(tick, time.Until(l.probeAt)))):
		}
	}
}

// due reports whether the servers should be asked now. One that fails is asked
// at its own pace, whatever else waits.
func (l *loop) due(now time.Time) bool {
	return !now.Before(l.probeAt) || l.failingSince.IsZero() && (l.streams.hasNews(now) || l.scheduled(now))
}

func (l *loop) scheduled(now time.Time) bool {
	return !now.Before(l.applied.Schedule.Next(l.scheduledAt))
}

func (l *loop) runOnce(ctx context.Context) {
	if cfg := l.config.Load(); cfg != l.applied {
		// A reload is also how someone says that a right has been granted.
		l.applied, l.probeAt = cfg, time.Time{}
		for _, v := range l.vitals {
			v.rescanAt = time.Time{}
		}
		l.streams.retry()
		l.reloadRows()
		l.contracts.checks.againAt = time.Now()
	}
	if now := time.Now(); l.due(now) {
		switch {
		case l.refresh(ctx, now):
			if !l.failingSince.IsZero() {
				l.log.Info("both sides answer again")
				l.streams.retry()
			}
			l.failingSince, l.probedAt = time.Time{}, l.pub.probedAt
		case ctx.Err() != nil:
			return
		default:
			l.failed(now)
		}
	}
	l.keep(ctx)
	l.tendRows(ctx)
	l.tendContracts(ctx)
	l.tendSignatures(ctx)
	l.publish(ctx)
}

// refresh brings the outcome up to date, and reports whether both sides answered.
func (l *loop) refresh(ctx context.Context, now time.Time) bool {
	// The stream's news is taken first, so that the probe sees all that led to it.
	news := l.streams.take(now)
	defer func() { l.streams.putBack(news) }()
	scheduled := l.scheduled(now)
	if !l.probe(ctx, len(news) == 0 && !scheduled) {
		return false
	}
	if news = l.sight(ctx, news); len(news) > 0 {
		return false
	}
	// Two snapshots are taken one after the other. Only if neither catalog has
	// changed since were they ever true together, and worth an alert.
	for try := 0; try < maxRereads && (scheduled || l.pub.stale() || l.sub.stale()); try++ {
		if l.dirty = true; l.pub.snap != nil && l.sub.snap != nil && (l.pub.spared() || l.sub.spared()) {
			break
		}
		for _, s := range l.given() {
			if l.unsaved[s] = l.unsaved[s] || scheduled || s.stale(); s.stale() && l.outcome != nil {
				l.log.Debug("a catalog has changed", "side", s.side, "took", s.mark.Took())
			}
		}
		if !l.each(func(s *server) error {
			if scheduled || s.stale() {
				return s.take(ctx, scheduled)
			}
			return nil
		}) || !l.each(func(s *server) error { return s.probe(ctx) }) {
			return false
		}
		l.log.Debug("took snapshots", "scheduled", scheduled)
		if scheduled {
			scheduled, l.scheduledAt = false, now
		}
	}
	sure := !l.pub.pace.unsure && !l.sub.pace.unsure
	if sure {
		l.exactAt = slices.MinFunc([]time.Time{l.pub.pace.exactAt, l.sub.pace.exactAt}, time.Time.Compare)
	}
	if l.outcome == nil && len(l.rows.layouts) == 0 {
		l.noticeRewrites(ctx) // from the first result on, none is missed
	}
	if !l.followSlots(ctx) || !l.followWorkers(ctx) {
		return false
	}
	l.dirty = l.shelf.refresh(l.pair.Registry) || l.dirty
	l.dirty = l.followContracts() || l.dirty
	l.pulse(ctx)
	switch l.dirty = l.streams.changed() || l.dirty; {
	case !l.dirty && !l.waitsForLock():
	case sure:
		return l.rejudge(ctx)
	case l.rested().Before(l.probeAt): // nothing is judged by catalogs that may be out of date
		l.probeAt = l.rested()
	}
	return true
}

// rested returns from when the loop may call for a probe that leaves no doubt.
func (l *loop) rested() time.Time {
	return slices.MaxFunc([]time.Time{l.pub.pace.rested(), l.sub.pace.rested()}, time.Time.Compare)
}

// probe asks both sides whether their catalogs have changed, sets the time of the
// next probe, and reports whether they answered. A routine one may be another pair's, or a mere glance.
func (l *loop) probe(ctx context.Context, routine bool) bool {
	interval, reached := l.applied.ProbeInterval, true
	routine = routine && !l.probeAt.IsZero() && l.probeAt.Equal(l.routineAt)
	// While one side is away, the other is not hashed for nothing.
	if routine || !l.failingSince.IsZero() {
		reached = l.each(func(s *server) error { return s.probeWithin(ctx, min(interval/2, tick)) })
	}
	if reached && !routine {
		reached = l.each(func(s *server) error { return s.probe(ctx) })
	}
	if l.probeAt = l.pub.shared.nextProbe(interval); !reached {
		l.probeAt = time.Now().Add(min(interval, patience))
	}
	l.routineAt = l.probeAt
	return reached
}

func (l *loop) waitsForLock() bool {
	return slices.ContainsFunc(l.outcome.Links, func(link Link) bool { return len(link.Wanted) > 0 }) ||
		slices.ContainsFunc(l.outcome.Findings, func(f diff.Finding) bool { return f.Rule == "table-locked" })
}

func (l *loop) rejudge(ctx context.Context) bool {
	l.forgetRows()
	out := l.judge(ctx)
	if l.pub.err != nil || l.sub.err != nil {
		return false
	}
	l.streams.prune(out)
	memory := store.Memory{Matched: maps.Clone(l.memory.Matched), Sightings: map[string][]diff.Sighting{}, Refusals: map[string]string{}}
	memory.Slots, memory.Notifiers, memory.Rows = l.slotsAfter(out), l.memory.Notifiers, l.memory.Rows
	if l.pair.Registry != "" {
		memory.Registry = l.memory.Registry
	}
	for i := range out.Links {
		link := &out.Links[i]
		if l.vitals[link.Title()] != nil && out.Publisher.Server.SystemID != "" {
			if memory.Matched == nil {
				memory.Matched = map[string]string{}
			}
			memory.Matched[link.Title()] = out.Publisher.Server.SystemID
		}
		// A backlog can be read again, and the stream cannot.
		if live := slices.DeleteFunc(slices.Clone(link.Live), func(s diff.Sighting) bool { return s.Source == diff.Backlog }); len(live) > 0 {
			memory.Sightings[link.Title()] = live
		}
		if reason := l.streams.refusal(link.Title()); reason != "" {
			link.Findings = append(link.Findings, link.NoStream(reason))
			memory.Refusals[link.Title()] = reason
		}
		link.Earlier = nil // they are large, and can be loaded again
	}
	maps.DeleteFunc(memory.Matched, func(name, _ string) bool { return out.Subscriber.Subscription(name) == nil })
	l.memoryUnsaved = l.memoryUnsaved || l.outcome == nil || !reflect.DeepEqual(memory, l.memory)
	l.memory, l.dirty = memory, false
	l.streams.follow(out)
	l.adopt(l.withContracts(out))
	return true
}

// failed reports the pair as unreachable once it has been for long enough.
func (l *loop) failed(now time.Time) {
	l.dirty = true
	if closing(l.pub.err) {
		l.streams.stop() // a smart shutdown would wait for them
	}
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
	if l.outcome != nil && len(l.outcome.Links) > 0 && len(out.Links) > 0 && (l.pub.stale() || l.sub.stale()) {
		// The catalogs would not stand still, so what is new has to show twice.
		view.Findings = alsoIn(view.Findings, l.outcome.All())
		l.probeAt = time.Now().Add(min(max(time.Until(l.probeAt), time.Until(l.rested())), longestHurry))
	}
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

// alsoIn keeps the findings that are among the others too.
func alsoIn(findings, others []diff.Finding) []diff.Finding {
	known := make(map[diff.ID]bool, len(others))
	for i := range others {
		known[others[i].ID] = true
	}
	return slices.DeleteFunc(findings, func(f diff.Finding) bool { return !known[f.ID] })
}
