package report

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/schemalag/schemalag/diff"
)

// Rules is the list of rules, for explain without a name.
type Rules []diff.Rule

func (r Rules) page() page {
	return page{
		kind: "rules", headline: count(len(r), "rule"), metrics: []metric{{"rules", len(r)}},
		body: func(w writer, _ bool) {
			var rows [][]string
			for _, rule := range r {
				rows = append(rows, []string{string(rule.Impact), string(rule.Name), rule.Summary})
			}
			w.table([]string{"Impact", "Rule", "Summary"}, rows)
			w.footer("schemalag explain RULE shows a rule's page.")
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Rules Rules `json:"rules"`
			}{e, orEmpty(r)}
		},
	}
}

// Explain returns a rule's page. Letter case, and _ for -, do not matter. For a
// name that no rule has, the error suggests the nearest.
func Explain(name string) (Document, error) { return Rules(diff.Rules()).explain(name) }

func (r Rules) explain(name string) (Document, error) {
	const longest = 100
	if len(name) > longest {
		return nil, fmt.Errorf("there is no rule with a name of %d bytes; schemalag explain lists them", len(name))
	}
	wanted := strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(name)))
	var near []string
	least := len(wanted)/3 + 1
	for _, rule := range r {
		distance := levenshtein.ComputeDistance(wanted, string(rule.Name))
		if distance == 0 {
			return rulePage(rule), nil
		}
		if len(wanted) > 2 && strings.Contains(string(rule.Name), wanted) {
			distance = 1
		}
		if distance < least {
			near, least = nil, distance
		}
		if distance == least {
			near = append(near, string(rule.Name))
		}
	}
	if len(near) == 0 {
		return nil, fmt.Errorf("there is no rule %q; schemalag explain lists them", name)
	}
	return nil, fmt.Errorf("there is no rule %q; did you mean %s?", name, strings.Join(near, " or "))
}

type rulePage diff.Rule

func (r rulePage) page() page {
	return page{
		kind: "rule", headline: string(r.Name) + ": " + r.Summary, body: r.layOut,
		json: func(e envelope) any {
			return struct {
				envelope
				Rule rulePage `json:"rule"`
			}{e, r}
		},
	}
}

var meanings = map[diff.Impact]string{
	diff.Blocks:     "the publisher refuses writes",
	diff.Halts:      "the subscription stops",
	diff.Diverges:   "no error, but other data",
	diff.Breaks:     "a consumer's contract is broken",
	diff.Open:       "the evidence does not settle it",
	diff.Compatible: "harmless",
}

func (r rulePage) layOut(w writer, _ bool) {
	w.prose("Impact", fmt.Sprintf("%s (%s)", r.Impact, meanings[r.Impact]))
	for paragraph := range strings.SplitSeq(r.Explanation, "\n\n") {
		labelled(w, "", paragraph)
	}
	labelled(w, "PostgreSQL", r.Error)
	labelled(w, "Repair", r.Remedy)
}

// Reference returns the rules' pages as one Markdown file, docs/rules.md.
func (r Rules) Reference() string {
	m := &markdown{}
	m.out.WriteString("<!-- Generated from package diff by go generate ./internal/report. DO NOT EDIT. -->\n")
	m.block("# Rules")
	m.block("Every finding names one of these rules. `schemalag explain RULE` prints the same pages. The impact is a rule's",
		"usual one; [output.md](output.md) has the exit code for each.")
	index := []string{"| Rule | Impact | Summary |", "|---|---|---|"}
	for _, rule := range r {
		index = append(index, fmt.Sprintf("| [%[1]s](#%[1]s) | %s | %s |", rule.Name, rule.Impact, escapeMarkdown(rule.Summary)))
	}
	m.block(index...)
	for _, rule := range r {
		m.section(string(rule.Name))
		m.prose("", rule.Summary)
		rulePage(rule).layOut(m, true)
	}
	return m.out.String()
}
