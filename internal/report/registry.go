package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/registry"
)

const fewSubjects = 20

// Review is the result of registry add and registry check.
type Review struct {
	Dir string
	// Adding is set for add, and Written once its files are.
	Adding, Written bool
	Subjects        []Reviewed
	// Damage has the faults of subjects that could not be judged.
	Damage []string
	Notes  []string
}

// Reviewed is one subject's verdict.
type Reviewed struct {
	registry.Verdict
	// File is where the version is or would be kept, and Anchor a file of the
	// subject's that exists, for annotations.
	File   string `json:"file"`
	Anchor string `json:"-"`
}

// Passes reports whether every subject was judged, and none is refused.
func (r Review) Passes() bool { return r.verdict() == diff.Compatible }

func (r Review) verdict() diff.Impact {
	verdict := diff.Compatible
	if len(r.Damage) > 0 || len(r.Subjects) == 0 {
		verdict = diff.Open
	}
	for _, s := range r.Subjects {
		if s.Impact.Worse(verdict) {
			verdict = s.Impact
		}
	}
	return verdict
}

// sorted returns the subjects that are refused, worst first, and those that pass with a new version.
func (r Review) sorted() (refused, accepted []Reviewed) {
	for _, s := range r.Subjects {
		if !s.Compatible {
			refused = append(refused, s)
		} else if s.Change != registry.Unchanged {
			accepted = append(accepted, s)
		}
	}
	slices.SortStableFunc(refused, func(a, b Reviewed) int {
		return diff.Order(diff.Finding{Impact: a.Impact}, diff.Finding{Impact: b.Impact})
	})
	return refused, accepted
}

func (r Review) page() page {
	refused, accepted := r.sorted()
	unchanged := len(r.Subjects) - len(refused) - len(accepted)
	return page{
		kind: "registry-review", code: codeOf(diff.Finding{Impact: r.verdict()}), headline: r.headline(refused, accepted),
		metrics:     []metric{{"subjects", len(r.Subjects)}, {"accepted", len(accepted)}, {"refused", len(refused)}, {"damaged", len(r.Damage)}},
		annotations: r.annotations(refused),
		body: func(w writer, all bool) {
			for _, s := range refused {
				if len(refused) > 1 {
					w.section(s.sentence())
				}
				s.layOutRefusal(w, all)
			}
			layOutDamage(w, r.Damage)
			r.layOutAccepted(w, accepted, all)
			if len(r.Notes) > 0 {
				w.section("Notes")
				w.list(r.Notes)
			}
			w.footer(join("; ", count(len(r.Subjects), "subject")+" checked against "+r.Dir,
				when(unchanged > 0, fmt.Sprint(unchanged, " unchanged")), when(len(refused) > 0, fmt.Sprint(len(refused), " refused")),
				when(r.Adding && !r.Written, "nothing was added"),
				when(!r.Adding && len(accepted) > 0 && r.Passes(), "schemalag registry add registers what is new")))
		},
		json: func(e envelope) any {
			return struct {
				envelope
				Verdict  diff.Impact `json:"verdict"`
				Registry string      `json:"registry"`
				Written  bool        `json:"written"`
				Subjects []Reviewed  `json:"subjects"`
				Damage   []string    `json:"damage"`
				Notes    []string    `json:"notes,omitempty"`
			}{e, r.verdict(), r.Dir, r.Written && len(accepted) > 0, orEmpty(r.Subjects), orEmpty(r.Damage), r.Notes}
		},
	}
}

func (r Review) headline(refused, accepted []Reviewed) string {
	switch {
	case len(refused) > 1:
		return refused[0].sentence() + "; " + english.Plural(len(refused)-1, "more subject is", "more subjects are") + " refused"
	case len(refused) == 1:
		return refused[0].sentence()
	case len(r.Damage) > 0:
		return damaged(r.Damage)
	case len(r.Subjects) == 0:
		return "No published table was found, so nothing was checked"
	case len(accepted) == 0:
		return "No published table has changed since its last version" + when(r.Adding, "; nothing to add")
	}
	what := count(len(accepted), "version")
	if len(accepted) == 1 {
		what = fmt.Sprintf("version %d of %s", accepted[0].Number, accepted[0].Subject)
	}
	if r.Written {
		return join("; ", "Added "+what, upgradeOrder(accepted))
	}
	return join("; ", "Compatible: "+what+" can be added", upgradeOrder(accepted))
}

