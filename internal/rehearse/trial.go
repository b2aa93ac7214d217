package rehearse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/repair/apply"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rows"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/twin"
)

// mutation is a write that may set a finding off.
type mutation interface {
	// String names it, with no value of a real row.
	fmt.Stringer
	// commit makes it on the twin's publisher. refusal is PostgreSQL's, for want of a replica identity.
	commit(ctx context.Context, t *trial) (refusal string, err error)
}

// unfit is why a mutation could not be made. It holds no value of a row.
type unfit string

func (u unfit) Error() string { return string(u) }

// trial is one mutation on a stage of its own, with a state of its own.
type trial struct {
	*rehearsal
	*twin.Stage
	subject diff.Finding
	dir     string
	state   *store.Store
}

// try rehearses the first of the subjects, and answers for the others that the same mutation sets off.
func (r *rehearsal) try(ctx context.Context, subjects []diff.Finding) (report.Rehearsals, error) {
	f := subjects[0]
	link := r.link(f)
	if link == nil || f.Object.Table().IsZero() {
		return report.Rehearsals{resultFor(f, report.NotReproduced, "It is not about a table of a running link, and a twin copies no more than those.")}, nil
	}
	var mutations []mutation
	var reasons []string
	if f.Transaction != nil && f.Impact == diff.Halts {
		failed, err := capture(ctx, r.out.Pair, link, *f.Transaction)
		if reason, ok := errors.AsType[unfit](err); ok {
			reasons = append(reasons, string(reason))
		} else if err != nil {
			return nil, err
		} else {
			mutations = append(mutations, failed)
		}
	}
	for _, m := range append(mutations, madeUpFor(link, f)) {
		results, err := r.stage(ctx, subjects, m)
		reason, ok := errors.AsType[unfit](err)
		if !ok {
			return results, err
		}
		reasons = append(reasons, string(reason))
	}
	return report.Rehearsals{resultFor(f, report.NotReproduced, strings.Join(reasons, " "))}, nil
}

func (r *rehearsal) stage(ctx context.Context, subjects []diff.Finding, m mutation) (results report.Rehearsals, err error) {
	t := &trial{rehearsal: r, subject: subjects[0]}
	var quiet []catalog.Name
	for _, f := range r.out.All() {
		if f.Impact == diff.Halts && !f.Object.Table().IsZero() {
			quiet = append(quiet, f.Object.Table())
		}
	}
	if t.Stage, err = r.twin.Deal(ctx, twin.Rows{Quiet: quiet}); err != nil {
		return nil, err
	}
	if err := t.SetEnabled(ctx, true); err != nil {
		return nil, err
	}
	if t.dir, err = os.MkdirTemp("", "schemalag-rehearsal-"); err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(t.dir) }()
	if t.state, err = store.Open(ctx, t.dir); err != nil {
		return nil, err
	}
	defer func() { _ = t.state.Close() }()

	symptom, shown, err := t.reproduce(ctx, m, subjects)
	if err != nil {
		return nil, err
	}
	repaired, err := apply.Run(ctx, apply.Target{Pairs: t.pairs(), State: t.state, StateDir: t.dir, Rows: r.target.Rows},
		apply.Options{Hazardous: r.Hazardous, LockTimeout: time.Second, Retries: 8, Patience: time.Minute, ShowValues: r.ShowValues})
	if err != nil {
		return nil, fmt.Errorf("on the twin: %w", err)
	}
	for _, f := range shown {
		result := resultFor(f, report.RehearsalFailed, "")
		result.Mutation, result.Error, result.Steps = m.String(), symptom, stepsFor(repaired, f)
		if result.Detail = t.shortfall(repaired, f); result.Detail == "" {
			if result.Outcome, result.Detail, err = t.follow(ctx, m, repaired, f); err != nil {
				return nil, err
			}
		}
		results = append(results, result)
	}
	return results, nil
}

func (t *trial) pairs() []config.Pair {
	pair := t.Pair()
	pair.Filter = t.out.Pair.Filter
	return []config.Pair{pair}
}

func (t *trial) check(ctx context.Context) monitor.Outcome {
	return monitor.Check(ctx, t.pairs(), t.state)[0]
}

func alike(f diff.Finding) func(diff.Finding) bool {
	return func(other diff.Finding) bool {
		return other.Link == f.Link && other.Rule == f.Rule && other.Object == f.Object && other.Impact.Trouble()
	}
}

// reproduce commits the mutation, and returns what went wrong, with the subjects
// that this shows. The error is [unfit] unless the first is among them.
func (t *trial) reproduce(ctx context.Context, m mutation, subjects []diff.Finding) (symptom string, shown []diff.Finding, err error) {
	var before int64
	if t.subject.Impact == diff.Diverges {
		if before, err = t.differing(ctx); err != nil {
			return "", nil, err
		}
	}
	refusal, err := m.commit(ctx, t)
	if err != nil {
		return "", nil, err
	}
	halt, err := t.Settle(ctx)
	if err != nil {
		return "", nil, err
	}
	switch impact := t.subject.Impact; {
	case impact == diff.Blocks && refusal != "":
		return refusal, subjects[:1], nil
	case impact == diff.Halts && halt != "":
		// A check needs to see the worker fail, which a busy machine can keep it from.
		for range 3 {
			found := slices.DeleteFunc(t.check(ctx).All(), func(f diff.Finding) bool { return f.Status != diff.Reproduced })
			if slices.ContainsFunc(found, alike(t.subject)) {
				shown = slices.DeleteFunc(slices.Clone(subjects), func(f diff.Finding) bool { return !slices.ContainsFunc(found, alike(f)) })
				return pgerr.Logged(halt, t.ShowValues), shown, nil
			}
		}
	case impact == diff.Diverges && halt == "":
		if after, err := t.differing(ctx); err != nil {
			return "", nil, err
		} else if after > before {
			return "no error, and other rows on the subscriber", subjects[:1], nil
		}
	}
	if halt != "" {
		return "", nil, unfit(fmt.Sprintf("The twin stopped at %s for another reason: %s.", m, pgerr.Logged(halt, t.ShowValues)))
	}
	return "", nil, unfit(fmt.Sprintf("On the twin, %s did not set it off.", m))
}

