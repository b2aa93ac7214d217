package diff

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
)

var (
	missingColumn = define(Rule{
		Name: "missing-column", Impact: Halts,
		Summary: "The publisher sends a column that the subscriber lacks.",
		Explanation: "Columns are matched by name, letter case included. Any change to the table stops the " +
			"subscription, also one that leaves the column NULL, and also a DELETE or TRUNCATE.",
		Error: `logical replication target relation "…" is missing replicated column: "…"`,
		Remedy: "Add the column on the subscriber, nullable. If the publisher's old rows have values in it, copy them, " +
			"as no change carries them; make it required last. If it was renamed, let older changes drain and rename it there too.",
	})
	requiredColumn = define(Rule{
		Name: "required-column", Impact: Halts,
		Summary:     "The subscriber requires a column that is not sent and has no default.",
		Explanation: "The apply worker fills a column that is not sent with its default. With none, every INSERT breaks NOT NULL.",
		Error:       `null value in column "…" of relation "…" violates not-null constraint`,
		Remedy:      "Let the column be NULL on the subscriber, or give it a default. Require it again once the publisher sends it.",
	})
	failingDefault = define(Rule{
		Name: "failing-default", Impact: Halts,
		Summary: "The default of a column that is not sent fails in the apply worker.",
		Explanation: "The apply worker computes it for each INSERT, in a session that no application has set up. " +
			"Where it reads a custom setting, the finding is open: the setting may be made for the whole database.",
		Error:  `unrecognized configuration parameter "…"`,
		Remedy: "Give the column a default that works in any session, or none.",
	})
	extraColumn = define(Rule{
		Name: "extra-column", Impact: Compatible,
		Summary:     "The subscriber has a column that is not sent.",
		Explanation: "An INSERT gives it its default, its generated value or NULL, and an UPDATE leaves it alone.",
	})
	unsentColumn = define(Rule{
		Name: "unsent-column", Impact: Compatible,
		Summary:     "The subscriber lacks a column that is not sent.",
		Explanation: "The column is outside the publication's column list, or is generated and not published.",
	})
	differentDefault = define(Rule{
		Name: "different-default", Impact: Compatible,
		Summary:     "A sent column has another default on the subscriber.",
		Explanation: "The publisher sends the value that it stored, NULL included, so the subscriber's default is never used.",
	})
)

// columnCause is shared by the partitions that one ALTER TABLE reaches.
func (p *path) columnCause(column string) string {
	return "column " + p.alterable(p.to, column).String()
}

func (p *path) sendsFact(c *catalog.Column) string {
	return fmt.Sprintf("%s sends %s", ident.List(p.from.publications()), columnSQL(c))
}

// sentColumns judges what the apply worker checks when it opens the table.
func (p *path) sentColumns() {
	for i := range p.from.Columns {
		from := &p.from.Columns[i]
		switch to, sent := p.to.Column(from.Name), p.from.sends(from); {
		case to == nil && sent:
			p.missingColumn(from)
		case to == nil:
			p.harmless(unsentColumn, columnObject(p.from.Name, from.Name),
				fmt.Sprintf("The subscriber lacks %s, which the publisher does not send.", ident.Quote(from.Name)))
		case sent && to.Computed():
			p.sentIntoGenerated(from)
		case sent && !from.Computed() && !from.Default.Same(to.Default):
			p.defaults(from, to)
		}
	}
}

func missingColumnError(table catalog.Name, column string) string {
	return fmt.Sprintf(`logical replication target relation "%s.%s" is missing replicated column: "%s"`, table.Schema, table.Name, column)
}

