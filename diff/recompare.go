package diff

import (
	"reflect"
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// Recompare returns what [Compare] would, and takes less time where the link's
// snapshots share tables with those behind previous, as those of [catalog.Reread]
// do. Nothing but [catalog.Deparse] may have written to a table in between.
func Recompare(link Link, previous Result) Result {
	c := newComparison(link)
	if before := previous.quiet; before != nil && before.surroundsAlike(link) {
		c.unchanged = &unchanged{paths: before.paths, disturbed: map[catalog.Name]bool{}}
		c.unchanged.disturb(before.link, link)
	}
	return c.run()
}

// quiet has the paths of a link on which no rule had anything to say or to ask.
type quiet struct {
	link Link
	// paths are sorted by name.
	paths []quietPath
}

type quietPath struct {
	from, to   *catalog.Table
	operations catalog.Operations
}

// surroundsAlike reports whether a link is the same as before in all that local
// rules read beside the tables.
func (q *quiet) surroundsAlike(link Link) bool {
	return reflect.DeepEqual(surroundingsOf(q.link), surroundingsOf(link))
}

type surroundings struct {
	sides  [2]catalog.Snapshot
	sends  []string
	reader *catalog.Subscription
}

func surroundingsOf(link Link) surroundings {
	around := surroundings{sends: link.Sends()}
	for i, s := range []*catalog.Snapshot{link.Publisher, link.Subscriber} {
		around.sides[i] = catalog.Snapshot{
			Server: s.Server, Schemas: s.Schemas, Extensions: s.Extensions, Types: s.Types,
			Functions: s.Functions, Collations: s.Collations, Publications: s.Publications,
		}
	}
	if link.Reader != nil {
		around.reader = new(*link.Reader)
		around.reader.Tables, around.reader.Receiving = nil, false
	}
	return around
}

// unchanged tells the quiet paths that still are.
type unchanged struct {
	paths []quietPath
	// disturbed names the tables that have changed, come or gone on either side, and their ancestors.
	disturbed map[catalog.Name]bool
}

func (u *unchanged) disturb(before, now Link) {
	names := append(differing(before.Publisher, now.Publisher), differing(before.Subscriber, now.Subscriber)...)
	for i := 0; i < len(names); i++ {
		if u.disturbed[names[i]] {
			continue
		}
		u.disturbed[names[i]] = true
		for _, snap := range []*catalog.Snapshot{before.Publisher, now.Publisher, before.Subscriber, now.Subscriber} {
			if t := snap.Table(names[i]); t != nil {
				names = append(names, parentsOf(t)...)
			}
		}
	}
}

func parentsOf(t *catalog.Table) []catalog.Name {
	if t.PartitionOf.IsZero() {
		return t.Inherits
	}
	return []catalog.Name{t.PartitionOf}
}

// differing names the tables that two snapshots do not share, some of them twice.
func differing(before, now *catalog.Snapshot) (names []catalog.Name) {
	a, b := before.Tables, now.Tables
	for len(a) > 0 || len(b) > 0 {
		switch {
		case len(a) > 0 && len(b) > 0 && a[0] == b[0]:
			a, b = a[1:], b[1:]
		case len(b) == 0 || len(a) > 0 && a[0].Name.Compare(b[0].Name) <= 0:
			names, a = append(names, a[0].Name), a[1:]
		default:
			names, b = append(names, b[0].Name), b[1:]
		}
	}
	return names
}

// has must be asked in the order of the paths' names. u may be nil.
func (u *unchanged) has(p *path) bool {
	if u == nil {
		return false
	}
	for len(u.paths) > 0 && u.paths[0].from != p.from.Table && u.paths[0].from.Name.Compare(p.from.Name) < 0 {
		u.paths = u.paths[1:]
	}
	if len(u.paths) == 0 || u.paths[0] != (quietPath{p.from.Table, p.to, p.from.operations}) {
		return false
	}
	u.paths = u.paths[1:]
	return !u.reaches(p.pub, p.from.Table) && !u.reaches(p.sub, p.to)
}

// reaches reports whether something has changed in a table's family.
func (u *unchanged) reaches(s *side, t *catalog.Table) bool {
	return t == nil || u.disturbed[t.Name] || slices.ContainsFunc(parentsOf(t), func(name catalog.Name) bool { return u.reaches(s, s.Table(name)) })
}
