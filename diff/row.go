package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

// localPrefix sets a subscriber's column whose values are unknown apart from the
// publisher's column of its name. No real name can begin with it.
const localPrefix = "\x00"

// receives reports whether the subscriber's column is filled from the stream.
func (p *path) receives(name string) bool {
	to := p.to.Column(name)
	return to != nil && !to.Computed() && p.from.sends(p.from.Column(name))
}

// required reports whether the publisher's column is NOT NULL, itself or by a domain.
func (p *path) required(c *catalog.Column) bool {
	return c.NotNull || slices.ContainsFunc(p.pub.domains(c.Type), func(d *catalog.Type) bool { return d.NotNull })
}

// domains returns the domains that a type is made of, outermost first.
func (s *side) domains(ref *catalog.TypeRef) []*catalog.Type {
	var domains []*catalog.Type
	for t := s.Type(ref.Name); t != nil && t.Kind == catalog.DomainType; t = s.Type(t.Of.Name) {
		domains = append(domains, t)
	}
	return domains
}

// fill returns what an insert puts into a subscriber's column that is not sent:
// its formula or default, or its domain's default. Nil means NULL.
func (p *path) fill(c *catalog.Column) *catalog.Expr {
	if c.Default != nil {
		return c.Default
	}
	return p.sub.Type(c.Type.Name).Default
}

// row describes what can be sent from source, the sent table or a partition of it.
func (p *path) row(source *catalog.Table) *logic.Row {
	row := &logic.Row{Publisher: p.Publisher, Subscriber: p.Subscriber}
	for i := range source.Columns {
		c := &source.Columns[i]
		column := logic.Column{Name: c.Name, Type: c.Type, NotNull: p.required(c)}
		if p.receives(c.Name) {
			column.Target = p.to.Column(c.Name).Type
		}
		row.Columns = append(row.Columns, column)
		for _, d := range p.pub.domains(c.Type) {
			for _, check := range d.Checks {
				row.Checks = append(row.Checks, logic.Of(p.read(p.pub, check.Expr)).Bind(c.Name))
			}
		}
		if c.Computed() {
			row.Holds = append(row.Holds, logic.Computed(c.Name, logic.Of(p.read(p.pub, c.Default))))
		}
	}
	for _, c := range p.to.Columns {
		if !p.receives(c.Name) {
			row.Columns = append(row.Columns, logic.Column{Name: localPrefix + c.Name, Target: c.Type, NotNull: c.NotNull && !c.Computed()})
		}
	}
	for _, check := range source.Checks {
		if !check.NotEnforced {
			row.Checks = append(row.Checks, logic.Of(p.read(p.pub, check.Expr)))
		}
	}
	if !source.PartitionOf.IsZero() {
		row.Holds = append(row.Holds, p.bound(p.pub, source, nil))
	}
	if filters := p.from.filters(); filters != nil {
		var either []logic.Expr
		for _, filter := range filters {
			either = append(either, logic.Of(p.read(p.pub, filter)))
		}
		row.Holds = append(row.Holds, logic.Or(either...))
	}
	return row
}

// asSent returns the row with the publisher's values, whatever becomes of them.
func asSent(row *logic.Row) *logic.Row {
	sent := &logic.Row{Publisher: row.Publisher, Checks: row.Checks, Holds: row.Holds}
	for _, c := range row.Columns {
		if c.Target = nil; c.Type != nil {
			sent.Columns = append(sent.Columns, c)
		}
	}
	return sent
}

// bound returns the condition under which a row of the ancestor belongs in the
// partition. A nil ancestor is the root.
func (p *path) bound(s *side, partition, ancestor *catalog.Table) logic.Expr {
	var all []logic.Expr
	for t := partition; t != ancestor && !t.PartitionOf.IsZero(); t = s.parent(t) {
		parent := s.parent(t)
		p.read(s, parent.PartitionKey.Exprs)
		if _, known := p.bounds[t]; !known {
			siblings := s.partitions[parent.Name]
			for i, condition := range logic.Partitions(parent.PartitionKey, boundsOf(siblings)) {
				p.bounds[siblings[i]] = condition
			}
		}
		all = append(all, p.bounds[t])
	}
	return logic.And(all...)
}

// stored rewrites an expression over the subscriber's columns into one over
// what is sent, by putting in what fills the others.
func (p *path) stored(e logic.Expr) logic.Expr {
	// Formulas come first, as they can read columns that defaults fill.
	for _, computed := range []bool{true, false} {
		for _, name := range e.Columns() {
			c := p.to.Column(name)
			if c == nil || p.receives(name) || c.Computed() != computed {
				continue
			}
			e = e.Substitute(name, logic.Col(localPrefix+name))
			if c.Generated == "" || computed {
				e = e.Substitute(localPrefix+name, logic.Of(p.read(p.sub, p.fill(c))))
			}
		}
	}
	return e
}