// upgradeOrder says who goes first for all of the versions, if that is one answer.
func upgradeOrder(accepted []Reviewed) string {
	var orders []registry.First
	for _, s := range accepted {
		if s.First != "" && !slices.Contains(orders, s.First) {
			orders = append(orders, s.First)
		}
	}
	if len(orders) > 1 {
		orders = slices.DeleteFunc(orders, func(f registry.First) bool { return f == registry.Either })
	}
	switch len(orders) {
	case 0:
		return ""
	case 1:
		return orders[0].Words()
	}
	return "who upgrades first differs by table"
}

func (s Reviewed) sentence() string {
	switch {
	case s.Impact == diff.Breaks && s.Mode == registry.None:
		return fmt.Sprintf("%s is refused: its mode is NONE, and other teams may read it", s.Subject)
	case s.Change == registry.Unknown:
		return fmt.Sprintf("%s could not be checked", s.Subject)
	case s.Impact == diff.Open:
		return fmt.Sprintf("Version %d of %s is refused: it is not known to be %s", s.Number, s.Subject, s.Mode)
	}
	return fmt.Sprintf("Version %d of %s is refused: it breaks %s", s.Number, s.Subject, s.Mode)
}

// advice says what could be done about a refusal.
func (s Reviewed) advice() string {
	const none = "schemalag registry mode NONE SUBJECT --unshared"
	switch {
	case s.Mode == registry.None:
		return "Choose another mode, or mark it if that is true: " + none
	case len(s.Conflicts) == 0:
		return ""
	case s.Change == registry.Removed:
		return "Once no other team reads it: " + none
	case s.First == registry.Neither:
		return "No order of upgrade is known to be safe. Make the change in steps, each with a version of its own and the mode that it needs."
	}
	if s.First == registry.Publisher {
		return "It is safe only if the publisher upgrades first, and subscribers once their backlog has drained. If its readers agree: schemalag registry mode FORWARD SUBJECT"
	}
	return "It is safe only if the subscribers upgrade first. If its readers agree: schemalag registry mode BACKWARD SUBJECT"
}

func (s Reviewed) layOutRefusal(w writer, all bool) {
	s.layOutChanges(w, all)
	labelled(w, "", s.Reason)
	labelled(w, "", s.advice())
	first, hidden := fold(s.Conflicts, fewNames, all)
	for _, c := range first {
		w.item(string(c.Impact), c.Object.String(), string(c.Rule), c.Setting())
		w.prose("", c.Message)
		labelled(w, "Example", c.Example)
		labelled(w, "PostgreSQL", c.Error)
	}
	labelled(w, "", when(hidden > 0, fmt.Sprintf("%d more conflicts%s", hidden, allHint)))
}

func (s Reviewed) layOutChanges(w writer, all bool) {
	if first, hidden := fold(s.Changes, fewNames, all); hidden > 0 {
		w.list(append(slices.Clip(first), fmt.Sprintf("%d more changes%s", hidden, allHint)))
	} else if len(first) > 0 {
		w.list(first)
	}
}

func (r Review) layOutAccepted(w writer, accepted []Reviewed, all bool) {
	var fresh, notes []string
	for _, s := range accepted {
		if s.Change == registry.New {
			fresh, notes = append(fresh, s.Subject.String()), append(notes, s.Notes...)
			continue
		}
		w.item(string(diff.Compatible), s.Subject.String(), fmt.Sprint("version ", s.Number), string(s.Mode), s.First.Words())
		s.layOutChanges(w, all)
	}
	if len(fresh) == 0 {
		return
	}
	first, hidden := fold(fresh, fewSubjects, all)
	w.item(string(diff.Compatible), count(len(fresh), "new subject"), "version 1")
	w.prose("", strings.Join(first, ", ")+when(hidden > 0, ", …"+allHint))
	notes, hidden = fold(notes, fewNames, all)
	for _, note := range notes {
		w.prose("Note", note)
	}
	labelled(w, "", when(hidden > 0, fmt.Sprintf("%d more notes%s", hidden, allHint)))
}

func (r Review) annotations(refused []Reviewed) (all []annotation) {
	for _, s := range refused {
		all = append(all, annotation{
			level: levelOf(codeOf(diff.Finding{Impact: s.Impact})), file: s.Anchor,
			title:   fmt.Sprintf("%s: %s (registry, %s)", s.Impact, s.Subject, s.Mode),
			message: slices.DeleteFunc(slices.Concat([]string{s.sentence()}, s.Messages(), []string{s.advice()}), func(line string) bool { return line == "" }),
		})
	}
	return append(all, annotateDamage(r.Damage)...)
}
