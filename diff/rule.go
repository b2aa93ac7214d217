package diff

import (
	"cmp"
	"slices"
)

// RuleName names a rule, in kebab-case.
type RuleName string

// Rule is one kind of finding, with its page of the manual.
type Rule struct {
	Name RuleName `json:"name"`
	// Impact is the rule's usual impact. Explanation names any exception.
	Impact Impact `json:"impact"`
	// Summary is one line.
	Summary string `json:"summary"`
	// Explanation says what PostgreSQL does, and why.
	Explanation string `json:"explanation"`
	// Error is PostgreSQL's message, with … for the parts that vary.
	Error string `json:"error,omitempty"`
	// Remedy says how to repair it, and in which order.
	Remedy string `json:"remedy,omitempty"`
}

var rules []*Rule

// define adds a rule to the one list that there is.
func define(rule Rule) *Rule {
	rules = append(rules, &rule)
	return &rule
}

// Rules returns every rule, the worst impact first and then by name.
func Rules() []Rule {
	all := make([]Rule, len(rules))
	for i, rule := range rules {
		all[i] = *rule
	}
	slices.SortFunc(all, func(a, b Rule) int {
		return cmp.Or(cmp.Compare(slices.Index(impacts, a.Impact), slices.Index(impacts, b.Impact)), cmp.Compare(a.Name, b.Name))
	})
	return all
}
