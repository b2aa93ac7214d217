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
	if !slices.ContainsFunc(k.nested, func(n values.Nested) bool { return len(p.nestedDemands(from, n)) > 0 }) {
		return
	}
	p.blind = false
	sets := p.sendable(from, k)
	for _, nested := range values.NestedDomains(sets[0], k.kept) {
		for _, d := range p.nestedDemands(from, nested) {
			p.enforceInside(from, sets, nested, d)
		}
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

// nestedDemands lists what the subscriber's domains ask of one place inside the
// column, less what the publisher's plainly ask too.
func (p *path) nestedDemands(from *catalog.Column, n values.Nested) (demands []demand) {
	nullable := n.Nullable && !slices.ContainsFunc(n.Sent.Domains(), func(d *catalog.Type) bool { return d.NotNull })
	for _, d := range n.Kept.Domains() {
		for _, check := range d.Checks {
			if !p.carry(n.Sent.Base(), n.Kept.Base()).alike || !hasCheck(n.Sent.Domains(), check) {
				demand := p.domainDemand(from, d, check)
				demand.condition = logic.Of(check.Expr).Bind(place)
				demands = append(demands, demand)
			}
		}
		if d.NotNull && nullable {
			demands = append(demands, demand{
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
	return demands
}

// enforceInside judges one place inside the column as a row of its own. A value
// that breaks the demand there counts once one of the sets admits a whole that has it.
func (p *path) enforceInside(from *catalog.Column, sets []values.Set, n values.Nested, d demand) {
	row := p.placeRow(n.Sent)
	row.Subscriber, row.Columns[0].Target = p.Subscriber, n.Kept.Base()
	row.Columns[0].NotNull = row.Columns[0].NotNull || !n.Nullable
	result := p.implies(row, d.condition)
	result.Always = false
	switch {
	case !d.condition.Equal(logic.NotNull(place)) && p.misreadColumn(from.Name):
		result = misreading
	case result.Verdict == logic.Broken:
		// With no example, it is enough that a value can be there at all.
		text, ok := n.Sent.Sample()
		inner := &text
		if len(result.Example) > 0 {
			if text, ok = result.Example[0].Text, true; result.Example[0].Null {
				inner = nil
			}
		}
		if whole, found := within(sets, n, inner); !ok || !found {
			result = unconfirmed
		} else if len(result.Example) > 0 {
			d.finding.Example = assignment(from.Name, values.ExampleOf(whole).SQL())
		}
	}
	d.what += ", at " + n.Path
	if f := p.conclude(d, result); result.Verdict == logic.Broken {
		p.suspect(f, rowWrites)
	}
}

func within(sets []values.Set, n values.Nested, inner *string) (whole string, ok bool) {
	for _, sent := range sets {
		if whole, ok = n.Within(sent, inner); ok {
			break
		}
	}
	return whole, ok
}
