package repair

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// opposites take back an action with the same arguments.
var opposites = map[diff.Action]diff.Action{
	diff.CreateSchema: diff.DropSchema, diff.CreateExtension: diff.DropExtension, diff.CreateType: diff.DropType, diff.CreateDomain: diff.DropType,
	diff.AddField: diff.DropField, diff.DropDomainNotNull: diff.SetDomainNotNull, diff.SetDomainNotNull: diff.DropDomainNotNull,
	diff.AddDomainCheck: diff.DropDomainCheck, diff.CreateTable: diff.DropTable, diff.Inherit: diff.NoInherit, diff.NoInherit: diff.Inherit,
	diff.AddColumn: diff.DropColumn, diff.SetNotNull: diff.DropNotNull, diff.DropNotNull: diff.SetNotNull,
	diff.NoForceSecurity: diff.ForceSecurity, diff.ForceSecurity: diff.NoForceSecurity,
	diff.Publish: diff.Unpublish, diff.EnableSubscription: diff.DisableSubscription,
}

// makers make again what an action drops, from its definition.
var makers = map[diff.Action]diff.Action{
	diff.DropConstraint: diff.AddConstraint, diff.DropIndex: diff.CreateIndex, diff.DropDomainCheck: diff.AddDomainCheck,
	diff.DropDefault: diff.SetDefault, diff.SetDefault: diff.SetDefault,
}

const fromSaved = "Put the rows back from the file in which they are saved."

// undoNotes say how to take back what no statement does.
var undoNotes = map[diff.Action]string{
	diff.Wait: "It changes nothing.", diff.Decide: "That depends on what is done.",
	diff.Backfill:        "Rows that it overwrites or deletes are saved, and can be put back. The rest are the publisher's.",
	diff.DeleteConflicts: fromSaved, diff.EmptyTable: fromSaved,
	diff.DropTable: "Create the table again. " + fromSaved, diff.DropColumn: "Add the column again, and fill it from the saved rows.",
	diff.Unpublish:           "Add the table again, with the column list and row filter that it had.",
	diff.DropSchema:          "Create the schema again.",
	diff.AddLabel:            "PostgreSQL cannot drop a label. An unused one does no harm.",
	diff.DropIdentity:        "Add the identity again, and restart it past the highest value.",
	diff.SetLogged:           "Take the table out of its publications, and SET UNLOGGED.",
	diff.Grant:               "REVOKE the same right.",
	diff.SetSearchPath:       "RESET the function's search_path.",
	diff.RefreshSubscription: "Take the tables out of the publication, refresh, and empty them.",
	diff.RefreshWithoutCopy:  "Take the tables out of the publication, and refresh.",
	diff.DropView:            "A later step of its transaction creates it again.",
	diff.CreateView:          "It is the view as it was.",
	diff.DropDependent:       "A later step of its transaction creates it again.",
	diff.CreateDependent:     "It is as it was.",
}

