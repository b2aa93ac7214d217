package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// graph indexes who depends on what in one snapshot. Its string keys are those of [catalog.Use.Of].
type graph struct {
	snap     *catalog.Snapshot
	users    map[string][]edge
	promises map[string][]Promise
	// parents and children are by partitioning and by inheritance.
	parents, children map[catalog.Name][]catalog.Name
	// holders has, for a type, the types and columns that are made of it. It is built on first use.
	holders map[catalog.Name][]Object
}

// edge is one use, with the view or function that makes it.
type edge struct {
	*catalog.Use
	user *catalog.Dependent
}

// touches reports whether the use takes in a column. Any use takes in "", the whole object.
func (e edge) touches(column string) bool {
	return column == "" || e.AllColumns || slices.Contains(e.Columns, column) || e.ByName && slices.Contains(e.user.Mentions, column)
}

func newGraph(snap *catalog.Snapshot, promises []Promise) *graph {
	g := &graph{
		snap: snap, users: map[string][]edge{}, promises: map[string][]Promise{},
		parents: map[catalog.Name][]catalog.Name{}, children: map[catalog.Name][]catalog.Name{},
	}
	for _, d := range snap.Dependents {
		for i := range d.Uses {
			use := &d.Uses[i]
			g.users[use.Of] = append(g.users[use.Of], edge{use, d})
		}
	}
	for _, p := range promises {
		table := p.Object.Table().String()
		g.promises[table] = append(g.promises[table], p)
	}
	for _, t := range snap.Tables {
		for _, parent := range append([]catalog.Name{t.PartitionOf}, t.Inherits...) {
			if !parent.IsZero() {
				g.parents[t.Name], g.children[parent] = append(g.parents[t.Name], parent), append(g.children[parent], t.Name)
			}
		}
	}
	return g
}

// affected returns an object with those that hold the same values: for a table or column
// the tables above and below it, and for a type whatever is made of it.
func (g *graph) affected(object Object) []Object {
	objects := []Object{object}
	if g.isType(object) {
		objects = closure(tableObject(object.Table()), g.madeOf)
	}
	for _, o := range objects {
		for _, kin := range []map[catalog.Name][]catalog.Name{g.parents, g.children} {
			for _, table := range closure(o.Table(), func(name catalog.Name) []catalog.Name { return kin[name] })[1:] {
				objects = append(objects, columnObject(table, o.Column))
			}
		}
	}
	return objects
}

func (g *graph) isType(object Object) bool {
	return g.snap.Table(object.Table()) == nil && g.snap.Type(object.Table()) != nil
}

// madeOf returns the types and columns that are directly made of a type.
func (g *graph) madeOf(object Object) []Object {
	if g.holders == nil {
		g.holders = map[catalog.Name][]Object{}
		hold := func(ref *catalog.TypeRef, holder Object) {
			if ref != nil && ref.Name.Schema != "pg_catalog" {
				g.holders[ref.Name] = append(g.holders[ref.Name], holder)
			}
		}
		for _, t := range g.snap.Types {
			hold(t.Of, tableObject(t.Name))
			for _, field := range t.Fields {
				hold(field.Type, tableObject(t.Name))
			}
		}
		for _, t := range g.snap.Tables {
			for i := range t.Columns {
				hold(t.Columns[i].Type, columnObject(t.Name, t.Columns[i].Name))
			}
		}
	}
	return g.holders[object.Table()]
}

// closure returns start, and then all that next leads to from it, each once.
func closure[T comparable](start T, next func(T) []T) []T {
	all, seen := []T{start}, map[T]bool{start: true}
	for i := 0; i < len(all); i++ {
		for _, item := range next(all[i]) {
			if !seen[item] {
				seen[item], all = true, append(all, item)
			}
		}
	}
	return all
}
