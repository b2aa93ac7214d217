package values

import (
	"strconv"
	"strings"
)

type array struct {
	traits
	element   Set
	delimiter string
}

func newArray(element Set) *array {
	m := &array{containerTraits(arrayClass, "array", element), element, ","}
	if element.typ.Name.Schema == systemSchema && element.typ.Name.Name == "box" {
		m.delimiter = ";"
	} else if _, ok := element.model.(*geometry); ok {
		m.delimiter = ":"
	}
	return m
}

func (m *array) parts() []Set                     { return []Set{m.element} }
func (*array) with(parts []Set) container         { return newArray(parts[0]) }
func (m *array) wrap(_ int, inner *string) string { return "{" + m.quote(inner) + "}" }

func (m *array) sample() (string, bool) {
	if element, ok := m.element.Sample(); ok {
		return m.wrap(0, &element), true
	}
	return "{}", true
}

var backslashing = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func (m *array) quote(value *string) string {
	switch {
	case value == nil:
		return "NULL"
	case *value == "" || strings.EqualFold(*value, "NULL") || strings.ContainsAny(*value, spaces+`"\{}`+m.delimiter):
		return `"` + backslashing.Replace(*value) + `"`
	}
	return *value
}

func (m *array) boundaries(w wish) []string {
	var values []string
	elements := m.element.witnesses(partWish(m, 0, w))
	for _, element := range elements {
		values = append(values, m.wrap(0, &element))
	}
	values = append(values, "{}")
	if !m.element.notNull() {
		values = append(values, "{NULL}")
	}
	if len(elements) > 0 {
		first := m.quote(&elements[0])
		for _, n := range append([]int{0}, w.lengths...) {
			values = append(values, "{"+strings.Repeat(first+m.delimiter, n/(len(first)+1)+1)+first+"}")
		}
	}
	return values
}

func (m *array) covers(from source) bool { return coversParts(from, m) }

func (m *array) input(text string, from source) reading {
	sent, trusted := from.model.(*array)
	if trusted && from.binary {
		if r, refused := refusedPart(sent.element, m.element, -1); refused {
			return r
		}
		if sent.delimiter != m.delimiter {
			return unsure
		}
	}
	if r, refused := m.malformed(text); refused {
		return r
	}
	result, position := stores(""), 0
	var stored strings.Builder
	ok := m.scan(text, trusted, func(between string) { stored.WriteString(between) }, func(element *string) {
		if position++; result.outcome == Refused {
			return
		}
		r, value := takePart(m.element, element, partOf(from, m, 0, "improper binary format in array element "+strconv.Itoa(position)))
		result = result.and(r)
		stored.WriteString(m.quote(value))
	})
	if !ok {
		return unsure
	}
	result.stored = stored.String()
	return result
}

func (*array) malformed(text string) (reading, bool) {
	body := trim(text)
	braced := strings.HasSuffix(body, "}") && (body[0] == '{' || body[0] == '[' && strings.Contains(body, "="))
	// A quoted element must be followed by a delimiter, which a JSON key is not.
	key, afterKey, _ := strings.Cut(strings.TrimPrefix(body, `{"`), `"`)
	object := strings.HasPrefix(body, `{"`) && !strings.Contains(key, `\`) && strings.HasPrefix(afterKey, ": ")
	return refusesValue(Syntax, `malformed array literal: "%s"`, text), !braced || object
}

// scan walks an array as PostgreSQL writes it, and reports whether it is one.
// More dimensions, and bounds, pass only if trusted, as their shape is not checked.
func (m *array) scan(text string, trusted bool, between func(string), element func(*string)) bool {
	if text == "{}" {
		between(text)
		return true
	}
	for first := true; ; first = false {
		start := len(text) - len(strings.TrimLeft(text, "{}"+m.delimiter))
		if first && strings.HasPrefix(text, "[") {
			at := strings.IndexByte(text, '=') + 1
			start = len(text) - len(strings.TrimLeft(text[at:], "{"))
		}
		gap, last := text[:start], start == len(text)
		if gap == "" || !trusted && (first && (gap != "{" || last) || !first && last && gap != "}" || !first && !last && gap != m.delimiter) {
			return false
		}
		between(gap)
		if last {
			return true
		}
		value, rest, ok := m.cutElement(text[start:])
		if !ok {
			return false
		}
		element(value)
		text = rest
	}
}

func (m *array) cutElement(text string) (value *string, rest string, ok bool) {
	if text[0] != '"' {
		end := strings.IndexAny(text, "}"+m.delimiter)
		if end < 0 || strings.ContainsAny(text[:end], `"\{`) || trim(text[:end]) != text[:end] {
			return nil, "", false
		}
		if strings.EqualFold(text[:end], "NULL") {
			return nil, text[end:], true
		}
		return new(text[:end]), text[end:], true
	}
	var unquoted strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return new(unquoted.String()), text[i+1:], true
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted.WriteByte(text[i])
	}
	return nil, "", false
}
