package monitor

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// The time between two looks at a table doubles up to lastRecheck, or to
	// recheckShare times what a look takes if that is more.
	lastRecheck, recheckShare = 5 * time.Minute, 100
	// maxFailures is how often a table that is not known to differ is tried.
	maxFailures = 8
	// maxStretch bounds how often a budget is doubled.
	maxStretch = 12
	// conflictPause is the least time between two comparisons that conflicts set off.
	conflictPause = 10 * time.Minute
)

// agenda says which tables of a link are to have their rows compared, and when.
// It does no I/O and reads no clock.
type agenda struct {
	tables map[catalog.Name]*errand
	// conflicts is the count that has been dealt with, and conflictsAt when.
	conflicts   *int64
	conflictsAt time.Time
	// unread has the tables that were given up on and not compared since, and
	// says of each whether that was on the schedule.
	unread map[catalog.Name]bool
}

// errand is a table on an agenda.
type errand struct {
	// doubted and scheduled say why it is due. Any sample of it settles both.
	doubted, scheduled bool
	// differs is set from a comparison that finds a difference, until a whole one finds none.
	differs   *diff.RowReport
	notBefore time.Time
	// altered is set if it was rewritten after its comparison began.
	altered         bool
	looks, failures int
	// stretch counts the doublings of its budget. Only a table that differs gets
	// them, while its samples find nothing.
	stretch int
}

func newAgenda(kept store.LinkRows) *agenda {
	a := &agenda{tables: map[catalog.Name]*errand{}, conflicts: kept.Conflicts, unread: map[catalog.Name]bool{}}
	for _, name := range kept.Due {
		a.errand(name).doubted = true
	}
	for _, report := range kept.Differing {
		a.errand(report.Table).differs = &report
	}
	for _, name := range kept.Unscheduled {
		a.unread[name] = true
	}
	return a
}

// kept returns what must outlast a restart.
func (a *agenda) kept() store.LinkRows {
	kept := store.LinkRows{Conflicts: a.conflicts}
	for _, name := range slices.SortedFunc(maps.Keys(a.tables), catalog.Name.Compare) {
		if a.tables[name].doubted {
			kept.Due = append(kept.Due, name)
		}
		if report := a.tables[name].differs; report != nil {
			kept.Differing = append(kept.Differing, *report)
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(a.unread), catalog.Name.Compare) {
		if a.unread[name] {
			kept.Unscheduled = append(kept.Unscheduled, name)
		}
	}
	return kept
}

func (a *agenda) errand(name catalog.Name) *errand {
	if a.tables[name] == nil {
		a.tables[name] = &errand{}
	}
	return a.tables[name]
}

// rewrite notes one, and puts the comparison off until the migration may be over.
func (a *agenda) rewrite(name catalog.Name, until time.Time) {
	e := a.errand(name)
	*e = errand{doubted: true, scheduled: e.scheduled, differs: e.differs, notBefore: until, altered: true}
}

// count takes the subscription's count of conflicts, and reports whether that
// calls for a comparison now. A lower count has been reset in between.
func (a *agenda) count(conflicts int64, now time.Time) bool {
	switch {
	case a.conflicts == nil || conflicts == 0:
		a.conflicts = &conflicts
	case conflicts != *a.conflicts && now.Sub(a.conflictsAt) >= conflictPause:
		a.conflicts, a.conflictsAt = &conflicts, now
		return true
	}
	return false
}

// hurry makes the tables that differ due now.
func (a *agenda) hurry() {
	for _, e := range a.tables {
		if e.differs != nil && !e.doubted {
			e.notBefore, e.looks = time.Time{}, 0
		}
	}
}

// take returns the tables to compare now, and how often to double the budget for
// them. A table that gets more than the others is compared alone, after them.
func (a *agenda) take(now time.Time, held map[catalog.Name]bool) (tables map[catalog.Name]bool, stretch int) {
	var long *errand
	var longName catalog.Name
	tables = map[catalog.Name]bool{}
	for name, e := range a.tables {
		switch {
		case held[name] || now.Before(e.notBefore):
		case e.stretch == 0:
			tables[name], e.altered = true, false
		case long == nil || e.notBefore.Before(long.notBefore):
			long, longName = e, name
		}
	}
	if long == nil || len(tables) > 0 {
		return tables, 0
	}
	long.altered = false
	return map[catalog.Name]bool{longName: true}, long.stretch
}

// accept takes in the comparison of some tables. pause is the time until a
// second look. It returns the reports of the tables that it gives up on, unless
// it has returned those before.
func (a *agenda) accept(job *rowJob, now time.Time, pause time.Duration) (givenUp []diff.RowReport) {
	byName, progress := map[catalog.Name]diff.RowReport{}, false
	for _, r := range job.reports {
		byName[r.Table] = r
		progress = progress || r.Unchecked == "" && a.tables[r.Table] != nil && a.tables[r.Table].differs == nil
	}
	for _, name := range slices.SortedFunc(maps.Keys(job.tables), catalog.Name.Compare) {
		e := a.tables[name]
		if e == nil || e.altered {
			continue
		}
		r, mirrored := byName[name]
		e.learn(r, job.took >= job.budget)
		if r.Unchecked != "" && !progress { // else it may only have had no turn
			e.failures++
		}
		switch told, known := a.unread[name]; {
		case !mirrored || r.Unchecked == "":
			delete(a.unread, name)
			e.doubted, e.scheduled, e.failures = false, false, 0
		case denied(r) || e.failures >= maxFailures:
			if !known || e.scheduled && !told {
				a.unread[name], givenUp = e.scheduled, append(givenUp, r)
			}
			e.doubted, e.scheduled = false, false
		}
		e.notBefore, e.looks = now.Add(min(pause<<min(e.looks, maxStretch), max(lastRecheck, recheckShare*job.took))), e.looks+1
		if e.differs == nil && !e.doubted && !e.scheduled {
			delete(a.tables, name)
		}
	}
	return givenUp
}

func denied(r diff.RowReport) bool { return strings.Contains(r.Unchecked, peek.ErrDenied.Error()) }

func differing(r diff.RowReport) bool { return r.Missing+r.Extra+r.Changed > 0 }

// learn lets only a comparison of every row take back what an earlier one found.
func (e *errand) learn(r diff.RowReport, outOfTime bool) {
	complete := r.Whole && !r.AtLeast && r.Unchecked == ""
	r.Unchecked = ""
	switch old := e.differs; {
	case complete && !differing(r):
		e.differs, e.stretch = nil, 0
	case complete || old == nil && differing(r):
		e.differs = &r
	case old != nil && differing(r):
		merged := *old
		merged.Missing, merged.Extra, merged.Changed = max(old.Missing, r.Missing), max(old.Extra, r.Extra), max(old.Changed, r.Changed)
		merged.AtLeast, merged.Columns = true, map[string]int64{}
		for _, columns := range []map[string]int64{old.Columns, r.Columns} {
			for name, n := range columns {
				merged.Columns[name] = max(merged.Columns[name], n)
			}
		}
		e.differs, e.stretch = &merged, 0
	case old != nil && outOfTime:
		e.stretch = min(e.stretch+1, maxStretch)
	}
}
