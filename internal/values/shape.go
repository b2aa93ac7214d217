package values

import (
	"slices"
	"strings"
)

// shape models the geometric types, which are lists of floats in brackets.
type shape struct {
	traits
	// pattern is a value with # for each number.
	pattern string
}

const longestFloat = "-1.7976931348623157e+308"

func newShape(name string) *shape {
	m := &shape{pattern: map[string]string{
		"point": "(#,#)", "line": "{#,#,#}", "lseg": "[(#,#),(#,#)]", "box": "(#,#),(#,#)",
		"path": "[(#,#),(#,#),(#,#)]", "polygon": "((#,#),(#,#),(#,#))", "circle": "<(#,#),#>",
	}[name]}
	numbers := strings.Count(m.pattern, "#")
	m.traits = traits{equality: byContent, shortest: len("(0,0)"), longest: unbounded, form: name}
	if name != "path" && name != "polygon" {
		m.longest, m.size = len(m.fill(longestFloat)), 8*numbers
	}
	return m
}

// fill puts numbers into the pattern, and repeats the last of them.
func (m *shape) fill(numbers ...string) string {
	text := m.pattern
	for _, number := range numbers {
		text = strings.Replace(text, "#", number, 1)
	}
	text = strings.ReplaceAll(text, "#", numbers[len(numbers)-1])
	if m.form == "circle" {
		text = strings.Replace(text, "),-", "),", 1) // a radius has no sign
	}
	return text
}

func (m *shape) boundaries(w wish) []string {
	values := []string{m.fill("4", "3", "2", "1", "0", "5"), m.fill("1.5"), m.fill(longestFloat), m.fill("NaN")}
	if m.size > 0 {
		return values
	}
	values = append(values, "((1,2))", "((1,2),(3,4))")
	for _, n := range w.lengths {
		values = append(values, "("+strings.Repeat("(1,2),", n/len("(1,2),"))+"(1,2))")
	}
	return values
}

func (m *shape) covers(from source) bool { return from.traits().form == m.form }

func (m *shape) input(text string, from source) reading {
	if m.covers(from) {
		return stores(text)
	}
	numbers := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(spaces+"()[]{}<>,", r) })
	n := len(numbers)
	notNumber := func(text string) bool {
		_, ok := parseNumber(text)
		return !ok && surelyNoNumber(text) && (n == 1 || count(text, digits) == 0)
	}
	fits := n == strings.Count(m.pattern, "#") || m.form == "line" && n == 4 || m.size == 0 && n > 0 && n%2 == 0
	first := (trim(text) + " ")[0]
	opens := map[byte][]string{'{': {"line"}, '<': {"circle"}, '[': {"line", "lseg", "path"}}[first]
	if !fits && (n < 2 || only(text, digits+"()[]{}<>,.")) || slices.ContainsFunc(numbers, notNumber) ||
		opens != nil && !slices.Contains(opens, m.form) || m.form == "line" && n == 3 && first != '{' || m.form == "point" && strings.HasPrefix(text, "((") {
		return badSyntax(m.form, text)
	}
	if _, isShape := from.model.(*shape); !isShape || !fits {
		return unsure
	}
	if m.form == "line" {
		if numbers[0] == numbers[2] && numbers[1] == numbers[3] {
			return refuses(Range, "invalid line specification: must be two distinct points")
		}
		if !only(text, digits+"()[],") {
			return unsure
		}
	}
	return accepted
}
