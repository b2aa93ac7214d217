package preflight

import (
	"cmp"
	"slices"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
)

// entry is a finding that the migration brings in or worsens.
type entry struct {
	diff.Finding
	// at counts the steps up to the one that brought it.
	at int
	// place is set where the statement is known exactly.
	place migration.Place
	// passing is set while it is a finding of the catalogs that they no longer show.
	passing, static bool
}

func same(a, b diff.Finding) bool {
	return a.Link == b.Link && a.Rule == b.Rule && a.Object == b.Object
}

// worse reports whether a finding is worse than it was, or is so for another reason too.
func worse(now, before diff.Finding) bool {
	whens := []diff.When{diff.AnyWrite, diff.SomeOperations, diff.SomeValues, ""}
	return now.Impact.Worse(before.Impact) || now.Impact == before.Impact && slices.Index(whens, now.When) < slices.Index(whens, before.When)
}

// inherited reports whether production has the finding already, perhaps under names that the migration has changed.
func (t *trial) inherited(f diff.Finding, now catalog.File) bool {
	if narrowed(f.Object, t.base.Subscriber, now.Subscriber) {
		return false
	}
	renamed := false
	if table := now.Publisher.Table(f.Object.Table()); table != nil {
		if old := formerly(t.base.Publisher, table); old != nil {
			object := f.Object
			f.Object.Schema, f.Object.Name = old.Name.Schema, old.Name.Name
			if column := table.Column(f.Object.Column); column != nil {
				if j := slices.IndexFunc(old.Columns, func(c catalog.Column) bool { return c.Number == column.Number }); j >= 0 {
					f.Object.Column = old.Columns[j].Name
				}
			}
			renamed = f.Object != object
		}
	}
	return slices.ContainsFunc(t.older, func(old diff.Finding) bool {
		return same(f, old) && !worse(f, old) && (renamed || !slices.ContainsFunc(f.Repair, func(s diff.Step) bool {
			return s.SQL() != "" && !slices.ContainsFunc(old.Repair, func(o diff.Step) bool { return o.SQL() == s.SQL() })
		}))
	})
}

// formerly returns a table as an earlier snapshot has it, under whatever name, or nil.
func formerly(before *catalog.Snapshot, table *catalog.Table) *catalog.Table {
	if i := slices.IndexFunc(before.Tables, func(old *catalog.Table) bool { return old.OID == table.OID }); i >= 0 {
		return before.Tables[i]
	}
	return nil
}

// narrowed reports whether a column has less room than it had. That worsens a finding, though its repair stays the same.
func narrowed(object diff.Object, before, now *catalog.Snapshot) bool {
	was, is := before.Table(object.Table()), now.Table(object.Table())
	if was == nil || is == nil || was.Column(object.Column) == nil || is.Column(object.Column) == nil {
		return false
	}
	from, to := was.Column(object.Column).Type, is.Column(object.Column).Type
	if from.Name == to.Name {
		return to.Mod >= 0 && (from.Mod < 0 || to.Mod < from.Mod)
	}
	wide, narrow := before.Type(from.Name), now.Type(to.Name)
	return wide != nil && narrow != nil && narrow.Size > 0 && (wide.Size < 0 || narrow.Size < wide.Size)
}

// filed returns a finding under one of the links that the report has, as a migration can rename or drop its own.
func (t *trial) filed(f diff.Finding) diff.Finding {
	if !slices.ContainsFunc(t.base.Links, func(l monitor.Link) bool { return l.Title() == f.Link }) {
		f.Link = t.base.Links[0].Title()
	}
	return f
}

func (p *play) entryOf(f diff.Finding) *entry {
	if i := slices.IndexFunc(p.found, func(e *entry) bool { return same(e.Finding, f) }); i >= 0 {
		return p.found[i]
	}
	return nil
}

// record keeps, of each finding of a state, the worst that it has been.
func (p *play) record(state monitor.Outcome, at int) {
	for _, e := range p.found {
		e.passing = e.static
	}
	for _, f := range state.All() {
		if f = p.filed(f); f.Impact == diff.Compatible || p.inherited(f, state.File) {
			continue
		}
		f.Status = diff.Predicted
		switch known := p.entryOf(f); {
		case known == nil:
			p.found = append(p.found, &entry{Finding: f, at: at, static: true})
		case worse(f, known.Finding):
			*known = entry{Finding: f, at: at, static: true}
		default:
			known.passing = false
		}
	}
}

