package diff

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	missingPrivilege = define(Rule{
		Name: "missing-privilege", Impact: Halts,
		Summary: "The apply worker may not write to the table.",
		Explanation: "On PostgreSQL 15 the subscription's owner needs the table's privileges. From 16 on it has to be able " +
			"to SET ROLE to the table's owner, as whom it then writes, unless run_as_owner is set. 14 checks nothing.",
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

func (p *path) rights() {
	t := p.subscribed[p.to.Name]
	if t == nil || t.Denied == nil {
		return
	}
	d, object, owner := t.Denied, tableObject(p.to.Name), p.Reader.Owner.Name
	report := func(rule *Rule, operations catalog.Operations, cause, message, err string, repair Step) {
		f := Finding{
			When: AnyWrite, Cause: cause, Message: message, Error: err, Repair: []Step{repair}, Rerun: p.rewrite(""),
			Evidence: []Evidence{p.observed(Reader, "the subscription belongs to "+ident.Quote(owner)), p.observed(Environment, message)},
		}
		if !operations.Insert && operations != p.from.operations {
			f.When, f.Example = SomeOperations, "any "+strings.ToUpper(operations.String())
			f.Rerun = fmt.Sprintf("%s on %s", strings.ToUpper(operations.String()), p.from.Name)
		}
		p.riskOfOperation(p.report(rule, object, f), operations, true)
	}
	grant := func(what, role string) Step {
		return Step{Side: Subscriber, Action: Grant, Object: object, Name: role, Definition: what}
	}
	role, cause := ident.Quote(d.Role), "rights of "+ident.Quote(owner)
	if d.Schema {
		schema := ident.Quote(p.to.Name.Schema)
		report(missingPrivilege, p.from.operations, cause,
			fmt.Sprintf("The subscription's owner %s may not use schema %s.", ident.Quote(owner), schema),
			"permission denied for schema "+p.to.Name.Schema, grant("USAGE ON SCHEMA "+schema, owner))
	}
	if d.SetRole {
		step := grant(role, owner)
		step.Note = "This gives it all that role's rights. Making it the table's owner does as well."
		report(missingPrivilege, p.from.operations, cause,
			fmt.Sprintf("The subscription's owner %s may not act as %s, who owns %s.", ident.Quote(owner), role, p.to.Name),
			fmt.Sprintf(`role "%s" cannot SET ROLE to "%s"`, owner, d.Role), step)
	}
	denied := d.Writes.Intersect(p.from.operations)
	privileges := strings.ToUpper(denied.String())
	if d.Select && findsRows(p.from.operations) {
		denied, privileges = denied.Union(p.from.operations.Intersect(rowLookups)), strings.TrimSuffix("SELECT, "+privileges, ", ")
	}
	if denied.Any() {
		report(missingPrivilege, denied, cause, fmt.Sprintf("The apply worker writes as %s, who lacks %s on %s.", role, privileges, p.to.Name),
			"permission denied for table "+p.to.Name.Name, grant(privileges+" ON "+p.to.Name.String(), d.Role))
	}
	if d.RowSecurity {
		step := Step{Side: Subscriber, Action: NoForceSecurity, Object: object}
		if d.Role != p.to.Owner {
			step = Step{Side: Subscriber, Action: Decide, Object: object, Note: fmt.Sprintf("Give %s BYPASSRLS, or disable row security on the table.", role)}
		}
		report(rowSecurity, p.from.operations, "", fmt.Sprintf("The apply worker writes as %s, whom the row security of %s binds.", role, p.to.Name),
			fmt.Sprintf(`user "%s" cannot replicate into relation with row-level security enabled: "%s"`, d.Role, p.to.Name.Name), step)
	}
}
