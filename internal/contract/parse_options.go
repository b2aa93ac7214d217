package contract

import (
	"iter"
	"math"
	"slices"

	"go.yaml.in/yaml/v4"
)

// enum reads v3.2's allowed values, also where they are listed bare.
func (r *reader) enum(e entry) []Rule {
	rule := Rule{Place: e.Place, Name: "enum", Metric: InvalidValues, Bounds: none()}
	for _, item := range r.list(e) {
		value := item
		if item.is(yaml.MappingNode) {
			value = r.fields(item, enumKeys)["value"]
		}
		if !value.is(yaml.ScalarNode) {
			r.fail(item.Place, "enum: each entry has a single value")
			continue
		}
		rule.Values = append(rule.Values, r.value(value))
	}
	if len(rule.Values) == 0 {
		return nil
	}
	return []Rule{rule}
}

// takeEnum hands the values of the column's enum to a rule that says how many others are tolerated.
func (c *Column) takeEnum() (values []Value) {
	if c == nil {
		return nil
	}
	if i := slices.IndexFunc(c.Rules, func(rule Rule) bool { return rule.Name == "enum" }); i >= 0 {
		values = c.Rules[i].Values
		c.Rules = slices.Delete(c.Rules, i, i+1)
	}
	return values
}

// optionRules reads logicalTypeOptions as bounds on the valid values.
func (r *reader) optionRules(options map[string]entry) []Rule {
	var rules []Rule
	add := func(e entry, rule Rule) {
		if e.given() {
			rule.Place, rule.Name, rule.Metric, rule.Bounds = e.Place, e.key, InvalidValues, none()
			rules = append(rules, rule)
		}
	}
	for e, limit := range r.limits(options["minimum"], options["exclusiveMinimum"]) {
		add(e, Rule{Minimum: limit})
	}
	for e, limit := range r.limits(options["maximum"], options["exclusiveMaximum"]) {
		add(e, Rule{Maximum: limit})
	}
	add(options["minLength"], Rule{MinLength: r.whole(options["minLength"], 0, math.MaxInt32)})
	add(options["maxLength"], Rule{MaxLength: r.whole(options["maxLength"], 0, math.MaxInt32)})
	add(options["pattern"], Rule{Pattern: r.word(options["pattern"])})
	for _, name := range uncheckedOptions {
		if options[name].given() {
			rules = append(rules, foreign(options[name].Place, "the option "+name))
		}
	}
	return rules
}

// limits reads one end of a range. In v3.0, exclusive is a flag on the plain limit, and later a limit of its own.
func (r *reader) limits(plain, exclusive entry) iter.Seq2[entry, *Limit] {
	return func(yield func(entry, *Limit) bool) {
		isFlag := r.word(exclusive) != "" && r.value(exclusive).Kind == BoolValue
		if r.word(plain) != "" && !yield(plain, &Limit{r.value(plain), isFlag && r.flag(exclusive)}) {
			return
		}
		if exclusive.given() && !isFlag {
			yield(exclusive, &Limit{r.value(exclusive), true})
		}
	}
}
