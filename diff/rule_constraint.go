package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

var (
	stricterNotNull = define(Rule{
		Name: "stricter-not-null", Impact: Halts,
		Summary: "The subscriber requires a value where the publisher can send NULL.",
		Explanation: "The apply worker enforces NOT NULL. Nothing on the publisher rules NULL out: no NOT NULL, CHECK, " +
			"domain or row filter. A default does not help, as it is not used for a column that is sent.",
		Error:  `null value in column "…" of relation "…" violates not-null constraint`,
		Remedy: "Drop NOT NULL on the subscriber. To tighten instead, do so on the publisher, let the backlog drain, and on the subscriber last.",
	})
	stricterCheck = define(Rule{
		Name: "stricter-check", Impact: Halts,
		Summary: "A CHECK on the subscriber refuses rows that the publisher can send.",
		Explanation: "The apply worker enforces CHECK constraints, NOT VALID ones too. Constraints are compared by " +
			"meaning, not by name, and the publisher's types, constraints and row filters do not imply this one.",
		Error:  `new row for relation "…" violates check constraint "…"`,
		Remedy: "Drop or loosen it on the subscriber. To tighten instead, do so on the publisher, let the backlog drain, and on the subscriber last.",
	})
	unknownConstraint = define(Rule{
		Name: "unknown-constraint", Impact: Open,
		Summary:     "Whether the publisher's rows always meet a constraint of the subscriber is not known.",
		Explanation: "It was neither proved, nor was a row found that breaks it. It may call a function, or the two sides may say one thing in very different ways.",
		Remedy:      "Give the publisher the same constraint, or acknowledge the finding.",
	})
	tableLocked = define(Rule{
		Name: "table-locked", Impact: Open,
		Summary: "An expression that differs could not be read, because its table was locked.",
		Explanation: "PostgreSQL needs a lock on a table to print its expressions, and schemalag does not queue for one. " +
			"Only the question that needed the text is open; all else about the table was judged.",
		Remedy: "Check again when the migration has ended. A saved snapshot has to be taken again.",
	})
	impliedConstraint = define(Rule{
		Name: "implied-constraint", Impact: Compatible,
		Summary: "The subscriber has a constraint of its own that no sent row can break.",
		Explanation: "The publisher's types, constraints and row filters imply it, or the apply worker does not " +
			"enforce it, as with NOT ENFORCED and deferrable constraints.",
	})
	looserConstraint = define(Rule{
		Name: "looser-constraint", Impact: Compatible,
		Summary:     "The publisher has a constraint that the subscriber lacks.",
		Explanation: "The subscriber accepts more than it is sent.",
	})
)

const writerFirst = "To keep it, add it on the publisher first, and here again once the backlog has drained."

// demand is something that the subscriber requires of each row.
type demand struct {
	// what names it for people: "CHECK amount_ok (amount > 0)".
	what      string
	condition logic.Expr
	// columns are those of the subscriber that it reads.
	columns []string
	// quiet demands are not worth a word when they are met.
	quiet bool
	// finding has the error and the repair, for the case that it is broken.
	rule    *Rule
	finding Finding
}

func (p *path) constraints() {
	for _, target := range p.targets() {
		origin := p.origin(target)
		for i := range target.Columns {
			p.notNull(origin, target, &target.Columns[i])
		}
		for _, check := range target.Checks {
			if target == p.to || !check.Inherited {
				p.check(origin, target, check)
			}
		}
	}
	for _, check := range p.from.Checks {
		if !slices.ContainsFunc(p.to.Checks, func(own catalog.Check) bool { return own.Name == check.Name || own.Expr.Same(check.Expr) }) {
			p.harmless(looserConstraint, p.object(check.Expr.Columns), fmt.Sprintf("Only the publisher has CHECK %s.", ident.Quote(check.Name)))
		}
	}
}

// object names a constraint's place: its column if it has just one, else the table.
func (p *path) object(columns []string) Object {
	if len(columns) == 1 {
		return columnObject(p.from.Name, columns[0])
	}
	return tableObject(p.from.Name)
}

func notNullError(t *catalog.Table, column string) string {
	return fmt.Sprintf(`null value in column "%s" of relation "%s" violates not-null constraint`, column, t.Name.Name)
}

