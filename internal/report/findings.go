package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/replication"
)

// How many are shown before the rest is folded into a count.
const (
	fewFindings = 3
	fewNames    = 5
	fewLinks    = 5
	fewSteps    = 20
)

func (a assessment) layOut(w writer, all bool) {
	if len(a.links) > 1 {
		a.otherLinks(w, all)
	}
	for _, link := range a.links {
		if len(a.links) > 1 && (len(link.active) > 0 || all && len(link.Findings) > 0) {
			w.section(link.title())
		}
		a.findings(w, link.active, all)
		if all {
			a.findings(w, link.acked, all)
			a.findings(w, link.harmless, all)
		}
	}
	for _, c := range a.Changes {
		w.section(fmt.Sprintf("%s, from %s to %s: %s", join(" of ", string(c.Side), when(a.manyPairs(), c.Pair)), c.From, c.To, count(len(c.Changes), "change")))
		listChanges(w, c.Changes, all)
	}
	if notes := slices.Concat(a.healthNotes(), a.coverageNotes(), a.reachNotes(), a.Notes); len(notes) > 0 {
		w.section("Notes")
		w.list(notes)
	}
	w.footer(a.counts(all))
}

// healthNotes says what it costs the publisher that a link is not keeping up.
func (a assessment) healthNotes() []string {
	var notes []string
	for _, link := range a.links {
		switch {
		case link.Stuck():
			notes = append(notes, fmt.Sprintf("WAL retained for %s: %s.", link.Name, link.Health.WAL()))
		case link.Health != nil && link.Health.State == replication.Slow:
			notes = append(notes, fmt.Sprintf("%s is slow: its worker lives, and is in a large transaction or waits for a lock. WAL retained: %s.",
				link.Name, link.Health.WAL()))
		}
	}
	return notes
}

func (a assessment) manyPairs() bool {
	return slices.ContainsFunc(a.Changes, func(c Changes) bool { return c.Pair != a.Changes[0].Pair })
}

// otherLinks gives a line to each link that the headline is not about.
func (a assessment) otherLinks(w writer, all bool) {
	troubled := a.troubled()
	well, hidden := fold(a.links[troubled:], fewLinks, all)
	var lines []string
	for _, link := range slices.Concat(a.links[min(troubled, 1):troubled], well) {
		lines = append(lines, link.sentence())
	}
	if hidden > 0 {
		lines = append(lines, fmt.Sprintf("%d more links need no attention%s", hidden, allHint))
	}
	w.list(lines)
}

// likeness is what findings share that are folded together.
type likeness struct {
	rule   diff.RuleName
	impact diff.Impact
	status diff.Status
}

func likenessOf(f diff.Finding) likeness { return likeness{f.Rule, f.Impact, f.Status} }

// findings writes one link's findings by cause, each group with one plan.
func (a assessment) findings(w writer, findings []diff.Finding, all bool) {
	groups := summary.Groups(findings)
	alike := map[likeness][]diff.Finding{}
	for _, f := range slices.Concat(groups...) {
		alike[likenessOf(f)] = append(alike[likenessOf(f)], f)
	}
	seen := map[likeness]int{}
	for _, group := range groups {
		var shown int
		var folded []func()
		for _, f := range group {
			key := likenessOf(f)
			first, hidden := fold(alike[key], fewFindings, all)
			if seen[key]++; seen[key] > len(first) {
				continue
			}
			a.finding(w, f, all)
			if shown++; seen[key] == len(first) && hidden > 0 {
				folded = append(folded, func() { writeFolded(w, alike[key][len(first):]) })
			}
		}
		if steps := plan(group, all); shown > 0 && len(steps) > 0 {
			labelled(w, "", when(len(group) > 1, fmt.Sprintf("One repair for %d findings with this cause:", len(group))))
			w.steps(steps)
		}
		for _, write := range folded {
			write()
		}
	}
}

func (a assessment) finding(w writer, f diff.Finding, all bool) {
	w.item(string(f.Impact), f.Object.String(), string(f.Rule), when(f.Status == diff.Reproduced, "reproduced"), when(f.ID != "", "id "+string(f.ID)))
	if place, ok := a.Places[f.ID]; ok {
		w.prose("At", place.String())
	}
	labelled(w, "Contract", promiseLine(f.Promise))
	w.prose("", f.Message)
	labelled(w, "Example", f.Example)
	labelled(w, "PostgreSQL", f.Error)
	if t := f.Transaction; t != nil {
		w.prose("Transaction", fmt.Sprintf("xid %d, LSN %s%s", t.XID, t.LSN, when(!t.CommittedAt.IsZero(), ", committed "+stamp(t.CommittedAt))))
	}
	labelled(w, "Probe", f.Probe)
	if ack, ok := a.Acks[f.ID]; ok {
		w.prose("Acknowledged", ack.String())
	}
	writeReach(w, othersOf(f), all)
}

func writeFolded(w writer, hidden []diff.Finding) {
	f := hidden[0]
	w.item(string(f.Impact), fmt.Sprintf("%d more", len(hidden)), string(f.Rule), when(f.Status == diff.Reproduced, "reproduced"))
	first, more := fold(hidden, fewNames, false)
	var names []string
	for _, f := range first {
		names = append(names, f.Object.String())
	}
	w.prose("", strings.Join(names, ", ")+when(more > 0, ", …")+allHint)
}

// plan is the repair of all of a group's findings, shown or not, and the rerun.
func plan(group []diff.Finding, all bool) (steps []step) {
	first, hidden := fold(summary.Steps(group), fewSteps, all)
	for _, s := range first {
		sql := s.SQL()
		steps = append(steps, step{string(s.Side), sql, s.Note + when(sql+s.Note == "", string(s.Action)+" "+s.Object.String())})
	}
	if hidden > 0 {
		steps = append(steps, step{who: "then", note: fmt.Sprintf("%d more steps%s", hidden, allHint)})
	}
	if i := slices.IndexFunc(group, func(f diff.Finding) bool { return f.Rerun != "" }); i >= 0 {
		// A contract's rerun is a command, and any other a write.
		steps = append(steps, step{who: "then", note: when(group[i].Promise == nil, "Rerun on the publisher: ") + group[i].Rerun})
	}
	return steps
}

func (a assessment) counts(all bool) string {
	some := func(noun string, figure func(assessedLink) int) string {
		return when(a.sum(figure) > 0, count(a.sum(figure), noun))
	}
	unchecked := a.sum(assessedLink.unchecked)
	hidden := join(", ",
		some("acknowledged finding", func(l assessedLink) int { return len(l.acked) }),
		some("harmless difference", func(l assessedLink) int { return len(l.harmless) }))
	onLinks := when(len(a.links) > 1, " on "+count(len(a.links)-unchecked, "link"))
	held := a.sum(func(l assessedLink) int { return l.Promises })
	return join("; ",
		when(!a.Contracts, count(a.sum(func(l assessedLink) int { return l.Tables }), "table")+" checked"+onLinks),
		when(a.Contracts || held > 0, english.Plural(held, "promise holds", "promises hold")+when(a.Contracts, onLinks)),
		when(unchecked > 0, count(unchecked, "link")+" not checked"),
		some("finding", func(l assessedLink) int { return len(l.active) }),
		hidden+when(hidden != "" && !all, allHint))
}
