package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// jsonTypes are what jsonb_typeof calls the logical types. The others are strings.
var jsonTypes = map[contract.Logical]string{
	contract.Integer: "number", contract.Number: "number", contract.Boolean: "boolean", contract.Object: "object", contract.Array: "array",
}

// spot is a place in a payload.
type spot struct {
	// name is its path, with [] for the elements of an array, and value its SQL.
	name, value string
	// path is nil below an array.
	path keyPath
	// anywhere turns a condition on value into one on the row.
	anywhere func(string) string
	depth    int
}

func (s spot) key(name string) spot {
	below := s
	below.name, below.value = keyPath{name}.String(), fmt.Sprintf("(%s -> %s)", s.value, ident.Literal(name))
	if s.name != "" {
		below.name = s.name + "." + below.name
	}
	if s.depth == 0 {
		below.path = s.path.with(name)
	}
	return below
}

func (s spot) elements() spot {
	alias := fmt.Sprintf("element%d", s.depth)
	return spot{name: s.name + "[]", value: alias + ".v", depth: s.depth + 1, anywhere: func(condition string) string {
		return s.anywhere(fmt.Sprintf("EXISTS (SELECT FROM jsonb_array_elements(CASE WHEN jsonb_typeof(%[1]s) = 'array' THEN %[1]s END) AS %s(v) WHERE %s)",
			s.value, alias, condition))
	}}
}

// payload returns a column as jsonb.
func (r *reading) payload(column string) string {
	if t := r.typeOf(column); t.isJSON() || t.isText() {
		return ident.Quote(column) + "::jsonb"
	}
	return "to_jsonb(" + ident.Quote(column) + ")"
}

// eventMeasures returns the measures of payloads and their mappers. A payload that is NULL is left to the rules about NULL.
func (r *reading) eventMeasures() []measure {
	var measures []measure
	for _, of := range r.columns() {
		c := of.Column
		root := spot{value: r.payload(c.Name), anywhere: func(condition string) string { return condition }}
		logical := c.Logical
		if c.Keys != nil {
			logical = contract.Object
		}
		if (logical == contract.Object || logical == contract.Array) && (c.Keys != nil || r.typeOf(c.Name).isJSON()) {
			measures = append(measures, r.eventMeasure(of, c.Place, fmt.Sprintf("jsonb_typeof(%s) <> '%s'", root.value, logical),
				"the event", "is not a JSON "+string(logical), "an "+string(logical)))
		}
		measures = slices.Concat(measures, r.keyMeasures(of, root, &contract.Key{Keys: c.Keys}), r.mapperMeasures(of))
	}
	return measures
}

// keyMeasures returns the measures of the value at a spot, and of all below it.
func (r *reading) keyMeasures(of contract.Subject, at spot, key *contract.Key) []measure {
	var measures []measure
	if key.Logical != "" {
		measures = append(measures, r.eventMeasure(of, key.Place, at.anywhere(r.mistyped(at.value, key.Logical)),
			"the key "+at.name, "is not of type "+string(key.Logical), "of type "+string(key.Logical)))
	}
	for _, inner := range key.Keys {
		below := at.key(inner.Name)
		if inner.Required {
			lacking, is := fmt.Sprintf("jsonb_typeof(%s) = 'object' AND coalesce(jsonb_typeof(%s), 'null') = 'null'", at.value, below.value), "is absent or null"
			if below.path != nil && slices.ContainsFunc(r.mappings(of), func(m mapping) bool { return r.needsKey(m) && slices.Equal(m.key, below.path) }) {
				// Its absence is the mapper's finding.
				lacking, is = fmt.Sprintf("jsonb_typeof(%s) = 'null'", below.value), "is null"
			}
			measures = append(measures, r.eventMeasure(of, inner.Place, at.anywhere(lacking), "the key "+below.name, is, "required"))
		}
		measures = append(measures, r.keyMeasures(of, below, inner)...)
	}
	if key.Items != nil {
		measures = append(measures, r.keyMeasures(of, at.elements(), key.Items)...)
	}
	return measures
}

// mistyped returns the condition that a JSON value is there, is not null, and is not of a type.
func (r *reading) mistyped(value string, logical contract.Logical) string {
	want, wrong := cmp.Or(jsonTypes[logical], "string"), "false"
	if logical == contract.Integer {
		wrong = fmt.Sprintf("%[1]s::numeric <> trunc(%[1]s::numeric)", value)
	} else if want == "string" && readTypes[logical] != "" {
		wrong = "NOT (" + castable("("+value+" #>> '{}')", sqlparse.Type{Name: readTypes[logical]}, r.Snapshot(r.side).Server) + ")"
	}
	return fmt.Sprintf("CASE jsonb_typeof(%[1]s) WHEN '%s' THEN %s ELSE jsonb_typeof(%[1]s) <> 'null' END", value, want, wrong)
}

// eventMeasure counts the events in which something, such as "the key id", is as it must not be.
func (r *reading) eventMeasure(of contract.Subject, at contract.Place, broken, something, is, promised string) measure {
	what := something + " in " + ident.Quote(of.Column.Name)
	return measure{
		of: of, at: at, what: what, columns: []string{of.Column.Name}, counts: []string{countIf(broken)},
		judge: func(_ context.Context, t tally) {
			if t.counts[0] == 0 {
				r.passed(what, t)
				return
			}
			fact := fmt.Sprintf("%s %s in %s", something, is, r.among(t.counts[0], t))
			r.brokenByRows(of, breach{
				rule: "contract-payload", at: at, message: fmt.Sprintf("In %s, %s %s.", r.among(t.counts[0], t), something, is),
				promised: fmt.Sprintf("by the contract, %s is %s", something, promised),
				repair:   []string{"Have the producer write events as the contract describes them.", r.askOwner(of, "that describes the new events")},
			}, fact)
		},
	}
}
