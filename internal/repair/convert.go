package repair

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

const (
	using     = " USING "
	usingNull = using + "NULL"
)

// newType returns the type that an AlterType step gives its column, without a collation.
func newType(do diff.Step) string {
	sql := do.Definition
	for _, tail := range []string{using + ident.Quote(do.Object.Column) + "::", using + "(" + ident.Quote(do.Object.Column) + "::", usingNull, " COLLATE "} {
		sql, _, _ = strings.Cut(sql, tail)
	}
	return sql
}

func (l Link) column(object diff.Object) *catalog.Column { return columnOf(l.Subscriber, object) }

func columnOf(snap *catalog.Snapshot, object diff.Object) *catalog.Column {
	if t := snap.Table(object.Table()); t != nil {
		return t.Column(object.Column)
	}
	return nil
}

// convertible replaces each change of type that has failed on the subscriber's
// rows by the next way to make it.
func (p *planner) convertible(repair []diff.Step) []diff.Step {
	var steps, later []diff.Step
	for _, do := range repair {
		if do.Action != diff.AlterType || p.column(do.Object) == nil {
			steps = append(steps, do)
			continue
		}
		ways := p.conversions(do)
		way := ways[len(ways)-1]
		if i := slices.IndexFunc(ways, func(w conversion) bool { return !p.unfit(w.alter) }); i >= 0 {
			way = ways[i]
		}
		way = p.cleared(way)
		steps, later = append(append(steps, way.before...), way.alter), append(later, way.after...)
	}
	return append(steps, later...)
}

// unfit reports whether a change of type has failed on the rows, whatever was dropped for it.
func (p *planner) unfit(alter diff.Step) bool {
	for key, attempt := range p.Tried {
		if attempt.Unfit && key.do.Action == diff.AlterType && key.do.Object == alter.Object && key.do.Definition == alter.Definition {
			return true
		}
	}
	return false
}

// conversion is one way to change a column's type.
type conversion struct {
	before []diff.Step
	alter  diff.Step
	after  []diff.Step
}

// conversions lists the ways from the one that keeps most. Where the subscriber's
// values cannot be cast, the publisher has the right ones.
func (p *planner) conversions(do diff.Step) []conversion {
	column, target := p.column(do.Object), newType(do)
	cast := using + ident.Quote(column.Name) + "::"
	declared, _, _ := strings.Cut(strings.TrimSuffix(do.Definition, usingNull), cast)
	by := func(clause string) diff.Step {
		alter := do
		alter.Definition = declared + clause
		return alter
	}
	ways, refill := []conversion{{alter: do}}, []diff.Step{backfill(do.Object)}
	if !p.relabels(do) && !p.returns(do.Object.Table()) { // the publisher's USING clause sent no change
		ways[0].after = refill
	}
	var before []diff.Step
	if column.Default != nil && !column.Computed() && !strings.HasSuffix(do.Definition, usingNull) {
		drop := onSubscriber(diff.DropDefault, do.Object, "")
		drop.Note = "It does not fit the new type, and replicated rows do not use it."
		before = []diff.Step{drop}
		ways = append(ways, conversion{before, by(using + "(" + ident.Quote(column.Name) + "::text)::" + target), ways[0].after})
	}
	ways = append(ways, conversion{before, by(cast + target), refill})
	table := p.Subscriber.Table(do.Object.Table())
	switch {
	case slices.ContainsFunc(table.Indexes, func(x catalog.Index) bool {
		return (x.Primary || x.Identity) && slices.ContainsFunc(x.Keys, func(k catalog.IndexKey) bool { return k.Column == column.Name })
	}):
		empty := onSubscriber(diff.EmptyTable, tableObject(table.Name), "")
		empty.Note = "Its keys cannot be cast, so its rows are copied anew."
		return append(ways, conversion{append([]diff.Step{empty}, before...), by(usingNull), []diff.Step{backfill(empty.Object)}})
	case column.NotNull:
		before = append(slices.Clip(before), onSubscriber(diff.DropNotNull, do.Object, ""))
		refill = append(refill, onSubscriber(diff.SetNotNull, do.Object, ""))
	}
	return append(ways, conversion{before, by(usingNull), refill})
}

// lossless reports whether a change of type keeps every value that the column can hold.
func (l Link) lossless(do diff.Step) bool {
	own, sent, target := l.column(do.Object), columnOf(l.Publisher, do.Object), newType(do)
	switch {
	case own == nil || strings.HasSuffix(do.Definition, usingNull):
		return false
	case target == "text" && l.Subscriber.Type(own.Type.Name).Name.Name != "bpchar":
		return true
	}
	return sent != nil && sent.Type.SQL == target &&
		values.Carry(values.Of(l.Subscriber, own.Type), values.Of(l.Publisher, sent.Type), values.Wire{}).Outcome == values.Kept
}

// relabels reports whether a change of type leaves the table's files as they are.
func (l Link) relabels(do diff.Step) bool {
	own, sent := l.column(do.Object), columnOf(l.Publisher, do.Object)
	if own == nil || strings.Contains(do.Definition, using) || !l.lossless(do) {
		return false
	}
	stringy := func(ref *catalog.TypeRef) bool {
		return ref.Name.Schema == "pg_catalog" && (ref.Name.Name == "text" || ref.Name.Name == "varchar")
	}
	if newType(do) == "text" {
		return stringy(own.Type)
	}
	from, to := own.Type, sent.Type
	const scaleBits = 0x7ff
	switch {
	case stringy(from) && stringy(to):
		return true
	case from.Name != to.Name || from.Name.Schema != "pg_catalog":
		return false
	case from.Name.Name == "numeric":
		return to.Mod < 0 || from.Mod >= 0 && (from.Mod-4)&scaleBits == (to.Mod-4)&scaleBits
	}
	return from.Mod == to.Mod || slices.Contains([]string{"timestamp", "timestamptz", "time", "timetz", "interval", "varbit"}, from.Name.Name)
}