// undo returns the steps that take one back, or else says how that is done.
func (p *planner) undo(do diff.Step) (steps []diff.Step, note string) {
	back := diff.Step{Side: do.Side, Action: do.Action, Object: do.Object, Name: do.Name, Definition: do.Definition}
	snap := p.Subscriber
	if do.Side == diff.Publisher {
		snap = p.Publisher
	}
	table, column := snap.Table(do.Object.Table()), columnOf(snap, do.Object)
	switch action := do.Action; {
	case opposites[action] != "":
		back.Action = opposites[action]
	case makers[action] != "":
		if back.Action, back.Definition = makers[action], p.Survey.Definition(do); back.Definition == "" {
			return nil, "Make it again as it was. Its definition could not be read."
		}
		if action == diff.DropIndex {
			back.Object, back.Name = p.indexed(do.Object), do.Object.Name
		}
	case action == diff.RenameTable || action == diff.RenameType:
		back.Object.Name, back.Name = do.Name, do.Object.Name
	case action == diff.MoveTable:
		back.Object.Schema, back.Name = do.Name, do.Object.Schema
	case action == diff.RenameColumn:
		back.Object.Column, back.Name = do.Name, do.Object.Column
	case action == diff.RenameLabel:
		back.Definition = swapLabels(do.Definition)
	case action == diff.AlterType && column != nil:
		back.Definition = column.Type.SQL + using + ident.Quote(column.Name) + "::text::" + column.Type.SQL
		if !column.Type.Collation.IsZero() {
			back.Definition = strings.Replace(back.Definition, using, " COLLATE "+column.Type.Collation.String()+using, 1)
		}
		if !p.lossless(do) {
			note = "Values that it changes are saved, and can be put back."
		}
	case action == diff.AddConstraint:
		back.Action, back.Name = diff.DropConstraint, p.named(do).Name
	case action == diff.CreateIndex:
		back.Action, back.Object.Name = diff.DropIndex, do.Name
	case action == diff.SetIdentity && table != nil:
		if back.Definition = strings.ToUpper(string(table.Identity)); table.Identity == catalog.IdentityIndex {
			back.Definition = "NOTHING" // which is what it amounts to once the index is gone
			if i := slices.IndexFunc(table.Indexes, func(x catalog.Index) bool { return x.Identity }); i >= 0 {
				back.Definition = "USING INDEX " + ident.Quote(table.Indexes[i].Name)
			}
		}
	case action == diff.SetSubscription || action == diff.SetPublication:
		back.Definition = strings.NewReplacer("true", "false", "false", "true").Replace(do.Definition)
	case action == diff.DetachPartition || action == diff.AttachPartition:
		return p.undoPartition(back)
	case action == diff.DropExpression || action == diff.DropColumn && column != nil && column.Computed():
		return nil, "Add the column anew, GENERATED ALWAYS AS (" + cmp.Or(p.Survey.Definition(do), "its formula") + ")."
	case action == diff.ResetTrigger:
		return nil, "ALTER TABLE " + do.Object.String() + " ENABLE ALWAYS TRIGGER " + ident.Quote(do.Name) + ";"
	case action == diff.DisableTrigger:
		return nil, "ALTER TABLE " + do.Object.String() + " ENABLE REPLICA TRIGGER " + ident.Quote(do.Name) + ";"
	default:
		return nil, cmp.Or(undoNotes[action], "Change it back by hand.")
	}
	return []diff.Step{back}, note
}

func (p *planner) undoPartition(back diff.Step) (steps []diff.Step, note string) {
	for _, t := range p.Subscriber.Tables {
		switch name := t.Name.String(); {
		case back.Action == diff.DetachPartition && back.Definition == name:
			back.Action, back.Definition = diff.AttachPartition, name+" "+t.Bound
		case back.Action == diff.AttachPartition && strings.HasPrefix(back.Definition, name+" "):
			back.Action, back.Definition = diff.DetachPartition, name
		default:
			continue
		}
		return []diff.Step{back}, ""
	}
	return nil, "Change it back by hand."
}

// swapLabels turns 'a' TO 'b' round. The TO that counts follows an even number of quotes.
func swapLabels(definition string) string {
	const to = " TO "
	for i := range definition {
		if strings.HasPrefix(definition[i:], to) && strings.Count(definition[:i], "'")%2 == 0 {
			return definition[i+len(to):] + to + definition[:i]
		}
	}
	return definition
}

// indexed returns the table that has an index.
func (p *planner) indexed(index diff.Object) diff.Object {
	for _, t := range p.Subscriber.Tables {
		if t.Name.Schema == index.Schema && slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool { return x.Name == index.Name }) {
			return tableObject(t.Name)
		}
	}
	return index
}

// named gives a new primary key a name, by which it can be dropped again.
func (p *planner) named(do diff.Step) diff.Step {
	if do.Action != diff.AddConstraint || do.Name != "" {
		return do
	}
	for n := 1; do.Name == ""; n++ {
		name := diff.Object{Schema: do.Object.Schema, Name: ident.WithSuffix(do.Object.Name, "_pkey", n)}
		// The table's own primary key is dropped first.
		if owner := p.indexed(name); owner == name && p.Subscriber.Table(name.Table()) == nil || owner == do.Object {
			do.Name = name.Name
		}
	}
	do.Definition = "CONSTRAINT " + ident.Quote(do.Name) + " " + do.Definition
	return do
}
