package monitor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/notify"
)

// rowsRest is how many times as long as a comparison took a pair rests after it.
const rowsRest = 4

// rowWatch is what a loop needs to have rows compared.
type rowWatch struct {
	agendas map[string]*agenda
	// layouts are those of each side at its mark.
	layouts map[diff.Side]layouts
	marks   map[diff.Side]catalog.Mark
	// job is the comparison that is under way, if one is.
	job                    *rowJob
	scheduledAt, restUntil time.Time
	// last is the link that was compared last, so that links take turns.
	last    string
	unsaved bool
}

func newRowWatch(kept store.RowMemory) rowWatch {
	w := rowWatch{agendas: map[string]*agenda{}, layouts: map[diff.Side]layouts{}, marks: map[diff.Side]catalog.Mark{}, scheduledAt: time.Now()}
	maps.Copy(w.layouts, kept.Layouts)
	for link, rows := range kept.Links {
		w.agendas[link] = newAgenda(rows)
	}
	return w
}

func (w *rowWatch) agenda(link string) *agenda {
	if w.agendas[link] == nil {
		w.agendas[link] = newAgenda(store.LinkRows{})
	}
	return w.agendas[link]
}

// rowPause is how long a rewrite waits for the rest of its migration, and a
// difference for its second look.
func (l *loop) rowPause() time.Duration {
	return min(max(3*l.applied.ProbeInterval, tick), longestHurry)
}

// reloadRows drops what a new config no longer asks for.
func (l *loop) reloadRows() {
	cfg := l.applied.Rows
	if !cfg.Triggered {
		clear(l.rows.layouts)
		clear(l.rows.marks)
	}
	for _, a := range l.rows.agendas {
		if a.hurry(); !cfg.Triggered {
			a.conflicts = nil
		}
		maps.DeleteFunc(a.tables, func(_ catalog.Name, e *errand) bool {
			e.doubted, e.scheduled = e.doubted && cfg.Triggered, e.scheduled && cfg.Schedule != nil
			return !e.doubted && !e.scheduled && e.differs == nil
		})
	}
	l.rows.unsaved = true
}

// tendRows comes after the alerts. It never waits for a comparison.
func (l *loop) tendRows(ctx context.Context) {
	// Layouts are read only once the snapshots, which name their tables, have caught up.
	if l.failingSince.IsZero() && l.outcome != nil && len(l.outcome.Links) > 0 && !l.pub.stale() && !l.sub.stale() {
		now := time.Now()
		l.noticeSchedule(now)
		for i := range l.outcome.Links {
			l.noticeConflicts(&l.outcome.Links[i], now)
		}
		if l.noticeRewrites(ctx) {
			l.collectRows(ctx)
			l.startRows(ctx, now)
		}
	}
	l.rememberRows()
	l.saveMemory(ctx)
}

func (l *loop) startRows(ctx context.Context, now time.Time) {
	if l.rows.job != nil || now.Before(l.rows.restUntil) {
		return
	}
	links := l.outcome.Links
	next := 1 + slices.IndexFunc(links, func(link Link) bool { return link.Title() == l.rows.last })
	for i := range links {
		link := &links[(next+i)%len(links)]
		a := l.rows.agenda(link.Title())
		if len(a.tables) == 0 || !flows(link) {
			continue
		}
		tables, stretch := a.take(now, awaitingRepair(link))
		if len(tables) == 0 {
			continue
		}
		job := &rowJob{
			pair: l.pair, link: link.Title(), known: maps.Clone(l.memory.Matched),
			tables: tables, budget: l.applied.Rows.Budget << stretch, done: make(chan struct{}),
		}
		l.rows.last, l.rows.job = job.link, job
		l.helpers.Go(func() { job.run(ctx, l.rowTurns) })
		return
	}
}

