package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	replicaTrigger = define(Rule{
		Name: "replica-trigger", Impact: Open,
		Summary: "A trigger on the subscriber fires for replicated changes.",
		Explanation: "Row triggers and TRUNCATE triggers that are ENABLE ALWAYS or ENABLE REPLICA run in the apply worker, with " +
			"an empty search_path. What they do decides: they can change the row, drop it, or stop the subscription. " +
			"Ordinary triggers, foreign keys, rules and other statement triggers do not fire.",
		Remedy: "Read the function. Acknowledge the finding if it is meant, or make it an ordinary trigger.",
	})
	userFunction = define(Rule{
		Name: "user-function", Impact: Open,
		Summary: "The apply worker runs a user's function that the publisher has not run in the same way.",
		Explanation: "It is in an index, constraint, default or generated column of the subscriber, and either the publisher " +
			"has no such expression, or its function has another body, or the body names things without their schema: " +
			"the apply worker's search_path is empty.",
		Error:  "function … does not exist",
		Remedy: "Make the function the same on both sides, and give it a search_path of its own.",
	})
)

func (p *path) triggers() {
	for _, target := range p.targets() {
		for _, t := range target.Triggers {
			fired := t.On.Intersect(p.from.arriving())
			// An UPDATE counts as setting every column that is sent, and those computed from them.
			if t.Columns != nil && !slices.ContainsFunc(t.Columns, func(name string) bool { return p.receives(name) || target.Column(name).Computed() }) {
				fired.Update = false
			}
			if !t.PerRow {
				fired = fired.Intersect(catalog.Operations{Truncate: true})
			}
			// A partitioned table's row triggers run as their copies on its partitions.
			if t.Fires != catalog.FiresAlways && t.Fires != catalog.FiresOnReplica || !fired.Any() ||
				t.PerRow && target.Kind == catalog.PartitionedTable || t.Function == "suppress_redundant_updates_trigger()" {
				continue
			}
			can := "stop the subscription"
			if t.Before && t.PerRow {
				can = "change the row, drop it, or stop the subscription"
			}
			name, silence := ident.Quote(t.Name), ResetTrigger
			if t.Fires == catalog.FiresOnReplica {
				silence = DisableTrigger
			}
			p.suspect(p.report(replicaTrigger, tableObject(p.from.Name), Finding{
				Message:  fmt.Sprintf("The subscriber's trigger %s runs %s for each replicated %s. It can %s.", name, t.Function, fired, can),
				Probe:    fmt.Sprintf("Read %s, and acknowledge this if it is meant to run.", t.Function),
				Evidence: p.between(p.sentFact(), fmt.Sprintf("trigger %s fires %s", name, t.Fires)),
				Repair:   []Step{{Side: Subscriber, Action: silence, Object: tableObject(target.Name), Name: t.Name, Note: "Only if it is not meant to run."}},
			}), fired)
		}
	}
}

// userFunctions returns the functions in the subscriber's expressions that are
// neither PostgreSQL's own nor an extension's.
func (c *comparison) userFunctions(exprs ...*catalog.Expr) []*catalog.Function {
	var functions []*catalog.Function
	for _, e := range exprs {
		if e == nil {
			continue
		}
		for _, signature := range e.Functions {
			if f := c.sub.Function(signature); f != nil && (f.Extension == "" || len(f.Unqualified) > 0) {
				functions = append(functions, f)
			}
		}
	}
	return functions
}

// functions judges the user's code that the apply worker runs for each row.
func (p *path) functions() {
	if len(p.sub.Functions) == 0 {
		return
	}
	for _, target := range p.targets() {
		origin := p.origin(target)
		for _, check := range target.Checks {
			if !check.NotEnforced {
				// A CHECK that the publisher lacks has a finding of its own.
				p.runs("CHECK "+ident.Quote(check.Name), true, check.Expr)
			}
		}
		for i := range target.Indexes {
			if x := &target.Indexes[i]; !x.Unready && (!x.Inherited || target == p.to) && (x.Exprs != nil || x.Predicate != nil) {
				tried := findIndex(origin, func(y *catalog.Index) bool { return p.twins(y.Exprs, x.Exprs) && p.twins(y.Predicate, x.Predicate) })
				p.runs("index "+ident.Quote(x.Name), tried != nil, x.Exprs, x.Predicate)
			}
		}
		if key := target.PartitionKey; key != nil {
			p.runs("partition key", true, key.Exprs)
		}
	}
	for i := range p.to.Columns {
		to := &p.to.Columns[i]
		if !p.receives(to.Name) {
			p.runs("column "+ident.Quote(to.Name), p.alike([]string{to.Name}), p.fill(to))
		}
		for _, d := range p.sub.domains(to.Type) {
			for _, check := range d.Checks {
				p.runs("domain "+d.Name.String(), true, check.Expr)
			}
		}
	}
}

// runs judges the functions in one place. tried says that the publisher has
// computed the same expression for each row.
func (p *path) runs(place string, tried bool, exprs ...*catalog.Expr) {
	p.callRights(place, exprs)
	for _, f := range p.userFunctions(exprs...) {
		finding := Finding{Cause: "function " + string(f.Signature), Evidence: p.between(p.sentFact(), fmt.Sprintf("%s calls %s", place, f.Signature))}
		switch own := p.pub.Function(f.Signature); {
		case len(f.Unqualified) > 0:
			finding.Message = fmt.Sprintf("The subscriber's %s calls %s, which names %s without a schema. "+
				"The apply worker has an empty search_path, and fails if it gets there.", place, f.Signature, strings.Join(f.Unqualified, ", "))
			finding.Probe = "On the subscriber, SET search_path = '' and call the function."
			finding.Repair = []Step{{
				Side: Subscriber, Action: SetSearchPath, Object: tableObject(p.to.Name),
				Definition: fmt.Sprintf("%s SET search_path = %s", f.Signature, ident.List(p.homes(f))),
			}}
		case !tried:
			finding.Message = fmt.Sprintf("The subscriber's %s calls %s for each row. Whether it ever fails is not known.", place, f.Signature)
			finding.Probe = fmt.Sprintf("Read %s, and acknowledge this if it accepts every row.", f.Signature)
		case own != nil && own.Body != f.Body:
			finding.Message = fmt.Sprintf("The subscriber's %s calls %s, whose definition is not the publisher's.", place, f.Signature)
			finding.Probe = fmt.Sprintf("Compare the two definitions of %s.", f.Signature)
		default:
			continue
		}
		p.suspect(p.report(userFunction, tableObject(p.from.Name), finding), rowWrites)
	}
}

// homes guesses the schemas in which a function's unqualified names are.
func (p *path) homes(f *catalog.Function) []string {
	if schema := functionName(f.Signature).Schema; schema != "" && schema != "public" {
		return []string{schema, "public"}
	}
	return []string{"public"}
}

// functionName returns a signature without its arguments, or zero if it cannot tell them apart.
func functionName(signature catalog.Signature) catalog.Name {
	name, _, _ := strings.Cut(string(signature), "(")
	if parts, err := ident.Split(name); err == nil && len(parts) == 2 {
		return catalog.Name{Schema: parts[0], Name: parts[1]}
	}
	return catalog.Name{}
}
