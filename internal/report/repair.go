package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/repair"
)

// Repair is the result of repair: a plan, or what was done with the plan for what is left.
type Repair struct {
	// Check is the state that the plan is for.
	Check Report
	Plan  repair.Plan
	ID    string
	// Side, if set, is the only one that a script is written for.
	Side diff.Side

	// Applied is set if steps could be run, and Hazardous if those with a hazard could too.
	Applied, Hazardous bool
	// Asking is set where the plan is shown to be confirmed.
	Asking bool
	Deeds  []Deed
	// Saved names the files that hold what was removed.
	Saved         []string
	Verifications Verifications
	Rehearsals    Rehearsals
	// Withheld is set if the plan was not applied because its rehearsal did not pass.
	Withheld bool
}

// Deed is steps that were run together, or tried.
type Deed struct {
	Link  string
	Steps []repair.Step
	At    time.Time
	Took  time.Duration
	// Failure is empty if they were done.
	Detail, Failure string
}

// StepLine says in one line what a step does.
func StepLine(s repair.Step) string {
	if len(s.SQL) > 0 {
		return fmt.Sprintf("on the %s, %s", s.Do.Side, plain(strings.Join(strings.Fields(strings.Join(sqlLines(s.SQL[0]), " ")), " ")))
	}
	return plain(task(s))
}

// task words a step that has no SQL.
func task(s repair.Step) string {
	switch object := s.Do.Object.String(); s.Do.Action {
	case diff.Wait:
		return fmt.Sprintf("wait until the subscriber has passed LSN %s%s", s.LSN, when(s.Phase == repair.Drain, ", or stops at the first change with the new name"))
	case diff.Backfill:
		return "backfill " + cmp.Or(when(s.Do.Object.Schema != "", object), "every table") + " from the publisher, by key and in batches"
	case diff.DeleteConflicts:
		return "save and delete the rows of " + object + " that hold keys which the backlog needs"
	case diff.EmptyTable:
		return "save and delete all rows of " + object
	default:
		return "decide on " + object
	}
}

// changes counts the steps that were done, but for waits.
func (r Repair) changes() (n int) {
	for _, deed := range r.Deeds {
		if deed.Failure == "" && deed.Steps[0].Do.Action != diff.Wait {
			n += len(deed.Steps)
		}
	}
	return n
}

// owed reports whether a repair that has begun is unfinished.
func (r Repair) owed() bool {
	return slices.ContainsFunc(r.Plan.Links, func(l repair.Link) bool { return len(l.Owed) > 0 })
}

func (r Repair) page() page {
	a := assess(r.Check)
	p := page{kind: "repair", code: a.code(), headline: a.headline(), json: func(e envelope) any { return r.json(a, e) }, script: r.script}
	left := count(len(r.Plan.Steps), "step")
	lost := slices.IndexFunc(r.Verifications, func(v Verification) bool { return v.Lost != "" && v.Standing == "" })
	switch {
	case p.code == OK && r.owed():
		p.code, p.headline = Warning, fmt.Sprintf("A repair is unfinished, with %s left: %s", left, p.headline)
	case p.code == OK && lost >= 0:
		p.code, p.headline = Critical, fmt.Sprintf("Not repaired, after %s: %s", count(r.changes(), "step"), r.Verifications[lost].headline())
	case r.changes() > 0 && p.code == OK:
		p.headline = fmt.Sprintf("Repaired in %s: %s", count(r.changes(), "step"), p.headline)
	case r.Applied && p.code != OK:
		p.headline = fmt.Sprintf("Not repaired, after %s: %s", count(r.changes(), "step"), p.headline)
	case len(r.Plan.Steps) > 0:
		p.headline += "; the repair takes " + left
	case p.code == OK:
		p.headline = "Nothing to repair: " + p.headline
	}
	p.headline = when(r.Withheld, "Not applied: ") + p.headline + r.Rehearsals.headline()
	p.metrics = append(a.metrics(), metric{"steps_done", r.changes()}, metric{"steps_left", len(r.Plan.Steps)})
	p.body = func(w writer, all bool) { r.layOut(w, a, all) }
	return p
}

func (r Repair) layOut(w writer, a assessment, all bool) {
	if len(r.Deeds) > 0 {
		w.section("Done")
		w.steps(r.deedSteps())
	}
	if len(r.Saved) > 0 {
		w.section("Saved, until you delete them")
		w.list(r.Saved)
	}
	var unplanned []diff.Finding
	for _, link := range a.links {
		for _, f := range link.active {
			// The rows of a halted link are compared once it runs.
			if (f.Rule != "rows-unchecked" || !link.Stuck()) &&
				!slices.ContainsFunc(r.Plan.Steps, func(s repair.Step) bool { return slices.Contains(s.Findings, f.ID) }) {
				unplanned = append(unplanned, f)
			}
		}
	}
	if !r.Asking {
		r.containment(w)
	}
	if len(r.Plan.Steps) > 0 {
		w.section(cmp.Or(when(r.Applied, "Left to do"), "Repair"))
		refusals := r.Plan.Refusals(r.Hazardous)
		for i := range r.Plan.Steps {
			r.layOutStep(w, i, refusals[i])
		}
	}
	if len(unplanned) > 0 {
		w.section("No step settles these")
		a.findings(w, unplanned, all)
	}
	r.Rehearsals.layOut(w)
	proofs := slices.DeleteFunc(slices.Clone(r.Verifications), func(v Verification) bool { return v.Standing != "" })
	if len(proofs) > 0 {
		w.section("Rerun oracle")
		proofs.body(w, all)
	}
	if notes := slices.Concat(a.healthNotes(), a.coverageNotes(), a.Notes); len(notes) > 0 {
		w.section("Notes")
		w.list(notes)
	}
	w.footer(cmp.Or(r.next(), a.counts(all)))
}

