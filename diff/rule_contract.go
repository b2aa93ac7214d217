package diff

import (
	"cmp"
	"slices"
	"strings"
)

var (
	_ = define(Rule{
		Name: "contract-unchecked", Impact: Open,
		Summary: "A promise of a contract could not be checked.",
		Explanation: "Its SQL was refused, failed or ran out of time, a right or a side was missing, or the role may not run " +
			"other people's SQL. The promise may hold or not.",
		Remedy: "Do what the finding says, and run schemalag contract check again.",
	})
	_ = define(Rule{
		Name: "contract-unreadable", Impact: Open,
		Summary:     "A contract file is missing or malformed.",
		Explanation: "None of its promises is checked. Files that can be read still are.",
		Remedy:      "Mend the file at the line that is named. schemalag contract lint shows every fault.",
	})
)

// OfContract reports whether the rule is about a contract, and not about replication.
func (r RuleName) OfContract() bool { return strings.HasPrefix(string(r), "contract-") }

// Promise is the place in a contract that speaks of an object.
type Promise struct {
	// Contract is the contract's id.
	Contract string `json:"contract"`
	// Name is the contract's name, if it has one. No finding's ID depends on it.
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	// Object is the table or column.
	Object Object `json:"object"`
	Owner  string `json:"owner,omitempty"`
	// Channel is the owner's Slack channel.
	Channel string `json:"channel,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
}

// Title is what people call the contract: its name, or else its id, which can be a UUID.
func (p Promise) Title() string { return cmp.Or(p.Name, p.Contract) }

// Finding completes a finding about the promise, of which f has the rule, the
// link and the texts. databases tells the same promise on other databases apart.
func (p Promise) Finding(databases string, f Finding) Finding {
	f.ID = newID(strings.Join([]string{databases, p.Contract, p.Version}, "\x00"), f.Rule, p.Object)
	f.Object, f.Promise, f.Status = p.Object, &p, cmp.Or(f.Status, Predicted)
	f.Cause = cmp.Or(f.Cause, "contract "+p.Contract+" "+p.Object.String())
	if i := slices.IndexFunc(rules, func(r *Rule) bool { return r.Name == f.Rule }); i >= 0 {
		f.Impact = cmp.Or(f.Impact, rules[i].Impact)
	}
	if f.Impact.Trouble() {
		f.When = cmp.Or(f.When, AnyWrite)
	}
	return f
}
