package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	missingPrivilege = define(Rule{
		Name: "missing-privilege", Impact: Halts,
		Summary: "The apply worker may not write to the table.",
		Explanation: "On PostgreSQL 15 the subscription's owner needs the table's privileges. From 16 on it has to be able " +
			"to SET ROLE to the table's owner, as whom it then writes, unless run_as_owner is set. " +
			"Rows that are routed need the privileges of their partition. On any version, the role also has to be able to " +
			"execute the functions that the table calls, and to use the sequences that fill columns which are not sent.",
		Error:  `permission denied for table …`,
		Remedy: "Grant the missing right on the subscriber.",
	})
	rowSecurity = define(Rule{
		Name: "row-security", Impact: Halts,
		Summary: "Row security on the subscriber binds the role that the apply worker writes as.",
		Explanation: "The apply worker cannot apply policies, and refuses the table whatever they allow. From PostgreSQL 16 " +
			"on it writes as the table's owner, so FORCE ROW LEVEL SECURITY stops even a superuser's subscription.",
		Error:  `user "…" cannot replicate into relation with row-level security enabled: "…"`,
		Remedy: "Do not force row security on the table's owner, or let that role bypass it.",
	})
)

// actor returns the role that the apply worker writes to the table as.
func (p *path) actor() string {
	if p.sub.Server.Major() >= 16 && !p.Reader.RunAsOwner {
		return p.to.Owner
	}
	return p.Reader.Owner.Name
}

func (p *path) grant(what, role string) Step {
	return Step{Side: Subscriber, Action: Grant, Object: tableObject(p.to.Name), Name: role, Definition: what}
}

// refuses reports that the subscriber refuses these operations for want of a
// right. sure is set where each of them meets the refusal.
func (p *path) refuses(rule *Rule, operations catalog.Operations, sure bool, message, err string, repair Step) {
	owner := ident.Quote(p.Reader.Owner.Name)
	f := Finding{
		When: AnyWrite, Message: message, Error: err, Repair: []Step{repair}, Rerun: p.rewrite(""),
		Evidence: []Evidence{p.observed(Reader, "the subscription belongs to "+owner), p.observed(Environment, message)},
	}
	if rule == missingPrivilege {
		f.Cause = "rights of " + owner
	}
	if !operations.Insert && operations != p.from.operations {
		f.When, f.Example = SomeOperations, "any "+strings.ToUpper(operations.String())
		f.Rerun = fmt.Sprintf("%s on %s", strings.ToUpper(operations.String()), p.from.Name)
	}
	p.riskOfOperation(p.report(rule, tableObject(p.to.Name), f), operations, sure)
}

func (p *path) rights() {
	t := p.subscribed[p.to.Name]
	if t == nil || t.Denied == nil {
		return
	}
	d, owner, arriving := t.Denied, p.Reader.Owner.Name, p.from.arriving()
	if d.Schema {
		schema := ident.Quote(p.to.Name.Schema)
		p.refuses(missingPrivilege, arriving, true,
			fmt.Sprintf("The subscription's owner %s may not use schema %s.", ident.Quote(owner), schema),
			"permission denied for schema "+p.to.Name.Schema, p.grant("USAGE ON SCHEMA "+schema, owner))
	}
	if d.SetRole {
		step := p.grant(ident.Quote(d.Role), owner)
		step.Note = "This gives it all that role's rights. Making it the table's owner does as well."
		p.refuses(missingPrivilege, arriving, true,
			fmt.Sprintf("The subscription's owner %s may not act as %s, who owns %s.", ident.Quote(owner), ident.Quote(d.Role), p.to.Name),
			fmt.Sprintf(`role "%s" cannot SET ROLE to "%s"`, owner, d.Role), step)
	}
	// Rows are checked where they land, a TRUNCATE at every level, and the copy at the top.
	own := catalog.PartitionDenial{Name: p.to.Name, Select: d.Select, Writes: d.Writes, RowSecurity: d.RowSecurity}
	for _, lack := range slices.Concat([]catalog.PartitionDenial{own}, d.Partitions) {
		target, checked := p.sub.Table(lack.Name), arriving
		if target == nil {
			continue
		}
		if target.Kind == catalog.PartitionedTable {
			checked = catalog.Operations{Truncate: arriving.Truncate}
		}
		checked.Insert = checked.Insert || target == p.to && !copied(t)
		p.tableRights(target, d.Role, lack, checked)
	}
	for _, s := range d.Sequences {
		if arriving.Insert && !p.receives(s.Column) {
			p.refuses(missingPrivilege, catalog.Operations{Insert: true}, true,
				fmt.Sprintf("The apply worker writes as %s, who may not use sequence %s to fill %s.", ident.Quote(d.Role), s.Sequence, ident.Quote(s.Column)),
				"permission denied for sequence "+s.Sequence.Name, p.grant("USAGE ON SEQUENCE "+s.Sequence.String(), d.Role))
		}
	}
}

func (p *path) tableRights(target *catalog.Table, role string, lack catalog.PartitionDenial, checked catalog.Operations) {
	denied, name := lack.Writes.Intersect(checked), ident.Quote(role)
	privileges := strings.ToUpper(denied.String())
	if lack.Select && findsRows(checked) {
		denied, privileges = denied.Union(checked.Intersect(rowLookups)), strings.TrimSuffix("SELECT, "+privileges, ", ")
	}
	if denied.Any() {
		p.refuses(missingPrivilege, denied, target == p.to, fmt.Sprintf("The apply worker writes as %s, who lacks %s on %s.", name, privileges, target.Name),
			"permission denied for table "+target.Name.Name, p.grant(privileges+" ON "+target.Name.String(), role))
	}
	if lack.RowSecurity && checked.Any() {
		step := Step{Side: Subscriber, Action: NoForceSecurity, Object: tableObject(target.Name)}
		if role != target.Owner {
			step.Action, step.Note = Decide, fmt.Sprintf("Give %s BYPASSRLS, or disable row security on the table.", name)
		}
		p.refuses(rowSecurity, checked, target == p.to, fmt.Sprintf("The apply worker writes as %s, whom the row security of %s binds.", name, target.Name),
			fmt.Sprintf(`user "%s" cannot replicate into relation with row-level security enabled: "%s"`, role, target.Name.Name), step)
	}
}

// callRights judges whether the apply worker may call the functions in one place.
func (p *path) callRights(place string, exprs []*catalog.Expr) {
	for _, e := range exprs {
		if e == nil || p.Reader == nil {
			continue
		}
		for _, signature := range e.Functions {
			if f := p.sub.Function(signature); f != nil && slices.Contains(f.DeniedTo, p.actor()) {
				p.refuses(missingPrivilege, p.from.arriving().Intersect(rowWrites), false,
					fmt.Sprintf("The apply worker writes as %s, who may not execute %s, which the subscriber's %s calls.", ident.Quote(p.actor()), signature, place),
					"permission denied for function "+functionName(signature).Name, p.grant("EXECUTE ON FUNCTION "+string(signature), p.actor()))
			}
		}
	}
}
