package preflight

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

// reach fills in the blast radius of findings. It is that of the subscriber before
// the migration, which may drop the very views that it hurts.
func (t *trial) reach(findings []diff.Finding) {
	subscriber := t.base.Subscriber
	if original := t.originals.Subscriber; original != nil && original.Dependents != nil {
		subscriber = original
	}
	diff.Radius(findings, subscriber, t.site(t.base.File).Promises(t.contracts))
}

// radius lists what the migration drops, renames or retypes, each with its dependents.
func (p *play) radius() []report.Touch {
	type key struct {
		object diff.Object
		line   string
	}
	var all []report.Touch
	at := map[key]int{}
	for _, touch := range slices.Concat(
		p.touches(diff.Publisher, p.base.Publisher, p.now.Publisher), p.touches(diff.Subscriber, p.base.Subscriber, p.now.Subscriber), p.refused,
	) {
		if i, ok := at[key{touch.Object, touch.Line}]; ok {
			all[i].Sides = append(all[i].Sides, touch.Sides...)
		} else {
			at[key{touch.Object, touch.Line}], all = len(all), append(all, touch)
		}
	}
	objects := make([]diff.Finding, len(all))
	for i, touch := range all {
		objects[i].Object = touch.Object
	}
	p.reach(objects)
	for i := range all {
		all[i].Pair, all[i].Reach = p.pair.Name, objects[i].Reach
	}
	return all
}

func (p *play) touches(side diff.Side, before, after *catalog.Snapshot) (touches []report.Touch) {
	if before == after {
		return nil
	}
	changes := history.Changes(before, after, p.pair.Filter)
	old := formerNames(changes)
	for _, c := range changes {
		if c.Kind == history.Removed || c.Kind == history.Renamed || c.Kind == history.Retyped {
			for _, object := range old.objectsOf(c, before, after) {
				touches = append(touches, report.Touch{Object: object, Kind: c.Kind, Sides: []diff.Side{side}, Line: c.Line})
			}
		}
	}
	return touches
}

// renames gives, for the new name of a schema, table, type or column, the one that it had.
type renames map[diff.Object]diff.Object

// parseObject reads a name that package history has written.
func parseObject(name string) (object diff.Object) {
	_ = object.UnmarshalText([]byte(name)) // it stays zero, which nothing depends on
	return object
}

func formerNames(changes []history.Change) renames {
	old := renames{}
	for _, c := range changes {
		if c.Kind == history.Renamed && slices.Contains([]history.Class{history.Schema, history.Table, history.Type, history.Column}, c.Class) {
			old[parseObject(c.Object)] = parseObject(c.Before)
		}
	}
	return old
}

// objectsOf returns what a change is about, under the names from before.
func (r renames) objectsOf(c history.Change, before, after *catalog.Snapshot) (objects []diff.Object) {
	now := parseObject(c.Object)
	switch c.Class {
	case history.Schema:
		for _, t := range before.Tables {
			if c.Kind == history.Renamed && t.Name.Schema == r[now].Name && t.PartitionOf.IsZero() {
				objects = append(objects, diff.Object{Schema: t.Name.Schema, Name: t.Name.Name})
			}
		}
	case history.Table, history.Column, history.Type, history.Label, history.Field:
		if t := after.Table(now.Table()); c.Kind == history.Removed && t != nil && !t.IsTable() && before.Table(t.Name) != nil && before.Table(t.Name).Kind == t.Kind {
			return nil // a view that is dropped and made again
		}
		object := now
		if c.Kind != history.Removed || now.Column != "" {
			moved := diff.Object{Schema: cmp.Or(r[diff.Object{Name: now.Schema}].Name, now.Schema), Name: now.Name}
			object = cmp.Or(r[diff.Object{Schema: now.Schema, Name: now.Name}], moved)
		}
		if object.Column = now.Column; c.Class == history.Column && c.Kind != history.Removed {
			object.Column = cmp.Or(r[now].Name, now.Column)
		}
		objects = append(objects, object)
	}
	return objects
}

// refusedTouches returns the tables, or their columns, that an ALTER or DROP names. PostgreSQL
// refuses to drop or retype what a view depends on, and its error names one view only.
func (p *play) refusedTouches(side diff.Side, failure *twin.Failure) (touches []report.Touch) {
	if !failure.Statement.Begins("ALTER", "DROP") {
		return nil
	}
	names, snap := failure.Statement.Names(), p.base.Publisher
	if side == diff.Subscriber {
		snap = p.base.Subscriber
	}
	tables := slices.DeleteFunc(slices.Clone(snap.Tables), func(t *catalog.Table) bool { return !slices.Contains(names, t.Name.Name) })
	unqualified := func(t *catalog.Table) bool { return !slices.Contains(names, t.Name.Schema) }
	if qualified := slices.DeleteFunc(slices.Clone(tables), unqualified); len(qualified) > 0 {
		tables = qualified
	}
	for _, t := range tables {
		var columns []string
		for _, c := range t.Columns {
			if slices.Contains(names, c.Name) {
				columns = append(columns, c.Name)
			}
		}
		if columns == nil {
			columns = []string{""}
		}
		for _, column := range columns {
			touches = append(touches, report.Touch{
				Object: diff.Object{Schema: t.Name.Schema, Name: t.Name.Name, Column: column}, Kind: report.Refused, Sides: []diff.Side{side},
				Line: fmt.Sprintf("named by the statement that fails at %s", failure.Statement.Place),
			})
		}
	}
	return touches
}