// differing counts the rows that are not alike on both sides.
func (t *trial) differing(ctx context.Context) (n int64, err error) {
	links := monitor.CheckRows(ctx, t.pairs(), nil, rows.Options{})[0].Links
	for _, link := range links {
		for _, r := range link.Rows {
			if n += r.Missing + r.Extra + r.Changed; r.Unchecked != "" && r.Table == t.subject.Object.Table() {
				return 0, unfit(fmt.Sprintf("The twin's rows of %s could not be compared: %s.", r.Table, r.Unchecked))
			}
		}
	}
	if len(links) == 0 {
		return 0, errors.New("the twin could not be read")
	}
	return n, ctx.Err()
}

func stepsFor(repaired report.Repair, f diff.Finding) (lines []string) {
	for _, deed := range repaired.Deeds {
		for _, step := range deed.Steps {
			if deed.Failure == "" && deed.Link == f.Link && step.Do.Action != diff.Wait {
				lines = append(lines, report.StepLine(step))
			}
		}
	}
	return lines
}

// shortfall says why the twin's repair is no rehearsal of the real one, or returns "".
func (t *trial) shortfall(repaired report.Repair, f diff.Finding) string {
	for _, link := range repaired.Plan.Links {
		if i := slices.IndexFunc(link.Findings, alike(f)); i >= 0 {
			for j, refusal := range repaired.Plan.Refusals(t.Hazardous) {
				if step := repaired.Plan.Steps[j]; refusal != "" && slices.Contains(step.Findings, link.Findings[i].ID) {
					return fmt.Sprintf("It is still there after the plan, which did not run: %s %s", report.StepLine(step), refusal)
				}
			}
			return "It is still there after the plan, which has no step that ends it."
		}
	}
	for _, step := range t.plan.Runnable(t.Hazardous) {
		ran := func(d report.Deed) bool {
			return d.Failure == "" && slices.ContainsFunc(d.Steps, func(s repair.Step) bool { return s.Do.SQL() == step.Do.SQL() })
		}
		// How tables join a subscription depends on the rows that they hold.
		if slices.Contains(step.Findings, f.ID) && step.Do.SQL() != "" && step.Do.Object.Name != f.Link && !slices.ContainsFunc(repaired.Deeds, ran) {
			return "The twin did not run this step of the plan: " + report.StepLine(step)
		}
	}
	return ""
}

// follow reads the mutation back. One that halted the link has crossed with the
// backlog, which the rerun oracle can tell. Any other is made again.
func (t *trial) follow(ctx context.Context, m mutation, repaired report.Repair, f diff.Finding) (report.RehearsalOutcome, string, error) {
	for _, v := range repaired.Verifications {
		switch {
		case v.Link != f.Link || v.Rule != f.Rule || v.Object != f.Object || f.Impact != diff.Halts:
		case v.Grade.Passes():
			return report.Rehearsed, "It crossed with the backlog, and reads back right: " + v.Grade.Words() + ".", nil
		case v.Grade == incident.Failed:
			return report.RehearsalFailed, v.Detail, nil
		}
	}
	if t.out.Publisher.Table(f.Object.Table()) != nil {
		return t.again(ctx, m)
	}
	halt, err := t.Settle(ctx)
	if halt != "" {
		return report.RehearsalFailed, "The twin is still halted: " + pgerr.Logged(halt, t.ShowValues) + ".", err
	}
	return report.Rehearsed, "It crossed with the backlog. Its table is gone, so there is no row to read back.", err
}

func (t *trial) again(ctx context.Context, m mutation) (report.RehearsalOutcome, string, error) {
	before, err := t.differing(ctx)
	var refusal, halt string
	if err == nil {
		refusal, err = m.commit(ctx, t)
	}
	if err == nil {
		halt, err = t.Settle(ctx)
	}
	after := before
	if err == nil && refusal+halt == "" {
		after, err = t.differing(ctx)
	}
	switch reason, ok := errors.AsType[unfit](err); {
	case ok:
		return report.RehearsalFailed, string(reason), nil
	case refusal+halt != "":
		return report.RehearsalFailed, "Made again after the plan, it fails: " + refusal + pgerr.Logged(halt, t.ShowValues) + ".", err
	case after > before:
		return report.RehearsalFailed, "Made again after the plan, it leaves other rows on the subscriber.", err
	}
	return report.Rehearsed, "Made again after the plan, it crossed, and its rows are alike on both sides.", err
}
