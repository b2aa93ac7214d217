package diff

import (
	"fmt"
	"regexp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
)

var (
	generatedOnSubscriber = define(Rule{
		Name: "generated-on-subscriber", Impact: Halts,
		Summary: "The publisher sends a column that the subscriber generates.",
		Explanation: "The apply worker never writes to a generated column, and refuses a change that has a value for one. " +
			"Before PostgreSQL 18 its error calls the column missing.",
		Error:  `logical replication target relation "…" has incompatible generated column: "…"`,
		Remedy: "Make it a plain column on the subscriber.",
	})
	generatedDiffers = define(Rule{
		Name: "generated-differs", Impact: Diverges,
		Summary: "A generated column is not sent, and the subscriber does not compute the same value.",
		Explanation: "Generated columns are not published unless PostgreSQL 18 is told to. The subscriber's column of " +
			"that name keeps its default, or what its own formula gives.",
		Remedy: "Give the subscriber's column the publisher's formula.",
	})
)

func (p *path) sentIntoGenerated(from *catalog.Column) {
	name, object := ident.Quote(from.Name), p.alterable(p.to, from.Name)
	f := Finding{
		When: AnyWrite, Cause: p.columnCause(from.Name), Rerun: p.rewrite(""),
		Message:  fmt.Sprintf("The publisher sends %s. The subscriber generates that column, and refuses values for it.", name),
		Error:    missingColumnError(p.from.Name, from.Name),
		Evidence: p.between(p.sendsFact(from), name+" is generated"),
		Repair:   []Step{{Side: Subscriber, Action: DropExpression, Object: object}},
	}
	if p.sub.Server.Major() >= 18 {
		f.Error = fmt.Sprintf(`logical replication target relation "%s.%s" has incompatible generated column: "%s"`,
			p.from.Name.Schema, p.from.Name.Name, from.Name)
	}
	if p.to.Column(from.Name).Generated == catalog.Virtual { // which has no values to keep
		f.Repair = append([]Step{{Side: Subscriber, Action: DropColumn, Object: object}}, p.addColumn(from)...)
	}
	p.report(generatedOnSubscriber, columnObject(p.from.Name, from.Name), f)
}

// changesCase matches the calls whose result follows the locale's idea of a letter.
var changesCase = regexp.MustCompile(`\b(lower|upper|initcap)\(`)

// unsentGenerated judges a column that the publisher generates and keeps to itself.
func (p *path) unsentGenerated(from, to *catalog.Column) {
	name, object := ident.Quote(from.Name), columnObject(p.from.Name, from.Name)
	if p.from.by[0].columnList() != nil && !to.Computed() {
		p.harmless(extraColumn, object, fmt.Sprintf("The publication's column list leaves out %s.", name))
		return
	}
	p.blind = false
	twin := to.Computed() && p.twins(from.Default, to.Default)
	if twin && (p.pub.asciiOnly() == p.sub.asciiOnly() || !changesCase.MatchString(p.read(p.pub, from.Default).SQL)) {
		return
	}
	formula := p.read(p.pub, from.Default)
	f := Finding{
		When: AnyWrite, Cause: p.columnCause(from.Name), Rerun: p.rewrite(""),
		Message:  fmt.Sprintf("The publisher generates %s and does not send it. The subscriber's is a plain column, which never gets that value.", name),
		Evidence: p.between(fmt.Sprintf("%s is generated, and not sent", name), name+" is a plain column"),
	}
	if to.Computed() {
		own := p.read(p.sub, to.Default)
		if p.blind {
			p.unreadable(object, "the formulas of "+name)
			return
		}
		if p.row(p.from.Table).Same(logic.Of(formula), p.stored(logic.Of(own))) {
			return
		}
		f.Message = fmt.Sprintf("The publisher generates %s as %s, and the subscriber as %s.", name, formula.SQL, own.SQL)
		f.Evidence = p.between("generated as "+formula.SQL, "generated as "+own.SQL)
	}
	target := p.alterable(p.to, from.Name)
	f.Repair = []Step{{Side: Subscriber, Action: Decide, Object: target, Note: "Create the functions that the publisher's formula calls, and give the column that formula."}}
	if twin {
		f.Message = fmt.Sprintf("Both sides generate %s as %s, but only one database's locale knows letters beyond ASCII.", name, formula.SQL)
		f.When, f.Example = SomeValues, "a letter such as é"
		f.Repair[0].Note = "Name one collation in the formula on both sides."
	} else if formula.SQL != "" && p.sameFunctions(formula) {
		f.Repair = []Step{
			{Side: Subscriber, Action: DropColumn, Object: target, Note: "Run this and the next step in one transaction."},
			{Side: Subscriber, Action: AddColumn, Object: target, Definition: generatedSQL(from.Type, formula.SQL)},
		}
	}
	p.report(generatedDiffers, object, f)
}
