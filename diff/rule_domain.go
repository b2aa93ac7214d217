package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

var stricterDomain = define(Rule{
	Name: "stricter-domain", Impact: Halts,
	Summary: "A domain on the subscriber refuses values that the publisher can send.",
	Explanation: "A domain's constraints run when a value is read, also inside arrays, ranges and composites. " +
		"A column that is sent as NULL is not read, so only a NULL inside such a container can break them.",
	Error:  `value for domain … violates check constraint "…"`,
	Remedy: "Drop or loosen the constraint on the subscriber's domain. To tighten instead, do so on the publisher first.",
})

// domainChecks judges the constraints of the subscriber's domains in one column.
func (p *path) domainChecks(from, to *catalog.Column, k *carriage) {
	for _, d := range k.kept.Domains() {
		for _, check := range d.Checks {
			if k.alike && hasCheck(k.sent.Domains(), check) {
				continue
			}
			p.blind = false
			demand := p.domainDemand(from, d, check)
			if p.blind {
				p.unreadable(p.object(demand.columns), demand.what)
				continue
			}
			demand.condition = logic.Or(logic.Not(logic.NotNull(to.Name)), logic.Of(check.Expr).Bind(to.Name))
			p.enforce(p.to, demand)
		}
	}
	for _, nested := range k.nested {
		p.nestedDomains(from, nested)
	}
}

func hasCheck(domains []*catalog.Type, check catalog.Check) bool {
	return slices.ContainsFunc(domains, func(d *catalog.Type) bool {
		return slices.ContainsFunc(d.Checks, func(own catalog.Check) bool { return own.Expr.Same(check.Expr) })
	})
}

func (p *path) domainDemand(from *catalog.Column, d *catalog.Type, check catalog.Check) demand {
	what := fmt.Sprintf("CHECK %s %s in domain %s", ident.Quote(check.Name), oneLine(p.read(p.sub, check.Expr).SQL), d.Name)
	return demand{
		what: what, columns: []string{from.Name}, rule: stricterDomain,
		finding: Finding{
			Cause:   "type " + d.Name.String(),
			Message: fmt.Sprintf("The subscriber has %s. The publisher accepts values of %s that break it.", what, ident.Quote(from.Name)),
			Error:   fmt.Sprintf(`value for domain %s violates check constraint "%s"`, d.Name, check.Name),
			Repair:  []Step{{Side: Subscriber, Action: DropDomainCheck, Object: tableObject(d.Name), Name: check.Name, Note: writerFirst}},
		},
	}
}

// nestedDomains judges one place inside the column as a row of its own.
func (p *path) nestedDomains(from *catalog.Column, n values.Nested) {
	const place = "value"
	notNull := func(d *catalog.Type) bool { return d.NotNull }
	judge := func(d demand) {
		row := &logic.Row{Publisher: p.Publisher, Subscriber: p.Subscriber, Columns: []logic.Column{{
			Name: place, Type: n.Sent.Base(), Target: n.Kept.Base(), NotNull: !n.Nullable || slices.ContainsFunc(n.Sent.Domains(), notNull),
		}}}
		for _, sent := range n.Sent.Domains() {
			for _, check := range sent.Checks {
				row.Checks = append(row.Checks, logic.Of(p.read(p.pub, check.Expr)).Bind(place))
			}
		}
		result := row.Implies(d.condition)
		result.Always = false
		if len(result.Example) > 0 {
			inner := &result.Example[0].Text
			if result.Example[0].Null {
				inner = nil
			}
			d.finding.Example = assignment(from.Name, ident.Literal(n.Wrap(inner)))
		}
		d.what += ", at " + n.Path
		if f := p.conclude(d, result); result.Verdict == logic.Broken {
			p.suspect(f, rowWrites)
		}
	}
	for _, d := range n.Kept.Domains() {
		for _, check := range d.Checks {
			if *n.Sent.Base() == *n.Kept.Base() && hasCheck(n.Sent.Domains(), check) {
				continue
			}
			p.blind = false
			demand := p.domainDemand(from, d, check)
			demand.condition = logic.Of(check.Expr).Bind(place)
			judge(demand)
		}
		if d.NotNull && n.Nullable && !slices.ContainsFunc(n.Sent.Domains(), notNull) {
			judge(demand{
				what: "NOT NULL in domain " + d.Name.String(), condition: logic.NotNull(place), columns: []string{from.Name}, rule: stricterDomain,
				finding: Finding{
					Cause:   "type " + d.Name.String(),
					Message: fmt.Sprintf("The subscriber's domain %s is NOT NULL. The publisher allows NULL in %s of %s.", d.Name, n.Path, ident.Quote(from.Name)),
					Error:   fmt.Sprintf("domain %s does not allow null values", d.Name),
					Repair:  []Step{{Side: Subscriber, Action: DropDomainNotNull, Object: tableObject(d.Name), Note: writerFirst}},
				},
			})
		}
	}
}
