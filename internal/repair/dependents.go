package repair

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// Dependent is a view, trigger, policy or rule that has to make way for a change to a column.
type Dependent struct {
	// Object is the view, or the table that has the thing called Name.
	Object diff.Object
	Name   string
	// Kind follows DROP, and Definition follows CREATE. Rest has the statements that give
	// it its owner, grants, comments, defaults, triggers and indexes back.
	Kind, Definition string
	Rest             []string
	// Obstacle says why it cannot be made again just as it is, if so.
	Obstacle string
}

const unreadable = "What has to be made again after it could not be read."

// aroundDependents drops what stands in the way of a transaction at its start, and
// creates it again at its end.
func (p *planner) aroundDependents(steps []Step) []Step {
	var wrapped []Step
	for _, group := range Groups(steps) {
		group = p.furnished(p.aroundFormulas(group), steps)
		var dependents []Dependent
		for _, step := range group {
			replaced := step.Do.Action == diff.DropColumn && slices.ContainsFunc(group, is(diff.AddColumn))
			if step.Do.Side != diff.Subscriber || step.Do.Action != diff.AlterType && !replaced {
				continue
			}
			for _, d := range p.Survey.Dependents(step.Do.Object) { // a later list has all that needs what it repeats
				dependents = append(slices.DeleteFunc(dependents, func(e Dependent) bool { return e.Object == d.Object && e.Name == d.Name && e.Kind == d.Kind }), d)
			}
		}
		var drops, creates []Step
		for _, d := range dependents {
			drop, create := diff.DropView, diff.CreateView
			if d.Name != "" {
				drop, create = diff.DropDependent, diff.CreateDependent
			}
			step := aside(group[0], onSubscriber(drop, d.Object, d.Kind), cmp.Or(d.Name, d.Object.String()))
			step.Do.Name, step.Manual = d.Name, d.Obstacle
			drops = slices.Insert(drops, 0, step)
			step.Do.Action, step.Do.Definition = create, d.Definition
			step.SQL = append([]string{step.Do.SQL()}, d.Rest...)
			creates = append(creates, step)
		}
		for i, step := range slices.Concat(drops, group, creates) {
			step.Joined = i > 0
			wrapped = append(wrapped, step)
		}
	}
	return wrapped
}

func aside(served Step, do diff.Step, what string) Step {
	return Step{Do: do, Findings: served.Findings, Phase: served.Phase, Aside: true, Reason: what + " depends on the column"}
}

// aroundFormulas does so for the generated columns that read one whose type changes.
func (p *planner) aroundFormulas(group []Step) []Step {
	var drops, adds []Step
	for _, step := range group {
		if step.Do.Action != diff.AlterType {
			continue
		}
		for _, object := range p.formulasOn(step.Do.Object) {
			if slices.ContainsFunc(slices.Concat(group, drops), func(s Step) bool { return s.Do.Object == object }) {
				continue
			}
			column, drop := p.column(object), aside(step, onSubscriber(diff.DropColumn, object, ""), object.String())
			formula, add := p.Survey.Definition(drop.Do), drop
			if add.Do.Action = diff.AddColumn; formula == "" {
				add.Manual = unreadable
			}
			if add.Do.Definition = column.Type.SQL; !column.Type.Collation.IsZero() {
				add.Do.Definition += " COLLATE " + column.Type.Collation.String()
			}
			add.Do.Definition += fmt.Sprintf(" GENERATED ALWAYS AS (%s) %s", formula, strings.ToUpper(string(column.Generated)))
			drops, adds = append(drops, drop), append(adds, add)
		}
	}
	return slices.Concat(drops, group, adds)
}

// formulasOn returns the generated columns that read a column, at the tables that declare them.
func (l Link) formulasOn(column diff.Object) (objects []diff.Object) {
	for _, t := range l.family(column.Table()) {
		for _, c := range t.Columns {
			inherited := slices.ContainsFunc(append([]catalog.Name{t.PartitionOf}, t.Inherits...), func(parent catalog.Name) bool {
				return l.column(diff.Object{Schema: parent.Schema, Name: parent.Name, Column: c.Name}) != nil
			})
			if c.Computed() && !inherited && slices.Contains(c.Default.Columns, column.Column) {
				objects = append(objects, diff.Object{Schema: t.Name.Schema, Name: t.Name.Name, Column: c.Name})
			}
		}
	}
	return objects
}

// furnished gives the generated columns that a group makes anew what the old ones had, unless
// the plan drops it. That is last, as an index can be on several of them.
func (p *planner) furnished(group, plan []Step) []Step {
	var last *Step
	var statements []string
	for i := range group {
		add := &group[i]
		own, sent := p.column(add.Do.Object), columnOf(p.Publisher, add.Do.Object)
		if add.Do.Action != diff.AddColumn || own == nil || !add.Aside && !strings.HasSuffix(add.Do.Definition, ") STORED") {
			continue
		}
		more, known := p.Survey.Belongings(add.Do.Object)
		if last = add; !known {
			add.Manual = unreadable
		}
		if own.NotNull && (add.Aside || sent != nil && sent.NotNull) {
			more = append(more, onSubscriber(diff.SetNotNull, add.Do.Object, "").SQL())
		}
		statements = append(statements, slices.DeleteFunc(more, func(sql string) bool {
			return slices.Contains(statements, sql) || slices.ContainsFunc(plan, func(s Step) bool { return takesBack(s.Do, sql) })
		})...)
	}
	if last != nil {
		last.SQL = append([]string{last.Do.SQL()}, statements...)
	}
	return group
}

// takesBack reports whether a step drops what a statement makes.
func takesBack(do diff.Step, sql string) bool {
	switch do.Action {
	case diff.DropConstraint:
		return strings.HasPrefix(sql, fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s ", do.Object, ident.Quote(do.Name)))
	case diff.DropIndex:
		return strings.Contains(sql, fmt.Sprintf(" INDEX %s ON %s.", ident.Quote(do.Object.Name), ident.Quote(do.Object.Schema)))
	case diff.DropNotNull:
		return sql == onSubscriber(diff.SetNotNull, do.Object, "").SQL()
	default:
		return false
	}
}
