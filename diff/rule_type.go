package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

var (
	narrowerType = define(Rule{
		Name: "narrower-type", Impact: Halts,
		Summary: "The subscriber's type refuses some values of the publisher's.",
		Explanation: "The subscriber reads the publisher's text with its own type's input function, or under " +
			"binary = true its bytes with the receive function. Casts play no part. A value that is out of range, " +
			"too long, an unknown enum label or in another syntax stops the subscription.",
		Error:  `value "…" is out of range for type …`,
		Remedy: "Widen the subscriber's type first. To narrow a type, change the publisher, let the backlog drain, and change the subscriber last.",
	})
	lossyType = define(Rule{
		Name: "lossy-type", Impact: Diverges,
		Summary: "The subscriber's type silently changes some values of the publisher's.",
		Explanation: "The input function accepts the value and stores another: it rounds digits, drops a time of day " +
			"or a time zone, pads with spaces, or takes a composite's fields by position.",
		Remedy: "Give the subscriber the publisher's type, then copy the column again for rows that have crossed.",
	})
	unknownType = define(Rule{
		Name: "unknown-type", Impact: Open,
		Summary:     "The types differ, and what the subscriber's makes of the publisher's values is not known.",
		Explanation: "One of them comes from an extension or is otherwise not modelled, or the publisher's constraints are too intricate to follow.",
		Remedy:      "Make the types equal, or try the publisher's extreme values on the subscriber and acknowledge the finding.",
	})
	widerType = define(Rule{
		Name: "wider-type", Impact: Compatible,
		Summary:     "The types differ, and the subscriber's holds every value that can be sent.",
		Explanation: "The publisher's type, narrowed by its constraints and row filters, lies within the subscriber's.",
	})
	narrowerEncoding = define(Rule{
		Name: "narrower-encoding", Impact: Halts,
		Summary:     "The subscriber's database encoding cannot hold all text of the publisher's.",
		Explanation: "The publisher converts text to the subscriber's encoding as it sends it, and fails on a character that has no equivalent.",
		Error:       `character with byte sequence … in encoding "…" has no equivalent in encoding "…"`,
		Remedy:      "A database's encoding cannot be changed: subscribe from a new database with the publisher's encoding.",
	})
)

// types judges each column's values on their way into the subscriber's type.
func (p *path) types() {
	var key []string
	if !writesRows(p.from.operations) {
		if !p.from.operations.Delete {
			return
		}
		key = identityColumns(p.from.Table) // all that a DELETE carries
	}
	for i := range p.from.Columns {
		from := &p.from.Columns[i]
		to := p.to.Column(from.Name)
		if to == nil || to.Computed() == p.from.sends(from) || to.Computed() && !from.Computed() ||
			!writesRows(p.from.operations) && !slices.Contains(key, from.Name) {
			continue
		}
		k := p.carry(from.Type, to.Type)
		if k.encoded != nil && !p.encodingReported {
			p.encoding(from, *k.encoded)
		}
		if k.verdict.Outcome != values.Kept || from.Type.SQL != to.Type.SQL {
			p.columnType(from, to, k)
		}
		p.domainChecks(from, to, k)
	}
}

func (p *path) columnType(from, to *catalog.Column, k *carriage) {
	name, object := ident.Quote(from.Name), columnObject(p.from.Name, from.Name)
	p.blind = false
	verdict := k.verdict
	if verdict.Outcome != values.Kept {
		verdict = p.constrained(from, k)
	}
	message := fmt.Sprintf("The publisher sends %s as %s, and the subscriber stores it as %s. %s", name, from.Type.SQL, to.Type.SQL, verdict.Reason)
	if from.Type.SQL == to.Type.SQL {
		message = fmt.Sprintf("Both sides call the type of %s %s. %s", name, from.Type.SQL, verdict.Reason)
	}
	f := Finding{Message: message, Cause: p.columnCause(from.Name), Evidence: p.between(p.sendsFact(from), columnSQL(to))}
	switch {
	case verdict.Outcome == values.Kept:
		p.harmless(widerType, object, message)
		return
	case verdict.Outcome == values.Unknown && p.blind:
		p.unreadable(object, "the publisher's constraints on "+name)
		return
	case verdict.Outcome == values.Unknown:
		f.Probe = fmt.Sprintf("On the subscriber, cast the text of the column's extreme values to %s, and compare.", to.Type.SQL)
		p.report(unknownType, object, f)
		return
	}
	if f.When = SomeValues; verdict.Always {
		f.When = AnyWrite
	}
	if verdict.Example != nil {
		f.Example = assignment(from.Name, verdict.Example.SQL())
	}
	f.Error, f.Rerun, f.Repair = verdict.Error, p.rewrite(f.Example), p.widen(from, to, verdict)
	if len(verdict.Gaps) > 0 {
		f.Cause = "type " + verdict.Gaps[0].Kept.String()
	}
	if verdict.Outcome == values.Changed || verdict.AlsoChanged != nil {
		f.Repair = append(f.Repair, Step{
			Side: Subscriber, Action: Backfill, Object: p.alterable(p.to, from.Name),
			Note: fmt.Sprintf("Copy %s from the publisher again: rows that have crossed may hold changed values.", name),
		})
	}
	if verdict.Outcome == values.Refused {
		p.report(narrowerType, object, f)
		return
	}
	if verdict.Stored != "" && f.Example != "" {
		f.Example += ", which is stored as " + ident.Literal(verdict.Stored)
	}
	p.report(lossyType, object, f)
}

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
	case from.Type.SQL == to.Type.SQL:
		return []Step{{
			Side: Subscriber, Action: Decide, Object: object,
			Note: fmt.Sprintf("Make %s on the subscriber what it is on the publisher.", from.Type.SQL),
		}}
	}
	alter := Step{Side: Subscriber, Action: AlterType, Object: object, Definition: typeSQL(from.Type)}
	if !assignable(sent, kept) {
		alter.Definition += fmt.Sprintf(" USING %s::text::%s", ident.Quote(from.Name), from.Type.SQL)
	}
	return append(p.createType(from.Type), alter)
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
		for _, later := range sent.Labels[labelIndex(sent, label)+1:] {
			if labelIndex(kept, later.Text) >= 0 {
				definition += " BEFORE " + ident.Literal(later.Text)
				break
			}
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

func (p *path) encoding(from *catalog.Column, verdict values.Verdict) {
	p.encodingReported = true
	self := Object{Name: p.Title()}
	f := Finding{
		Impact: impactOf(verdict.Outcome), Error: verdict.Error, Message: verdict.Reason,
		Evidence: p.between("encoding "+p.pub.Server.Encoding, "encoding "+p.sub.Server.Encoding),
	}
	if f.Impact == Open {
		f.Probe = "Find out which characters the publisher's text holds."
	} else {
		if verdict.Example != nil {
			f.Example = assignment(from.Name, verdict.Example.SQL())
		}
		f.When, f.Rerun = SomeValues, p.rewrite(f.Example)
		f.Repair = []Step{{Side: Subscriber, Action: Decide, Object: self, Note: narrowerEncoding.Remedy}}
	}
	p.report(narrowerEncoding, self, f)
}

func impactOf(outcome values.Outcome) Impact {
	return map[values.Outcome]Impact{values.Kept: Compatible, values.Unknown: Open, values.Changed: Diverges, values.Refused: Halts}[outcome]
}
