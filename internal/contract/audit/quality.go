package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// incomparable types have no order, and are compared as text.
var incomparable = strings.Fields("json xml point line lseg box path polygon circle")

// counted is a rule on the number of some rows.
type counted struct {
	promisedRule
	finding diff.RuleName
	// have completes "3 of the 12 rows …", and what names the rows' trait.
	have, what string
	where      condition
	// count replaces the count of the rows that meet where. value is what examples are taken from.
	count, value string
}

func (r *reading) measureOf(c counted) measure {
	if c.count == "" {
		c.count = countIf(c.where.sql)
	}
	judge := func(ctx context.Context, t tally) {
		n := t.counts[0]
		switch decide(c.Rule, n, t.rows, t.whole) {
		case kept:
			r.result.Held++
			return
		case undecided:
			if c.Percent {
				c.what += fmt.Sprintf(" (%s%% of these)", decimal(percent(n, t.rows)))
			}
			r.passed(c.what, t)
			return
		}
		fact := r.among(n, t) + " " + c.have
		switch {
		case c.Metric == contract.RowCount && t.whole:
			fact = fmt.Sprintf("The number of rows on the %s is %d", r.side, n)
		case c.Metric == contract.RowCount:
			fact = fmt.Sprintf("The number of rows on the %s is at least %d", r.side, n)
		case c.Percent:
			fact += fmt.Sprintf(" (%s%%)", decimal(percent(n, t.rows)))
		}
		message := fact + ", and " + demand(c.Rule) + "."
		if c.value != "" {
			message += r.examples(ctx, t.scope, c.value, c.where)
		}
		r.brokenByRows(c.of, breach{rule: c.finding, at: c.Place, message: message, promised: "of " + c.what + ", " + demand(c.Rule)}, fact)
	}
	return measure{of: c.of, at: c.Place, what: c.what, columns: c.where.columns, counts: []string{c.count}, judge: judge}
}

// brokenByRows records a breach of which the rows show fact.
func (r *reading) brokenByRows(of contract.Subject, b breach, fact string) {
	b.side, b.seen = r.origin(r.table.Name), []diff.Evidence{r.inRows(r.side, fact)}
	if b.repair == nil {
		b.repair = []string{"Mend the code that writes these rows, and then the rows.", r.askOwner(of, "that allows them")}
	}
	r.broken(of, b)
}

// valueMeasures returns all that one pass over the rows can count.
func (r *reading) valueMeasures() []measure {
	var measures []measure
	for _, of := range r.columns() {
		if of.Column.Required && !hasNoNull(r.table, of.Column.Name) {
			c := r.nulls(promisedRule{of, contract.Rule{Name: "required", Bounds: none}})
			c.finding = "contract-required"
			measures = append(measures, r.measureOf(c))
		}
		measures = append(measures, r.readerCast(of)...)
	}
	for _, rule := range r.rules(contract.NullValues, contract.MissingValues, contract.InvalidValues, contract.RowCount) {
		switch {
		case rule.Metric == contract.RowCount:
			measures = append(measures, r.measureOf(counted{promisedRule: rule, finding: "contract-quality", what: "the number of rows", count: "count(*)"}))
		case rule.of.Column == nil:
			r.note("%s:%d: not checked: a column's rule that stands under a table.", rule.File, rule.Line)
		case rule.Metric == contract.InvalidValues:
			measures = append(measures, r.measureOf(r.invalid(rule)))
		default:
			measures = append(measures, r.measureOf(r.nulls(rule)))
		}
	}
	return measures
}

// nulls counts NULLs, or missing values.
func (r *reading) nulls(rule promisedRule) counted {
	column := rule.of.Column.Name
	name := ident.Quote(column)
	c := counted{
		promisedRule: rule, finding: "contract-quality", have: "have NULL in " + name, what: "the NULLs in " + name,
		where: condition{sql: name + " IS NOT DISTINCT FROM NULL"},
	}
	if rule.Metric == contract.MissingValues {
		c.have, c.what, c.where.sql = "have a missing value in "+name, "the missing values in "+name, missing(name, r.typeOf(column), rule.Values)
	}
	c.where = r.ownFault(column, c.where.sql)
	return c
}

// ownFault narrows a condition on a column to the rows that a broken mapper does not explain.
func (r *reading) ownFault(column, sql string) condition {
	lost, ok := r.unmapped[column]
	if !ok {
		return condition{sql, []string{column}}
	}
	return condition{fmt.Sprintf("(%s) AND (%s) IS NOT TRUE", sql, lost.sql), append([]string{column}, lost.columns...)}
}

func (r *reading) invalid(rule promisedRule) counted {
	column := rule.of.Column.Name
	name := ident.Quote(column)
	return counted{
		promisedRule: rule, finding: "contract-values", have: fmt.Sprintf("have a value in %s that is not %s", name, validWords(rule.Rule)),
		what: "the invalid values in " + name, value: name,
		where: r.ownFault(column, invalid(name, r.typeOf(column), rule.Rule, r.Snapshot(r.side).Server)),
	}
}

// uniqueness returns the rules on duplicates, each with its columns, that an index settles or that none does.
func (r *reading) uniqueness(settled bool) []promisedRule {
	rules := r.rules(contract.DuplicateValues)
	for _, of := range r.columns() {
		if of.Column.Unique {
			rules = append(rules, promisedRule{of, contract.Rule{Name: "unique", Metric: contract.DuplicateValues, Bounds: none}})
		}
	}
	for i, rule := range rules {
		if rule.Columns == nil && rule.of.Column != nil {
			rules[i].Columns = []string{rule.of.Column.Name}
		}
	}
	return slices.DeleteFunc(rules, func(rule promisedRule) bool {
		return r.lacks(rule.of, rule.Place, rule.Columns) || settled != (hasNoDuplicate(r.table, rule.Columns) && decide(rule.Rule, 0, 1, true) == kept)
	})
}

// vouched counts the promises about rows that need no reading.
func (r *reading) vouched() int { return len(r.uniqueness(true)) }

// duplicateMeasures count the rows beyond the first of each value. As in a unique index, a row with a NULL equals none.
// They have a query of their own, since they sort.
func (r *reading) duplicateMeasures() []measure {
	var measures []measure
	for _, rule := range r.uniqueness(false) {
		var keys []string
		for _, column := range rule.Columns {
			key := ident.Quote(column)
			if t := r.typeOf(column); slices.Contains(incomparable, t.Name) {
				key += "::text"
			}
			keys = append(keys, key)
		}
		key, names := strings.Join(keys, ", "), ident.List(rule.Columns)
		measures = append(measures, r.measureOf(counted{
			promisedRule: rule, finding: "contract-quality", have: "repeat another row's " + names, what: "the duplicates of " + names,
			where: condition{columns: rule.Columns},
			count: fmt.Sprintf("count(*) FILTER (WHERE num_nulls(%[1]s) = 0) - count(DISTINCT (%[1]s)) FILTER (WHERE num_nulls(%[1]s) = 0)", key),
		}))
	}
	return measures
}
