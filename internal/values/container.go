package values

import (
	"slices"
	"strings"
)

// A container is an array, range, multirange or composite.
type container interface {
	model
	parts() []Set
	// with returns the container with other parts.
	with(parts []Set) container
	// wrap returns a value that has inner, or NULL, as part i.
	wrap(i int, inner *string) string
	sample() (string, bool)
}

// alike reports whether the receiver cuts values into the parts that they were made of.
func alike(sent, kept Set) bool {
	if sent.model == nil || kept.model == nil || sent.traits().class < arrayClass || sent.traits().class != kept.traits().class {
		return false
	}
	from, isArray := sent.model.(*array)
	to, _ := kept.model.(*array)
	return !isArray || from.delimiter == to.delimiter
}

// partOf returns the sender of part i of a value for a container.
func partOf(from source, kept container, i int, leftover string) source {
	if sent, ok := from.model.(container); ok && alike(from.Set, Set{model: kept}) && i < len(sent.parts()) {
		return from.part(sent.parts()[i], leftover)
	}
	return source{Set: from.asText()}
}

// coversParts reports whether each part of a container keeps its like.
func coversParts(from source, kept container) bool {
	sent, ok := from.model.(container)
	if !ok || !alike(from.Set, Set{model: kept}) || len(sent.parts()) != len(kept.parts()) {
		return false
	}
	for i, part := range kept.parts() {
		if from.binary && !receivesPart(sent.parts()[i], part, kept) || !part.keeps(from.part(sent.parts()[i], "")) {
			return false
		}
	}
	return true
}

// containerTraits derives a container's traits from its parts.
func containerTraits(class class, form string, parts ...Set) traits {
	t := traits{class: class, equality: byContent, shortest: 2, longest: unbounded, form: form}
	t.wide = slices.ContainsFunc(parts, func(part Set) bool { return part.traits().wide })
	return t
}

// quotedWidth bounds the text of parts as the fields of a record, with their brackets.
func quotedWidth(parts ...Set) int {
	total := max(len(parts)+1, len("()"))
	for _, part := range parts {
		_, n := part.width()
		switch t := part.traits(); {
		case n == unbounded || total > longestText:
			return unbounded
		case t.bare:
			total += n
		case t.class == stringClass || t.class >= arrayClass:
			total += 2*n + len(`""`)
		default:
			total += n + len(`""`)
		}
	}
	return total
}

var doubling = strings.NewReplacer(`"`, `""`, `\`, `\\`)

// quoteField writes a record's field or a range's bound, where nothing is NULL.
func quoteField(value *string, special string) string {
	switch {
	case value == nil:
		return ""
	case *value == "" || strings.ContainsAny(*value, spaces+`"\,`+special):
		return `"` + doubling.Replace(*value) + `"`
	}
	return *value
}

// cutField reads a record's field or a range's bound, up to one of the bytes in ends.
func cutField(text, ends string) (value *string, rest string, ok bool) {
	var field strings.Builder
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case !quoted && strings.IndexByte(ends, c) >= 0:
			if i == 0 {
				return nil, text, true
			}
			return new(field.String()), text[i:], true
		case i+1 < len(text) && (c == '\\' || quoted && c == '"' && text[i+1] == '"'):
			i++
			field.WriteByte(text[i])
		case c == '"':
			quoted = !quoted
		default:
			field.WriteByte(c)
		}
	}
	return nil, "", false
}

// takePart judges a part that may be NULL, and returns what is stored for it.
func takePart(kept Set, value *string, from source) (reading, *string) {
	if value == nil {
		return stores(""), nil
	}
	r := kept.take(*value, from)
	return r, &r.stored
}
