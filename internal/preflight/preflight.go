// Package preflight judges a migration before it runs, by having PostgreSQL run it
// on a twin of the link.
//
// A write can land between any two transactions, so the state after each is judged,
// and rows are written in between. What no catalog shows is found as it would be in
// production: by the twin's subscription halting, or by its rows differing at the end.
// docs/preflight.md has the rules and the limits.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/rollout"
	"github.com/schemalag/schemalag/internal/twin"
)

// Subject is one pair of databases.
type Subject struct {
	// Pair names it, and chooses its links, tables and contracts. Its DSNs are not used.
	Pair config.Pair
	// Blueprint is called when the pair's turn has come.
	Blueprint func(context.Context) (twin.Blueprint, error)
	// Sample is how many rows of each table are asked for, if that is known.
	Sample int
}

// Options say what is run, and how.
type Options struct {
	Migration rollout.Migration
	Superuser bool
	// Plan asks for a phased rollout, if a pair has no safe order.
	Plan bool
	// ShowValues leaves sampled values in PostgreSQL's errors.
	ShowValues bool
	// Say, if set, is told what is going on.
	Say func(line string)
}

// trial is the preflight of one pair.
type trial struct {
	Options
	pair      config.Pair
	originals catalog.File
	contracts []*contract.Contract
	// sampled is set if the twin was to get real rows.
	sampled bool
	// wholeSamples has the publisher's tables of which those are all that there are.
	wholeSamples map[catalog.Name]bool
	twin         *twin.Twin
	// standing has production's findings, older the twin's from before the migration, and base the twin as it then was.
	standing, older []diff.Finding
	base            monitor.Outcome
	// brokenBefore has the findings about contracts from before the migration.
	brokenBefore []diff.Finding
	seeds        seeds
	// last is the play whose stage still stands.
	last *play
}

// Run judges the migration on each pair in turn. What keeps a pair from being
// judged is a finding; an error means that the twin could not be worked.
func Run(ctx context.Context, subjects []Subject, options Options) (report.Preflight, error) {
	result := report.Preflight{Check: report.Report{Time: time.Now(), Places: map[diff.ID]report.Place{}}}
	var trials []*trial
	defer func() {
		for _, t := range trials {
			t.close()
		}
	}()
	for _, subject := range subjects {
		t := &trial{Options: options, pair: subject.Pair}
		trials = append(trials, t)
		if err := t.run(ctx, subject, &result); ctx.Err() != nil {
			return result, errors.New("interrupted")
		} else if err != nil {
			return result, fmt.Errorf("%s: %w", subject.Pair.Name, err)
		}
		if !options.Plan {
			t.close()
		}
	}
	// One pair's need for a plan is every pair's, as they share the publisher's migration.
	if options.Plan && slices.ContainsFunc(result.Orders, func(o report.Order) bool { return o.Verdict.Trouble() }) {
		for _, t := range trials {
			if t.last == nil {
				return result, fmt.Errorf("no plan was written, as %s could not be judged and the plan must cover it", t.pair.Name)
			}
			t.say("planning a phased rollout, and playing it")
			plan, err := rollout.Make(ctx, t.twin, t.last.seeds.rows(), options.Migration, t.pair.Name, t.originals)
			if err != nil {
				return result, fmt.Errorf("%s: plan the rollout: %w", t.pair.Name, err)
			}
			result.Rollouts = append(result.Rollouts, plan)
		}
	}
	return result, nil
}

func (t *trial) close() {
	if t.twin != nil {
		_ = t.twin.Close() // its guard removes what is left
		t.twin = nil
	}
}

func (t *trial) say(what string) {
	if t.Say != nil {
		t.Say(t.pair.Name + ": " + what)
	}
}

func (t *trial) run(ctx context.Context, subject Subject, result *report.Preflight) error {
	unjudged := func(f diff.Finding) error {
		result.Check.Links = append(result.Check.Links, report.Link{Name: t.pair.Name, Pair: t.pair.Name, Findings: []diff.Finding{f}})
		return nil
	}
	var err error
	if t.contracts, err = contract.LoadAll(t.pair.Contracts...); err != nil {
		return err
	}
	t.say("building the twin")
	blueprint, err := subject.Blueprint(ctx)
	if err == nil {
		t.originals, t.sampled = blueprint.Originals(), blueprint.Sampled() || subject.Sample > 0
		t.wholeSamples = blueprint.Publisher.Whole
		if before := t.judgeOriginals(ctx); before != nil && len(before.Links) == 0 {
			result.Check.Links = append(result.Check.Links, monitor.Report([]monitor.Outcome{*before}, nil, time.Now()).Links...)
			return nil
		}
		t.twin, err = twin.Build(ctx, blueprint, twin.Options{Superuser: t.Superuser, ShowValues: t.ShowValues})
	}
	if lack, ok := errors.AsType[*twin.Unbuildable](err); ok {
		return unjudged(diff.Unseen(t.pair.Name, diff.Object{Name: "twin"}, "No twin could be built, so nothing was judged. "+lack.Reason, lack.Remedy))
	} else if err != nil {
		return unjudged(diff.Unseen(t.pair.Name, diff.Object{Name: "twin"}, fmt.Sprintf("No twin could be built, so nothing was judged: %s.", err), "Run schemalag doctor."))
	}
	best, orders, err := t.bestOrder(ctx)
	if err == nil {
		err = t.reproduce(ctx, best)
	}
	if err == nil {
		t.tell(best, orders, result)
	}
	return err
}

