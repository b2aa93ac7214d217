package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/report"
)

// errStalled means that a step cannot be done until the subscription runs, which a new plan may bring about.
var errStalled = errors.New("the subscription is not applying changes")

// refused is a step's failure that leaves the run able to go on.
type refused struct{ error }

// pass goes once through a plan.
type pass struct {
	*run
	round
	gate repair.Gate
	// stalled has the links on which nothing more is done in this pass.
	stalled map[int]bool
}

func (r *run) pass(ctx context.Context, current round, runnable []repair.Step) error {
	p := &pass{run: r, round: current, gate: repair.Gate{Hazardous: r.Hazardous}, stalled: map[int]bool{}}
	busy := map[int]bool{}
	for _, step := range runnable {
		busy[step.Link] = true
	}
	for link := range busy {
		if err := current.sites[link].unchanged(ctx); err != nil {
			return err
		}
	}
	rest := current.Steps
	for _, group := range repair.Groups(current.Steps) {
		rest = rest[len(group):]
		if link := group[0].Link; !busy[link] || p.stalled[link] || p.gate.Refusal(group) != "" {
			if group[0].Do.Action != diff.Wait {
				p.gate.Hold(group)
			}
		} else if err := p.carryOut(ctx, group, rest); err != nil {
			p.unpark(ctx, group[0], rest)
			return err
		}
	}
	return nil
}

// unpark gives tables their names back when the refresh that they were parked for ends the run.
func (p *pass) unpark(ctx context.Context, failed repair.Step, rest []repair.Step) {
	if failed.Phase != repair.Release || failed.Do.Action != diff.RefreshWithoutCopy {
		return
	}
	for _, group := range repair.Groups(rest) {
		if rest = rest[len(group):]; group[0].Link == failed.Link && group[0].Unparks() {
			// If this fails too, the next run does it.
			_ = p.carryOut(ctx, group, rest)
		}
	}
}

// unchanged fails if someone else has changed the catalogs since they were sealed.
func (s *site) unchanged(ctx context.Context) error {
	if s.seal == "" {
		return nil
	}
	file, err := s.read(ctx)
	if err == nil && sealOf(file) != s.seal {
		return ErrChanged
	}
	s.seal = ""
	return err
}

