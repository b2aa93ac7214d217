package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/report"
)

// maxRounds bounds how often one run plans. Each renamed table in the backlog can take a round.
const maxRounds = 500

// The reasons for which a run changes nothing, or no more.
var (
	ErrChanged  = errors.New("the catalogs have changed since the plan was made")
	ErrDeclined = errors.New("the plan was not confirmed")
)

// Options say how a plan is carried out.
type Options struct {
	// Hazardous allows the steps that have a [repair.Hazard].
	Hazardous bool
	// PlanID, if set, is what the first plan's must be.
	PlanID string
	// Forget drops what earlier runs have left to do.
	Forget bool
	// A statement waits for a lock for LockTimeout, and is tried Retries more times.
	LockTimeout time.Duration
	Retries     int
	// Patience is how long a subscriber that lives may stand still.
	Patience time.Duration
	// ShowValues leaves values of rows in PostgreSQL's errors.
	ShowValues bool
	// Confirm, if set, is asked before any step is run that it has not yet seen.
	Confirm func(report.Repair) bool
	// Say, if set, is told what is going on, and Progress how far a backfill has come.
	Say      func(line string)
	Progress func(table string, done, total int64)
}

type run struct {
	*session
	Options
	done      []report.Deed
	confirmed map[string]bool
}

// Run repairs the links, and returns what it did and what is left. The target must
// have a state. With an error, the result has only the steps that were run.
func Run(ctx context.Context, target Target, options Options) (report.Repair, error) {
	r := &run{session: newSession(target), Options: options, confirmed: map[string]bool{}}
	r.writing = true
	defer r.close()
	last, err := r.rounds(ctx)
	if err != nil {
		return report.Repair{Deeds: r.done}, err
	}
	result := r.report(last)
	result.Applied, result.Hazardous, result.Deeds = true, r.Hazardous, r.done
	for _, site := range last.sites {
		result.Saved = append(result.Saved, site.journal.files...)
	}
	for _, out := range last.outcomes {
		if len(r.done) == 0 || len(out.Links) == 0 {
			continue
		}
		proofs, err := monitor.Prove(ctx, out, r.State, monitor.ProofOptions{ShowValues: r.ShowValues})
		if result.Verifications = append(result.Verifications, proofs...); err != nil {
			result.Check.Notes = append(result.Check.Notes, fmt.Sprintf("The repair of %s could not be verified: %s.", out.Pair.Name, err))
		}
	}
	return result, nil
}

// rounds returns the first round in which nothing more can be done. Rows are
// compared in the first, and again once the rest is repaired.
func (r *run) rounds(ctx context.Context) (round, error) {
	seen := map[string]bool{}
	for n, withRows := 0, true; n < maxRounds; n++ {
		current, err := r.begin(ctx, n, withRows)
		if err != nil {
			return current, err
		}
		runnable := current.Runnable(r.Hazardous)
		sign := signature(current, runnable)
		if withRows = len(runnable) == 0 || seen[sign]; withRows && (current.withRows || r.Rows == nil) {
			return current, nil
		} else if withRows {
			continue
		}
		if !r.confirm(current, runnable) {
			return current, ErrDeclined
		}
		switch err := r.pass(ctx, current, runnable); {
		case errors.Is(err, ErrChanged) && len(r.done) > 0:
			r.say("The catalogs have changed meanwhile, so the rest is planned again.")
		case err != nil:
			return current, err
		default:
			seen[sign] = true
		}
	}
	return round{}, fmt.Errorf("the links still need repair after %d plans: are their schemas changing all the time?", maxRounds)
}

// begin plans a round, and records its findings while the backlog still shows them.
func (r *run) begin(ctx context.Context, n int, withRows bool) (round, error) {
	current, err := r.plan(ctx, withRows)
	if n == 0 && r.Forget && err == nil {
		for _, site := range current.sites {
			site.journal.Owed, site.journal.Filled = nil, nil
		}
		current, err = r.plan(ctx, withRows)
	}
	if err != nil {
		return current, err
	}
	if n == 0 && r.PlanID != "" && !strings.EqualFold(r.PlanID, current.id()) {
		return current, ErrChanged
	}
	for i, site := range current.sites {
		if site.journal.Owed = current.Links[i].Owed; !slices.ContainsFunc(site.journal.Owed, func(s repair.Step) bool { return s.Do.Action == diff.Backfill }) {
			site.journal.Filled = nil
		}
		if err := site.journal.write(); err != nil {
			return current, err
		}
	}
	for _, out := range current.outcomes {
		// A stand-in's findings are none of the link's.
		if !slices.ContainsFunc(current.Links, func(l repair.Link) bool { return l.Name == out.Pair.Name && l.Parked() }) {
			r.mind(monitor.Note(ctx, out, r.State))
		}
	}
	return current, nil
}

// mind tells of a failure to keep the record, which is no reason to leave a link halted.
func (r *run) mind(err error) {
	if err != nil {
		r.say("The incident's record is incomplete: %s.", err)
	}
}

// signature is the same for two rounds if the first has brought nothing about.
func signature(current round, runnable []repair.Step) string {
	var b strings.Builder
	for _, step := range runnable {
		fmt.Fprintln(&b, step.Link, step.Key())
	}
	for _, link := range current.Links {
		for _, f := range link.Findings {
			if f.Transaction != nil {
				fmt.Fprintln(&b, f.ID, f.Transaction.LSN)
			}
		}
	}
	return b.String()
}

func (r *run) confirm(current round, runnable []repair.Step) bool {
	news := false
	for _, step := range runnable {
		key := fmt.Sprint(current.sites[step.Link].journal.dir, step.Key(), step.SQL)
		news, r.confirmed[key] = news || !r.confirmed[key] && step.Do.Action != diff.Wait, true
	}
	if !news || r.Confirm == nil {
		return true
	}
	plan := r.report(current)
	plan.Hazardous = r.Hazardous
	return r.Confirm(plan)
}

func (r *run) say(format string, args ...any) {
	if r.Say != nil {
		r.Say(fmt.Sprintf(format, args...))
	}
}
