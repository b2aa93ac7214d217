package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// mapperMeasures holds a column's mapper to real events.
func (r *reading) mapperMeasures(of contract.Subject) []measure {
	var measures []measure
	for _, m := range r.mappings(of) {
		if m.key != nil {
			measures = append(measures, r.absentKey(m))
		}
		filled, side := r.filled(m)
		if m.table == r.table.Name {
			filled, side = r.table.Column(m.Column), r.side
		}
		if filled != nil && (m.SQL == nil || !r.namesLost(m.SQL)) {
			measures = append(measures, r.mappedValues(m, typeOf(r.Snapshot(side), filled.Type))...)
		}
	}
	return measures
}

// needsKey reports whether every event must have the key that a mapping reads.
func (s *survey) needsKey(m mapping) bool {
	if along := m.key.declared(m.of.Column.Keys); along != nil {
		return !slices.ContainsFunc(along, func(k *contract.Key) bool { return !k.Required })
	}
	return m.SQL == nil && s.needsValue(m)
}

// absentKey judges the events that lack the key which a mapping reads. One that may be
// absent counts as lost only if another has taken its place.
func (r *reading) absentKey(m mapping) measure {
	payload := r.payload(m.of.Column.Name)
	absent := condition{fmt.Sprintf("jsonb_typeof(%s) = 'object' AND %s IS NULL", payload, m.key.in(payload)), []string{m.of.Column.Name}}
	what := fmt.Sprintf("the mapper's key %s", m.key)
	judge := func(ctx context.Context, t tally) {
		lacking, having := t.counts[0], t.counts[1]
		if lacking == 0 {
			r.passed(what, t)
			return
		}
		next, err := r.successor(ctx, m, t)
		lost := r.needsKey(m) || next.replaces
		switch {
		case !lost && err != nil:
			r.failed(m.of, m.Place, what, err)
			return
		case !lost && m.key.declared(m.of.Column.Keys) == nil && (having == 0 || next.found):
			r.add(r.Unchecked(m.of, m.Place,
				fmt.Sprintf("The events in %s lack the key %s, which the mapper reads. The contract does not say whether they may.", r.among(lacking, t), m.key),
				"List the key under the column's properties, as required or not."))
			return
		case !lost:
			r.passed(what, t)
			return
		}
		fact := fmt.Sprintf("the events in %s lack the key %s", r.among(lacking, t), m.key)
		if next.found {
			fact = fmt.Sprintf("the events in %s carry %s, and not %s", r.among(lacking, t), next.described(), m.key)
		}
		message := "T" + fact[1:] + "."
		if next.name != "" {
			message += " It has probably been renamed."
		}
		r.broken(m.of, r.lostKey(m, r.inRows(r.side, fact), message, next.name))
		if m.table == r.table.Name {
			r.unmapped[m.Column] = absent
		}
	}
	return measure{
		of: m.of, at: m.Place, what: what, columns: absent.columns, judge: judge,
		counts: []string{countIf(absent.sql), "count(" + m.key.in(payload) + ")"},
	}
}

// mappedValues measures whether the filled column takes what a mapping gives and, in the events' own table, holds it.
func (r *reading) mappedValues(m mapping, to sqlType) []measure {
	payload, stored := r.payload(m.of.Column.Name), ident.Quote(m.Column)
	base := measure{of: m.of, at: m.Place, what: "the mapper's values for " + stored, columns: []string{m.of.Column.Name}}
	misfit := func(fact, rest string) {
		r.brokenByRows(m.of, breach{
			rule: "contract-mapper", at: m.Place, message: fact + "." + rest, promised: m.reads(),
			repair: []string{"Have the mapper fit the events, in the code and in the contract, or the events the mapper.", "Map the affected events again."},
		}, fact)
	}
	var measures []measure
	// value is the mapping's, in the rows that meet guard.
	value, guard := "", "jsonb_typeof("+payload+") = 'object'"
	if m.key != nil {
		guard = m.key.in(payload) + " IS NOT NULL"
	}
	compare := base
	switch {
	case m.SQL != nil:
		value = fence.Scalar(m.SQL.Query) + "::" + typeSQL(to.Type)
		for _, c := range r.table.Columns {
			if slices.Contains(m.SQL.Columns, c.Name) || slices.Contains(m.SQL.Columns, sqlparse.WholeRow) {
				compare.columns = append(compare.columns, c.Name)
			}
		}
		compare.refused = func(err error) {
			message, _ := fence.Explain(err, r.run.ShowValues)
			misfit(fmt.Sprintf("The mapper's SQL for %s fails on at least one event on the %s: %s", stored, r.side, message), "")
		}
	case to.isJSON() || to.Array || to.composite:
		value, stored = "nullif("+m.key.in(payload)+", 'null')", "nullif(to_jsonb("+stored+"), 'null')"
	default:
		text := "(" + m.key.in(payload) + " #>> '{}')"
		measures = append(measures, r.castMeasure(cast{measure: base, value: text, from: sqlType{Type: sqlparse.Type{Name: "text"}}, to: to.Type,
			report: func(rows, examples string) {
				misfit(fmt.Sprintf("%s have a value under the key %s that the mapper cannot cast to %s", rows, m.key, to.Name), examples)
			},
		}))
		value = text + "::" + typeSQL(to.Type)
		guard += " AND (" + castable(text, to.Type, r.Snapshot(r.side).Server) + ") IS NOT FALSE"
		compare.refused = func(error) {} // the cast's measure has counted it
	}
	if m.SQL != nil && to.isOneOf("json") {
		value, stored = value+"::jsonb", stored+"::jsonb"
	}

	differs := value + " IS DISTINCT FROM " + stored
	switch {
	case m.table == r.table.Name && r.has(m.Column):
		compare.columns = append(slices.Clone(compare.columns), m.Column)
	case m.SQL != nil: // nothing ties an event to a row of another table, so it is only computed
		differs = "num_nulls(" + value + ") < 0"
	default:
		return measures
	}
	compare.counts = []string{countIf(fmt.Sprintf("CASE WHEN %s THEN %s END", guard, differs))}
	compare.judge = func(_ context.Context, t tally) {
		if t.counts[0] == 0 {
			r.passed(base.what, t)
			return
		}
		misfit(fmt.Sprintf("In %s, the mapper makes another value of the event than is stored in %s", r.among(t.counts[0], t), ident.Quote(m.Column)), "")
	}
	return append(measures, compare)
}
