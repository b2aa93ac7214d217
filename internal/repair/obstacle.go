package repair

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Obstacle is what PostgreSQL has refused a step for. Nothing
// is dropped on a guess: the change is tried, and its error tells which kind has to go.
type Obstacle string

// The obstacles.
const (
	ForeignKeys Obstacle = "foreign keys"
	Expressions Obstacle = "expressions" // of checks, indexes and generated columns
	Indexes     Obstacle = "indexes"
	Partitions  Obstacle = "partitions" // whose bounds overlap
)

// family returns a table of the subscriber with its partitions and heirs.
func (l Link) family(name catalog.Name) (tables []*catalog.Table) {
	for _, t := range l.Subscriber.Tables {
		if t.Name == name || (!t.PartitionOf.IsZero() || t.Inherits != nil) && Within(l.Subscriber, t.Name, name) {
			tables = append(tables, t)
		}
	}
	return tables
}

// cleared adds to a conversion the removal of what is known to be in its way.
func (p *planner) cleared(way conversion) conversion {
	object, met := way.alter.Object, map[Obstacle]bool{}
	for key, attempt := range p.Tried {
		if key.do.Action == diff.AlterType && key.do.Object == object || key.do.Action == diff.AddColumn && key.do.Object.Table() == object.Table() {
			met[attempt.Obstacle] = true
		}
	}
	var drops []diff.Step
	if c := p.column(object); c.Generated != "" && !c.Computed() && !slices.Contains([]string{"smallint", "integer", "bigint"}, newType(way.alter)) {
		drops = append(drops, onSubscriber(diff.DropIdentity, object, ""))
	}
	if met[ForeignKeys] {
		keys, later := p.foreignKeys(func(t *catalog.Table, k catalog.ForeignKey) bool {
			return Within(p.Subscriber, t.Name, object.Table()) && slices.Contains(k.Columns, object.Column) ||
				Within(p.Subscriber, k.References, object.Table()) && slices.ContainsFunc(p.Subscriber.Table(k.References).Indexes, func(x catalog.Index) bool {
					return x.Unique && len(x.Keys) == len(k.Columns) && isKey(x, object.Column)
				})
		})
		drops, way.after = append(drops, keys...), slices.Concat(way.after, later)
	}
	if met[Expressions] || met[Indexes] {
		drops = append(drops, p.readers(object, met)...)
	}
	var names []string
	for i := range drops {
		drops[i].Note, names = "It does not fit the new type.", append(names, drops[i].SQL())
	}
	// The statement takes no name. With one, it is another attempt than the one that failed.
	way.before, way.alter.Name = append(drops, way.before...), strings.Join(names, " ")
	return way
}

func isKey(x catalog.Index, column string) bool {
	return slices.ContainsFunc(x.Keys, func(k catalog.IndexKey) bool { return k.Column == column })
}

// readers drops the expressions or indexes on a column, but for the index that rows are found by.
func (p *planner) readers(column diff.Object, met map[Obstacle]bool) (drops []diff.Step) {
	reads := func(e *catalog.Expr) bool {
		return met[Expressions] && e != nil && slices.Contains(e.Columns, column.Column)
	}
	for _, t := range p.family(column.Table()) {
		for _, c := range t.Checks {
			if !c.Inherited && reads(c.Expr) {
				drops = append(drops, dropConstraint(t.Name, c.Name))
			}
		}
		for _, x := range t.Indexes {
			switch {
			case x.Inherited || x.Primary || x.Identity || !reads(x.Exprs) && !reads(x.Predicate) && (!met[Indexes] || !isKey(x, column.Column)):
			case x.Constraint:
				drops = append(drops, dropConstraint(t.Name, x.Name))
			default:
				drops = append(drops, onSubscriber(diff.DropIndex, diff.Object{Schema: t.Name.Schema, Name: x.Name}, ""))
			}
		}
	}
	for _, object := range p.formulasOn(column) {
		// The publisher's formula takes its place in the next plan.
		if met[Expressions] && columnOf(p.Publisher, object) != nil {
			drops = append(drops, onSubscriber(diff.DropExpression, object, ""))
		}
	}
	return drops
}

func dropConstraint(table catalog.Name, name string) diff.Step {
	return diff.Step{Side: diff.Subscriber, Action: diff.DropConstraint, Object: tableObject(table), Name: name}
}

// foreignKeys drops some of the subscriber's. Those that the publisher still has are made again at the end.
func (p *planner) foreignKeys(meant func(*catalog.Table, catalog.ForeignKey) bool) (drops, later []diff.Step) {
	for _, t := range p.Subscriber.Tables {
		for _, k := range t.ForeignKeys {
			if k.Inherited || !meant(t, k) {
				continue
			}
			drop := dropConstraint(t.Name, k.Name)
			drops = append(drops, drop)
			if twin := p.Publisher.Table(t.Name); twin != nil && slices.ContainsFunc(twin.ForeignKeys, func(sent catalog.ForeignKey) bool {
				return sent.References == k.References && slices.Equal(sent.Columns, k.Columns)
			}) {
				back, _ := p.undo(drop)
				later = append(append(later, onSubscriber(diff.Wait, drop.Object, "")), back...)
			}
		}
	}
	return drops, later
}
