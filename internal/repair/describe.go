package repair

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

const (
	noLock    = "none on any table"
	exclusive = "ACCESS EXCLUSIVE"
	scanning  = exclusive + ", while it reads the table"
	rowLocks  = "ROW EXCLUSIVE, and the rows that it changes"
)

// locks has those of the actions that take another than ACCESS EXCLUSIVE on their table, for a moment.
var locks = map[diff.Action]string{
	diff.Wait: noLock, diff.Decide: "unknown", diff.Grant: noLock, diff.SetSearchPath: noLock,
	diff.CreateSchema: noLock, diff.DropSchema: noLock, diff.CreateExtension: noLock, diff.DropExtension: noLock,
	diff.CreateType: noLock, diff.CreateDomain: noLock, diff.DropType: noLock, diff.RenameType: noLock,
	diff.AddLabel: noLock, diff.RenameLabel: noLock, diff.AddField: noLock, diff.DropField: noLock,
	diff.DropDomainCheck: noLock, diff.DropDomainNotNull: noLock, diff.CreateTable: noLock,
	diff.AddDomainCheck: "SHARE on each table that uses it, while it reads them", diff.SetDomainNotNull: "SHARE on each table that uses it, while it reads them",
	diff.SetNotNull: scanning, diff.AddConstraint: scanning, diff.CreateIndex: "SHARE, while it reads the table",
	diff.AttachPartition: exclusive + " on the partition, while it reads that",
	diff.DropView:        exclusive + " on the view", diff.CreateView: "ACCESS SHARE",
	diff.ResetTrigger: "SHARE ROW EXCLUSIVE", diff.DisableTrigger: "SHARE ROW EXCLUSIVE", diff.Publish: "SHARE UPDATE EXCLUSIVE",
	diff.Unpublish:      "SHARE UPDATE EXCLUSIVE",
	diff.SetPublication: noLock, diff.SetSubscription: noLock, diff.EnableSubscription: noLock,
	diff.RefreshSubscription: "ACCESS SHARE on each published table", diff.RefreshWithoutCopy: "ACCESS SHARE on each published table",
	diff.Backfill: rowLocks, diff.DeleteConflicts: rowLocks, diff.EmptyTable: "EXCLUSIVE, while it saves and deletes the rows",
}

var loosens = is(
	diff.DropSchema, diff.DropExtension, diff.DropType, diff.DropField, diff.DropDomainCheck, diff.DropDomainNotNull, diff.DropTable,
	diff.DropColumn, diff.DropNotNull, diff.DropDefault, diff.SetDefault, diff.DropIdentity, diff.DropExpression, diff.DropConstraint, diff.DropIndex,
	diff.DropView, diff.DropDependent, diff.NoInherit, diff.DetachPartition, diff.NoForceSecurity, diff.ResetTrigger, diff.DisableTrigger,
)

// manual says why a step is left to a person, or returns "".
func (p *planner) manual(s Step) string {
	switch attempt, tried := p.Tried[s.Key()]; {
	case s.Manual != "":
		return s.Manual
	case s.Do.Action == diff.Decide:
		return "It takes a decision."
	case s.Do.Action == diff.Grant:
		return "It grants a right."
	case s.Do.Action == diff.SetSearchPath:
		return "It changes a function."
	case is(diff.DeleteConflicts, diff.EmptyTable)(s) && p.returns(s.Do.Object.Table()):
		return p.entwined(s.Do.Object.Table())
	case s.Do.Action == diff.EmptyTable && p.entwined(s.Do.Object.Table()) != "":
		return p.entwined(s.Do.Object.Table())
	case s.Do.Action == diff.EmptyTable && s.Phase == Expand && p.keepsMore(s.Do.Object.Table()):
		return "Not every kind of change is published, so a copy would not bring back the rows that it has."
	case attempt.Failure != "":
		return "It failed: " + attempt.Failure
	case tried && !s.Aside && s.Phase.Before(Clear):
		return "It has been run, and the finding is still there."
	}
	return ""
}