func (p *path) missingColumn(from *catalog.Column) {
	name := ident.Quote(from.Name)
	f := Finding{
		When: AnyWrite, Cause: p.columnCause(from.Name), Rerun: p.rewrite("a value in " + name),
		Message:  fmt.Sprintf("The publisher sends %s (%s). The subscriber has no such column.", name, from.Type.SQL),
		Error:    missingColumnError(p.from.Name, from.Name),
		Evidence: p.between(p.sendsFact(from), fmt.Sprintf("%s has no column %s", p.to.Name, name)),
		Repair:   p.addColumn(from),
	}
	if former, sure := p.formerColumn(from); former != nil {
		old := p.alterable(p.to, former.Name)
		rename := Step{Side: Subscriber, Action: RenameColumn, Object: old, Name: from.Name}
		if sure {
			f.Message += fmt.Sprintf(" It was renamed, and the subscriber has it as %s.", ident.Quote(former.Name))
		} else {
			alike := "of that type"
			if former.Type.SQL != from.Type.SQL {
				alike = "in the key too"
			}
			f.Message += fmt.Sprintf(" It has %s in that place and %s, so this looks like a rename.", ident.Quote(former.Name), alike)
			rename.Note = "If they are different columns, add the new one instead."
		}
		if f.Repair = []Step{drain(old), rename}; !sure {
			f.Repair = append(f.Repair, Step{
				Side: Subscriber, Action: Backfill, Object: Object{old.Schema, old.Name, from.Name}, Note: "Compare the column: if it was a rename, no value differs.",
			})
		}
		if p.renamed == nil {
			p.renamed = map[string]bool{}
		}
		p.renamed[former.Name] = true
	}
	p.report(missingColumn, columnObject(p.from.Name, from.Name), f)
}

// addColumn adds the column nullable, so that old rows and the backlog both fit.
func (p *path) addColumn(from *catalog.Column) []Step {
	object := p.alterable(p.to, from.Name)
	add := Step{Side: Subscriber, Action: AddColumn, Object: object, Definition: typeSQL(from.Type)}
	for _, publication := range p.sub.Publications {
		if m, ok := p.sub.member(publication, p.to); ok && m.columnList() == nil {
			add.Note = fmt.Sprintf("The subscriber passes this table on, in %s. Add the column on its own subscribers first.", ident.Quote(publication.Name))
		}
	}
	steps := append(p.createType(from.Type), add)
	// A column older than one that both sides have was dropped here, not added there.
	older := slices.ContainsFunc(p.from.Columns, func(c catalog.Column) bool { return c.Number > from.Number && p.to.Column(c.Name) != nil })
	if older || from.NotNull || from.Default != nil || p.pub.Type(from.Type.Name).Default != nil {
		steps = append(steps, Step{
			Side: Subscriber, Action: Backfill, Object: object,
			Note: fmt.Sprintf("Copy %s from the publisher for the rows that are already here: no change will carry it.", ident.Quote(from.Name)),
		})
	}
	if from.NotNull {
		steps = append(steps, Step{Side: Subscriber, Action: SetNotNull, Object: object, Note: "Only once the rows are filled and the backlog has drained."})
	}
	return steps
}

func (p *path) defaults(from, to *catalog.Column) {
	if from.Default != nil && to.Default != nil {
		sent, ok := p.text(p.pub, from.Default)
		if kept, also := p.text(p.sub, to.Default); !ok || !also || sent == kept {
			return
		}
	}
	p.harmless(differentDefault, columnObject(p.from.Name, from.Name),
		fmt.Sprintf("The defaults of %s differ. The publisher always sends a value, so the subscriber's is not used.", ident.Quote(from.Name)))
}

// unsentColumns judges the subscriber's columns that it has to fill itself.
func (p *path) unsentColumns() {
	for i := range p.to.Columns {
		to := &p.to.Columns[i]
		from := p.from.Column(to.Name)
		if p.from.sends(from) || p.renamed[to.Name] {
			continue
		}
		name, object := ident.Quote(to.Name), columnObject(p.from.Name, to.Name)
		switch {
		case to.NotNull && p.from.arriving().Insert && p.staysNull(to):
			p.requiredColumn(p.to, to)
		case from != nil && from.Computed():
			p.unsentGenerated(from, to)
		case p.fill(to) == nil && to.Generated == "":
			p.harmless(extraColumn, object, fmt.Sprintf("The publisher does not send %s. New rows get NULL in it.", name))
		case !p.failingDefault(to):
			p.harmless(extraColumn, object, fmt.Sprintf("The publisher does not send %s. The subscriber fills it itself.", name))
		}
	}
}

