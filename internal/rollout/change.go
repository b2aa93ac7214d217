package rollout

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

// changed returns the relations that differ between two snapshots of one database:
// in themselves, in their columns' types, or in how they are published.
func changed(before, after *catalog.Snapshot) names {
	all := names{}
	for _, t := range slices.Concat(before.Tables, after.Tables) {
		if !reflect.DeepEqual(before.Table(t.Name), after.Table(t.Name)) || !reflect.DeepEqual(entries(before, t.Name), entries(after, t.Name)) ||
			slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return typeChanged(before, after, c.Type) }) {
			all.add(t.Name)
		}
	}
	return all
}

func entries(snap *catalog.Snapshot, table catalog.Name) (all []catalog.PublishedTable) {
	for _, p := range snap.Publications {
		if i := slices.IndexFunc(p.Tables, func(t catalog.PublishedTable) bool { return t.Name == table }); i >= 0 {
			all = append(all, p.Tables[i])
		}
	}
	return all
}

func typeChanged(before, after *catalog.Snapshot, ref *catalog.TypeRef) bool {
	if ref == nil || ref.Name.Schema == "pg_catalog" {
		return false
	}
	t := after.Type(ref.Name)
	return !reflect.DeepEqual(before.Type(ref.Name), t) || t != nil && (typeChanged(before, after, t.Of) ||
		slices.ContainsFunc(t.Fields, func(f catalog.Field) bool { return typeChanged(before, after, f.Type) }))
}

// turn is a rename, or a change of type or key: one thing, which takes another form.
type turn struct {
	// steps do the same on the subscriber.
	steps []diff.Step
	// id is equal for the same turn on both sides.
	id string
	// table is the one that it bears on, as it was, or nil for a label.
	table *catalog.Table
	// from and to are set for a column.
	from, to *catalog.Column
	// abrupt is set if no subscriber can apply the changes of before and after it alike.
	abrupt bool
}

func (t turn) renamesColumn() bool { return t.steps[0].Action == diff.RenameColumn }

func objectOf(table catalog.Name, column string) diff.Object {
	return diff.Object{Schema: table.Schema, Name: table.Name, Column: column}
}

// turns follows tables, columns and labels from one snapshot of a database to a later one.
func turns(before, after *catalog.Snapshot) (all []turn) {
	byOID := map[catalog.OID]*catalog.Table{}
	for _, t := range after.Tables {
		byOID[t.OID] = t
	}
	for _, old := range before.Tables {
		now := byOID[old.OID]
		if now == nil || !old.IsTable() {
			continue
		}
		if old.Name != now.Name {
			all = append(all, turn{
				steps: renameTable(old.Name, now.Name), id: fmt.Sprintf("%s is renamed to %s", old.Name, now.Name), table: old, abrupt: after.Table(old.Name) == nil,
			})
		}
		for i := range old.Columns {
			if j := slices.IndexFunc(now.Columns, func(c catalog.Column) bool { return c.Number == old.Columns[i].Number }); j >= 0 {
				all = append(all, columnTurns(before, after, old, now.Name, &old.Columns[i], &now.Columns[j])...)
			}
		}
		all = append(all, keyTurns(old, now)...)
	}
	return append(all, labelTurns(before, after)...)
}

func renameTable(old, name catalog.Name) (steps []diff.Step) {
	if old.Schema != name.Schema {
		steps = []diff.Step{{Action: diff.CreateSchema, Object: diff.Object{Name: name.Schema}}, {Action: diff.MoveTable, Object: objectOf(old, ""), Name: name.Schema}}
		old.Schema = name.Schema
	}
	if old != name {
		steps = append(steps, diff.Step{Action: diff.RenameTable, Object: objectOf(old, ""), Name: name.Name})
	}
	return steps
}

