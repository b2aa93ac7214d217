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
		if k.encoded != nil {
			p.encoding(from, to, *k.encoded)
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
	if verdict.Outcome == values.Kept {
		p.harmless(widerType, object, message)
		return
	}
	trouble := p.typeTrouble(f, from, to, verdict)
	refusal, change := p.complete(narrowerType, object, trouble), p.complete(lossyType, object, trouble)
	change.Error = ""
	switch {
	case verdict.Outcome == values.Refused:
		refusal.Message += p.headroom(from, k, verdict)
		p.add(refusal)
	case verdict.Outcome == values.Changed:
		if verdict.Stored != "" && change.Example != "" {
			change.Example += ", which is stored as " + ident.Literal(verdict.Stored)
		}
		p.add(change)
	case p.blind:
		p.unreadable(object, "the publisher's constraints on "+name)
	default:
		f.Probe = fmt.Sprintf("On the subscriber, cast the text of the column's extreme values to %s, and compare.", to.Type.SQL)
		p.suspect(p.report(unknownType, object, f), rowWrites)
	}
	if verdict.Kind == values.BinaryFormat && verdict.Outcome == values.Refused {
		p.riskOfBytes(refusal, from.Name, verdict.Always)
		return
	}
	p.riskOfValue(refusal, from.Name, k.sent, k.kept, func(r values.Result) bool { return r.Outcome == values.Refused })
	if verdict.Outcome == values.Changed || verdict.AlsoChanged != nil {
		p.riskOfValue(change, from.Name, k.sent, k.kept, func(r values.Result) bool { return r.Outcome == values.Changed })
	}
}

// typeTrouble adds to a finding what sets it off, and its repair.
func (p *path) typeTrouble(f Finding, from, to *catalog.Column, verdict values.Verdict) Finding {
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
			Note: fmt.Sprintf("Copy %s from the publisher again: rows that have crossed may hold changed values.", ident.Quote(from.Name)),
		})
	}
	return f
}

// encoding reports once for the link, and watches every column.
func (p *path) encoding(from, to *catalog.Column, verdict values.Verdict) {
	if p.encodingFinding == nil {
		f := p.reportEncoding(from, verdict)
		p.encodingFinding = &f
	}
	p.riskOfValue(*p.encodingFinding, from.Name, values.Of(p.Publisher, from.Type), values.Of(p.Subscriber, to.Type), func(r values.Result) bool {
		return r.Outcome == values.Refused && r.Kind == values.Encoding
	})
}

func (p *path) reportEncoding(from *catalog.Column, verdict values.Verdict) Finding {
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
	return p.report(narrowerEncoding, self, f)
}

func impactOf(outcome values.Outcome) Impact {
	return map[values.Outcome]Impact{values.Kept: Compatible, values.Unknown: Open, values.Changed: Diverges, values.Refused: Halts}[outcome]
}
