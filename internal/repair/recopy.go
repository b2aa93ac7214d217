package repair

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// A change that no schema of the subscriber accepts is got past by taking its
// table out of the subscription. The rest of each transaction is applied, and
// nothing is skipped. The table then joins again, and is backfilled.

// subscribed returns the subscription's entry for a table, or nil.
func (l Link) subscribed(name catalog.Name) *catalog.SubscribedTable {
	if l.Reader == nil {
		return nil
	}
	return l.Reader.Table(name)
}

// hopeless reports whether nothing short of a re-copy gets the subscription past a finding.
func (p *planner) hopeless(f diff.Finding) bool {
	table := f.Object.Table()
	if t := p.subscribed(table); !halted(f) || f.Transaction == nil || t == nil || t.State != catalog.SyncReady ||
		slices.Contains([]diff.RuleName{"missing-column", "publisher-error", "failing-filter", "column-lists-differ"}, f.Rule) {
		return false // the worker fails on these whether or not the table is subscribed
	}
	if _, foreseen := p.foreseen[f.ID]; foreseen {
		// Changes that were sent keep the replica identity that they were sent with.
		return len(f.Repair) > 0 && !slices.ContainsFunc(f.Repair, func(s diff.Step) bool {
			return s.Action != diff.Backfill && (s.Side != diff.Publisher || s.Action != diff.SetIdentity)
		})
	}
	if f.Rule == "unexplained-halt" {
		return !slices.ContainsFunc(p.Findings, func(other diff.Finding) bool {
			return other.ID != f.ID && other.Object.Table() == table && (other.Impact == diff.Halts || other.Impact == diff.Open && other.Rule != "rows-unchecked")
		})
	}
	return slices.ContainsFunc(stage(f, f.Repair), func(s Step) bool {
		if s.Do.Action == diff.DeleteConflicts {
			s.Do.Name = f.Transaction.LSN.String()
		}
		attempt, tried := p.Tried[s.Key()]
		return s.Do.Action == diff.Decide || s.Do.Side == diff.Publisher || tried && s.Phase.Before(Enable) && (attempt.Unfit || attempt.Obstacle != "" || attempt.Failure == "")
	})
}

// recopy returns the steps for all tables that are re-copied. They leave together,
// since the refresh that takes one out brings any other back.
func (p *planner) recopy(owed []Step) []Step {
	if len(p.recopied) == 0 {
		return nil
	}
	var served Step
	for _, name := range sortedNames(p.recopied) {
		for _, f := range p.recopied[name] {
			served.serve(Step{Findings: []diff.ID{f.ID}})
		}
	}
	for _, step := range owed {
		if name := step.Do.Object.Table(); step.Do.Action == diff.Backfill && step.Recopy && p.subscribed(name) == nil && p.recopied[name] == nil {
			p.recopied[name] = nil
		}
	}
	self := diff.Object{Name: p.Reader.Name}
	var park, unpark, fill []Step
	add := func(to *[]Step, phase Phase, reason string, steps ...diff.Step) {
		for _, do := range steps {
			*to = append(*to, Step{Do: do, Findings: served.Findings, Reason: reason, Phase: phase, Joined: len(*to) > 0 && phase == Release, Recopy: true})
		}
	}
	for _, name := range sortedNames(p.recopied) {
		table, parked := tableObject(name), tableObject(p.parkedName(name))
		reason := fmt.Sprintf("no schema accepts the changes to %s that wait", name)
		standIn := onSubscriber(diff.CreateTable, table, "()")
		standIn.Note = "For a moment this takes the table's place, so that a refresh lets the real one go."
		add(&park, Release, reason, renameTable(table, parked.Name), standIn)
		add(&unpark, Release, reason, unparking(name, parked.Table())...)
		add(&fill, Fill, reason, backfill(table))
	}
	var release, rest []Step
	refresh := onSubscriber(diff.RefreshWithoutCopy, self, "")
	add(&rest, Rejoin, "the backlog has passed, so the table can join again", refresh)
	refresh.Note = "The table's changes in the backlog are saved first. From here on they are passed over."
	add(&release, Release, park[0].Reason, refresh)
	if p.Tried[release[0].Key()].Failure != "" {
		park[0].Manual = "The refresh that it is for has failed."
	}
	for _, name := range sortedNames(p.recopied) {
		park[0].Manual = cmp.Or(park[0].Manual, p.entwined(name))
	}
	if p.Reader.DisableOnError && park[0].Manual == "" {
		const reason = "a refresh needs the subscription to stay enabled"
		add(&rest, Expand, reason, onSubscriber(diff.SetSubscription, self, "disable_on_error = false"))
		add(&rest, Contract, reason, onSubscriber(diff.SetSubscription, self, "disable_on_error = true"))
	}
	return slices.Concat(park, release, unpark, rest, fill)
}

// refreshed makes each refresh fit all the tables that it would bring in, whether
// or not they are being repaired. A copy must not go into a table that holds rows.
func (p *planner) refreshed(steps []Step) []Step {
	refreshes := is(diff.RefreshSubscription, diff.RefreshWithoutCopy)
	first := slices.IndexFunc(steps, refreshes)
	if first < 0 || p.Parked() {
		return steps
	}
	served, joining := Step{}, map[catalog.Name]bool{}
	for _, f := range p.Findings {
		// A refresh would let the one go for good, and fails on the other.
		if f.Rule == "table-not-published" || f.Rule == "missing-table" {
			served.serve(Step{Findings: []diff.ID{f.ID}})
		}
	}
	for _, f := range p.foreseen {
		for _, do := range f.Repair {
			if do.Action == diff.RefreshSubscription {
				joining[f.Object.Table()] = true
			}
			if do.Action == diff.AttachPartition {
				delete(joining, f.Object.Table())
				break
			}
		}
	}
	copies := !p.Reader.TwoPhase && !slices.ContainsFunc(steps, is(diff.RefreshWithoutCopy))
	for name := range joining {
		t := p.Subscriber.Table(name)
		copies = copies && (t == nil || !t.IsTable() || !p.Survey.HasRows(t))
	}
	reason := steps[first].Reason
	for i := range steps {
		step := &steps[i]
		if !refreshes(*step) {
			continue
		}
		if step.serve(served); step.Do.Action == diff.RefreshSubscription {
			if step.Do.Note = "This copies the rows of the tables that join."; !copies {
				step.Do.Action, step.Do.Note, step.Phase = diff.RefreshWithoutCopy, "A copy cannot go into a table that holds rows, so a backfill follows.", Rejoin
			}
		}
		served.serve(Step{Findings: step.Findings})
	}
	for _, name := range sortedNames(joining) {
		if !copies {
			steps = append(steps, Step{Do: backfill(tableObject(name)), Findings: served.Findings, Reason: reason, Phase: Fill, Recopy: true})
		}
	}
	return steps
}