// carryOut runs a group, and records how that went. rest are the steps after it.
func (p *pass) carryOut(ctx context.Context, group, rest []repair.Step) error {
	first, site := group[0], p.sites[group[0].Link]
	title := site.link.Title()
	if first.Phase == repair.Release && first.Do.Action != diff.RenameTable {
		// A stand-in must not stay in its table's place because of an interrupt.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*time.Minute)
		defer cancel()
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	if len(first.SQL) > 0 {
		if err := site.unchanged(ctx); err != nil {
			return err
		}
	}
	for _, step := range group {
		p.say("%s: %s", title, report.StepLine(step))
	}
	if err := site.journal.log(title, "began", "", group); err != nil {
		return err
	}
	began := time.Now()
	owed, renamed := repair.Renamed(owedAfter(site.journal.Owed, group, rest), group)
	detail, culprit, err := p.perform(ctx, site, group, owed)
	deed := report.Deed{Link: title, Steps: group, At: began.UTC(), Took: time.Since(began), Detail: detail}
	pgErr := pgerr.Refusal(err)
	_, mild := errors.AsType[refused](err)
	switch {
	case err == nil:
		p.succeeded(ctx, site, group)
		p.stalled[first.Link] = renamed // the rest of the plan has the old name
	case ctx.Err() != nil:
		return errInterrupted
	case errors.Is(err, ErrChanged):
		return cmp.Or(site.journal.log(title, "failed", err.Error(), group), ErrChanged)
	case errors.Is(err, errStalled):
		deed.Failure = err.Error()
		p.stall(group)
	case mild || pgErr != nil:
		deed.Failure = pgerr.Explain(err, p.ShowValues)
		attempt := repair.Attempt{Failure: deed.Failure + "."}
		if pgErr != nil {
			attempt.Obstacle = obstacle(pgErr)
			attempt.Unfit = attempt.Obstacle == "" && unfit(pgErr)
		}
		site.tried[group[culprit].Key()] = attempt
		p.gate.Hold(group)
	default:
		_ = site.journal.log(title, "failed", pgerr.Explain(err, false), group) // the first error matters more
		return fmt.Errorf("%s: %s: %s", title, report.StepLine(first), pgerr.Explain(err, p.ShowValues))
	}
	p.done = append(p.done, deed)
	if err != nil {
		p.say("%s: not done: %s", title, deed.Failure)
		return site.journal.log(title, "failed", pgerr.Explain(err, false), group)
	}
	if detail != "" {
		p.say("%s: %s", title, detail)
	}
	return site.journal.log(title, "done", detail, group)
}

// perform leaves the journal with what is owed once the group is done. culprit is
// the step that an error is from.
func (p *pass) perform(ctx context.Context, site *site, group, owed []repair.Step) (detail string, culprit int, err error) {
	step := group[0]
	switch step.Do.Action {
	case diff.Wait:
		detail, err = p.wait(ctx, site, step)
		return detail, 0, err
	case diff.Backfill, diff.DeleteConflicts, diff.RefreshSubscription, diff.RefreshWithoutCopy:
	default:
		return p.transact(ctx, site, group, owed)
	}
	// These are no single transaction, so what follows is owed from their start.
	if site.journal.Owed = owed; step.Owed() {
		site.journal.Owed = append([]repair.Step{step}, owed...)
	}
	if err := site.journal.write(); err != nil {
		return "", 0, err
	}
	switch step.Do.Action {
	case diff.Backfill:
		detail, err = p.backfill(ctx, site, step)
	case diff.DeleteConflicts:
		detail, err = p.deleteConflicts(ctx, site, step)
	default:
		err = p.refresh(ctx, site, step)
	}
	if err != nil {
		return "", 0, err
	}
	site.journal.Owed = owed
	return detail, 0, site.journal.write()
}

// owedAfter returns what is owed once a group has run: what was before, and the
// later steps of the findings whose repair it begins.
func owedAfter(before, group, rest []repair.Step) []repair.Step {
	among := func(steps []repair.Step, step repair.Step) bool {
		return slices.ContainsFunc(steps, func(s repair.Step) bool { return s.Key() == step.Key() })
	}
	var owed []repair.Step
	for _, later := range repair.Groups(rest) {
		begun := group[0].Do.Action != diff.EnableSubscription && slices.ContainsFunc(group, later[0].Serves)
		joined := false
		for _, step := range later {
			if step.Link == group[0].Link && step.Owed() && (begun || among(before, step)) {
				step.Joined, joined = joined, true
				owed = append(owed, step)
			}
		}
	}
	held := slices.DeleteFunc(slices.Clone(before), func(s repair.Step) bool { return among(group, s) || among(owed, s) })
	return append(held, owed...)
}

func (p *pass) succeeded(ctx context.Context, site *site, group []repair.Step) {
	if slices.ContainsFunc(group, func(s repair.Step) bool { return s.Do.Action == diff.DropConstraint }) {
		// That may have been in another step's way too.
		maps.DeleteFunc(site.tried, func(_ repair.Key, a repair.Attempt) bool { return a.Obstacle == repair.ForeignKeys })
	}
	for _, step := range group {
		if site.tried[step.Key()] = (repair.Attempt{}); step.Do.Action != diff.Wait {
			p.mind(p.State.Repairing(ctx, step.Findings, report.StepLine(step), time.Now()))
		}
	}
}

// stall ends the pass for a link. Where the wait was for older changes to drain, the
// finding at which the subscription has stopped can go on: nothing older is left.
func (p *pass) stall(group []repair.Step) {
	switch step := group[0]; step.Phase {
	case repair.Drain:
		stops := p.Links[step.Link].StopsAt()
		step.Findings = slices.DeleteFunc(slices.Clone(step.Findings), func(id diff.ID) bool { return slices.Contains(stops, id) })
		p.gate.Hold([]repair.Step{step})
	case repair.Release:
		p.gate.Hold(group)
	default:
		p.stalled[step.Link] = true
	}
}

// unfit tells the errors that the table's rows or types cause.
func unfit(err *pgconn.PgError) bool {
	const cannotCoerce, datatypeMismatch = "42846", "42804"
	return strings.HasPrefix(err.Code, "22") || strings.HasPrefix(err.Code, "23") || err.Code == cannotCoerce || err.Code == datatypeMismatch
}

// obstacle says what a step has failed on, where that is not the rows.
func obstacle(err *pgconn.PgError) repair.Obstacle {
	const undefinedFunction, ambiguousFunction, hasDependents = "42883", "42725", "2BP01"
	switch {
	case err.Routine == "ATAddForeignKeyConstraint" || err.Routine == "ri_ReportViolation" || err.Code == hasDependents:
		return repair.ForeignKeys
	case err.Routine == "check_new_partition_bound":
		return repair.Partitions
	case err.Routine == "ResolveOpClass":
		return repair.Indexes
	case err.Code == undefinedFunction || err.Code == ambiguousFunction:
		return repair.Expressions
	}
	return ""
}
