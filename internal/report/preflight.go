package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/diff"
)

// Preflight is the result of preflight.
type Preflight struct {
	// Check has only the findings that the migration brings in or worsens.
	Check  Report
	Orders []Order
	// Radius has what the migration drops, renames or retypes.
	Radius []Touch
	// Older are the findings that production has already. They decide nothing.
	Older []diff.Finding
	// Rollouts are the pairs' phased plans, and Files what was written of them.
	Rollouts []Rollout
	Files    []string
	// Planning is set if a plan was asked for.
	Planning bool
}

// Order says which side of a pair should be migrated first.
type Order struct {
	Pair  string    `json:"pair"`
	First diff.Side `json:"first"`
	// Alone is set if the other side has no migration.
	Alone   bool        `json:"alone,omitempty"`
	Verdict diff.Impact `json:"verdict"`
	// Tried has the worst state that is known of each order, by its first side.
	Tried map[diff.Side]diff.Impact `json:"tried"`
}

// Place is the statement of a migration that brings a finding.
type Place struct {
	File string    `json:"file"`
	Line int       `json:"line,omitempty"`
	Side diff.Side `json:"side,omitempty"`
	// Passing is set if the finding is gone again when the migration is through.
	Passing bool `json:"passing,omitempty"`
}

func (p Place) String() string {
	return p.File + when(p.Line > 0, fmt.Sprintf(":%d", p.Line)) + when(p.Side != "", ", on the "+string(p.Side)) +
		when(p.Passing, "; it lasts until later statements have run")
}

func (o Order) advice() string {
	switch {
	case o.Alone:
		return ""
	case o.First == diff.Publisher:
		return "the publisher first, and the subscriber once it has caught up"
	}
	return "the subscriber first"
}

func (o Order) sentence() string {
	other := map[diff.Side]diff.Side{diff.Publisher: diff.Subscriber, diff.Subscriber: diff.Publisher}[o.First]
	otherwise := when(o.Tried[other] != "", fmt.Sprintf(" With the %s first: %s.", other, o.Tried[other]))
	switch {
	case o.Alone:
		return fmt.Sprintf("Only the %s is migrated.", o.First)
	case o.Verdict.Trouble():
		return fmt.Sprintf("No order is safe. The findings are those of the better one, with the %s first: %s.%s", o.First, o.Verdict, otherwise)
	case o.Verdict == diff.Open:
		return fmt.Sprintf("No order is known to be safe. The findings are those with the %s first.%s", o.First, otherwise)
	}
	return fmt.Sprintf("Migrate %s.%s", o.advice(), otherwise)
}

func (r Preflight) headline(a assessment) string {
	advice := map[string]bool{}
	for _, o := range r.Orders {
		advice[o.advice()] = true
	}
	switch {
	case a.code() == OK && len(advice) == 1:
		links := cmp.Or(when(len(a.links) == 1, a.links[0].title()), "all "+count(len(a.links), "link"))
		return "The migration is safe for " + links + when(r.Orders[0].advice() != "", ": run it on "+r.Orders[0].advice()) + r.radiusRemark()
	case a.code() == OK:
		return fmt.Sprintf("The migration is safe for all %s, each in its own order", count(len(a.links), "link")) + r.radiusRemark()
	}
	lead := a.links[0].lead()
	// Among open questions, a statement that fails is the one to read first.
	if i := slices.IndexFunc(a.links[0].active, func(f diff.Finding) bool { return f.Rule == "migration-fails" }); i >= 0 && !lead.Impact.Trouble() {
		lead = a.links[0].active[i]
	}
	at := when(a.Places[lead.ID].File != "", fmt.Sprintf(" (%s:%d)", a.Places[lead.ID].File, a.Places[lead.ID].Line))
	switch {
	case lead.Rule == "migration-fails":
		return fmt.Sprintf("The migration fails%s: %s", at, lead.Error)
	case !lead.Impact.Trouble():
		return "The migration could not be judged in full: " + a.headline()
	case lead.Promise != nil:
		return fmt.Sprintf("The migration would break contract %s on %s%s", lead.Promise.Title(), lead.Object, at)
	}
	verb := map[diff.Impact]string{diff.Blocks: "make the publisher of %s refuse writes", diff.Halts: "halt %s", diff.Diverges: "make %s silently diverge"}[lead.Impact]
	return "The migration would " + fmt.Sprintf(cmp.Or(verb, "break %s"), a.links[0].title()) + when(!lead.Object.Table().IsZero(), " on "+lead.Object.String()) + at +
		when(a.troubled() > 1, fmt.Sprintf(", and trouble %s", count(a.troubled()-1, "more link")))
}

func (r Preflight) page() page {
	p, a := r.Check.page(), assess(r.Check)
	p.kind, p.headline = "preflight", r.headline(a)
	p.metrics = append(p.metrics, metric{"older", len(r.Older)})
	p.annotations = append(p.annotations, r.radiusAnnotations()...)
	p.body = func(w writer, all bool) { r.layOut(w, a, all) }
	p.json = func(e envelope) any {
		return struct {
			reportJSON
			Orders   []Order        `json:"orders"`
			Radius   []Touch        `json:"radius"`
			Older    []diff.Finding `json:"older"`
			Rollouts []Rollout      `json:"rollouts"`
			Files    []string       `json:"files"`
		}{a.asJSON(e), orEmpty(r.Orders), orEmpty(r.Radius), orEmpty(r.Older), orEmpty(r.Rollouts), orEmpty(r.Files)}
	}
	return p
}

func (r Preflight) layOut(w writer, a assessment, all bool) {
	for _, o := range r.Orders {
		w.prose(when(len(r.Orders) > 1, o.Pair), o.sentence())
	}
	for _, link := range a.links {
		if len(a.links) > 1 && len(link.active) > 0 {
			w.section(link.title())
		}
		a.findings(w, link.active, all)
	}
	r.layOutRadius(w, all)
	for _, rollout := range r.Rollouts {
		rollout.layOut(w)
	}
	if len(r.Files) > 0 {
		w.section("Written")
		w.list(r.Files)
	}
	if len(r.Older) > 0 {
		w.section("Already there, and not counted")
		older, hidden := fold(slices.SortedFunc(slices.Values(r.Older), diff.Order), fewNames, all)
		var lines []string
		for _, f := range older {
			lines = append(lines, fmt.Sprintf("%s %s %s", strings.ToUpper(string(f.Impact)), f.Object, f.Rule))
		}
		if hidden > 0 {
			lines = append(lines, fmt.Sprintf("%d more%s", hidden, allHint))
		}
		w.list(lines)
	}
	notes := a.Notes
	switch unsafe := a.countActive(func(f diff.Finding) bool { return f.Impact.Trouble() && f.Promise == nil }) > 0; {
	case unsafe && !r.Planning:
		notes = append(slices.Clip(notes), "--plan DIR writes a phased rollout, and plays it on the twin.")
	case r.Planning && len(r.Rollouts) == 0:
		notes = append(slices.Clip(notes), "No plan was written, as no order is known to be unsafe.")
	}
	if len(notes) > 0 {
		w.section("Notes")
		w.list(notes)
	}
	w.footer(a.counts(all))
}
