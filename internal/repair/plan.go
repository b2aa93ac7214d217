package repair

import (
	"maps"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Link is what the planner knows of one link.
type Link struct {
	diff.Link
	// Findings are those to repair. Harmless ones are passed over.
	Findings []diff.Finding
	// Owed are the steps that are left of repairs which have begun.
	Owed []Step
	// Tried has the steps that this run has carried out or failed at.
	Tried  Attempts
	Survey Survey
}

// Survey answers what a snapshot does not hold. It is of the subscriber, unless it says otherwise.
type Survey interface {
	// HasRows is true where that is not known.
	HasRows(table *catalog.Table) bool
	// Definition returns what makes again the thing that a step drops, or "".
	Definition(drop diff.Step) string
	// Dependents returns what keeps a column from being changed, each after what it needs.
	Dependents(column diff.Object) []Dependent
	// Belongings returns the statements that give a column back what goes with it when it is dropped.
	Belongings(column diff.Object) (statements []string, known bool)
	// Prefilled reports whether a default gave the publisher's old rows a value in a column, or may have.
	Prefilled(column diff.Object) bool
}

// Attempts says how steps have ended.
type Attempts map[Key]Attempt

// Attempt is how a step ended. The zero value is success.
type Attempt struct {
	// Failure holds no value of a row.
	Failure string
	// Unfit is set if it failed on the table's rows or types, so that another way may work.
	Unfit bool
	// Obstacle is set if it failed on something that would have to go first.
	Obstacle Obstacle
}

// Plan is the repair of some links.
type Plan struct {
	// Links have, of the steps that were owed, those that still are.
	Links []Link
	Steps []Step
}

// planner works on one link.
type planner struct {
	Link
	// foreseen has the findings that the catalogs alone give, with no table left out.
	foreseen map[diff.ID]diff.Finding
	// recopied are the tables that have to leave the subscription and come back.
	recopied map[catalog.Name][]diff.Finding
}

// New plans the repair of the links. Where one's subscriber is another's
// publisher, the last reader is widened first.
func New(links []Link) Plan {
	planners, steps := make([]*planner, len(links)), make([][]Step, len(links))
	planned := slices.Clone(links)
	for i, link := range links {
		planners[i] = newPlanner(link)
		steps[i] = planners[i].steps()
		planned[i].Owed = planners[i].stillOwed()
	}
	chain := chainOf(links)
	for _, i := range chain.order {
		chain.forward(i, steps)
	}
	var early, late []Step
	for _, i := range chain.order {
		own := planners[i].finish(steps[i])
		for j := range own {
			own[j].Link = i
			chain.warn(i, &own[j])
		}
		cut := slices.IndexFunc(own, func(s Step) bool { return s.Phase != Expand })
		if cut < 0 {
			cut = len(own)
		}
		early, late = slices.Concat(own[:cut], early), append(late, own[cut:]...)
	}
	return Plan{planned, append(early, late...)}
}

func newPlanner(link Link) *planner {
	p := &planner{Link: link, foreseen: map[diff.ID]diff.Finding{}, recopied: map[catalog.Name][]diff.Finding{}}
	if p.Owed = link.withStandIns(); len(p.Owed) > 0 || diff.Verdict(link.Findings) != diff.Compatible {
		bare := link.Link
		bare.Sightings, bare.Stall, bare.Rows, bare.Include = nil, nil, nil, nil
		for _, f := range diff.Compare(bare).Findings {
			if f.Impact != diff.Compatible {
				p.foreseen[f.ID] = f
			}
		}
	}
	return p
}

// steps returns those of all findings, and those that are owed, in no order.
func (p *planner) steps() []Step {
	owed := p.stillOwed()
	if p.Parked() {
		return owed // the catalogs show a stand-in, which must not be repaired
	}
	var steps []Step
	for _, f := range p.Findings {
		if f.Impact != diff.Compatible && !p.premature(f) {
			steps = append(steps, p.repair(f)...)
		}
	}
	return slices.Concat(steps, p.recopy(owed), owed)
}

// premature reports a finding that follows from a column list which has to change anyway.
func (p *planner) premature(f diff.Finding) bool {
	return !halted(f) && (f.Rule == "required-column" || f.Rule == "unusable-identity") && slices.ContainsFunc(p.Findings, func(other diff.Finding) bool {
		return other.Rule == "identity-not-covered" && other.Object.Table() == f.Object.Table()
	})
}

// repair returns the steps of one finding.
func (p *planner) repair(f diff.Finding) []Step {
	if p.hopeless(f) {
		p.recopied[f.Object.Table()] = append(p.recopied[f.Object.Table()], f)
		if _, foreseen := p.foreseen[f.ID]; !foreseen {
			return nil
		}
	}
	repair := p.identified(p.detoured(p.convertible(f.Repair)))
	if f.Rule == "missing-column" && slices.ContainsFunc(repair, func(s diff.Step) bool { return s.Action == diff.AddColumn }) {
		repair = append(repair, p.refill(f, repair)...)
	}
	if p.passing(f) {
		repair = p.restoring(f, repair)
	}
	steps := stage(f, repair)
	for i := range steps {
		switch step := &steps[i]; {
		case f.Impact == diff.Open && !p.confirmed(f, step.Do):
			step.Manual = "Only if the finding's probe confirms it."
		case step.Do.Action == diff.Backfill && (f.Rule == "values-differ" || f.Rule == "rows-differ"):
			step.Do.Object.Column, step.Recopy = "", true // a constraint may tie the columns together
		case step.Do.Action == diff.Backfill:
			step.Recopy = f.Impact == diff.Diverges
		case step.Do.Action == diff.DeleteConflicts && f.Transaction != nil:
			step.Do.Name = f.Transaction.LSN.String() // a later conflict is another step
		}
	}
	if f.Impact == diff.Diverges && p.differs(f.Object.Table()) && !slices.ContainsFunc(steps, is(diff.Backfill, diff.RefreshSubscription)) {
		steps = append(steps, stage(f, []diff.Step{backfill(tableObject(f.Object.Table()))})...)
	}
	return steps
}

// refill returns the backfill of a new column whose default the publisher has dropped since.
func (p *planner) refill(f diff.Finding, repair []diff.Step) []diff.Step {
	_, foreseen := p.foreseen[f.ID]
	if last := repair[len(repair)-1]; foreseen && last.Action == diff.AddColumn && p.Survey.Prefilled(f.Object) {
		return []diff.Step{backfill(last.Object)}
	}
	return nil
}

// differs reports whether a comparison has found rows of the table that differ.
func (p *planner) differs(table catalog.Name) bool {
	return slices.ContainsFunc(p.Rows, func(r diff.RowReport) bool { return r.Table == table && r.Missing+r.Extra+r.Changed > 0 })
}

func backfill(object diff.Object) diff.Step {
	step := onSubscriber(diff.Backfill, object, "")
	step.Note = "Compare the rows, and copy from the publisher those that differ."
	return step
}

// confirmed reports whether rows bear out the doubt about a trigger: one that can
// change the rows which differ, or one that has run on the publisher already.
func (p *planner) confirmed(f diff.Finding, step diff.Step) bool {
	table := p.Subscriber.Table(step.Object.Table())
	if table == nil || step.Action != diff.ResetTrigger && step.Action != diff.DisableTrigger {
		return false
	}
	named := func(t catalog.Trigger) bool { return t.Name == step.Name }
	trigger := table.Triggers[slices.IndexFunc(table.Triggers, named)]
	if trigger.Before && trigger.PerRow && p.differs(f.Object.Table()) {
		return true
	}
	twin := p.Publisher.Table(table.Name)
	return twin != nil && slices.ContainsFunc(twin.Triggers, func(t catalog.Trigger) bool {
		return named(t) && t.Function == trigger.Function && (t.Fires == catalog.FiresOnOrigin || t.Fires == catalog.FiresAlways)
	}) && slices.ContainsFunc(p.Findings, func(other diff.Finding) bool {
		return other.Status == diff.Reproduced && (other.Rule == "row-conflict" || other.Impact == diff.Diverges) &&
			(other.Object.Table() != table.Name || !trigger.Before)
	})
}

// finish puts a link's steps in order, and works out what each entails.
func (p *planner) finish(steps []Step) []Step {
	if p.Reader == nil { // the initial copy will bring the rows
		steps = slices.DeleteFunc(steps, is(diff.Wait, diff.Backfill))
	}
	steps = p.refreshed(steps)
	if p.Reader != nil && slices.ContainsFunc(steps, func(s Step) bool { return p.manual(s) == "" }) {
		wait := onSubscriber(diff.Wait, diff.Object{Name: p.Reader.Name}, "")
		steps = append([]Step{{Do: wait, Phase: CatchUp, Reason: "what was sent must be applied before the repair goes on, or ends"}}, steps...)
	}
	steps = p.aroundDependents(p.enabledLast(arrange(wholeTables(steps))))
	for i := range steps {
		p.describe(steps, i)
	}
	return steps
}

// wholeTables lets the backfill of a table stand in for those of its columns.
func wholeTables(steps []Step) []Step {
	whole := map[catalog.Name]diff.Step{}
	for _, step := range steps {
		if step.Do.Action == diff.Backfill && step.Do.Object.Column == "" {
			whole[step.Do.Object.Table()] = step.Do
		}
	}
	for i, step := range steps {
		if do, ok := whole[step.Do.Object.Table()]; ok && step.Do.Action == diff.Backfill {
			steps[i].Do = do
		}
	}
	return steps
}

// enabledLast keeps a subscription disabled while what stopped it is not repaired,
// or what a person may have disabled it to contain.
func (p *planner) enabledLast(steps []Step) []Step {
	if i := slices.IndexFunc(steps, is(diff.EnableSubscription)); i >= 0 {
		for _, f := range p.Findings {
			if halted(f) || f.Impact == diff.Diverges && !p.Reader.DisableOnError {
				steps[i].serve(Step{Findings: []diff.ID{f.ID}})
			}
		}
	}
	return steps
}

func halted(f diff.Finding) bool { return f.Impact == diff.Halts && f.Status == diff.Reproduced }

// StopsAt returns the findings at whose transaction the subscription stops. When
// it has stopped, all that was sent before them has been applied.
func (l Link) StopsAt() []diff.ID {
	var ids []diff.ID
	for _, f := range l.Findings {
		if halted(f) && f.Transaction != nil && slices.ContainsFunc(l.Sightings, func(s diff.Sighting) bool {
			return s.Source == diff.Backlog && s.Transaction.LSN == f.Transaction.LSN
		}) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}

// Containment returns the measures that suit any of the link's findings.
func (l Link) Containment() []Measure {
	const most = 6
	var subscription, slot string
	if l.Reader != nil {
		subscription, slot = l.Reader.Name, l.Reader.Slot
	}
	var measures []Measure
	for _, f := range l.Findings {
		for _, m := range Containment(f, subscription, slot) {
			if !slices.Contains(measures, m) && (m.Side != "" || len(measures) < most) {
				measures = append(measures, m)
			}
		}
	}
	return measures
}

func sortedNames[T any](m map[catalog.Name]T) []catalog.Name {
	return slices.SortedFunc(maps.Keys(m), catalog.Name.Compare)
}
