package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

var (
	indexEntryTooLarge = define(Rule{
		Name: "index-entry-too-large", Impact: Halts,
		Summary: "A btree index on the subscriber cannot hold the longest values that the publisher can send.",
		Explanation: "An entry has to fit into a third of a page, 2,704 bytes after compression. Neither a type, " +
			"a CHECK nor an index of the publisher keeps the values that short.",
		Error:  `index row size … exceeds btree version 4 maximum 2704 for index "…"`,
		Remedy: "Index a hash or a prefix of the value on the subscriber, or limit its length on the publisher.",
	})
	failingExpression = define(Rule{
		Name: "failing-expression", Impact: Halts,
		Summary: "An expression that only the subscriber computes raises an error for some rows.",
		Explanation: "The apply worker computes index expressions and stored generated columns for each row. " +
			"A division by zero, an overflow or a cast that fails stops the subscription.",
		Error:  "division by zero",
		Remedy: "Make the expression safe for every row, or rule such rows out on the publisher.",
	})
)

const (
	// maxEntry is the largest btree entry on 8 kB pages, and entryHeader its fixed part.
	maxEntry    = 2704
	entryHeader = 8
)

// shortening lists functions whose result is taken to be short.
var shortening = []string{"md5", "sha224", "sha256", "sha384", "sha512", "left", "right", "substr", "substring", "jsonb_typeof", "to_char"}

// entrySize judges whether every sent value fits into a btree of the subscriber.
func (p *path) entrySize(origin, target *catalog.Table, x *catalog.Index) {
	if x.Method != "btree" {
		return
	}
	stored := slices.Concat(keyColumns(x), x.Include)
	// Most indexes are settled by their types, with no expression read.
	if p.long(slices.Concat(indexReads(x), x.Include), nil) == nil {
		return
	}
	p.blind = false
	var computed []logic.Expr
	for _, key := range p.keys(p.sub, x) {
		if key.Column != "" || slices.Contains(shortening, key.function) {
			continue
		}
		if size, bounded := values.Of(p.Subscriber, key.Type).MaxBytes(); !bounded || size > maxEntry {
			stored, computed = append(stored, key.expr.Columns()...), append(computed, key.expr)
		}
	}
	row := p.row(origin)
	long := p.long(stored, row)
	if long == nil || p.keptShort(origin, x, long, computed) {
		return
	}
	object := p.object(long)
	if p.blind {
		p.unreadable(object, "what bears on the subscriber's index "+ident.Quote(x.Name))
		return
	}
	f := Finding{
		When: SomeValues, Error: fmt.Sprintf(`index row size … exceeds btree version 4 maximum %d for index "%s"`, maxEntry, x.Name),
		Message: fmt.Sprintf("The subscriber has the btree index %s, whose entries hold at most %d bytes. The publisher accepts longer values in %s.",
			describeIndex(x), maxEntry, ident.List(long)),
		Example:  fmt.Sprintf("over %d bytes in %s that do not compress", maxEntry, ident.List(long)),
		Evidence: p.between("no limit on the length of "+ident.List(long), "btree index "+describeIndex(x)),
		Repair:   p.dropIndex(target, x, "An index of a hash or a prefix of the value is safe."),
	}
	f.Rerun = p.rewrite(f.Example)
	p.risk(p.report(indexEntryTooLarge, object, f), rowWrites, long, func() test {
		return func(row []catalog.Value, _ catalog.Change) Fault {
			size := entryHeader + 4*len(row)
			for _, value := range row {
				size += len(value.Text)
			}
			return Fault{Proof: proofIf(size > maxEntry, Suspected)}
		}
	}).Provable = false
}

// long returns nil if the columns fit into one entry, and else the ones to blame.
// With a row, the publisher's constraints count too.
func (p *path) long(columns []string, row *logic.Row) []string {
	const notable = 256
	var long []string
	total := entryHeader
	for _, name := range columns {
		from, to := p.from.Column(name), p.to.Column(name)
		sent := []string{name}
		if to.Computed() {
			sent = to.Default.Columns
		}
		size, bounded := values.Of(p.Subscriber, to.Type).MaxBytes()
		if !bounded {
			size = maxEntry + 1
		}
		sentSize := 0
		for _, name := range sent {
			if from = p.from.Column(name); p.receives(name) {
				sentSize += p.maxBytes(from, row)
			}
		}
		if size = min(size, sentSize); size > notable {
			long = append(long, outside(sent, long)...)
		}
		total += size
	}
	if total <= maxEntry {
		return nil
	}
	return long
}

