package diff

import (
	"cmp"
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
	p.conversion()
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
	object := columnObject(p.from.Name, from.Name)
	p.blind = false
	verdict := k.verdict
	if verdict.Outcome != values.Kept {
		verdict = p.constrained(from, k)
	}
	if verdict.Outcome == values.Kept {
		p.harmless(widerType, object, typeMessage(from, to, verdict.Reason))
		return
	}
	refusal := p.typeTrouble(narrowerType, from, to, verdict)
	change := p.typeTrouble(lossyType, from, to, *cmp.Or(verdict.AlsoChanged, &verdict))
	switch verdict.Outcome {
	case values.Refused:
		refusal.Message += p.headroom(from, k, verdict)
		p.add(refusal)
	case values.Changed:
		p.add(change)
	case values.Kept, values.Unknown:
	}
	if verdict.Outcome == values.Unknown || verdict.MayRefuse {
		p.typeDoubt(from, to, verdict)
	}
	if p.wire().Binary && !k.kept.ReadsAsText(k.sent) {
		p.riskOfBytes(refusal, from.Name, verdict.Outcome == values.Refused && verdict.Always)
		return
	}
	p.riskOfValue(refusal, from.Name, k.sent, k.kept, func(r values.Result) bool { return r.Outcome == values.Refused })
	if k.verdict.Outcome == values.Changed || k.verdict.AlsoChanged != nil || verdict.Outcome == values.Changed {
		p.riskOfValue(change, from.Name, k.sent, k.kept, func(r values.Result) bool { return r.Outcome == values.Changed })
	}
}

func typeMessage(from, to *catalog.Column, reason string) string {
	name := ident.Quote(from.Name)
	if from.Type.SQL == to.Type.SQL {
		return fmt.Sprintf("Both sides call the type of %s %s. %s", name, from.Type.SQL, reason)
	}
	return fmt.Sprintf("The publisher sends %s as %s, and the subscriber stores it as %s. %s", name, from.Type.SQL, to.Type.SQL, reason)
}

func (p *path) typeFinding(from, to *catalog.Column, reason string) Finding {
	return Finding{Message: typeMessage(from, to, reason), Cause: p.columnCause(from.Name), Evidence: p.between(p.sendsFact(from), columnSQL(to))}
}

func (p *path) typeDoubt(from, to *catalog.Column, verdict values.Verdict) {
	object, reason := columnObject(p.from.Name, from.Name), verdict.Reason
	if p.blind {
		p.unreadable(object, "the publisher's constraints on "+ident.Quote(from.Name))
		return
	}
	if verdict.MayRefuse {
		reason = "Beside the values that are changed, others may be refused; none was found that the publisher surely accepts."
	}
	f := p.typeFinding(from, to, reason)
	f.Probe = fmt.Sprintf("On the subscriber, cast the text of the column's extreme values to %s, and compare.", to.Type.SQL)
	f = p.report(unknownType, object, f)
	f.Repair = p.widen(from, to, verdict) // for when a change settles it
	p.suspect(f, rowWrites)
}

// typeTrouble returns the rule's finding, with what sets it off and its repair.
func (p *path) typeTrouble(rule *Rule, from, to *catalog.Column, verdict values.Verdict) Finding {
	f := p.typeFinding(from, to, verdict.Reason)
	if f.When = SomeValues; verdict.Always {
		f.When = AnyWrite
	}
	if verdict.Example != nil && impactOf(verdict.Outcome) == rule.Impact {
		f.Example, f.Error = assignment(from.Name, verdict.Example.SQL()), verdict.Error
	}
	f.Rerun, f.Repair = p.rewrite(f.Example), p.widen(from, to, verdict)
	if verdict.Stored != "" && f.Example != "" {
		f.Example += ", which is stored as " + ident.Literal(verdict.Stored)
	}
	if len(verdict.Gaps) > 0 {
		f.Cause = "type " + verdict.Gaps[0].Kept.String()
	}
	// Every shorter varchar cuts overhanging spaces, which is no reason to copy a column.
	if rule == lossyType || verdict.AlsoChanged != nil && verdict.AlsoChanged.Kind != values.Overhang {
		f.Repair = append(f.Repair, Step{
			Side: Subscriber, Action: Backfill, Object: p.alterable(p.to, from.Name),
			Note: fmt.Sprintf("Copy %s from the publisher again: rows that have crossed may hold changed values.", ident.Quote(from.Name)),
		})
	}
	return p.complete(rule, columnObject(p.from.Name, from.Name), f)
}

// conversion reports, once for the link, encodings between which nothing can be sent.
func (p *path) conversion() {
	if p.conversionJudged {
		return
	}
	p.conversionJudged = true
	if verdict := values.CarryEncoding(p.pub.Server, p.sub.Server); verdict.Always {
		p.encodingFinding = new(p.reportEncoding(verdict, ""))
	}
}

// encoding reports once for the link, and watches every column.
func (p *path) encoding(from, to *catalog.Column, verdict values.Verdict) {
	if p.encodingFinding == nil {
		example := ""
		if verdict.Example != nil {
			example = assignment(from.Name, verdict.Example.SQL())
		}
		verdict.Always = false // of this column, not of the link
		p.encodingFinding = new(p.reportEncoding(verdict, example))
	}
	p.riskOfValue(*p.encodingFinding, from.Name, values.Of(p.Publisher, from.Type), values.Of(p.Subscriber, to.Type), func(r values.Result) bool {
		return r.Outcome == values.Refused && r.Kind == values.Encoding
	})
}

func (p *path) reportEncoding(verdict values.Verdict, example string) Finding {
	self := Object{Name: p.Title()}
	f := Finding{
		Impact: impactOf(verdict.Outcome), Error: verdict.Error, Message: verdict.Reason,
		Evidence: p.between("encoding "+p.pub.Server.Encoding, "encoding "+p.sub.Server.Encoding),
	}
	if f.Impact == Open {
		f.Probe = "Find out which characters the publisher's text holds."
	} else {
		if f.When = SomeValues; verdict.Always {
			f.When = AnyWrite
		}
		f.Example, f.Rerun = example, p.rewrite(example)
		f.Repair = []Step{{Side: Subscriber, Action: Decide, Object: self, Note: narrowerEncoding.Remedy}}
	}
	return p.report(narrowerEncoding, self, f)
}

func impactOf(outcome values.Outcome) Impact {
	return map[values.Outcome]Impact{values.Kept: Compatible, values.Unknown: Open, values.Changed: Diverges, values.Refused: Halts}[outcome]
}