func columnTurns(before, after *catalog.Snapshot, table *catalog.Table, name catalog.Name, from, to *catalog.Column) (all []turn) {
	if from.Name != to.Name {
		object := objectOf(name, from.Name)
		all = append(all, turn{
			steps: []diff.Step{{Action: diff.RenameColumn, Object: object, Name: to.Name}},
			id:    fmt.Sprintf("the key column %s is renamed to %s", object, ident.Quote(to.Name)),
			table: table, from: from, to: to, abrupt: findsRowsBy(before, table, from.Name),
		})
	}
	if !reflect.DeepEqual(from.Type, to.Type) || before.Type(from.Type.Name).OID != after.Type(to.Type.Name).OID {
		old, now, object := values.Of(before, from.Type), values.Of(after, to.Type), objectOf(name, to.Name)
		all = append(all, turn{
			steps: []diff.Step{retype(object, to.Type)}, id: fmt.Sprintf("%s gets a type that neither holds the old one nor fits into it", object),
			table: table, from: from, to: to,
			abrupt: from.Name == to.Name && values.Carry(old, now, values.Wire{}).Outcome == values.Refused && values.Carry(now, old, values.Wire{}).Outcome == values.Refused,
		})
	}
	return all
}

// keyTurns has one if a primary key is dropped, or replaced by one of other columns.
func keyTurns(old, now *catalog.Table) []turn {
	before, after := primaryKey(old), primaryKey(now)
	if before == nil || before.Inherited || after != nil && slices.EqualFunc(before.Keys, after.Keys, func(a, b catalog.IndexKey) bool {
		return old.Column(a.Column).Number == now.Column(b.Column).Number
	}) {
		return nil
	}
	object := objectOf(now.Name, "")
	t := turn{steps: []diff.Step{{Action: diff.DropConstraint, Object: object, Name: before.Name}}, id: fmt.Sprintf("%s gets another primary key", now.Name), table: old}
	if t.abrupt = after != nil; t.abrupt {
		var columns []string
		for _, key := range after.Keys {
			columns = append(columns, key.Column)
		}
		t.steps = append(t.steps, diff.Step{Action: diff.AddConstraint, Object: object, Definition: "PRIMARY KEY (" + ident.List(columns) + ")"})
	}
	return []turn{t}
}

func retype(column diff.Object, to *catalog.TypeRef) diff.Step {
	return diff.Step{Action: diff.AlterType, Object: column, Definition: fmt.Sprintf("%s USING %s::text::%[1]s", to.SQL, ident.Quote(column.Column))}
}

// findsRowsBy reports whether a change needs the column to reach its row.
func findsRowsBy(snap *catalog.Snapshot, t *catalog.Table, column string) bool {
	for at := t; at != nil; at = snap.Table(at.PartitionOf) {
		if at.PartitionKey != nil && slices.Contains(at.PartitionKey.Columns, column) {
			return true
		}
	}
	return t.Identity == catalog.IdentityFull && primaryKey(t) == nil || slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool {
		return (x.Primary || x.Identity) && slices.ContainsFunc(x.Keys, func(k catalog.IndexKey) bool { return k.Column == column })
	})
}

// primaryKey returns the one that can identify rows, or nil.
func primaryKey(t *catalog.Table) *catalog.Index {
	if i := slices.IndexFunc(t.Indexes, func(x catalog.Index) bool { return x.Primary && !x.Deferrable }); i >= 0 {
		return &t.Indexes[i]
	}
	return nil
}

func labelTurns(before, after *catalog.Snapshot) (all []turn) {
	for _, t := range after.Types {
		old := before.Type(t.Name)
		for i := 0; old != nil && i < len(old.Labels); i++ {
			if j := slices.IndexFunc(t.Labels, func(l catalog.Label) bool { return l.OID == old.Labels[i].OID && l.Text != old.Labels[i].Text }); j >= 0 {
				from, to := ident.Literal(old.Labels[i].Text), ident.Literal(t.Labels[j].Text)
				all = append(all, turn{
					steps: []diff.Step{{Action: diff.RenameLabel, Object: objectOf(t.Name, ""), Definition: from + " TO " + to}},
					id:    fmt.Sprintf("the label %s of %s is renamed to %s", from, t.Name, to), abrupt: true,
				})
			}
		}
	}
	return all
}

// grows reports whether a statement has made a table or column, and taken none away.
func grows(before, after *catalog.Snapshot) bool {
	more := len(after.Tables) > len(before.Tables)
	for _, old := range before.Tables {
		now := after.Table(old.Name)
		if now == nil || slices.ContainsFunc(old.Columns, func(c catalog.Column) bool { return now.Column(c.Name) == nil }) {
			return false
		}
		more = more || len(now.Columns) > len(old.Columns)
	}
	return more
}
