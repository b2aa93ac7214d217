package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

// Verification is the rerun oracle's answer for one incident, or for one
// mutation that was run by hand.
type Verification struct {
	// Incident, Rule and Object are empty for a mutation.
	Incident incident.ID   `json:"incident,omitempty"`
	Link     string        `json:"link"`
	Rule     diff.RuleName `json:"rule,omitempty"`
	Object   diff.Object   `json:"object,omitzero"`
	incident.Proof
	// Standing is set while the finding is still there.
	Standing diff.Status `json:"standing,omitempty"`
	// Undone is set if the publisher's change was taken back, so nothing is left to prove.
	Undone bool `json:"undone,omitempty"`
	// Closed is set if the incident was closed before this run, and the proof is as it was recorded.
	Closed time.Time `json:"closed,omitzero"`
	// Rerun is a write that would prove the repair.
	Rerun string `json:"rerun,omitempty"`
	// Advice names the rights and settings that would give a better grade.
	Advice []string `json:"advice,omitempty"`
	// Values describe rows that were lost. They are private, and set only on request.
	Values []string `json:"values,omitempty"`
}

// Verifications is the result of verify.
type Verifications []Verification

func (v Verification) code() Code {
	switch {
	case v.Grade.Passes():
		return OK
	case v.Grade != incident.Failed:
		return Unknown
	case v.Standing == diff.Predicted && v.Lost == "":
		return Warning
	}
	return Critical
}

// rank orders by what matters most. What was undone decides nothing.
func (v Verification) rank() int {
	order := []Code{Critical, Warning, Unknown, OK}
	if v.Undone {
		return len(order)
	}
	return slices.Index(order, v.code())
}

func (v Verification) subject() string {
	return cmp.Or(when(v.Rule != "", string(v.Rule)+" on "+v.Object.String()), "the rerun")
}

func (v Verification) headline() string {
	switch {
	case v.Undone:
		return fmt.Sprintf("%s has nothing to prove: %s was undone on the publisher", v.Link, v.subject())
	case v.Grade.Passes():
		return fmt.Sprintf("%s is verified (%s): %s", v.Link, v.Grade.Words(), v.subject())
	case v.Lost != "":
		return fmt.Sprintf("%s has lost changes: %s", v.Link, v.subject())
	case v.Standing != "":
		return fmt.Sprintf("%s is not repaired: %s", v.Link, v.subject())
	}
	return fmt.Sprintf("%s is not proven (%s): %s", v.Link, v.Grade.Words(), v.subject())
}

func (vs Verifications) page() page {
	sorted := slices.SortedStableFunc(slices.Values(vs), func(a, b Verification) int { return a.rank() - b.rank() })
	p := page{kind: "verification", code: Unknown, headline: "Nothing to verify: no incident is on record", body: Verifications(sorted).body}
	grade, counts := incident.NotExercised, map[Code]int{}
	for _, v := range vs {
		if !v.Undone {
			counts[v.code()]++
		}
	}
	if len(sorted) > 0 {
		grade, p.code, p.headline = sorted[0].Grade, sorted[0].code(), sorted[0].headline()
		if others := counts[p.code] - 1; others > 0 {
			p.headline += fmt.Sprintf(", and %d more", others)
		}
	}
	p.metrics = []metric{{"verified", counts[OK]}, {"unproven", counts[Unknown]}, {"failed", counts[Warning] + counts[Critical]}}
	p.json = func(e envelope) any {
		return struct {
			envelope
			Verified      bool           `json:"verified"`
			Grade         incident.Grade `json:"grade"`
			Verifications []Verification `json:"verifications"`
		}{e, p.code == OK, grade, orEmpty(sorted)}
	}
	return p
}

func (vs Verifications) body(w writer, all bool) {
	const few = 20
	var advice []string
	shown, hidden := fold(vs, few, all)
	if hidden > 0 {
		advice = []string{fmt.Sprintf("%d more%s", hidden, allHint)}
	}
	for _, v := range shown {
		name := cmp.Or(when(v.Rule != "", v.Object.String()), "the rerun")
		w.item(cmp.Or(when(v.Undone, "undone"), string(v.Grade)), name, string(v.Rule), when(v.Link != vs[0].Link, v.Link), when(v.Incident != "", "incident "+string(v.Incident)))
		w.prose("", v.Detail)
		labelled(w, "Lost", v.Lost)
		if len(v.Values) > 0 {
			w.list(v.Values)
		}
		labelled(w, "Closed", when(!v.Closed.IsZero(), stamp(v.Closed)))
		labelled(w, "Next", v.next())
		for _, line := range v.Advice {
			if !slices.Contains(advice, line) {
				advice = append(advice, line)
			}
		}
	}
	if len(vs) == 0 {
		advice = []string{"schemalag verify --rerun FILE follows a write of your own across the link."}
	}
	for _, line := range advice {
		w.footer(line)
	}
}

func (v Verification) next() string {
	switch {
	case v.Grade.Passes() || v.Undone || !v.Closed.IsZero():
		return ""
	case v.Lost != "":
		return "schemalag repair --rows mends the rows. Then verify again."
	case v.Grade == incident.Failed:
		return "schemalag repair"
	}
	return when(v.Rerun != "", "Wait for such a write, or run your own with --rerun FILE: "+v.Rerun)
}
