package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

// place is the column of a row that stands for an element, bound or field.
const place = "value"

// constrained judges a column again, over just the values that the publisher's
// constraints, domains, partition bounds and row filters let through.
func (p *path) constrained(c *catalog.Column, k *carriage) values.Verdict {
	var worst values.Verdict
	for i, sent := range p.sendable(c, k) {
		v := k.verdict
		if sent.Guarded() {
			if v = values.Carry(sent, k.kept, p.wire()); v.Outcome == values.Kept {
				v.Reason = "Every value that the publisher's constraints let through fits."
			}
		}
		if i == 0 || v.Outcome > worst.Outcome || v.Outcome == worst.Outcome && v.MayRefuse {
			worst = v
		}
	}
	return worst
}

// sendable returns what a column can hold: in each partition, if it is in their key.
func (p *path) sendable(c *catalog.Column, k *carriage) []values.Set {
	sources := p.from.sources
	if len(sources) == 0 || !slices.Contains(partitionColumns(p.pub, p.from.Table), c.Name) {
		sources = []*catalog.Table{p.from.Table}
	}
	inside := p.narrowInside(k.sent)
	sets := make([]values.Set, len(sources))
	for i, source := range sources {
		row := asSent(p.row(source))
		row.Holds = slices.DeleteFunc(row.Holds, func(fact logic.Expr) bool { return onlyFollows(source, fact, c.Name) })
		sets[i] = inside.Narrow(boundsIn(row, c.Name, k.sent, k.kept))
	}
	return sets
}

// onlyFollows reports whether a fact is the formula of another column, which
// follows the column's values and has no constraint by which to rule one out.
func onlyFollows(source *catalog.Table, fact logic.Expr, column string) bool {
	return slices.ContainsFunc(source.Columns, func(c catalog.Column) bool {
		return c.Name != column && c.Computed() && fact.Equal(logic.Computed(c.Name, logic.Of(c.Default))) &&
			!slices.ContainsFunc(source.Checks, func(check catalog.Check) bool { return slices.Contains(check.Expr.Columns, c.Name) })
	})
}

// narrowInside applies the CHECKs of the domains within arrays, ranges and composites.
func (p *path) narrowInside(sent values.Set) values.Set {
	return sent.NarrowNested(func(inner values.Set) values.Bounds { return boundsIn(p.placeRow(inner), place, inner, inner) })
}

// placeRow describes the values of a publisher's type as a row of one column.
func (p *path) placeRow(sent values.Set) *logic.Row {
	row := &logic.Row{Publisher: p.Publisher, Columns: []logic.Column{{Name: place, Type: sent.Base()}}}
	for _, d := range sent.Domains() {
		row.Columns[0].NotNull = row.Columns[0].NotNull || d.NotNull
		for _, check := range d.Checks {
			row.Checks = append(row.Checks, logic.Of(p.read(p.pub, check.Expr)).Bind(place))
		}
	}
	return row
}

// boundsIn returns what a row's facts leave of a column of type sent.
func boundsIn(row *logic.Row, column string, sent, kept values.Set) values.Bounds {
	facts := slices.Clone(row.Checks)
	for _, fact := range row.Holds {
		facts = append(facts, logic.IsTrue(fact))
	}
	if facts = slices.DeleteFunc(facts, func(fact logic.Expr) bool { return !slices.Contains(fact.Columns(), column) }); len(facts) == 0 {
		return values.Bounds{}
	}
	bounds := valueBounds(row.Bounds(column), sent.Base())
	bounds.Admits = admission(row, column, facts)
	if bounds.Only == nil {
		bounds.Samples = samples(row, column, bounds, sent, kept)
	}
	return bounds
}

// admission returns a test of whether some row has a value in the column. Bounds
// are only an outline, and an example must pass the facts themselves.
func admission(row *logic.Row, column string, facts []logic.Expr) func(*string) values.Admission {
	var evaluators []*logic.Evaluator
	for _, fact := range facts {
		evaluators = append(evaluators, row.Compile(fact))
	}
	return func(value *string) values.Admission {
		datum, answer, others := logic.Datum{Present: true, Null: value == nil}, values.Admitted, false
		if value != nil {
			datum.Text = []byte(*value)
		}
		for _, e := range evaluators {
			data := make([]logic.Datum, len(e.Columns()))
			if i := slices.Index(e.Columns(), column); i >= 0 {
				data[i] = datum
			}
			switch e.Eval(data) {
			case logic.EvalFalse:
				return values.Barred
			case logic.EvalUnknown:
				answer, others = values.Doubtful, others || len(data) > 1
			case logic.EvalTrue, logic.EvalNull:
			}
		}
		if !others || value == nil {
			return answer
		}
		switch result := row.Implies(logic.Parse(ident.Quote(column) + " <> " + ident.Literal(*value))); {
		case result.Verdict == logic.Implied:
			return values.Barred
		case result.Verdict == logic.Broken && !result.NoExample && !result.Raises:
			return values.Admitted
		}
		return values.Doubtful
	}
}

// samples asks for values that pass the facts: any one, and one beyond each of
// the limits that matter most.
func samples(row *logic.Row, column string, bounds values.Bounds, sent, kept values.Set) (found []string) {
	name := ident.Quote(column)
	limits := []string{name + " IS NULL"}
	if lo, hi, ok := kept.IntegerRange(); ok && sent.IsNumber() {
		limits = append(limits, fmt.Sprintf("%[1]s >= %[2]d AND %[1]s <= %[3]d", name, lo, hi))
	}
	if _, isText := sent.LengthLimit(); isText {
		most, _ := kept.LengthLimit()
		for _, n := range []int{most, bounds.MaxLength - 1} {
			if n > 0 {
				limits = append(limits, fmt.Sprintf("length(%s) <= %d", name, n))
			}
		}
	}
	for _, limit := range limits {
		for _, cell := range row.Implies(logic.Parse(limit)).Example {
			if cell.Column == column && !cell.Null {
				found = append(found, cell.Text)
			}
		}
	}
	return found
}

// valueBounds restates what logic has found in the terms of values.
func valueBounds(b logic.Bounds, base *catalog.TypeRef) values.Bounds {
	if b.Finite {
		return values.Bounds{Only: append([]string{}, b.Values...)}
	}
	var out values.Bounds
	if b.MaxLength >= 0 {
		out.MaxLength = max(b.MaxLength, 1)
	}
	if b.Min != nil && !b.NegativeInfinity {
		out.Min = values.Limit{Value: b.Min.Text, Open: b.Min.Open}
	}
	if b.Max != nil && !b.Infinity && !b.NaN {
		out.Max = values.Limit{Value: b.Max.Text, Open: b.Max.Open}
	}
	if base.Name.Schema == "pg_catalog" && slices.Contains([]string{"numeric", "float4", "float8"}, base.Name.Name) {
		for i, possible := range []bool{b.NaN, b.Infinity, b.NegativeInfinity} {
			if !possible {
				out.Except = append(out.Except, []string{"NaN", "Infinity", "-Infinity"}[i])
			}
		}
	}
	return out
}