func (p *path) maxBytes(c *catalog.Column, row *logic.Row) int {
	set := p.carry(c.Type, p.to.Column(c.Name).Type).sent
	if row != nil {
		set = set.Narrow(valueBounds(row.Bounds(c.Name), set.Base()))
	}
	if size, bounded := set.MaxBytes(); bounded {
		return size
	}
	return maxEntry + 1
}

// keptShort reports whether a btree of the publisher has to hold the same long values.
func (p *path) keptShort(t *catalog.Table, x *catalog.Index, long []string, computed []logic.Expr) bool {
	holds := func(y *catalog.Index) bool {
		if y.Method != "btree" || y.Unready || y.Predicate != nil && !p.twins(y.Predicate, x.Predicate) {
			return false
		}
		held := slices.Concat(keyColumns(y), y.Include)
		if y.Exprs != nil && outside(long, slices.Concat(held, y.Exprs.Columns)) == nil {
			for _, key := range p.keys(p.pub, y) {
				if key.function == "lower" || key.function == "upper" || slices.ContainsFunc(computed, key.expr.Equal) {
					held = append(held, key.expr.Columns()...)
				}
			}
		}
		return outside(long, held) == nil
	}
	return findIndex(t, holds) != nil || t.PartitionKey != nil &&
		!slices.ContainsFunc(p.pub.partitions[t.Name], func(partition *catalog.Table) bool { return !p.keptShort(partition, x, long, computed) })
}

// computable returns the requirement that an expression raises no error.
func computable(e logic.Expr) logic.Expr {
	return logic.Parse("(x IS NULL) OR (x IS NOT NULL)").Substitute("x", e)
}

func (p *path) indexExpressions(target *catalog.Table, x *catalog.Index) {
	if x.Exprs == nil && x.Predicate == nil || len(p.userFunctions(x.Exprs, x.Predicate)) > 0 {
		return
	}
	p.blind = false
	var all []logic.Expr
	for _, key := range p.keys(p.sub, x) {
		if key.Column == "" {
			all = append(all, computable(key.expr))
		}
	}
	condition := logic.And(all...)
	if x.Predicate != nil {
		condition = logic.Or(logic.Not(logic.IsTrue(logic.Of(p.read(p.sub, x.Predicate)))), condition)
	}
	if p.blind {
		p.unreadable(p.object(indexReads(x)), "the subscriber's index "+ident.Quote(x.Name))
		return
	}
	what := "the index " + describeIndex(x)
	p.enforce(target, demand{
		what: what, condition: condition, columns: indexReads(x), rule: failingExpression, quiet: true,
		finding: Finding{
			Message: fmt.Sprintf("Only the subscriber has %s. Computing it raises an error for rows that the publisher accepts.", what),
			Repair:  p.dropIndex(target, x, writerFirst),
		},
	})
}

// formulas judges the stored generated columns that only the subscriber computes.
func (p *path) formulas() {
	for i := range p.to.Columns {
		to := &p.to.Columns[i]
		if to.Generated != catalog.Stored || p.alike([]string{to.Name}) || p.from.sends(p.from.Column(to.Name)) || len(p.userFunctions(to.Default)) > 0 {
			continue
		}
		p.blind = false
		if p.read(p.sub, to.Default); p.blind {
			p.unreadable(columnObject(p.from.Name, to.Name), "the subscriber's formula for "+ident.Quote(to.Name))
			continue
		}
		what := fmt.Sprintf("the generated column %s, %s", ident.Quote(to.Name), oneLine(to.Default.SQL))
		p.enforce(p.to, demand{
			what: what, condition: computable(logic.Col(to.Name)), columns: []string{to.Name}, rule: failingExpression, quiet: true,
			finding: Finding{
				Message: fmt.Sprintf("The subscriber has %s. Computing it raises an error for rows that the publisher accepts.", what),
				Repair:  []Step{{Side: Subscriber, Action: Decide, Object: p.alterable(p.to, to.Name), Note: failingExpression.Remedy}},
			},
		})
	}
}