// dropNotNull drops it where it is declared, after the key that needs it.
func (p *path) dropNotNull(t *catalog.Table, column, note string) []Step {
	t = p.sub.declarer(t, func(above *catalog.Table) bool { return above.Column(column) != nil && above.Column(column).NotNull })
	object := columnObject(t.Name, column)
	var before, after []Step
	if t.Identity == catalog.IdentityIndex && slices.Contains(keyColumns(identityIndex(t)), column) {
		before = append(before, Step{Side: Subscriber, Action: SetIdentity, Object: tableObject(t.Name), Definition: "DEFAULT"})
	}
	if old := findIndex(t, func(x *catalog.Index) bool { return x.Primary && slices.Contains(keyColumns(x), column) }); old != nil {
		before = append(before, p.dropIndex(t, old, fmt.Sprintf("A primary key cannot have NULL in %s.", ident.Quote(column)))...)
		if key := keyColumns(identityIndex(p.from.Table)); key != nil && !slices.Contains(key, column) {
			after = append(after, Step{Side: Subscriber, Action: AddConstraint, Object: tableObject(t.Name), Definition: primaryKeySQL(key)})
		}
	}
	return slices.Concat(before, []Step{{Side: Subscriber, Action: DropNotNull, Object: object, Note: note}}, after)
}

func (p *path) notNull(origin, target *catalog.Table, to *catalog.Column) {
	from, name := origin.Column(to.Name), to.Name
	if !to.NotNull {
		if from != nil && from.NotNull && target == p.to && p.receives(name) {
			p.harmless(looserConstraint, columnObject(p.from.Name, name), fmt.Sprintf("Only the publisher requires a value in %s.", ident.Quote(name)))
		}
		return
	}
	if target != p.to && p.sub.parent(target).Column(name).NotNull || from != nil && from.NotNull && (p.receives(name) || p.alike([]string{name})) {
		return
	}
	if !p.receives(name) && !to.Computed() {
		// The sent table's own such columns are judged with the other unsent ones.
		if target != p.to && p.fill(p.to.Column(name)) == nil && p.to.Column(name).Generated == "" && p.from.operations.Insert {
			p.requiredColumn(target, to)
		}
		return
	}
	if to.Computed() && p.from.sends(p.from.Column(name)) {
		return
	}
	p.blind = false
	p.enforce(target, demand{
		what: "NOT NULL on " + ident.Quote(name), condition: logic.NotNull(name), columns: []string{name}, rule: stricterNotNull,
		finding: Finding{
			Message: fmt.Sprintf("The subscriber requires a value in %s. The publisher allows NULL there.", ident.Quote(name)),
			Error:   notNullError(target, name), Repair: p.dropNotNull(target, name, writerFirst),
		},
	})
}

func (p *path) check(origin, target *catalog.Table, check catalog.Check) {
	name, object := ident.Quote(check.Name), p.object(check.Expr.Columns)
	twin := func(own catalog.Check) bool { return !own.NotEnforced && p.twins(own.Expr, check.Expr) }
	if slices.ContainsFunc(origin.Checks, twin) && !p.followsLocale(check.Expr) || p.readsRenamed(check.Expr.Columns) {
		return
	}
	if check.NotEnforced {
		p.harmless(impliedConstraint, object, fmt.Sprintf("The subscriber's CHECK %s is NOT ENFORCED.", name))
		return
	}
	p.blind = false
	if p.read(p.sub, check.Expr); p.blind {
		for _, own := range origin.Checks { // so that one more round has all it needs
			p.text(p.pub, own.Expr)
		}
		p.unreadable(object, "the subscriber's CHECK "+name)
		return
	}
	declared := p.sub.declarer(target, func(above *catalog.Table) bool {
		return check.Inherited && slices.ContainsFunc(above.Checks, func(c catalog.Check) bool { return c.Name == check.Name })
	})
	what := fmt.Sprintf("CHECK %s %s", name, oneLine(check.Expr.SQL))
	p.enforce(target, demand{
		what: what, condition: logic.Of(check.Expr), columns: check.Expr.Columns, rule: stricterCheck,
		finding: Finding{
			Cause:   fmt.Sprintf("constraint %s on %s", name, declared.Name),
			Message: fmt.Sprintf("The subscriber has %s. The publisher accepts rows that break it.", what),
			Error:   fmt.Sprintf(`new row for relation "%s" violates check constraint "%s"`, target.Name.Name, check.Name),
			Repair:  []Step{{Side: Subscriber, Action: DropConstraint, Object: tableObject(declared.Name), Name: check.Name, Note: writerFirst}},
		},
	})
}