// confirm notes a finding that the twin's rows have shown. One that production
// has already counts too: the migration's own rows would set it off.
func (p *play) confirm(f diff.Finding) {
	f = p.filed(f)
	known := p.entryOf(f)
	switch {
	case known == nil:
		p.found = append(p.found, &entry{Finding: f, at: p.done})
	case f.Impact.Worse(known.Impact):
		known.Finding, known.passing = f, false
	default:
		known.Status, known.Error = diff.Reproduced, cmp.Or(f.Error, known.Error)
	}
}

func (p *play) doubt(object diff.Object, reason, probe string) {
	if f := diff.Unseen(p.base.Links[0].Title(), object, reason, probe); p.entryOf(f) == nil {
		p.found = append(p.found, &entry{Finding: f, at: min(p.done+1, len(p.steps))})
	}
}

func (p *play) verdict() diff.Impact {
	verdict := diff.Compatible
	for _, e := range p.found {
		if e.Impact.Worse(verdict) {
			verdict = e.Impact
		}
	}
	return verdict
}

// tell adds the pair's result to the report, in production's names.
func (t *trial) tell(best *play, verdicts map[diff.Side]diff.Impact, result *report.Preflight) {
	links := monitor.Report([]monitor.Outcome{t.base}, nil, time.Now()).Links
	older := slices.Concat(t.standing, t.brokenBefore)
	for i, link := range t.base.Links {
		original, shown := t.original(link.Link), &links[i]
		shown.Name, shown.Planned, shown.Findings = original.Title(), original.Reader == nil, nil
		shown.Publisher, shown.Subscriber = databaseOf(t.originals.Publisher), databaseOf(t.originals.Subscriber)
		if j := slices.IndexFunc(best.now.Links, func(l monitor.Link) bool { return l.Title() == link.Title() }); j >= 0 {
			shown.Tables = best.now.Links[j].Tables
		}
		adopt := func(f diff.Finding) diff.Finding {
			if f.Transaction = nil; f.Object == (diff.Object{Name: link.Title()}) {
				f.Object.Name = original.Title()
			}
			return original.Adopt(f)
		}
		for _, e := range best.found {
			if e.Link == link.Title() {
				f := adopt(e.Finding)
				f.Rerun = ""
				shown.Findings = append(shown.Findings, f)
				result.Check.Places[f.ID] = best.placeOf(e)
			}
		}
		for _, e := range best.broken {
			if f := e.Finding; f.Link == link.Title() {
				f.Link = original.Title()
				shown.Findings, result.Check.Places[f.ID] = append(shown.Findings, f), best.placeOf(e)
			}
		}
		for _, f := range t.older {
			if f.Link == link.Title() && t.originals.Subscriber == nil {
				older = append(older, adopt(f))
			}
		}
		for _, gap := range slices.Concat(t.Migration.Publisher.Gaps, t.Migration.Subscriber.Gaps) {
			f := original.Adopt(diff.Unseen("", diff.Object{Name: gap.File}, gap.Reason, "Judge what that step does as SQL, or choose the versions with --from and --to."))
			if _, twice := result.Check.Places[f.ID]; !twice {
				shown.Findings, result.Check.Places[f.ID] = append(shown.Findings, f), report.Place{File: gap.File, Line: gap.Line}
			}
		}
		for _, doubt := range t.twin.Doubts() {
			shown.Findings = append(shown.Findings, original.Adopt(diff.Unseen("", doubt.Object, doubt.Reason, doubt.Remedy)))
		}
		t.reach(shown.Findings)
	}
	t.reach(older)
	result.Older, result.Radius = append(result.Older, older...), append(result.Radius, best.radius()...)
	order := report.Order{Pair: t.pair.Name, First: best.first, Verdict: best.verdict(), Tried: verdicts}
	order.Alone = len(t.Migration.Publisher.Transactions) == 0 || len(t.Migration.Subscriber.Transactions) == 0
	result.Check.Links, result.Orders = append(result.Check.Links, links[:len(t.base.Links)]...), append(result.Orders, order)
	result.Check.Notes = slices.Concat(result.Check.Notes, t.base.Notes, t.twin.Notes(), best.seeds.notes)
}

// original returns the link that one of the twin's stands for, as far as findings are named by it.
func (t *trial) original(link diff.Link) diff.Link {
	if t.originals.Subscriber == nil {
		link.Subscriber = &catalog.Snapshot{}
		return link
	}
	link.Subscriber = t.originals.Subscriber
	if link.Reader = link.Subscriber.Subscription(link.Title()); link.Reader == nil {
		link.Publications = t.pair.Publications
	}
	return link
}

func databaseOf(snap *catalog.Snapshot) report.Database {
	if snap == nil {
		return report.Database{}
	}
	return report.DatabaseOf(snap.Server)
}
