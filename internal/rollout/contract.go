package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/values"
)

// superseded are the errors of a statement whose work a generated one has done:
// a column, object or table that exists, and an object that does not.
var superseded = []string{"42701", "42710", "42P07", "42704"}

// contraction is the contract phase that is being put together.
type contraction struct {
	*planner
	bench
	statements, settings []report.Statement
}

// contract runs the pending statements, and then brings the subscriber to what its migration meant.
func (p *planner) contract(ctx context.Context, b bench) error {
	c := &contraction{planner: p, bench: b}
	for _, next := range p.pending {
		if err := c.place(ctx, next); err != nil {
			return err
		}
	}
	sub, err := b.read(ctx, diff.Subscriber)
	if err != nil {
		return err
	}
	for _, step := range p.dismantle(sub) {
		if err := c.add(ctx, fromStep(step, "It was temporary.")); err != nil && codeOf(err) == "" {
			return err
		}
	}
	if err := c.converge(ctx); err != nil {
		return err
	}
	c.flush()
	return nil
}

func (c *contraction) flush() {
	c.phase(report.ContractPhase, diff.Subscriber, pack(c.statements))
	c.statements = slices.Clone(c.settings)
}

// add runs a statement. If the rows are not yet right for it, the phase is cut there, for a backfill.
func (c *contraction) add(ctx context.Context, s report.Statement) error {
	err := c.try(ctx, diff.Subscriber, c.settings, s)
	if dataError(err) {
		c.flush()
		if err = c.catchUp(ctx, c.bench); err == nil {
			err = c.try(ctx, diff.Subscriber, c.settings, s)
		}
	}
	if err == nil {
		c.statements = append(c.statements, s)
	}
	return err
}

func (c *contraction) place(ctx context.Context, next piece) error {
	switch {
	case next.omitted:
		return nil
	case isSetting(next.Statement.Statement):
		c.statements, c.settings = append(c.statements, next.Statement), append(c.settings, next.Statement)
		return nil
	}
	way, err := c.makeWay(ctx, next)
	for i := 0; err == nil && i < len(way); i++ {
		err = c.add(ctx, way[i])
	}
	if err != nil {
		return err
	}
	if err = c.add(ctx, next.Statement); slices.Contains(superseded, codeOf(err)) {
		c.Omitted = append(c.Omitted, report.Statement{Statement: next.Statement.Statement, Note: "Generated statements take its place."})
		return nil
	}
	return err
}

// makeWay returns the statements that remove the scaffolding which has a name that the piece gives.
func (c *contraction) makeWay(ctx context.Context, next piece) (statements []report.Statement, err error) {
	for _, name := range next.changed.sorted() {
		if next.before.Table(name) == nil && c.scaffolding.take(diff.CreateTable, objectOf(name, "")) {
			statements = append(statements, fromStep(diff.Step{Action: diff.DropTable, Object: objectOf(name, "")}, "It stood in for the next statement's."))
		}
	}
	for _, t := range next.turns {
		if table := t.steps[0].Object.Table(); t.renamesColumn() && c.scaffolding.take(diff.AddColumn, objectOf(table, t.to.Name)) {
			sub, err := c.read(ctx, diff.Subscriber)
			if err != nil {
				return nil, err
			}
			if own := sub.Table(table); own != nil && own.Column(t.from.Name) != nil && own.Column(t.to.Name) != nil {
				statements = append(statements, merge(sub, own, own.Column(t.from.Name), own.Column(t.to.Name))...)
				c.caveat("Until the contraction, the subscriber has new values in %s and old ones in %s. It then reads all of %s under an exclusive lock.",
					ident.Quote(t.to.Name), ident.Quote(t.from.Name), table)
			}
			// A NULL that came under the new name looks like no change at all.
			if !t.to.NotNull {
				c.stale.add(table)
			}
		}
	}
	return statements, nil
}

// merge moves the values that came under a column's new name into the old column,
// which can then be renamed with its indexes, constraints and views.
func merge(sub *catalog.Snapshot, t *catalog.Table, old, standIn *catalog.Column) []report.Statement {
	from, to := ident.Quote(standIn.Name), ident.Quote(old.Name)
	statements := []report.Statement{generated(fmt.Sprintf("LOCK TABLE %s", t.Name), "No change may come between the next statements.")}
	value := from
	switch {
	case old.Type.SQL == standIn.Type.SQL:
	case values.Carry(values.Of(sub, old.Type), values.Of(sub, standIn.Type), values.Wire{}).Outcome == values.Kept:
		statements = append(statements, fromStep(retype(objectOf(t.Name, old.Name), standIn.Type), "It has to hold the new values."))
	default:
		value += "::text::" + old.Type.SQL
	}
	var enable []report.Statement
	for _, trigger := range t.Triggers {
		if trigger.On.Update && trigger.Fires == catalog.FiresOnOrigin {
			step := diff.Step{Action: diff.DisableTrigger, Object: objectOf(t.Name, ""), Name: trigger.Name}
			statements = append(statements, fromStep(step, "It does not fire for replicated changes either."))
			step.Action = diff.ResetTrigger
			enable = append(enable, fromStep(step, ""))
		}
	}
	update := fmt.Sprintf("UPDATE %s SET %s = %s WHERE %s::text IS NOT NULL AND %[4]s::text IS DISTINCT FROM %[2]s::text", t.Name, to, value, from)
	return slices.Concat(statements,
		[]report.Statement{generated(update, "These rows were written under the new name. It reads the whole table."), generated("SET CONSTRAINTS ALL IMMEDIATE", "")},
		enable, []report.Statement{fromStep(diff.Step{Action: diff.DropColumn, Object: objectOf(t.Name, standIn.Name)}, "It stood in for the renamed column.")})
}

// converge makes again what was loosened or left out, but for what would be trouble.
func (c *contraction) converge(ctx context.Context) error {
	have, err := c.bench.inventory(ctx)
	if err != nil {
		return err
	}
	unfit := map[string]bool{}
	for _, f := range c.news(c.final(), c.meant, refreshed, nil) {
		for i := 0; f.Impact.Trouble() && i < len(f.Repair); i++ {
			object := f.Repair[i].Object
			object.Column = cmp.Or(object.Column, f.Repair[i].Name)
			unfit[object.String()], unfit[f.Object.String()] = true, true
		}
	}
	for _, lost := range without(c.planner.inventory, have) {
		if lost.SQL == "" || unfit[lost.Place] {
			continue
		}
		// What PostgreSQL refuses for another reason than rows stays among the differences.
		if err := c.add(ctx, generated(lost.SQL, "As your migration leaves it.")); err != nil && (codeOf(err) == "" || dataError(err)) {
			return err
		}
	}
	return nil
}
