package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

// play is one run of the migration, in one order, on a fresh stage.
type play struct {
	*trial
	first diff.Side
	steps []step
	seeds seeds
	stage *twin.Stage
	// now is the judgement of the catalogs after the steps that have been run.
	now  monitor.Outcome
	done int
	// states has each side's catalog after each transaction that changed it.
	states map[diff.Side][]*catalog.Snapshot
	marks  map[diff.Side]catalog.Mark
	// found has the findings about replication, which decide the order, and broken those about contracts.
	found, broken []*entry
	// refused has what a statement that failed was about.
	refused []report.Touch
	// written has the publisher's tables that were given a made-up row between two steps.
	written []*catalog.Table
	// halted is set while the twin's subscription is, and failed if a step was refused.
	halted, failed bool
}

// errReseed means that a statement failed on rows of ours, and that the seeds now leave those out.
var errReseed = errors.New("the twin's rows are in the way")

// play runs the whole migration, and again with fewer rows for as long as ours make it fail.
func (t *trial) play(ctx context.Context, first diff.Side) (*play, error) {
	t.say(fmt.Sprintf("running the migration, %s first", first))
	for seeds := t.seeds; ; {
		p, err := t.playTo(ctx, first, seeds, len(t.steps(first)))
		if err == nil {
			err = p.compareRows(ctx)
		}
		if !errors.Is(err, errReseed) {
			return p, err
		}
		seeds = p.seeds
	}
}

// playTo runs so many steps.
func (t *trial) playTo(ctx context.Context, first diff.Side, seeds seeds, end int) (p *play, err error) {
	p = &play{
		trial: t, first: first, steps: t.steps(first), seeds: seeds,
		states: map[diff.Side][]*catalog.Snapshot{}, marks: map[diff.Side]catalog.Mark{},
	}
	if p.stage, err = t.twin.Deal(ctx, seeds.rows()); err != nil {
		return p, err
	}
	t.last = p
	if err := p.begin(ctx); err != nil {
		return p, err
	}
	for p.done < end && !p.failed && err == nil {
		err = p.advance(ctx)
	}
	return p, err
}

// begin judges the twin as production is, which every stage starts from.
func (p *play) begin(ctx context.Context) (err error) {
	// Subscriptions that production has disabled will get the migration's rows all the same.
	if err := p.stage.SetEnabled(ctx, true); err != nil {
		return err
	}
	for _, side := range []diff.Side{diff.Publisher, diff.Subscriber} {
		if p.marks[side], err = catalog.Probe(ctx, p.stage.Admin(side), catalog.Mark{}); err != nil {
			return err
		}
	}
	file, _, err := monitor.Take(ctx, p.stage.Pair())
	if err != nil {
		return err
	}
	p.base = monitor.Outcome{}
	p.base = p.judge(ctx, file)
	p.now, p.older = p.base, slices.DeleteFunc(p.base.All(), func(f diff.Finding) bool { return f.Impact == diff.Compatible })
	if len(p.base.Links) == 0 {
		return fmt.Errorf("the twin has no link: %s", p.base.Findings[0].Message)
	}
	p.brokenBefore = p.audit(p.base)
	p.ledger()
	halt, err := p.stage.Settle(ctx)
	if p.halted = halt != ""; p.halted && (p.seeds.keepQuiet(p.older) || p.seeds.dropAll()) {
		return errReseed
	} else if p.halted {
		p.doubt(diff.Object{Name: "twin"}, "The twin's subscription does not run, so only the catalogs were judged: "+halt+".",
			"Repair the older findings first.")
	}
	return err
}

// ledger judges the row that a migration tool writes itself, and that no file shows.
func (p *play) ledger() {
	name := p.Migration.Publisher.Ledger
	if name == "" || name != p.Migration.Subscriber.Ledger {
		return
	}
	for _, link := range p.base.Links {
		for _, m := range link.Mirrors() {
			if m.To.Name.Name == name && !m.MayLack {
				f := diff.SharedLedger(link.Title(), diff.Object{Schema: m.To.Name.Schema, Name: name})
				p.found = append(p.found, &entry{Finding: f, at: 1, place: p.steps[0].Statements[0].Place})
			}
		}
	}
}

// advance runs the next step, and judges what it leaves.
func (p *play) advance(ctx context.Context) error {
	s := p.steps[p.done]
	if err := p.doubtHidden(ctx, s); err != nil {
		return err
	}
	err := p.stage.Run(ctx, s.side, s.Transaction)
	if failure, ok := errors.AsType[*twin.Failure](err); ok {
		return p.fail(s, failure)
	} else if lack, ok := errors.AsType[*twin.Unbuildable](err); ok {
		p.doubt(diff.Object{Name: "twin"}, "The rest of the migration was not run. "+lack.Reason, lack.Remedy)
		p.failed = true
		return nil
	} else if err != nil {
		return err
	}
	p.done++
	changed, err := p.look(ctx, s.side)
	if err == nil && (s.side == diff.Publisher || changed) {
		err = p.settle(ctx, s.side == diff.Subscriber)
	}
	if err == nil && !p.halted {
		err = p.write(ctx, s)
	}
	return err
}