func (r Repair) deedSteps() (steps []step) {
	for _, deed := range r.Deeds {
		for i, s := range deed.Steps {
			line := step{who: string(s.Do.Side), note: when(len(s.SQL) == 0, task(s))}
			if len(s.SQL) > 0 {
				line.sql = s.SQL[0]
			}
			if s.Do.Action == diff.Wait && deed.Failure == "" {
				line.note = ""
			}
			if i == len(deed.Steps)-1 || deed.Failure != "" {
				line.note = join(": ", line.note, deed.Detail, when(deed.Failure != "", "NOT DONE: "+deed.Failure))
			}
			steps = append(steps, line)
		}
	}
	return steps
}

func (r Repair) containment(w writer) {
	for _, link := range r.Plan.Links {
		var steps []step
		for _, m := range link.Containment() {
			steps = append(steps, step{cmp.Or(string(m.Side), "people"), m.SQL, m.What + " Undo: " + m.Undo})
		}
		if len(steps) > 0 {
			w.section(fmt.Sprintf("Containment%s, if the repair has to wait. It repairs nothing", when(len(r.Plan.Links) > 1, " of "+link.Title())))
			w.steps(steps)
		}
	}
}

func (r Repair) layOutStep(w writer, i int, refusal string) {
	s := r.Plan.Steps[i]
	link := r.Plan.Links[s.Link]
	server := link.Subscriber.Server
	if s.Do.Side == diff.Publisher {
		server = link.Publisher.Server
	}
	w.item("", fmt.Sprintf("%d. %s", i+1, s.Do.Side), when(len(r.Plan.Links) > 1, server.String()), string(s.Do.Action),
		when(s.Joined, fmt.Sprintf("in one transaction with step %d", i)))
	if len(s.SQL) > 0 {
		w.script(sqlScript, s.SQL)
	} else if s.Do.Action != diff.Decide {
		w.prose("", sentence(task(s)))
	}
	w.prose("Why", join(" ", sentence(why(s)), when(s.Do.Action != diff.Wait, s.Do.Note)))
	if s.Do.Action != diff.Wait && s.Do.Action != diff.Decide {
		w.prose("Lock", s.Lock)
		w.prose("Data", cmp.Or(join("; ", when(s.Rewrites, "rewrites the table"), when(s.Destroys, "can destroy data, which --apply saves first")),
			"no rewrite, and nothing is lost"))
		w.prose("Undo", undo(s))
	}
	switch {
	case s.Manual != "":
		w.prose("For you", s.Manual)
	case r.Applied || r.Asking:
		labelled(w, "Held", refusal)
	case s.Hazard != "":
		w.prose("Needs", fmt.Sprintf("--allow-destructive, as it %s", s.Hazard))
	}
}

func why(s repair.Step) string {
	return s.Reason + when(len(s.Findings) > 1 && s.Do.Action != diff.Wait, fmt.Sprintf(", and %s", count(len(s.Findings)-1, "other finding")))
}

// sentence ends a phrase. Only one of our own words gets a capital, never a rule's or an object's name.
func sentence(phrase string) string {
	if word, _, _ := strings.Cut(phrase, " "); !strings.ContainsAny(word, `-."`) && word != "" {
		phrase = strings.ToUpper(phrase[:1]) + phrase[1:]
	}
	return phrase + "."
}

func undoSQL(s repair.Step) (statements []string) {
	for _, undo := range s.Undo {
		statements = append(statements, strings.Join(sqlLines(undo.SQL()), " "))
	}
	return statements
}

func undo(s repair.Step) string { return join(" ", append(undoSQL(s), s.UndoNote)...) }

// next says what to run.
func (r Repair) next() string {
	hazardous := len(r.Plan.Runnable(true)) > len(r.Plan.Runnable(false))
	switch {
	case r.Withheld:
		return "Nothing was changed. To carry out this plan all the same, leave out --rehearse."
	case r.Asking:
		return "Plan " + r.ID + "."
	case len(r.Plan.Runnable(true)) == 0 || r.Applied && (!hazardous || r.Hazardous):
		return when(len(r.Plan.Steps) > 0, "Once the cause that is named above is dealt with, run schemalag repair again.")
	case r.Applied:
		return "To go on, run it again with --allow-destructive."
	}
	return fmt.Sprintf("Nothing was changed. To carry out this plan, add: --apply --plan %s%s", r.ID, when(hazardous, " --allow-destructive"))
}
