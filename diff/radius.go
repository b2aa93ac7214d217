package diff

import (
	"cmp"
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// maxDependents bounds the list of one finding.
const maxDependents = 100

// Radius fills in the [Reach] of each finding, and changes nothing else. subscriber
// may be nil. Findings can share a list, which must not be changed.
func Radius(findings []Finding, subscriber *catalog.Snapshot, promises []Promise) {
	if len(findings) == 0 {
		return
	}
	g := newGraph(cmp.Or(subscriber, &catalog.Snapshot{}), promises)
	known := map[[2]Object]Reach{}
	for i := range findings {
		f := &findings[i]
		if f.Object.Table().IsZero() {
			continue
		}
		names := [2]Object{f.Object, keptAs(f)}
		if _, ok := known[names]; !ok {
			known[names] = g.reach(slices.Compact(slices.Clone(names[:])))
		}
		f.Reach = known[names]
	}
}

// keptAs returns the name that the subscriber has a finding's object under. After a
// rename that is not the finding's own, and a repair starts from it.
func keptAs(f *Finding) Object {
	for _, step := range f.Repair {
		switch {
		case step.Side != Subscriber:
		case step.Action == RenameColumn && step.Name == f.Object.Column:
			return columnObject(f.Object.Table(), step.Object.Column)
		case step.Action == MoveTable && step.Name == f.Object.Schema, step.Action == RenameTable && step.Name == f.Object.Name:
			return columnObject(step.Object.Table(), f.Object.Column)
		}
	}
	return cmp.Or(f.RenamedTo, f.Object)
}

// reach lists what depends on any of the objects.
func (g *graph) reach(objects []Object) Reach {
	var sources []Object
	for _, object := range objects {
		sources = append(sources, g.affected(object)...)
	}
	// What PostgreSQL has recorded goes first, so that only the rest is marked as found by name.
	seen := map[*catalog.Dependent]bool{}
	readers := g.readers(sources, Recorded, nil, seen)
	readers = g.readers(sources, ByName, readers, seen)

	all := append(g.contracts(sources, readers), readers...)
	shown := min(len(all), maxDependents)
	return Reach{slices.Clone(all[:shown]), len(all) - shown, g.snap.Dependents == nil}
}

// readers adds to found the views and functions that are not seen yet, the nearest first.
func (g *graph) readers(sources []Object, basis Basis, found []Dependent, seen map[*catalog.Dependent]bool) []Dependent {
	follow := func(of, column, through string) {
		for _, e := range g.users[of] {
			if !seen[e.user] && (basis == ByName || !e.ByName) && e.touches(column) {
				seen[e.user] = true
				found = append(found, Dependent{Kind: e.user.Kind, Name: e.user.Name, Owner: e.user.Owner, Basis: basis, Through: through})
			}
		}
	}
	for _, source := range sources {
		column := source.Column
		if t := g.snap.Table(source.Table()); t != nil && !t.IsTable() {
			column = "" // a snapshot lists only the columns of tables
		}
		follow(source.Table().String(), column, "")
	}
	for i := 0; i < len(found); i++ {
		follow(found[i].Name, "", found[i].Name)
	}
	return found
}

// contracts returns, for each version and owner, the contracts that speak of a source or of a view among the readers.
func (g *graph) contracts(sources []Object, readers []Dependent) (found []Dependent) {
	seen := map[Dependent]bool{}
	add := func(p Promise, through string) {
		d := Dependent{Kind: DependentContract, Name: p.Contract, Version: p.Version, Owner: p.Owner, Channel: p.Channel, Basis: Promised}
		if !seen[d] {
			seen[d], d.Through = true, through
			found = append(found, d)
		}
	}
	for _, source := range sources {
		for _, p := range g.promises[source.Table().String()] {
			if source.Column == "" || source.Column == p.Object.Column {
				add(p, "")
			}
		}
	}
	for _, reader := range readers {
		for _, p := range g.promises[reader.Name] {
			add(p, reader.Name)
		}
	}
	return found
}