// look judges the catalogs, if the side's has changed.
func (p *play) look(ctx context.Context, side diff.Side) (changed bool, err error) {
	mark, err := catalog.Probe(ctx, p.stage.Admin(side), p.marks[side])
	if err != nil || !mark.Differs(p.marks[side]) {
		return false, err
	}
	p.marks[side] = mark
	alone := p.stage.Pair()
	if side == diff.Publisher {
		alone.Subscriber = dsn.DSN{}
	} else {
		alone.Publisher = dsn.DSN{}
	}
	taken, _, err := monitor.Take(ctx, alone)
	if err != nil {
		return false, err
	}
	file, snap := p.now.File, taken.Publisher
	if side == diff.Subscriber {
		snap = taken.Subscriber
	}
	set(&file, side, snap)
	p.states[side], p.now = append(p.states[side], snap), p.judge(ctx, file)
	p.record(p.now, p.done)
	p.recordBroken()
	return true, nil
}

// settle lets the twin's subscriber catch up, and finds the cause if it cannot.
// One that is halted can go on only if it has been changed.
func (p *play) settle(ctx context.Context, changed bool) error {
	if p.halted && !changed || len(p.now.Links) == 0 {
		return nil
	}
	halt, err := p.stage.Settle(ctx)
	was := p.halted
	if p.halted = halt != ""; err != nil || !p.halted || was {
		return err
	}
	out := monitor.Check(ctx, []config.Pair{p.onTwin(p.stage.Pair())}, nil)[0]
	explained := false
	for _, f := range out.All() {
		if f.Impact == diff.Halts && f.Status == diff.Reproduced {
			if explained = true; f.Transaction != nil || f.Error == "" {
				f.Error = halt
			}
			p.confirm(f)
		}
	}
	if !explained && p.verdict() != diff.Halts && p.verdict() != diff.Blocks {
		p.doubt(diff.Object{Name: "twin"}, "The twin's subscription has stopped, and no finding explains it: "+halt+".",
			"Run preflight on the statements one at a time.")
	}
	return nil
}

// write lands a row in each table that a step has touched, as the application would.
// Tables on which that is known to halt are left alone, so that the rest can be seen.
func (p *play) write(ctx context.Context, s step) error {
	wrote := false
	for _, table := range p.touched(s) {
		if p.seeds.spares(p.now.Publisher, table.Name) || slices.ContainsFunc(p.now.All(), func(f diff.Finding) bool {
			return f.Impact == diff.Halts && (f.Object.Table().IsZero() || related(p.now.Publisher, f.Object.Table(), table.Name))
		}) {
			continue
		}
		written, err := p.stage.Write(ctx, table, catalog.Operations{Insert: true})
		if err != nil {
			return err
		}
		if written.Rows > 0 {
			wrote, p.written = true, append(p.written, table)
		}
	}
	if !wrote {
		return nil
	}
	return p.settle(ctx, false)
}

// madeUp reports whether a table has made-up rows, from the start or from a write since.
func (p *play) madeUp(name catalog.Name) bool {
	return p.stage.MadeUp(name) || slices.ContainsFunc(p.written, func(table *catalog.Table) bool { return related(p.now.Publisher, table.Name, name) })
}

// touched returns the publisher's tables that are sent, and that a step names.
func (p *play) touched(s step) (tables []*catalog.Table) {
	for _, m := range p.mirrors(s.names()) {
		if !slices.Contains(tables, m.From) {
			tables = append(tables, m.From)
		}
	}
	return tables
}

// fail ends the play at a statement that PostgreSQL refuses, unless our rows are to blame.
func (p *play) fail(s step, failure *twin.Failure) error {
	refusal, link := refusalOf(failure), p.base.Links[0].Title()
	f := diff.MigrationFails(link, s.side, refusal)
	switch table := p.refusedTable(failure); {
	case s.side == diff.Publisher && !table.IsZero():
		f = diff.RefusedWrite(link, diff.Object{Schema: table.Schema, Name: table.Name}, failure.Err.Message)
	case p.seeds.blame(p, s, failure):
		return errReseed
	case failure.Forbidden:
		f.Probe = "A twin never runs this, as it would reach another server. Judge the rest without it."
	case failure.NeedsSuperuser:
		f.Probe = "It needs a superuser. Pass --superuser, if you trust the migration with this machine."
	default:
		f.Probe = "Correct the statement, or name the version from which the migration has yet to run with --from."
	}
	p.refused = p.refusedTouches(s.side, failure)
	place := failure.Statement.Place
	place.Line = failure.Line
	p.failed, p.found = true, append(p.found, &entry{Finding: f, at: p.done + 1, place: place})
	return nil
}

// refusedTable returns the table whose UPDATE or DELETE a publication has kept from running, if that is the failure.
func (p *play) refusedTable(failure *twin.Failure) catalog.Name {
	if failure.Err.Routine != "CheckCmdReplicaIdentity" {
		return catalog.Name{}
	}
	message := failure.Err.Message
	name := message[strings.Index(message, `"`)+1 : strings.LastIndex(message, `"`)]
	// The error has no schema, and the table may be one that the transaction has made.
	table := catalog.Name{Schema: "public", Name: name}
	for _, t := range p.now.Publisher.Tables {
		if t.Name.Name == name && (p.now.Publisher.Table(table) == nil || slices.Contains(failure.Statement.Names(), t.Name.Schema)) {
			table = t.Name
		}
	}
	return table
}

// refusalOf shows all of an error, as the twin has taken sampled values out of it.
func refusalOf(failure *twin.Failure) string { return pgerr.Explain(failure.Err, true) }
