package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

type composite struct {
	traits
	fields []catalog.Field
	sets   []Set
}

func newComposite(fields []catalog.Field, sets []Set) *composite {
	m := &composite{containerTraits(compositeClass, "record", sets...), fields, sets}
	m.longest = quotedWidth(sets...)
	return m
}

func (m *composite) parts() []Set               { return m.sets }
func (m *composite) with(parts []Set) container { return newComposite(m.fields, parts) }

func (m *composite) position(name string) int { return position(m.fields, name) }

func position(fields []catalog.Field, name string) int {
	return slices.IndexFunc(fields, func(field catalog.Field) bool { return field.Name == name })
}

func formatRecord(values []*string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = quoteField(value, "()")
	}
	return "(" + strings.Join(quoted, ",") + ")"
}

// blank returns a record's fields, all NULL that may be.
func (m *composite) blank() []*string {
	values := make([]*string, len(m.sets))
	for i, set := range m.sets {
		if !set.notNull() {
			continue
		}
		if sample, ok := set.Sample(); ok {
			values[i] = &sample
		}
	}
	return values
}

func (m *composite) wrap(i int, inner *string) string {
	values := m.blank()
	values[i] = inner
	return formatRecord(values)
}

func (m *composite) sample() (string, bool) {
	values := make([]*string, len(m.sets))
	for i, set := range m.sets {
		if sample, ok := set.Sample(); ok {
			values[i] = &sample
		}
	}
	return formatRecord(values), true
}

func (m *composite) boundaries(w wish) []string {
	plain, _ := m.sample()
	records := []string{plain}
	blank, longest := m.blank(), m.blank()
	for i, set := range m.sets {
		values := slices.Clone(blank)
		fieldWish := partWish(m, i, w)
		if len(w.lengths) > 0 {
			fieldWish.letters = append(slices.Clip(fieldWish.letters), `"`) // which is written twice
		}
		for _, witness := range set.witnesses(fieldWish) {
			values[i] = &witness
			records = append(records, formatRecord(values))
			if len(quoteField(&witness, "()")) > len(quoteField(longest[i], "()")) && isASCII(witness) {
				longest[i] = &witness
			}
		}
	}
	return append(records, formatRecord(longest), formatRecord(blank))
}

// moved reports whether field i of the receiver is sent at another position, and which.
func (m *composite) moved(from source, i int) (int, bool) {
	sent, ok := from.model.(*composite)
	if !ok {
		return 0, false
	}
	at := sent.position(m.fields[i].Name)
	return at, at >= 0 && at != i
}

func (m *composite) covers(from source) bool {
	if point, ok := from.model.(*shape); ok && point.form == "point" && len(m.sets) == 2 {
		coordinate := from.asText()
		coordinate.model = newFloat("float8")
		return m.sets[0].keeps(source{Set: coordinate}) && m.sets[1].keeps(source{Set: coordinate})
	}
	for i := range m.fields {
		if _, moved := m.moved(from, i); moved {
			return false
		}
	}
	return coversParts(from, m)
}

func (m *composite) input(text string, from source) reading {
	sent, isRecord := from.model.(*composite)
	malformed := refusesValue(Syntax, `malformed record literal: "%s"`, text)
	if isRecord {
		malformed.kind = FieldCount
		if from.binary && len(sent.sets) != len(m.sets) {
			return refuses(FieldCount, "wrong number of columns: %d, expected %d", len(sent.sets), len(m.sets))
		}
	}
	values, complete := splitRecord(text, len(m.sets))
	result, stored := stores(""), make([]*string, len(m.sets))
	for i, value := range values {
		part := partOf(from, m, i, "improper binary format in record column "+strconv.Itoa(i+1))
		if isRecord && from.binary {
			if r, refused := refusedPart(part.Set, m.sets[i], i); refused {
				return result.and(r)
			}
		}
		var r reading
		r, stored[i] = takePart(m.sets[i], value, part)
		result = result.and(r)
	}
	if !complete {
		if isRecord && len(sent.sets) != len(m.sets) {
			result.kind = FieldCount // the cause, whichever error comes first
		}
		return result.and(malformed)
	}
	for i := range values {
		if at, moved := m.moved(from, i); moved && at < len(values) && quoteField(values[at], "") != quoteField(values[i], "") {
			result = result.and(alters(FieldOrder, ""))
			if result.outcome != Unknown {
				result.kind = FieldOrder
			}
		}
	}
	result.stored = formatRecord(stored)
	return result
}

// splitRecord returns up to n fields, and whether the text is a record of just those.
func splitRecord(text string, n int) (values []*string, complete bool) {
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, spaces), "(")
	for i := 0; ok && i < n; i++ {
		if i > 0 {
			if rest, ok = strings.CutPrefix(rest, ","); !ok {
				break
			}
		}
		var value *string
		if value, rest, ok = cutField(rest, ",)"); ok {
			values = append(values, value)
		}
	}
	return values, ok && strings.TrimRight(rest, spaces) == ")"
}