// ordersText matches a comparison of strings by their order.
var ordersText = regexp.MustCompile(`::(text|bpchar) [<>]=? |[<>]=? '([^']|'')*'::(text|bpchar)|\(\w+ [<>]=? \w+\)`)

// followsLocale reports whether the same expression may give another result on
// the subscriber, because its database has another collation.
func (p *path) followsLocale(e *catalog.Expr) bool {
	if p.pub.Server.Collation == p.sub.Server.Collation || !slices.ContainsFunc(e.Columns, func(name string) bool {
		ref := p.to.Column(name).Type
		_, isString := values.Of(p.Subscriber, ref).LengthLimit()
		return isString && ref.Collation.IsZero()
	}) {
		return false
	}
	sql, ok := p.text(p.sub, e)
	return !ok || ordersText.MatchString(sql)
}

// readsRenamed reports whether a rename has to be repaired before the columns
// can be judged.
func (p *path) readsRenamed(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool { return p.renamed[name] })
}

func oneLine(sql string) string {
	if strings.HasPrefix(sql, "\n") || strings.Contains(sql, "\nCASE") {
		return strings.Join(strings.Fields(sql), " ")
	}
	return sql
}

// enforce judges a demand that the subscriber makes of the rows in target.
func (p *path) enforce(target *catalog.Table, d demand) {
	condition := d.condition
	if target != p.to {
		condition = logic.Or(logic.Not(p.bound(p.sub, target, p.to)), condition)
	}
	if d.rule != stricterNotNull && slices.ContainsFunc(condition.Columns(), p.misreadColumn) {
		p.conclude(d, misreading)
		return
	}
	result := p.meets(condition)
	if f := p.conclude(d, result); result.Verdict != logic.Implied {
		p.riskOfRow(f, condition)
	}
}

// misreading answers a demand on values that are made of another type's bytes.
var misreading = logic.Result{Reason: "under binary = true the subscriber reads other values than were sent"}

func (p *path) misreadColumn(name string) bool {
	return p.receives(name) && p.carry(p.from.Column(name).Type, p.to.Column(name).Type).misread
}

// conclude reports what became of a demand. It returns the finding for the case
// that the demand is broken, whether or not that is known.
func (p *path) conclude(d demand, result logic.Result) Finding {
	object, f := p.object(d.columns), d.finding
	if f.When = SomeValues; result.Always {
		f.When = AnyWrite
	}
	if result.Raises {
		f.Error = ""
	}
	if f.Example == "" {
		f.Example = example(result.Example)
	}
	if f.Cause == "" && object.Column != "" {
		f.Cause = p.columnCause(object.Column)
	}
	f.Evidence, f.Rerun = p.between("nothing implies "+d.what, d.what), p.rewrite(f.Example)
	f = p.complete(d.rule, object, f)
	switch {
	case result.Verdict == logic.Implied:
		if !d.quiet {
			p.harmless(impliedConstraint, object, fmt.Sprintf("The subscriber has %s. No row that is sent can break it.", d.what))
		}
	case p.blind && (result.Verdict == logic.Unknown || result.NoExample):
		p.unreadable(object, "what bears on the subscriber's "+d.what)
	case result.Verdict == logic.Unknown:
		open := p.report(unknownConstraint, object, Finding{
			Message:  fmt.Sprintf("The subscriber has %s. Whether every row that is sent meets it is not known: %s.", d.what, strings.TrimSuffix(result.Reason, ".")),
			Evidence: p.between("nothing is known to imply it", d.what),
			Probe:    "Add the same constraint on the publisher, as NOT VALID if the table is large.",
		})
		if d.rule != missingPartition {
			open.Repair = f.Repair // for when a change settles it
		}
		p.suspect(open, rowWrites)
	default:
		p.add(f)
	}
	return f
}

func (p *path) unreadable(object Object, what string) {
	p.report(tableLocked, object, Finding{
		Cause:   "lock on " + p.from.Name.String(),
		Message: fmt.Sprintf("The two sides differ here, and %s could not be read because the table was locked.", what),
		Probe:   tableLocked.Remedy,
	})
}
