package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

// constrained judges a column again, over just the values that the publisher's
// constraints, partition bounds and row filters let through.
func (p *path) constrained(c *catalog.Column, k *carriage) values.Verdict {
	sources := p.from.sources
	if len(sources) == 0 || !slices.Contains(partitionColumns(p.pub, p.from.Table), c.Name) {
		sources = []*catalog.Table{p.from.Table}
	}
	var worst values.Verdict
	for i, source := range sources {
		if v := p.constrainedIn(p.row(source), c, k); i == 0 || v.Outcome > worst.Outcome {
			worst = v
		}
	}
	return worst
}

func (p *path) constrainedIn(row *logic.Row, c *catalog.Column, k *carriage) values.Verdict {
	var facts []logic.Expr
	for _, fact := range slices.Concat(row.Checks, row.Holds) {
		if slices.Contains(fact.Columns(), c.Name) {
			facts = append(facts, fact)
		}
	}
	if len(facts) == 0 {
		return k.verdict
	}
	// The facts are about the publisher's values, whatever becomes of them.
	for i := range row.Columns {
		if row.Columns[i].Type != nil {
			row.Columns[i].Target = nil
		}
	}
	row.Subscriber = nil
	sent := k.sent.Narrow(valueBounds(row.Bounds(c.Name), k.sent.Base()))
	verdict := values.Carry(sent, k.kept, p.wire())
	switch {
	case verdict.Outcome == values.Kept:
		verdict.Reason = "Every value that the publisher's constraints let through fits."
		return verdict
	case verdict.Always || verdict.Outcome == values.Unknown:
		return verdict
	case p.blind:
		return values.Verdict{Outcome: values.Unknown}
	}
	// Bounds are an outline. The example must also pass the facts themselves.
	allowed := row.Compile(logic.And(facts...))
	passes := func(text string) bool {
		data := make([]logic.Datum, len(allowed.Columns()))
		if i := slices.Index(allowed.Columns(), c.Name); i >= 0 {
			data[i] = logic.Datum{Present: true, Text: []byte(text)}
		}
		return allowed.Eval(data) != logic.EvalFalse
	}
	if verdict.Example == nil || verdict.Example.Expr != "" || passes(verdict.Example.Text) {
		return verdict
	}
	reader := values.NewReader(sent, k.kept, values.Wire{})
	other := values.Verdict{
		Outcome: values.Unknown,
		Reason:  "Some values of that type do not fit, and whether the publisher's constraints rule them all out is not known.",
	}
	for _, text := range sent.Witnesses() {
		if r := reader.Text([]byte(text)); r.Outcome > other.Outcome && passes(text) {
			other = values.Verdict{
				Outcome: r.Outcome, Kind: r.Kind, Example: &values.Example{Text: text}, Error: r.Error, Stored: r.Stored,
				Reason: "Some values that the publisher's constraints let through do not fit.", Gaps: verdict.Gaps,
			}
		}
	}
	return other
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