// collectRows takes in a comparison that has ended, once a later probe has had
// the chance to show a rewrite that was made meanwhile.
func (l *loop) collectRows(ctx context.Context) {
	job := l.rows.job
	if job == nil {
		return
	}
	select {
	case <-job.done:
	default:
		return
	}
	if l.probeAt = time.Now(); ctx.Err() != nil || l.exactAt.Before(job.ended) {
		return
	}
	now, a := time.Now(), l.rows.agenda(job.link)
	givenUp := a.accept(job, now, l.rowPause())
	l.rows.job, l.rows.restUntil = nil, job.ended.Add(rowsRest*job.took)
	l.rows.unsaved = true
	l.dirty = l.dirty || len(l.memory.Rows.Links[job.link].Differing)+len(a.kept().Differing) > 0
	var compared, estimated int64
	var whole, unchecked, differ int
	for _, r := range job.reports {
		compared, estimated = compared+r.Compared, estimated+r.Estimated
		switch {
		case differing(r):
			differ++
		case r.Unchecked != "":
			unchecked++
		case r.Whole:
			whole++
		}
	}
	l.log.Info("compared rows", "link", job.link, "tables", len(job.reports), "equal", whole, "differing", differ, "unread", unchecked,
		"rows", compared, "of", estimated, "took", job.took.Round(time.Millisecond))
	if len(givenUp) > 0 {
		l.sayUnread(ctx, job.link, givenUp)
	}
}

// sayUnread makes no incident: a role without SELECT is a choice, and nothing
// would end it. Only a schedule, which someone has asked for, is worth a message.
func (l *loop) sayUnread(ctx context.Context, name string, reports []diff.RowReport) {
	const hint = "schemalag doctor prints the grants that are missing."
	l.log.Warn("rows could not be compared", "link", name, "tables", len(reports), "first", reports[0].Table, "reason", reports[0].Unchecked, "hint", hint)
	reports = slices.DeleteFunc(reports, func(r diff.RowReport) bool { return !l.rows.agenda(name).unread[r.Table] })
	if len(reports) == 0 {
		return
	}
	now := time.Now()
	m := notify.Message{
		ID: fmt.Sprintf("rows-%d", now.UnixNano()), Kind: notify.Digest, Link: name, Route: l.view.Links[name].Route, Now: now,
		Headline: name + ": the scheduled comparison of rows could not read every table", Hint: hint + " No reminder follows.",
		URL: l.page().Link(l.pair.Name, name),
	}
	for _, r := range reports {
		m.Items = append(m.Items, notify.Item{
			Object: r.Table.String(), Rule: "rows-unchecked", Impact: string(diff.Open), Status: string(diff.Predicted),
			Consequence: "Its rows were not compared: " + r.Unchecked + ".",
		})
	}
	if err := l.store.Say(ctx, m, l.outbox.Names()); err != nil && ctx.Err() == nil {
		l.log.Error("a message could not be queued", "headline", m.Headline, "error", err)
	}
}

// forgetRows drops what is kept of subscriptions and tables that are gone, or no
// longer watched. It comes before a judgement.
func (l *loop) forgetRows() {
	for link, a := range l.rows.agendas {
		s, before := l.sub.snap.Subscription(link), len(a.tables)
		if s == nil {
			delete(l.rows.agendas, link)
			l.rows.unsaved = l.rows.unsaved || l.memory.Rows.Links[link].Conflicts != nil || before > 0
			continue
		}
		subscribed := make(map[catalog.Name]bool, len(s.Tables))
		for _, t := range s.Tables {
			subscribed[t.Name] = true
		}
		maps.DeleteFunc(a.tables, func(name catalog.Name, e *errand) bool {
			return e.differs != nil && !subscribed[name] || l.pub.snap.Table(name) == nil || !l.pair.Filter.Admits(name.Schema, name.Name)
		})
		l.rows.unsaved = l.rows.unsaved || len(a.tables) < before
	}
	l.rememberRows()
}

func (l *loop) rememberRows() {
	if !l.rows.unsaved {
		return
	}
	l.memory.Rows = store.RowMemory{Layouts: maps.Clone(l.rows.layouts), Links: map[string]store.LinkRows{}}
	for link, a := range l.rows.agendas {
		l.memory.Rows.Links[link] = a.kept()
	}
	l.rows.unsaved, l.memoryUnsaved = false, true
}