// meets decides whether every row that is sent meets a requirement over the
// subscriber's columns. Partitions may promise more than their root does.
func (p *path) meets(requirement logic.Expr) logic.Result {
	requirement = p.stored(requirement)
	result := p.implies(p.row(p.from.Table), requirement)
	if result.Verdict == logic.Implied || p.from.Kind != catalog.PartitionedTable {
		return result
	}
	worst := logic.Result{Verdict: logic.Implied}
	for _, source := range p.from.sources {
		switch leaf := p.implies(p.row(source), requirement); leaf.Verdict {
		case logic.Broken:
			leaf.Always = result.Always
			return leaf
		case logic.Unknown:
			worst = leaf
		case logic.Implied:
		}
	}
	return worst
}

// implies is [logic.Row.Implies], which knows nothing of the domains inside arrays
// and composites, with an example that passes those too.
func (p *path) implies(row *logic.Row, requirement logic.Expr) logic.Result {
	result, mended := row.Implies(requirement), false
	for i, cell := range result.Example {
		at := slices.IndexFunc(row.Columns, func(c logic.Column) bool { return c.Name == cell.Column && c.Type != nil })
		if cell.Null || at < 0 {
			continue
		}
		if sent := p.narrowInside(values.Of(p.Publisher, row.Columns[at].Type)); sent.GuardedInside() {
			text, ok := sent.Admit(cell.Text)
			if !ok {
				return unconfirmed
			}
			result.Example[i].Text, mended = text, mended || text != cell.Text
		}
	}
	if !mended {
		return result
	}
	sent := asSent(row)
	for _, fact := range slices.Concat(row.Checks, row.Holds) {
		if evaluate(sent, fact, result.Example) == logic.EvalFalse {
			return unconfirmed
		}
	}
	if evaluate(row, requirement, result.Example) != logic.EvalFalse {
		return unconfirmed
	}
	return result
}

var unconfirmed = logic.Result{Reason: "some values break it, but none was found that the publisher accepts"}

func evaluate(row *logic.Row, condition logic.Expr, cells []logic.Cell) logic.Truth {
	evaluator := row.Compile(condition)
	data := make([]logic.Datum, len(evaluator.Columns()))
	for _, cell := range cells {
		if i := slices.Index(evaluator.Columns(), cell.Column); i >= 0 {
			data[i] = logic.Datum{Present: true, Null: cell.Null, Text: []byte(cell.Text)}
		}
	}
	return evaluator.Eval(data)
}

// alike reports whether the columns hold the same values of the same type on
// both sides, so that one expression over them gives one result.
func (p *path) alike(columns []string) bool {
	for _, name := range columns {
		from, to := p.from.Column(name), p.to.Column(name)
		if from == nil || to == nil || !p.carry(from.Type, to.Type).alike {
			return false
		}
		if !p.receives(name) && (!from.Computed() || !to.Computed() || !p.twins(from.Default, to.Default)) {
			return false
		}
	}
	return true
}

// twins reports whether an expression of the publisher and one of the subscriber,
// either of which may be nil, are the same without any reasoning.
func (p *path) twins(sent, kept *catalog.Expr) bool {
	return sent.Same(kept) && (kept == nil || p.alike(kept.Columns))
}

// example spells out a row that breaks a requirement.
func example(cells []logic.Cell) string {
	var parts []string
	for _, cell := range cells {
		if strings.HasPrefix(cell.Column, localPrefix) {
			continue
		}
		value := "NULL"
		if !cell.Null {
			value = values.ExampleOf(cell.Text).SQL()
		}
		parts = append(parts, assignment(cell.Column, value))
	}
	return strings.Join(parts, ", ")
}

func assignment(column, value string) string { return ident.Quote(column) + " = " + value }

// rewrite names the write to rerun: one that is published, with the example.
func (p *path) rewrite(example string) string {
	write := fmt.Sprintf("INSERT a row into %s", p.from.Name)
	switch ops := p.from.operations; {
	case ops.Insert:
	case ops.Update:
		write = fmt.Sprintf("UPDATE a row of %s", p.from.Name)
	case ops.Delete:
		write = fmt.Sprintf("DELETE a row of %s", p.from.Name)
	default:
		return fmt.Sprintf("TRUNCATE %s, when it is next due", p.from.Name)
	}
	if example != "" {
		write += " with " + example
	}
	return write
}
