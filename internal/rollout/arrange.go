package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/report"
)

func (p *planner) phase(kind report.PhaseKind, side diff.Side, batches []report.Batch) {
	if len(batches) > 0 {
		p.Phases = append(p.Phases, report.Phase{Kind: kind, Side: side, Batches: batches})
	}
}

// arrange puts the phases together on a stage with rows, running each as it goes.
func (p *planner) arrange(ctx context.Context) error {
	b, err := deal(ctx, p.twin, p.rows)
	if err != nil {
		return err
	}
	for i, l := range p.legs {
		if err := p.arrangeLeg(ctx, b, l, i == 0); err != nil {
			return err
		}
	}
	p.phase(report.WaitPhase, diff.Publisher, await(report.WaitPhase, p.slots))
	if err := b.settle(ctx); err != nil {
		return err
	}
	if p.testsRows() {
		if err := p.catchUp(ctx, b); err != nil {
			return err
		}
	}
	if err := b.newSession(ctx, diff.Subscriber); err != nil {
		return err
	}
	if err := p.contract(ctx, b); err != nil {
		return err
	}
	return p.catchUp(ctx, b)
}

func (p *planner) arrangeLeg(ctx context.Context, b bench, l leg, first bool) error {
	kind := report.ExpandPhase
	if !first {
		kind = report.SwitchPhase
		p.phase(report.DrainPhase, diff.Publisher, await(report.DrainPhase, p.slots))
		p.Halts = append(p.Halts, fmt.Sprintf("A short halt cannot be avoided, since %s: the subscription can stop at the first change after that, "+
			"until the switch is run. Nothing is lost. Run the drain and the switch straight after the publisher's file.", l.turns[0].id))
		if _, err := b.Settle(ctx); err != nil {
			return err
		}
	}
	if err := b.newSession(ctx, diff.Subscriber); err != nil {
		return err
	}
	statements, err := p.expand(ctx, b, l)
	if err != nil {
		return err
	}
	p.phase(kind, diff.Subscriber, pack(statements))
	p.phase(report.MigratePhase, diff.Publisher, l.batches)
	for _, batch := range l.batches {
		if err := b.run(ctx, diff.Publisher, batch); err != nil {
			return err
		}
	}
	return nil
}

// testsRows reports whether the contraction can fail on rows that are not yet the publisher's.
func (p *planner) testsRows() bool {
	return p.requiresMore() || slices.ContainsFunc(p.pending, func(next piece) bool {
		s := next.Statement.Statement
		return !next.omitted && (next.writes || !next.drops() && s.Begins("ALTER", "CREATE UNIQUE", "DO") && hasAny(s, "null", "add", "validate", "unique", "attach"))
	})
}

// requiresMore reports whether a table that was there before ends with a new, required column.
func (p *planner) requiresMore() bool {
	for _, t := range p.meant.Tables {
		if old := p.start.Subscriber.Table(t.Name); old != nil && slices.ContainsFunc(t.Columns, func(c catalog.Column) bool {
			return c.NotNull && old.Column(c.Name) == nil && !p.renamesTo(objectOf(t.Name, c.Name))
		}) {
			return true
		}
	}
	return false
}

// catchUp adds a refresh and a backfill, as far as the stage needs them now.
func (p *planner) catchUp(ctx context.Context, b bench) error {
	now, err := b.both(ctx)
	if err != nil {
		return err
	}
	if phase, err := p.refreshPhase(ctx, b, now); err != nil {
		return err
	} else if phase.Batches != nil {
		p.Phases = append(p.Phases, phase)
		if err := b.refresh(ctx, phase, func(action func() error) error { return action() }); err != nil {
			return err
		}
		if now, err = b.both(ctx); err != nil {
			return err
		}
	}
	differing, err := b.compare(ctx, now, p.comparable)
	if err != nil {
		return err
	}
	for _, r := range differing {
		// A stand-in for a renamed column lacks the old rows' values, and needs none.
		if r.Missing+r.Extra > 0 || len(r.Columns) == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(r.Columns)), func(column string) bool {
			return !p.scaffolding.has(diff.AddColumn, objectOf(r.Table, column)) || !p.renamesTo(objectOf(r.Table, column))
		}) {
			p.stale.add(r.Table)
		}
	}
	tables := names{}
	for name := range sent(now.Publisher, now.Subscriber) {
		for t := now.Subscriber.Table(name); t != nil; t = now.Subscriber.Table(t.PartitionOf) {
			if p.stale[t.Name] {
				tables.add(name)
			}
		}
	}
	if p.stale = (names{}); len(tables) == 0 {
		return nil
	}
	p.Phases = append(p.Phases, report.Phase{Kind: report.BackfillPhase, Side: diff.Subscriber, Tables: tables.sorted()})
	return b.backfill(ctx, tables.sorted())
}

// refreshPhase has no batches if the subscriptions have the tables that are sent.
// PostgreSQL's copy needs empty tables; where one may hold rows, a backfill does its work.
func (p *planner) refreshPhase(ctx context.Context, b bench, now catalog.File) (report.Phase, error) {
	phase := report.Phase{Kind: report.RefreshPhase, Side: diff.Subscriber}
	all := slices.DeleteFunc(findings(now.Publisher, now.Subscriber, asItIs, nil), func(f diff.Finding) bool { return !wantsRefresh(f) })
	for _, subscription := range p.Subscriptions {
		if !slices.ContainsFunc(beyond(all, p.older), func(f diff.Finding) bool { return f.Link == subscription }) {
			continue
		}
		joining, step := names{}, diff.Step{Action: diff.RefreshSubscription, Object: diff.Object{Name: subscription}}
		for _, f := range all {
			if table := f.Object.Table(); f.Link == subscription && f.Rule == "table-not-subscribed" {
				_, old := p.older[keyOf(f)]
				filled := p.start.Subscriber.Table(table) != nil
				if old {
					p.caveat("The refresh also takes in %s, which was published and not subscribed before.", table)
				} else if !filled {
					if err := b.Admin(diff.Subscriber).QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+peek.From(now.Subscriber.Table(table))+")").Scan(&filled); err != nil {
						return phase, err
					}
				}
				if joining.add(table); filled {
					step.Action = diff.RefreshWithoutCopy
				}
			}
		}
		note := ""
		if maps.Copy(p.touched, joining); step.Action == diff.RefreshWithoutCopy {
			note = "A table that joins may hold rows, so the backfill copies them all."
			maps.Copy(p.stale, joining)
		}
		phase.Batches = append(phase.Batches, report.Batch{Statements: []report.Statement{fromStep(step, note)}})
	}
	if phase.Batches != nil {
		phase.Batches = append(phase.Batches, awaitCopies(p.Subscriptions)...)
	}
	return phase, nil
}
