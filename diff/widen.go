package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

// widen returns the steps that make the subscriber's column hold all values.
func (p *path) widen(from, to *catalog.Column, verdict values.Verdict) []Step {
	object := p.alterable(p.to, from.Name)
	var steps []Step
	for _, gap := range verdict.Gaps {
		steps = append(steps, p.closeGap(gap)...)
	}
	sent, kept := p.pub.Type(from.Type.Name), p.sub.Type(to.Type.Name)
	switch {
	case len(steps) > 0 && sent.Kind == kept.Kind:
		return steps
	case verdict.Kind == values.BinaryFormat && p.Reader != nil &&
		values.Carry(values.Of(p.Publisher, from.Type), values.Of(p.Subscriber, to.Type), values.Wire{}).Outcome == values.Kept:
		return []Step{{
			Side: Subscriber, Action: SetSubscription, Object: Object{Name: p.Reader.Name}, Definition: "binary = false",
			Note: "As text, every value fits.",
		}}
	}
	if steps = p.provideType(from.Type, true); steps == nil && from.Type.SQL == to.Type.SQL {
		return []Step{{
			Side: Subscriber, Action: Decide, Object: object,
			Note: fmt.Sprintf("Make %s on the subscriber what it is on the publisher.", from.Type.SQL),
		}}
	}
	return append(steps, alterType(object, from.Type, steps != nil && sent.Name == kept.Name || !assignable(sent, kept)))
}

func alterType(column Object, to *catalog.TypeRef, byText bool) Step {
	step := Step{Side: Subscriber, Action: AlterType, Object: column, Definition: typeSQL(to)}
	if byText {
		step.Definition += fmt.Sprintf(" USING %s::text::%s", ident.Quote(column.Column), to.SQL)
	}
	return step
}

// assignable reports whether ALTER COLUMN TYPE needs no USING, which would force
// a rewrite even where only a length grows.
func assignable(to, from *catalog.Type) bool {
	within := func(names ...string) bool {
		return to.Name.Schema == "pg_catalog" && slices.Contains(names, to.Name.Name) && slices.Contains(names, from.Name.Name)
	}
	return to.Name == from.Name || within(from.Name.Name, "text", "varchar") ||
		within("int2", "int4", "int8", "numeric", "float4", "float8") || within("date", "timestamp", "timestamptz")
}

// closeGap gives the subscriber's enum or composite what it lacks.
func (p *path) closeGap(gap values.Gap) []Step {
	sent, kept, object := p.pub.Type(gap.Sent), p.sub.Type(gap.Kept), tableObject(gap.Kept)
	if sent == nil || kept == nil {
		return nil
	}
	var steps []Step
	for _, label := range gap.Labels {
		if old := p.formerLabel(sent, kept, label); old != "" {
			steps = append(steps, drain(object), Step{
				Side: Subscriber, Action: RenameLabel, Object: object, Definition: ident.Literal(old) + " TO " + ident.Literal(label),
				Note: "Adding the label instead would leave old rows with the old one.",
			})
			continue
		}
		definition := ident.Literal(label)
		later := sent.Labels[labelIndex(sent, label)+1:]
		if i := slices.IndexFunc(later, func(l catalog.Label) bool { return labelIndex(kept, l.Text) >= 0 }); i >= 0 {
			definition += " BEFORE " + ident.Literal(later[i].Text)
		}
		steps = append(steps, Step{Side: Subscriber, Action: AddLabel, Object: object, Definition: definition})
	}
	// A field can only be added at the end.
	if len(gap.Extra) == 0 && len(gap.Fields) > 0 && gap.Fields[0].Name == sent.Fields[len(sent.Fields)-len(gap.Fields)].Name {
		for _, field := range gap.Fields {
			steps = append(steps, p.createType(field.Type)...)
			steps = append(steps, Step{Side: Subscriber, Action: AddField, Object: object, Name: field.Name, Definition: typeSQL(field.Type)})
		}
	}
	return unique(steps)
}

// retype gives the publisher's types to those of the columns that have others.
func (p *path) retype(columns []string) []Step {
	var steps []Step
	for _, name := range columns {
		if from, to := p.from.Column(name), p.to.Column(name); to != nil && typeSQL(from.Type) != typeSQL(to.Type) {
			steps = append(steps, p.createType(from.Type)...)
			steps = append(steps, alterType(p.alterable(p.to, name), from.Type, !assignable(p.pub.Type(from.Type.Name), p.sub.Type(to.Type.Name))))
		}
	}
	return unique(steps)
}