// customSetting matches the reading of a setting that PostgreSQL does not define,
// and notes whether it may be missing.
var customSetting = regexp.MustCompile(`\bcurrent_setting\('([^']+\.[^']+)'::text(, true)?`)

// failingDefault reports a default that fails or may, and whether it did so.
func (p *path) failingDefault(to *catalog.Column) bool {
	if to.Generated != "" || !p.from.arriving().Insert {
		return false
	}
	sql, ok := p.text(p.sub, p.fill(to))
	if !ok {
		return false
	}
	name, fact := ident.Quote(to.Name), fmt.Sprintf("%s has the default %s", ident.Quote(to.Name), oneLine(sql))
	f := Finding{
		When: AnyWrite, Cause: p.columnCause(to.Name), Example: "any INSERT", Rerun: p.rewrite(""), Evidence: p.between(name+" is not sent", fact),
		Message: fmt.Sprintf("The publisher does not send %s. The subscriber's default, %s, raises an error or does not fit the column.", name, oneLine(sql)),
		Repair:  p.leaveNull(to, "Or give it a default that works in any session."),
	}
	row := &logic.Row{Publisher: p.Publisher, Subscriber: p.Subscriber, Columns: []logic.Column{{Name: localPrefix + to.Name, Target: to.Type}}}
	if setting := customSetting.FindStringSubmatch(sql); setting != nil && (setting[2] == "" || to.NotNull && !strings.Contains(sql, "COALESCE(")) {
		f.Impact, f.Probe = Open, fmt.Sprintf("In a new session on the subscriber, as the subscription's owner: SHOW %s.", setting[1])
		f.Message = fmt.Sprintf("The subscriber fills %s from the setting %s. Unless the apply worker has that too, every INSERT fails.", name, setting[1])
	} else if evaluate(row, p.stored(computable(logic.Col(to.Name))), nil) != logic.EvalFalse {
		return false
	}
	p.riskOfOperation(p.report(failingDefault, columnObject(p.from.Name, to.Name), f), catalog.Operations{Insert: true}, f.Impact != Open)
	return true
}

// leaveNull returns the steps after which new rows have NULL in an unsent column.
func (p *path) leaveNull(to *catalog.Column, note string) []Step {
	step := Step{Side: Subscriber, Action: DropDefault, Object: p.alterable(p.to, to.Name), Note: note}
	if to.Generated != "" {
		step.Action = DropIdentity
	} else if p.sub.Type(to.Type.Name).Default != nil {
		step.Action, step.Definition = SetDefault, "NULL"
	}
	if to.NotNull {
		return append([]Step{step}, p.dropNotNull(p.to, to.Name, "")...)
	}
	return []Step{step}
}

// staysNull reports whether an insert leaves an unsent column NULL, as DEFAULT NULL does too.
func (p *path) staysNull(to *catalog.Column) bool {
	fill := p.fill(to)
	if to.Generated != "" || fill == nil {
		return to.Generated == ""
	}
	sql, _ := p.text(p.sub, fill)
	return strings.HasPrefix(strings.TrimLeft(sql, "("), "NULL::")
}

func (p *path) requiredColumn(target *catalog.Table, to *catalog.Column) {
	name := ident.Quote(to.Name)
	f := p.report(requiredColumn, columnObject(p.from.Name, to.Name), Finding{
		When: AnyWrite, Cause: p.columnCause(to.Name), Example: "any INSERT", Rerun: p.rewrite(""),
		Message:  fmt.Sprintf("The subscriber requires %s, and has no default for it. The publisher does not send it, so every INSERT fails.", name),
		Error:    notNullError(target, to.Name),
		Evidence: p.between(name+" is not sent", fmt.Sprintf("%s has %s, with no default", target.Name, columnSQL(to))),
		Repair:   p.dropNotNull(target, to.Name, "Or give it a default. Require it again once the publisher sends it."),
	})
	p.riskOfOperation(f, catalog.Operations{Insert: true}, target == p.to)
}
