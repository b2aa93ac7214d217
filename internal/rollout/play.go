package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

// maxPlays bounds how often a plan is played, after learning from the play before.
const maxPlays = 4

// errAgain ends a play that has changed the plan or the writes.
var errAgain = errors.New("play again")

// play is one run of the phases, as they are written.
type play struct {
	*planner
	bench
	now catalog.File
	// late are the tables that get no write until the publisher's migration is over.
	late names
	// ahead are the phases that are not yet over.
	ahead []report.Phase
	// written has, for each table that was tried, whether any write went in.
	written map[catalog.Name]bool
}

func (p *planner) prove(ctx context.Context) error {
	late := names{}
	for table := range p.touched {
		if p.rows.NoMadeUp != nil && p.rows.NoMadeUp(table) {
			late.add(table)
		}
	}
	for range maxPlays {
		b, err := deal(ctx, p.twin, p.rows)
		if err != nil {
			return err
		}
		p.Play = report.Play{}
		if err := (&play{planner: p, bench: b, late: late, written: map[catalog.Name]bool{}}).all(ctx); !errors.Is(err, errAgain) {
			return err
		}
	}
	return setbackf("It was changed %d times, and still did not get through the concurrent writes.", maxPlays)
}

func (p *play) all(ctx context.Context) (err error) {
	if p.now, err = p.both(ctx); err != nil {
		return err
	}
	for p.ahead = p.Phases; len(p.ahead) > 0; p.ahead = p.ahead[1:] {
		if err := p.phase(ctx, p.ahead[0]); err != nil {
			return err
		}
	}
	return p.end(ctx)
}

func (p *play) phase(ctx context.Context, phase report.Phase) error {
	switch phase.Kind {
	case report.BackfillPhase:
		return p.step(ctx, false, func() error { return p.backfill(ctx, phase.Tables) })
	case report.RefreshPhase:
		return p.refresh(ctx, phase, func(action func() error) error { return p.step(ctx, false, action) })
	case report.WaitPhase, report.DrainPhase:
		return p.wait(ctx, phase.Kind)
	default:
	}
	if err := p.newSession(ctx, phase.Side); err != nil {
		return err
	}
	for i, batch := range phase.Batches {
		last := i == len(phase.Batches)-1
		halted := last && len(p.ahead) > 1 && p.ahead[1].Kind == report.DrainPhase && phase.Kind == report.MigratePhase || !last && phase.Kind == report.SwitchPhase
		err := p.step(ctx, halted, func() error { return p.run(ctx, phase.Side, batch) })
		if codeOf(err) == brokenReference && phase.Side == diff.Subscriber {
			if err = p.withoutOrphans(ctx, batch); err == nil {
				err = p.judge(ctx, halted)
			}
		}
		if failure, ok := errors.AsType[*twin.Failure](err); ok && phase.Kind == report.MigratePhase && dataError(err) && p.spare(failure) {
			return errAgain
		} else if err != nil {
			return err
		}
	}
	return nil
}

// wait runs the phase's statement for the stage's slots. The twin is asked first, as it can say why a link halts.
func (p *play) wait(ctx context.Context, kind report.PhaseKind) (err error) {
	if kind == report.DrainPhase {
		_, err = p.Settle(ctx)
	} else {
		err = p.settle(ctx)
	}
	if err != nil {
		return err
	}
	var slots []string
	for _, s := range p.now.Subscriber.Subscriptions {
		slots = append(slots, s.Slot)
	}
	return p.beside(ctx, func() error { return p.run(ctx, diff.Publisher, await(kind, slots)[0]) })
}

func (p *play) step(ctx context.Context, halted bool, action func() error) error {
	if err := p.beside(ctx, action); err != nil {
		return err
	}
	return p.judge(ctx, halted)
}

// judge looks at the present state, and writes in it. halted is set within a declared halt.
func (p *play) judge(ctx context.Context, halted bool) (err error) {
	if p.now, err = p.both(ctx); err != nil {
		return err
	}
	p.Play.States++
	for _, f := range p.news(p.now.Publisher, p.now.Subscriber, unrefreshed, nil) {
		if f.Impact.Trouble() && (!halted || f.Impact == diff.Blocks) && (f.Impact != diff.Diverges || !p.mended(f.Object.Table())) {
			return setbackf("In the %s phase: %s on %s. %s", p.ahead[0].Kind, f.Rule, f.Object, f.Message)
		}
	}
	return p.round(ctx)
}

// mended reports whether a backfill of the table is still to come.
func (p *play) mended(table catalog.Name) bool {
	return slices.ContainsFunc(p.ahead[1:], func(phase report.Phase) bool { return slices.Contains(phase.Tables, table) })
}

// end checks the link, the rows and the schema.
func (p *play) end(ctx context.Context) (err error) {
	if err = p.settle(ctx); err != nil {
		return err
	}
	if p.now, err = p.both(ctx); err != nil {
		return err
	}
	p.Play.States++
	for _, f := range p.news(p.now.Publisher, p.now.Subscriber, asItIs, nil) {
		if f.Impact.Trouble() {
			return setbackf("At the end: %s on %s. %s", f.Rule, f.Object, f.Message)
		}
		p.caveat("It leaves open: %s on %s. %s", f.Rule, f.Object, f.Message)
	}
	differing, err := p.compare(ctx, p.now, p.comparable)
	if err != nil {
		return err
	}
	if len(differing) > 0 {
		return p.backfillLast(differing)
	}
	p.admit()
	have, err := p.bench.inventory(ctx)
	p.Differences = differences(p.planner.inventory, have)
	return err
}

// backfillLast ends the plan with a backfill of tables that the writes have left different.
func (p *play) backfillLast(differing []diff.RowReport) error {
	if p.Phases[len(p.Phases)-1].Kind != report.BackfillPhase {
		p.Phases = append(p.Phases, report.Phase{Kind: report.BackfillPhase, Side: diff.Subscriber})
	}
	last := &p.Phases[len(p.Phases)-1]
	for _, r := range differing {
		if slices.Contains(last.Tables, r.Table) {
			return setbackf("At the end, the rows of %s differ, although they were backfilled.", r.Table)
		}
		last.Tables = append(last.Tables, r.Table)
	}
	return errAgain
}
