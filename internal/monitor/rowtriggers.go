package monitor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/replication"
)

// noticeRewrites reads the layouts of each side whose catalog has changed, and
// reports whether they are up to date.
func (l *loop) noticeRewrites(ctx context.Context) bool {
	if !l.applied.Rows.Triggered {
		return true
	}
	for _, s := range l.given() {
		if !s.mark.Differs(l.rows.marks[s.side]) {
			continue
		}
		now, err := s.layouts(ctx)
		if err != nil {
			l.log.Debug("rewrites could not be looked for", "side", s.side, "error", err)
			return false
		}
		before := l.rows.layouts[s.side]
		l.rows.layouts[s.side], l.rows.marks[s.side] = now, s.mark
		l.rows.unsaved = l.rows.unsaved || !maps.Equal(before, now)
		if names := rewritten(s.snap, before, now); len(names) > 0 {
			l.doubt(s.side, names)
		}
	}
	return true
}

func (l *loop) doubt(side diff.Side, names map[catalog.Name]bool) {
	until := time.Now().Add(max(l.rowPause(), l.applied.Grace))
	for _, link := range l.outcome.Links {
		n := 0
		for _, m := range link.Mirrors() {
			if names[m.To.Name] {
				l.rows.agenda(link.Title()).rewrite(m.To.Name, until)
				n++
			}
		}
		if n > 0 {
			l.log.Info("old rows may have been rewritten, and will be compared", "link", link.Title(), "side", side, "tables", n)
		}
	}
}

// noticeConflicts doubts all of a link's tables, as the counters name none. While
// it is halted they rise with each attempt, so they count once it runs again.
func (l *loop) noticeConflicts(link *Link, now time.Time) {
	v, a := l.vitals[link.Title()], l.rows.agenda(link.Title())
	if !l.applied.Rows.Triggered || v == nil || v.health.State == "" || a.conflicts != nil && !flows(link) {
		return
	}
	var conflicts int64
	for n := range maps.Values(v.health.Reading.Subscriber.Conflicts) {
		conflicts += n
	}
	before := a.conflicts
	if a.count(conflicts, now) {
		l.log.Info("conflicts were counted, so rows will be compared", "link", link.Title(), "conflicts", conflicts)
		for _, m := range link.Mirrors() {
			a.errand(m.To.Name).doubted = true
		}
	}
	l.rows.unsaved = l.rows.unsaved || before == nil || *before != *a.conflicts
}

func (l *loop) noticeSchedule(now time.Time) {
	if schedule := l.applied.Rows.Schedule; schedule != nil && now.Before(schedule.Next(l.rows.scheduledAt)) {
		return
	}
	if l.rows.scheduledAt = now; l.applied.Rows.Schedule == nil {
		return
	}
	for _, link := range l.outcome.Links {
		for _, m := range link.Mirrors() {
			l.rows.agenda(link.Title()).errand(m.To.Name).scheduled = true
		}
	}
}

// flows reports whether a link's subscriber can be expected to catch up. The
// tables of a planned link have yet to be copied.
func flows(link *Link) bool {
	running := []replication.State{replication.Idle, replication.Flowing}
	return link.Health != nil && slices.Contains(running, link.Health.State) && !explained(link.Findings)
}

// awaitingRepair returns the tables on which any write would halt. A column that
// the subscriber has yet to get would be left out of their comparison.
func awaitingRepair(link *Link) map[catalog.Name]bool {
	tables := map[catalog.Name]bool{}
	for i := range link.Findings {
		if f := &link.Findings[i]; f.Impact == diff.Halts && f.When == diff.AnyWrite {
			tables[f.Object.Table()] = true
		}
	}
	return tables
}
