package repair

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
)

// While a table leaves the subscription, it is parked under another name, and a
// stand-in with no columns has its own. That must never be taken for drift.

const parkedSuffix = "_recopy"

func renameTable(table diff.Object, name string) diff.Step {
	return diff.Step{Side: diff.Subscriber, Action: diff.RenameTable, Object: table, Name: name}
}

func nthParked(name catalog.Name, n int) catalog.Name {
	return catalog.Name{Schema: name.Schema, Name: ident.WithSuffix(name.Name, parkedSuffix, n)}
}

func (p *planner) parkedName(name catalog.Name) catalog.Name {
	for n := 1; ; n++ {
		if parked := nthParked(name, n); p.Subscriber.Table(parked) == nil && p.Subscriber.Type(parked) == nil {
			return parked
		}
	}
}

func unparking(name, parked catalog.Name) []diff.Step {
	return []diff.Step{onSubscriber(diff.DropTable, tableObject(name), ""), renameTable(tableObject(parked), name.Name)}
}

// Unparks reports whether the step drops a stand-in.
func (s Step) Unparks() bool { return s.Phase == Release && s.Do.Action == diff.DropTable }

func (l Link) isStandIn(name catalog.Name) bool {
	t := l.Subscriber.Table(name)
	return t != nil && t.Kind == catalog.OrdinaryTable && len(t.Columns) == 0
}

// Parked reports whether a stand-in has the place of a table that is re-copied.
func (l Link) Parked() bool {
	return slices.ContainsFunc(l.Owed, func(s Step) bool { return s.Unparks() && l.isStandIn(s.Do.Object.Table()) })
}

// withStandIns returns what is owed, with the removal of just those stand-ins that are
// there. A person may have removed one, and the journal may be lost or given up.
func (l Link) withStandIns() []Step {
	var owed []Step
	known := map[catalog.Name]bool{}
	for _, s := range l.Owed {
		name := s.Do.Object.Table()
		if s.Do.Action == diff.RenameTable {
			name.Name = s.Do.Name
		}
		if s.Phase != Release || !is(diff.DropTable, diff.RenameTable)(s) || l.isStandIn(name) {
			owed, known[name] = append(owed, s), known[name] || s.Unparks()
		}
	}
	for _, t := range l.Subscriber.Tables {
		if known[t.Name] || len(t.Columns) > 0 || !l.isStandIn(t.Name) || l.Publisher.Table(t.Name) == nil {
			continue
		}
		// With a second such name, there is no telling which is the table.
		parked := nthParked(t.Name, 1)
		if l.Subscriber.Table(parked) != nil && l.Publisher.Table(parked) == nil && l.Subscriber.Table(nthParked(t.Name, 2)) == nil {
			for i, do := range unparking(t.Name, parked) {
				owed = append(owed, Step{Do: do, Reason: "a re-copy was cut short", Phase: Release, Joined: i > 0, Recopy: true})
			}
		}
	}
	return owed
}