// judgeOriginals returns nil where the real servers' catalogs are not known.
func (t *trial) judgeOriginals(ctx context.Context) *monitor.Outcome {
	if t.originals.Publisher == nil || t.originals.Subscriber == nil {
		return nil
	}
	pair := t.pair
	pair.Contracts = nil // the twin is held to them, so that before and after are judged alike
	out := monitor.Judge(ctx, pair, nil, t.originals)
	t.seeds.keepQuiet(out.All())
	t.standing = slices.DeleteFunc(out.All(), func(f diff.Finding) bool { return f.Impact == diff.Compatible })
	return &out
}

// step is one transaction of one side.
type step struct {
	side diff.Side
	migration.Transaction
}

// steps returns all of one side's transactions, and then all of the other's.
func (t *trial) steps(first diff.Side) []step {
	of := func(side diff.Side, script migration.Script) (steps []step) {
		for _, tx := range script.Transactions {
			steps = append(steps, step{side, tx})
		}
		return steps
	}
	pub, sub := of(diff.Publisher, t.Migration.Publisher), of(diff.Subscriber, t.Migration.Subscriber)
	if first == diff.Publisher {
		return append(pub, sub...)
	}
	return append(sub, pub...)
}

// bestOrder plays the migration with the reader first, and the other way round if that could be better.
func (t *trial) bestOrder(ctx context.Context) (best *play, verdicts map[diff.Side]diff.Impact, err error) {
	first := diff.Subscriber
	if len(t.Migration.Subscriber.Transactions) == 0 {
		first = diff.Publisher
	}
	if best, err = t.play(ctx, first); err != nil {
		return nil, nil, err
	}
	verdicts = map[diff.Side]diff.Impact{first: best.verdict()}
	if first == diff.Publisher || len(t.Migration.Publisher.Transactions) == 0 {
		return best, verdicts, nil
	}
	// The catalogs of a whole play show the other order's states too, unless a refresh ties them to the order.
	if !best.failed && !slices.ContainsFunc(best.steps, func(s step) bool { return s.says("SUBSCRIPTION") }) {
		if verdicts[diff.Publisher] = t.reversed(ctx, best); !best.verdict().Worse(verdicts[diff.Publisher]) {
			if verdicts[diff.Publisher] == diff.Compatible {
				delete(verdicts, diff.Publisher) // its rows were not seen
			}
			return best, verdicts, nil
		}
	}
	other, err := t.play(ctx, diff.Publisher)
	if err != nil {
		return nil, nil, err
	}
	verdicts[diff.Publisher] = other.verdict()
	if best.failed && !other.failed || best.failed == other.failed && best.verdict().Worse(other.verdict()) {
		best = other
	}
	return best, verdicts, nil
}

// reversed judges the catalogs of a play as they would meet with the publisher first.
func (t *trial) reversed(ctx context.Context, p *play) diff.Impact {
	other, file := &play{trial: t}, t.base.File
	for _, side := range []diff.Side{diff.Publisher, diff.Subscriber} {
		for _, snap := range p.states[side] {
			set(&file, side, snap)
			other.record(t.judge(ctx, file), 0)
		}
	}
	return other.verdict()
}

func set(file *catalog.File, side diff.Side, snap *catalog.Snapshot) {
	if side == diff.Publisher {
		file.Publisher = snap
	} else {
		file.Subscriber = snap
	}
}

// judge compares two of the twin's snapshots.
func (t *trial) judge(ctx context.Context, file catalog.File) monitor.Outcome {
	if t.base.Publisher == nil {
		return monitor.Judge(ctx, t.onTwin(config.Pair{}), nil, file)
	}
	return monitor.Judge(ctx, t.onTwin(config.Pair{}), nil, file, t.base.File)
}

// onTwin gives a pair of the twin the user's choice of tables. The twin has only the chosen links.
func (t *trial) onTwin(pair config.Pair) config.Pair {
	pair.Name, pair.Filter = t.pair.Name, t.pair.Filter
	return pair
}
