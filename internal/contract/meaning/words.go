package meaning

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// longestValue is how many characters of a value a message has.
const longestValue = 80

// sentence gives a text of ours its capital and its full stop.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(text[size:], ".") + "."
}

// spell writes a value much as SQL would.
func spell(v contract.Value) string {
	text := v.Text
	if letters := []rune(text); len(letters) > longestValue {
		text = string(letters[:longestValue]) + "…"
	}
	switch v.Kind {
	case contract.NullValue:
		return "NULL"
	case contract.TextValue:
		return "'" + text + "'"
	}
	return text
}

// describe names an example and its input.
func describe(example contract.Example) string {
	title := fmt.Sprintf("the example %q", example.Name)
	if example.Name == "" {
		title = fmt.Sprint("the example at line ", example.Line)
	}
	var input []string
	for _, f := range example.Input {
		input = append(input, ident.Quote(f.Name)+" = "+spell(f.Value))
	}
	if len(input) == 0 {
		return title
	}
	return title + " (" + strings.Join(input, ", ") + ")"
}

// show writes a value, unless it could be a real row's. One that the contract
// itself states for the column gives nothing away.
func (p *player) show(d datum, of *contract.Column) string {
	alike := func(v contract.Value) bool { return sameValue(v, d.Value) }
	harmless := d.Kind == contract.NullValue || d.Kind == contract.BoolValue
	if p.ShowValues || !d.private || harmless || slices.ContainsFunc(statedValues(of), alike) {
		return spell(d.Value)
	}
	return "a value that --show-values shows"
}

func (p *player) showRow(r row, of *contract.Column) string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		fields = append(fields, ident.Quote(name)+" = "+p.show(r[name], of))
	}
	return strings.Join(fields, ", ")
}

func statedValues(c *contract.Column) []contract.Value {
	stated := allowedValues(c)
	for _, example := range c.Examples {
		stated = append(stated, example.Expect)
		for _, f := range slices.Concat(example.Input, example.Stored) {
			stated = append(stated, f.Value)
		}
	}
	return stated
}

// allowedValues returns all the values that a column may hold, or nil if it lists none.
func allowedValues(c *contract.Column) (allowed []contract.Value) {
	for _, rule := range c.Rules {
		if rule.Metric == contract.InvalidValues {
			allowed = append(allowed, rule.Values...)
		}
	}
	return allowed
}
