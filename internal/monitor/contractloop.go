package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/schedule"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// secondLook is the pause before a promise that could not be checked is tried again. Only then is that news.
	secondLook = 2 * time.Second
	// brokenRecheck is how often contracts are checked while one is broken, whatever the schedule.
	brokenRecheck = time.Minute
	// contractShare keeps checks that no schedule asked for to one part in so many of the time.
	contractShare = 10
)

// contractWatch runs a pair's contracts' SQL beside the loop.
type contractWatch struct {
	checks, shadows routine
	// job is the one under way, or nil.
	job *contractJob
	// marks are the catalogs' when the last job began.
	marks [2]catalog.Mark
	// restAt is when the last job has had its share of the time.
	restAt time.Time
	// skipped are the findings of missing tables and columns that stood when the latest check began.
	skipped []diff.ID
}

// outdated reports whether a table or column is back that the latest check had to pass over.
func (w *contractWatch) outdated(findings []diff.Finding) bool {
	now := missing(findings)
	return slices.ContainsFunc(w.skipped, func(id diff.ID) bool { return !slices.Contains(now, id) })
}

func missing(findings []diff.Finding) (ids []diff.ID) {
	for i := range findings {
		if incident.Missing(&findings[i]) {
			ids = append(ids, findings[i].ID)
		}
	}
	return ids
}

// routine is one kind of job: its latest result, and when it runs again.
type routine struct {
	result contract.Result
	// settled is set once the result can be trusted to be whole, and looking while a new doubt awaits its second look.
	settled, looking bool
	ranAt            time.Time
	// againAt, if set, calls for a run besides the schedule.
	againAt time.Time
	// doubts are the open findings of the last run.
	doubts []diff.ID
}

func (e *routine) due(s *schedule.Schedule, now time.Time) bool {
	return e.ranAt.IsZero() || !e.againAt.IsZero() && !now.Before(e.againAt) || s != nil && !now.Before(s.Next(e.ranAt))
}

func (e *routine) begin(now time.Time) { e.ranAt, e.againAt = now, time.Time{} }

// again calls for a run, unless a reload during the last one has called for it already.
func (e *routine) again(at time.Time) {
	if e.againAt.IsZero() {
		e.againAt = at
	}
}

// accept takes in a result. A doubt that is new, as from a passing lock, has to
// show twice, and until then what was known stays.
func (e *routine) accept(r contract.Result, rest time.Duration, now time.Time) {
	before, pause := e.doubts, secondLook
	if e.looking { // doubts that come and go must not keep the servers busy
		pause = max(pause, rest)
	}
	e.doubts = nil
	for _, f := range r.Findings {
		if f.Impact == diff.Open {
			e.doubts = append(e.doubts, f.ID)
		}
	}
	isNew := func(id diff.ID) bool { return !slices.Contains(before, id) }
	if e.looking = slices.ContainsFunc(e.doubts, isNew); e.looking {
		known := slices.DeleteFunc(slices.Clone(r.Findings), func(f diff.Finding) bool { return f.Impact == diff.Open && isNew(f.ID) })
		r.Findings = append(slices.DeleteFunc(slices.Clone(e.result.Findings), func(old diff.Finding) bool {
			return slices.ContainsFunc(known, func(f diff.Finding) bool { return f.ID == old.ID })
		}), known...)
		e.result = r
		e.again(now.Add(pause))
		return
	}
	if e.result, e.settled = r, true; len(r.Findings) > 0 {
		e.again(now.Add(max(brokenRecheck, rest)))
	}
}

// contractJob is one run. It has connections and snapshots of its own.
type contractJob struct {
	pair          config.Pair
	contracts     []*contract.Contract
	check, shadow bool
	// site and skipped are the loop's when the job began.
	site    contract.Site
	skipped []diff.ID
	cancel  context.CancelFunc

	// done is closed once the rest is set.
	done              chan struct{}
	checked, shadowed contract.Result
	took              time.Duration
	err               error
}

func (j *contractJob) run(ctx context.Context, state *store.Store) {
	began := time.Now()
	defer func() {
		if r := recover(); r != nil {
			j.err = internalError(r)
		}
		j.took = time.Since(began)
		j.cancel()
		close(j.done)
	}()
	run, contracts, err := Visit(ctx, j.pair, state, j.contracts)
	if j.err = err; err != nil {
		return
	}
	defer run.Close()
	if j.shadow {
		earlier, err := Shadows(ctx, run.Site, state)
		var shadows []meaning.Shadowed
		if shadows, j.shadowed = meaning.Shadow(ctx, run, contracts, earlier, began); err == nil {
			err = KeepShadows(ctx, run.Site, state, contracts, shadows)
		}
		if err != nil {
			j.shadowed.Notes = append(j.shadowed.Notes, "The shadow comparison could not be stored: "+err.Error())
		}
	}
	if j.check {
		j.checked = runSQL(ctx, run, contracts, state)
	}
}

