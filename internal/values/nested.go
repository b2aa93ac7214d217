package values

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// Nested is a place inside an array, range or composite where the subscriber has a domain.
type Nested struct {
	// Path names the place for people, such as "field zip of each element".
	Path string
	// Sent and Kept are the sets at that place; Domains gives their domains. Where the
	// publisher's type has no such place (text into an array), Sent is plain text.
	Sent, Kept Set
	// Nullable is set where the publisher's container can hold a NULL there,
	// unless a domain of Sent forbids it.
	Nullable bool
	// Wrap makes a value of the whole column from one at that place; nil is NULL.
	Wrap func(inner *string) string
}

// Within returns a value of the whole column that has inner at the place, and that
// the publisher surely accepts.
func (n Nested) Within(column Set, inner *string) (string, bool) {
	whole := n.Wrap(inner)
	if column.parse(whole).outcome != Kept {
		return "", false
	}
	return column.admittedAs(whole, inner != nil)
}

// NestedDomains lists the subscriber's domains below the column's own.
func NestedDomains(sent, kept Set) []Nested {
	var found []Nested
	walk(Nested{Sent: sent, Kept: kept, Wrap: func(value *string) string { return *value }}, func(place Nested) {
		if place.Path != "" && len(place.Kept.domains) > 0 {
			found = append(found, place)
		}
	})
	return found
}

// walk visits a place and each one within it.
func walk(place Nested, visit func(Nested)) {
	visit(place)
	kept, ok := place.Kept.model.(container)
	if !ok {
		return
	}
	for i, part := range kept.parts() {
		inner := Nested{Path: partName(kept, i), Sent: place.Sent.asText(), Kept: part}
		wrapper := kept
		if sent, ok := place.Sent.model.(container); ok && alike(place.Sent, place.Kept) {
			if i >= len(sent.parts()) {
				return
			}
			inner.Sent, wrapper = sent.parts()[i], sent
		}
		if place.Path != "" {
			inner.Path += " of " + place.Path
		}
		inner.Nullable = kept.describe().class == arrayClass || kept.describe().class == compositeClass
		inner.Wrap = func(value *string) string { return place.Wrap(new(wrapper.wrap(i, value))) }
		walk(inner, visit)
	}
}

func partName(outer container, i int) string {
	switch m := outer.(type) {
	case *composite:
		return "field " + ident.Quote(m.fields[i].Name)
	case *bounded:
		return "each bound"
	case *multirange:
		return "each range"
	}
	return "each element"
}

func gaps(sent, kept Set) []Gap {
	var found []Gap
	walk(Nested{Sent: sent, Kept: kept}, func(place Nested) {
		gap, ok := gapAt(place.Sent, place.Kept)
		if ok && !slices.ContainsFunc(found, func(g Gap) bool { return g.Sent == gap.Sent && g.Kept == gap.Kept }) {
			found = append(found, gap)
		}
	})
	return found
}

func gapAt(sent, kept Set) (Gap, bool) {
	gap := Gap{Sent: sent.typ.Name, Kept: kept.typ.Name}
	switch to := kept.model.(type) {
	case *enum:
		labels, _ := sent.Values()
		gap.Labels = slices.DeleteFunc(labels, func(label string) bool { return slices.Contains(to.labels, label) })
		return gap, len(gap.Labels) > 0
	case *composite:
		from, ok := sent.model.(*composite)
		if !ok {
			break
		}
		gap.Fields, gap.Extra = absent(from.fields, to.fields), absent(to.fields, from.fields)
		for i := range to.fields {
			if _, moved := to.moved(source{Set: sent}, i); moved {
				return gap, true
			}
		}
		return gap, len(from.fields) != len(to.fields)
	}
	return gap, false
}

// absent returns the fields whose names others lack.
func absent(fields, others []catalog.Field) []catalog.Field {
	var missing []catalog.Field
	for _, field := range fields {
		if position(others, field.Name) < 0 {
			missing = append(missing, field)
		}
	}
	return missing
}