// describe works out what one of a link's steps entails.
func (p *planner) describe(steps []Step, at int) {
	s := &steps[at]
	s.Manual = p.manual(*s)
	do := p.named(s.Do)
	if s.Undo, s.UndoNote = p.undo(do); s.SQL == nil && do.SQL() != "" {
		s.SQL = []string{do.SQL()}
	}
	if s.Lock = exclusive; locks[do.Action] != "" {
		s.Lock = locks[do.Action]
	}
	column := p.column(do.Object)
	switch do.Action {
	case diff.Wait:
		s.LSN = p.Publisher.LSN
	case diff.CreateTable:
		if strings.HasPrefix(do.Definition, "PARTITION OF ") {
			s.Lock = exclusive + " on the parent"
		}
	case diff.AlterType:
		// By the time that a type is narrowed again, the column may hold what it does not now.
		s.Rewrites, s.Destroys = !p.relabels(do) || s.Phase == Contract, !p.lossless(do) || s.Phase == Contract
	case diff.AddColumn:
		s.Rewrites = strings.HasSuffix(do.Definition, ") STORED") || p.constrained(columnOf(p.Publisher, do.Object))
	case diff.CreateView:
		if strings.HasPrefix(do.Definition, "MATERIALIZED ") {
			s.Lock = "the table stays locked while the view is refreshed"
		}
	case diff.SetLogged:
		s.Rewrites = true
	case diff.DropColumn:
		s.Destroys = column == nil || !column.Computed()
	case diff.DropTable:
		s.Destroys = s.Phase != Release
	case diff.DeleteConflicts, diff.EmptyTable:
		s.Destroys = true
	case diff.Backfill:
		s.Destroys = !p.onlyFills(steps, at)
	default:
	}
	if s.Rewrites {
		s.Lock = exclusive + ", while it rewrites the table"
	}
	s.Role = p.owner(do)
	switch {
	case do.Side == diff.Publisher && do.Action != diff.Decide:
		s.Hazard = OnPublisher
	case s.Phase == Release || s.Recopy && do.Action == diff.SetSubscription && s.Phase == Expand:
		s.Hazard = Recopies
	case loosens(*s):
		s.Hazard = Drops
	case s.Destroys && (do.Action != diff.Backfill || p.overwrites(do.Object.Table())):
		s.Hazard = Overwrites
	}
}

// constrained reports whether a column's type is, on the subscriber, a domain with constraints.
func (p *planner) constrained(c *catalog.Column) bool {
	if c == nil {
		return false
	}
	for t := p.Subscriber.Type(c.Type.Name); t != nil && t.Kind == catalog.DomainType; t = p.Subscriber.Type(t.Of.Name) {
		if t.NotNull || len(t.Checks) > 0 {
			return true
		}
	}
	return false
}

// onlyFills reports whether a backfill meets no value: its column or table is new or
// has been emptied, or all that differs is missing rows.
func (p *planner) onlyFills(steps []Step, at int) bool {
	object := steps[at].Do.Object
	return p.differs(object.Table()) && !p.overwrites(object.Table()) || slices.ContainsFunc(steps[:at], func(s Step) bool {
		return s.Do.Object == object && (is(diff.AddColumn, diff.EmptyTable)(s) || s.Do.Action == diff.CreateTable && s.Phase == Expand)
	})
}

// overwrites reports whether a comparison has found rows that a backfill would replace.
func (p *planner) overwrites(table catalog.Name) bool {
	return slices.ContainsFunc(p.Rows, func(r diff.RowReport) bool { return r.Table == table && r.Extra+r.Changed > 0 })
}

// owner returns the role that should run a step, so that whatever code the step sets
// off runs with that role's rights. It is empty where ours has to do.
func (p *planner) owner(do diff.Step) string {
	snap, name := p.Subscriber, do.Object.Table()
	if do.Side == diff.Publisher {
		snap = p.Publisher
	}
	switch do.Action {
	case diff.Publish, diff.Unpublish, diff.Grant, diff.SetSearchPath, diff.Decide, diff.Wait, diff.Backfill, diff.DeleteConflicts, diff.EmptyTable,
		diff.CreateExtension, diff.MoveTable, diff.DropView, diff.CreateView, diff.DropDependent, diff.CreateDependent:
		return ""
	case diff.AddConstraint:
		if strings.HasPrefix(do.Definition, "CONSTRAINT "+ident.Quote(do.Name)+" FOREIGN KEY ") {
			return "" // the other table may have another owner, and PostgreSQL runs no one's code for it
		}
	case diff.DropIndex:
		name = p.indexed(do.Object).Table()
	case diff.CreateTable:
		for _, t := range snap.Tables {
			if strings.HasPrefix(do.Definition, "PARTITION OF "+t.Name.String()+" ") || strings.HasPrefix(do.Definition, "(LIKE "+t.Name.String()+" ") {
				return t.Owner
			}
		}
	default:
	}
	if t := snap.Table(name); t != nil {
		return t.Owner
	}
	if p.Reader != nil && is(diff.CreateSchema, diff.CreateType, diff.CreateDomain, diff.CreateTable)(Step{Do: do}) {
		return p.Reader.Owner.Name // whom the apply worker can act as
	}
	return ""
}