// followContracts reads the files again if they have changed, and reports whether it did.
func (l *loop) followContracts() bool {
	if !l.binder.loaded || !l.binder.changed(func() string { return contract.Stamp(l.pair.Contracts...) }) {
		return false
	}
	l.binder.load(l.pair.Contracts)
	w := &l.contracts
	if w.job != nil {
		w.job.cancel()
	}
	// What was broken does not look mended while the new files wait for their turn.
	*w = contractWatch{checks: routine{result: w.checks.result}, shadows: routine{result: w.shadows.result}}
	l.log.Info("read the contracts again", "contracts", len(l.binder.contracts), "faults", len(l.binder.faults))
	return true
}

// withContracts returns the outcome with the latest results of the contracts' SQL.
func (l *loop) withContracts(out Outcome) Outcome {
	w := &l.contracts
	if out.held.pending {
		shadowing := l.applied.ShadowSchedule != nil
		if out.addTraced(w.checks.result); shadowing {
			out.addTraced(w.shadows.result)
		}
		out.held.pending = !w.checks.settled || shadowing && !w.shadows.settled || w.outdated(out.Findings)
		out.held.shadowed = shadowing
	}
	return out
}

// tendContracts takes in a job that has ended, and starts one that is due.
func (l *loop) tendContracts(ctx context.Context) {
	w, now := &l.contracts, time.Now()
	if w.job != nil {
		select {
		case <-w.job.done:
			l.acceptContracts(now)
		default:
		}
		return
	}
	if !l.binder.loaded || l.dirty || !l.failingSince.IsZero() || len(l.outcome.Links) == 0 {
		return
	}
	changed := l.pub.readAt.Differs(w.marks[0]) || l.sub.readAt.Differs(w.marks[1]) || w.outdated(l.outcome.Findings)
	job := &contractJob{
		pair: l.pair, site: l.outcome.held.site, contracts: l.binder.contracts, done: make(chan struct{}),
		check:  w.checks.due(l.applied.ContractSchedule, now) || changed && !now.Before(w.restAt),
		shadow: l.applied.ShadowSchedule != nil && w.shadows.due(l.applied.ShadowSchedule, now),
	}
	if job.check {
		w.checks.begin(now)
		w.marks, job.skipped = [2]catalog.Mark{l.pub.readAt, l.sub.readAt}, missing(l.outcome.Findings)
	}
	if job.shadow {
		w.shadows.begin(now)
	}
	if job.check || job.shadow {
		ctx, cancel := context.WithCancel(ctx)
		w.job, job.cancel = job, cancel
		l.helpers.Go(func() { defer l.pub.shared.jobs.take(ctx)(); job.run(ctx, l.store) })
	}
}

func (l *loop) acceptContracts(now time.Time) {
	w := &l.contracts
	job := w.job
	w.job, w.restAt = nil, now.Add(contractShare*job.took)
	if job.err != nil {
		l.log.Warn("the contracts could not be checked; trying again", "error", job.err)
		job.checked = notRun(job.site, job.contracts, job.err)
		job.shadowed = job.checked
	}
	if job.check {
		w.checks.accept(job.checked, contractShare*job.took, now)
		// What was known is kept until the second look, and so is what it lacks.
		if !w.checks.looking {
			w.skipped = nil
		}
		w.skipped = append(w.skipped, job.skipped...)
	}
	if job.shadow {
		w.shadows.accept(job.shadowed, contractShare*job.took, now)
	}
	l.log.Debug("ran the contracts", "took", job.took, "findings", len(job.checked.Findings)+len(job.shadowed.Findings))
	l.dirty, l.probeAt = true, now
}

// notRun keeps a job that got no connections, as at a role's limit, from leaving the last result to stand.
func notRun(site contract.Site, contracts []*contract.Contract, err error) (r contract.Result) {
	for _, c := range contract.Checked(contracts) {
		r.Findings = append(r.Findings, site.Unchecked(contract.Subject{Contract: c}, contract.Place{},
			"Its SQL was not run: "+err.Error()+".", "Contracts take connections of their own: see that the role may have them."))
	}
	return r
}
