package incident

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/notify"
)

// message has what every message says of a link's incidents, given worst first. It links to the first.
func (r *round) message(kind notify.Kind, group []*Incident) notify.Message {
	name := group[0].Finding.Link
	link := r.view.Links[name]
	m := notify.Message{Kind: kind, Link: name, Route: cmp.Or(link.Route, r.view.Route), Since: r.now, Now: r.now, Facts: slices.Clone(link.Facts)}
	m.Channel, m.URL = audienceOf(group[0]).channel, r.view.Page.Incident(string(group[0].ID))
	for _, in := range group {
		f := &in.Finding
		m.Items = append(m.Items, notify.Item{
			ID: string(f.ID), Object: f.Object.String(), Rule: string(f.Rule),
			Impact: string(f.Impact), Status: string(f.Status), Consequence: f.Message,
		})
		if since := cmp.Or(in.Returned, in.Since); since.Before(m.Since) {
			m.Since = since
		}
		// The trouble may be older than our knowledge of it.
		if t := f.Transaction; t != nil && !t.CommittedAt.IsZero() && t.CommittedAt.Before(m.Since) {
			m.Since = t.CommittedAt
		}
	}
	return m
}

// trouble returns an alert or a reminder.
func (r *round) trouble(kind notify.Kind, group []*Incident) notify.Message {
	m := r.message(kind, group)
	lead := group[0].Finding
	m.Headline = lead.Link + " " + summary.Consequence(lead)
	if len(group) > 1 {
		m.Headline += " (" + count(len(group), "finding") + ")"
	}
	m.Facts = slices.Concat(transactionFacts(group), m.Facts, reachFacts(group))
	if lead.Example != "" && lead.Status != diff.Reproduced && lead.When != diff.AnyWrite {
		m.Facts = append(m.Facts, notify.Fact{Label: "For example", Value: lead.Example})
	}
	m.Steps, m.Rerun, m.Hint = steps(group), rerun(group), hint(group)
	return m
}

// digest leaves the repairs to the check command: they are many and unrelated.
func (r *round) digest(group []*Incident) notify.Message {
	m := r.message(notify.Digest, group)
	m.URL = r.view.Page.Link(r.ledger.pair, m.Link)
	m.Headline = fmt.Sprintf("%s has %s from before it was watched, which only some writes may set off", m.Link, count(len(group), "finding"))
	if slices.ContainsFunc(group, func(in *Incident) bool { return OfRegistry(&in.Finding) }) {
		m.Headline = fmt.Sprintf("%s has %s from before it was compared with the registry", m.Link, count(len(group), "finding"))
	}
	m.Hint = "No reminders follow. schemalag check shows the repairs. " + hint(group)
	return m
}

// transactionFacts names the earliest transaction that shows the trouble.
func transactionFacts(group []*Incident) []notify.Fact {
	var first *diff.Transaction
	for _, in := range group {
		if t := in.Finding.Transaction; t != nil && (first == nil || t.LSN < first.LSN) {
			first = t
		}
	}
	return factsOf(first)
}

func factsOf(t *diff.Transaction) []notify.Fact {
	if t == nil {
		return nil
	}
	facts := []notify.Fact{{Label: "Transaction", Value: fmt.Sprintf("%d, at LSN %s", t.XID, t.LSN)}}
	if !t.CommittedAt.IsZero() {
		facts = append(facts, notify.Fact{Label: "Committed", Value: t.CommittedAt.UTC().Format("2006-01-02 15:04:05 UTC")})
	}
	return facts
}

// steps returns the merged repair, then the probes that would settle what is open.
func steps(group []*Incident) []notify.Step {
	findings := make([]diff.Finding, len(group))
	for i, in := range group {
		findings[i] = in.Finding
	}
	var steps []notify.Step
	for _, step := range summary.Steps(findings) {
		steps = append(steps, notify.Step{Side: string(step.Side), SQL: step.SQL(), Note: step.Note})
	}
	for _, probe := range distinct(group, func(f *diff.Finding) string { return f.Probe }) {
		steps = append(steps, notify.Step{Note: probe})
	}
	return steps
}

func rerun(group []*Incident) string {
	reruns := distinct(group, func(f *diff.Finding) string { return f.Rerun })
	switch len(reruns) {
	case 0:
		return ""
	case 1:
		return reruns[0]
	}
	return reruns[0] + " (and " + count(len(reruns)-1, "other write") + ")"
}

func hint(group []*Incident) string {
	if len(group) == 1 {
		return fmt.Sprintf("To accept it: schemalag ack %s --reason …", group[0].Finding.ID)
	}
	return "To accept one, by the ID that schemalag check prints: schemalag ack ID --reason …"
}

// distinct returns one text of each finding, without blanks and repeats.
func distinct(group []*Incident, text func(*diff.Finding) string) []string {
	var texts []string
	seen := map[string]bool{"": true}
	for _, in := range group {
		if t := text(&in.Finding); !seen[t] {
			seen[t] = true
			texts = append(texts, t)
		}
	}
	return texts
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", n)
}
