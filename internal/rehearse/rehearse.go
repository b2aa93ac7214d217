// Package rehearse tries a repair on a twin before it is made: it reproduces each
// failure there, applies the plan, and follows the same mutation across. The real
// servers are only read. docs/repair.md has the rules.
package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/repair"
	"github.com/schemalag/schemalag/internal/repair/apply"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

const (
	// sample is how many rows of each table the twin gets.
	sample = 20
	// maxTrials bounds the stages of one pair. Findings that one mutation sets off share a stage.
	maxTrials = 12
)

// Options say how a plan is rehearsed.
type Options struct {
	// Hazardous allows the steps that have a [repair.Hazard].
	Hazardous bool
	// ShowValues leaves values of rows in PostgreSQL's errors.
	ShowValues bool
	// Say, if set, is told what is going on.
	Say func(line string)
}

// rehearsal is that of one pair.
type rehearsal struct {
	Options
	target apply.Target
	plan   repair.Plan
	out    monitor.Outcome
	twin   *twin.Twin
}

// Run rehearses the repair of each trouble in a plan of the target, which must have a
// state. Those that pass get the grade [incident.RehearsedOnly], which closes nothing.
func Run(ctx context.Context, target apply.Target, plan repair.Plan, options Options) (all report.Rehearsals, err error) {
	all = report.Rehearsals{}
	for _, pair := range target.Pairs {
		var subjects []diff.Finding
		for _, link := range plan.Links {
			for _, f := range link.Findings {
				// A disabled subscription is how another finding has ended, or a person's doing. The twin's is enabled.
				if link.Name == pair.Name && f.Impact.Trouble() && f.Rule != "subscription-disabled" {
					subjects = append(subjects, f)
				}
			}
		}
		if len(subjects) == 0 {
			continue
		}
		r := &rehearsal{Options: options, target: target, plan: plan}
		r.out = monitor.Check(ctx, []config.Pair{pair}, target.State)[0]
		results, err := r.all(ctx, subjects)
		if err == nil {
			err = r.record(ctx, results)
		}
		if ctx.Err() != nil {
			return nil, errors.New("interrupted")
		} else if err != nil {
			return nil, fmt.Errorf("%s: rehearsing: %w", pair.Name, err)
		}
		all = append(all, results...)
	}
	return all, nil
}

func (r *rehearsal) say(format string, args ...any) {
	if r.Say != nil {
		r.Say(r.out.Pair.Name + ": " + fmt.Sprintf(format, args...))
	}
}

func (r *rehearsal) all(ctx context.Context, subjects []diff.Finding) (results report.Rehearsals, err error) {
	r.say("building the twin")
	blueprint, err := twin.Draw(ctx, r.out.Pair, sample)
	if err == nil {
		r.twin, err = twin.Build(ctx, blueprint, twin.Options{ShowValues: r.ShowValues})
	}
	obstacle := ""
	if lack, ok := errors.AsType[*twin.Unbuildable](err); ok {
		obstacle = "No twin could be built. " + lack.Reason + " " + lack.Remedy
	} else if err != nil {
		return nil, err
	} else {
		defer func() { _ = r.twin.Close() }() // its guard removes what is left
	}
	for trials := 0; len(subjects) > 0; trials++ {
		if trials == maxTrials && obstacle == "" {
			obstacle = fmt.Sprintf("One run makes at most %d trials. Choose tables with --include.", maxTrials)
		}
		done := report.Rehearsals{resultFor(subjects[0], report.NotReproduced, obstacle)}
		if obstacle == "" {
			r.say("rehearsing the repair of %s on %s", subjects[0].Rule, subjects[0].Object)
			if done, err = r.try(ctx, subjects); err != nil {
				return nil, err
			}
		}
		results = append(results, done...)
		subjects = slices.DeleteFunc(subjects, func(f diff.Finding) bool {
			return slices.ContainsFunc(done, func(d report.Rehearsal) bool { return d.Finding == f.ID })
		})
	}
	return results, nil
}

func resultFor(f diff.Finding, outcome report.RehearsalOutcome, detail string) report.Rehearsal {
	return report.Rehearsal{Finding: f.ID, Link: f.Link, Rule: f.Rule, Object: f.Object, Outcome: outcome, Detail: detail}
}

// record grades the incidents, but for those that are known to have lost rows.
func (r *rehearsal) record(ctx context.Context, results report.Rehearsals) error {
	state := r.target.State
	if err := monitor.Note(ctx, r.out, state); err != nil {
		return err
	}
	incidents, err := state.Unclosed(ctx, r.out.Pair.Name, r.out.View())
	if err != nil {
		return err
	}
	for _, in := range incidents {
		i := slices.IndexFunc(results, func(result report.Rehearsal) bool { return result.Finding == in.Finding.ID })
		if i < 0 || results[i].Outcome != report.Rehearsed || in.Lost() {
			continue
		}
		proof := incident.Proof{Grade: incident.RehearsedOnly, At: time.Now().UTC(), Detail: "On a twin, " + results[i].Mutation + " failed, and crossed after the repair."}
		if err := state.Prove(ctx, in.ID, proof); err != nil {
			return err
		}
		results[i].Incident = in.ID
	}
	return nil
}

// link returns the real link of a finding, or nil if it is gone or only planned.
func (r *rehearsal) link(f diff.Finding) *monitor.Link {
	if i := slices.IndexFunc(r.out.Links, func(l monitor.Link) bool { return l.Reader != nil && l.Title() == f.Link }); i >= 0 {
		return &r.out.Links[i]
	}
	return nil
}
