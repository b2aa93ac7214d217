package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/summary"
)

// assessment is a report with its links in order, the worst first.
type assessment struct {
	Report
	links []assessedLink
}

// assessedLink has a link's findings sorted out. Only active ones count.
type assessedLink struct {
	Link
	active, acked, harmless []diff.Finding
	// contracts is [Report.Contracts].
	contracts bool
}

func assess(r Report) assessment {
	a := assessment{Report: r}
	for _, link := range r.Links {
		l := assessedLink{Link: link, contracts: r.Contracts}
		for _, f := range slices.SortedStableFunc(slices.Values(link.Findings), worstFirst) {
			switch _, acked := r.Acks[f.ID]; {
			case f.Impact == diff.Compatible:
				l.harmless = append(l.harmless, f)
			case acked:
				l.acked = append(l.acked, f)
			default:
				l.active = append(l.active, f)
			}
		}
		a.links = append(a.links, l)
	}
	slices.SortStableFunc(a.links, func(a, b assessedLink) int { return worstFirst(a.lead(), b.lead()) })
	return a
}

func reproduced(f diff.Finding) bool { return f.Impact.Trouble() && f.Status == diff.Reproduced }

func codeOf(f diff.Finding) Code {
	switch {
	case reproduced(f):
		return Critical
	case f.Impact.Trouble():
		return Warning
	case f.Impact == diff.Compatible:
		return OK
	}
	return Unknown
}

// worstFirst puts first the finding that decides the exit code.
func worstFirst(a, b diff.Finding) int {
	codes := []Code{Critical, Warning, Unknown, OK}
	return cmp.Or(cmp.Compare(slices.Index(codes, codeOf(a)), slices.Index(codes, codeOf(b))), diff.Order(a, b))
}

// lead is the finding that speaks for the link. It is made up if none is active.
func (l assessedLink) lead() diff.Finding {
	switch {
	case len(l.active) > 0:
		return l.active[0]
	case !l.Checked():
		return diff.Finding{Impact: diff.Open}
	}
	return diff.Finding{Impact: diff.Compatible}
}

func (l assessedLink) verdict() diff.Impact {
	return diff.Verdict(append(slices.Clip(l.active), l.lead()))
}

func (l assessedLink) unchecked() int {
	if l.Checked() {
		return 0
	}
	return 1
}

// title is the link's name and route. A pair with no name is called by its route.
func (l assessedLink) title() string {
	from, to := l.Publisher.Address, l.Subscriber.Address
	route := when(from+to != "" && l.Name != from+to && !strings.Contains(l.Name, " → "), "("+cmp.Or(from, "?")+" → "+cmp.Or(to, "?")+")")
	if l.contracts && (from == "" || to == "") { // one database is all that a contract needs
		route = when(from+to != "" && l.Name != from+to, "("+from+to+")")
	}
	return join(" ", l.Name, when(l.Planned && !strings.Contains(l.Name, "(planned)"), "(planned)"), route)
}

func (l assessedLink) sentence() string {
	switch {
	case len(l.active) > 0:
		return l.title() + " " + summary.Consequence(l.lead())
	case !l.Judged:
		return l.title() + " could not be checked"
	case l.Pending:
		return l.title() + " has yet to be held to its contracts"
	case len(l.acked) > 0:
		return l.title() + " has only acknowledged findings"
	case l.contracts && l.Promises == 0:
		return l.title() + " has no promise to check"
	case l.contracts:
		return l.title() + " keeps its contracts"
	case l.Tables == 0:
		return l.title() + " has no table to check"
	}
	return l.title() + " is compatible"
}

func (a assessment) code() Code {
	if len(a.links) == 0 {
		return Unknown
	}
	return codeOf(a.links[0].lead())
}

func (a assessment) verdict() diff.Impact {
	if len(a.links) == 0 {
		return diff.Open
	}
	verdict := diff.Compatible
	for _, link := range a.links {
		if link.verdict().Worse(verdict) {
			verdict = link.verdict()
		}
	}
	return verdict
}

// troubled counts the links that are not known to be well. They come first.
func (a assessment) troubled() int {
	if i := slices.IndexFunc(a.links, func(l assessedLink) bool { return l.lead().Impact == diff.Compatible }); i >= 0 {
		return i
	}
	return len(a.links)
}

func (a assessment) headline() string {
	well := cmp.Or(when(a.Contracts, "keep their contracts"), "are compatible")
	switch troubled := a.troubled(); {
	case len(a.links) == 0 && a.Contracts:
		return "No contract was checked"
	case len(a.links) == 0:
		changes := 0
		for _, c := range a.Changes {
			changes += len(c.Changes)
		}
		return "No link was checked" + when(len(a.Changes) > 0, "; "+count(changes, "change")+" in the schema")
	case troubled > 1:
		return fmt.Sprintf("%s; %s attention", a.links[0].sentence(), english.Plural(troubled-1, "more link needs", "more links need"))
	case troubled == 1 || len(a.links) == 1:
		return a.links[0].sentence()
	case slices.ContainsFunc(a.links, func(l assessedLink) bool { return len(l.acked) > 0 }):
		return fmt.Sprintf("All %d links %s, but for acknowledged findings", len(a.links), well)
	}
	return fmt.Sprintf("All %d links %s", len(a.links), well)
}

func (a assessment) sum(figure func(assessedLink) int) (total int) {
	for _, link := range a.links {
		total += figure(link)
	}
	return total
}

func (a assessment) countActive(match func(diff.Finding) bool) (total int) {
	for _, link := range a.links {
		for _, f := range link.active {
			if match(f) {
				total++
			}
		}
	}
	return total
}
