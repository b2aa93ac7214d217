package incident

import (
	"slices"

	"github.com/schemalag/schemalag/diff"
)

// covers returns the reported open findings by table.
func (r *round) covers() map[place][]*diff.Finding {
	covers := map[place][]*diff.Finding{}
	for _, in := range r.reported {
		if f := &in.Finding; f.Impact == diff.Open && onTable(f) && f.Promise == nil {
			covers[placeOf(f)] = append(covers[placeOf(f)], f)
		}
	}
	return covers
}

// absent ends an incident whose finding is not reported, unless that may be
// for want of evidence.
func (r *round) absent(in *Incident, covers map[place][]*diff.Finding) {
	f := &in.Finding
	if r.unjudged(f.Link) {
		return
	}
	_, watched := r.view.Links[f.Link]
	// A pair that could not be judged reports that under a name that is no link's.
	gone := !watched && (r.ledger.sighted[f.Link] || !in.Blind)
	switch {
	case f.Promise != nil && !gone:
		r.absentPromise(in)
	case r.view.Contracts.Alone:
	case r.command && (gone || r.excluded(f) || f.Rule == noStream || OfRegistry(f) && (!r.view.Registry || r.daemons(in))):
	case !r.command && !in.Noted.IsZero() && (gone || r.excluded(f) || r.now.Sub(in.Noted) < daemonLag):
	case gone:
		r.drop(in, "its link is gone")
	case !in.Unfiltered && r.excluded(f):
		r.drop(in, "its table is excluded")
	case OfRegistry(f) && !r.view.Registry:
		r.drop(in, "the registry is no longer watched")
	case f.Rule == unregistered && r.registryDamaged():
	// A daemon remembers its own comparisons of rows, and knows nothing of a command's.
	case ofRows(f) && (r.command || !in.Noted.IsZero()) && in.RepairedAt.IsZero() && !r.compared(f):
	case !slices.ContainsFunc(covers[placeOf(f)], func(cover *diff.Finding) bool { return r.hides(cover, in) }):
		r.end(in)
	case !in.Hidden && !r.daemons(in):
		r.edit(in).Hidden = true
		r.event(in, Obscured, "its table could not be fully checked")
	}
}

// daemons reports whether a command has to leave the incident's course to the daemon.
func (r *round) daemons(in *Incident) bool { return r.watched && in.Noted.IsZero() }

// compared reports whether the view has looked at all rows of the finding's table.
func (r *round) compared(f *diff.Finding) bool {
	return slices.ContainsFunc(r.view.Links[f.Link].Of.Rows, func(report diff.RowReport) bool {
		return report.Table == f.Object.Table() && report.Whole && report.Unchecked == ""
	})
}

func (r *round) excluded(f *diff.Finding) bool {
	return onTable(f) && f.Promise == nil && !r.view.Filter.Admits(f.Object.Schema, f.Object.Name)
}

// hides reports whether an open finding on an incident's table may be why the
// incident's own finding is missing. Some open findings last for good, as on a
// table with a trigger. One that stood beside the finding did not hide it then,
// and does not now.
func (r *round) hides(cover *diff.Finding, in *Incident) bool {
	switch a, b := cover.Object.Column, in.Finding.Object.Column; {
	case passing(&in.Finding):
		return false
	case passing(cover):
		return true
	case OfRegistry(&in.Finding):
		return false
	case a != "" && b != "" && a != b:
		return false
	}
	before := r.ledger.live[cover.ID]
	return in.Hidden || before == nil || r.daemons(in) && !before.Noted.IsZero() || before.Hidden || before.Finding.Impact != diff.Open
}

// end notes that the finding is gone.
func (r *round) end(in *Incident) {
	if in.State == Open || in.State == Contained {
		in = r.edit(in)
		in.State, in.RepairedAt = Repaired, r.now
		r.event(in, Ended, "the finding is gone")
		switch {
		case !in.Worst().Impact.Trouble():
			r.settle(in, "the doubt is over")
		case in.Finding.Promise != nil:
			r.settle(in, r.promiseEnding(&in.Finding))
		case !in.OwesProof():
			r.settle(in, "the table matches a registered version, or is no longer published")
		case r.view.Links[in.Finding.Link].Planned:
			r.settle(in, "the link is only planned, so no row has met it")
		}
	}
	if !r.daemons(in) {
		in = r.edit(in)
		in.Ended, in.Pending, in.Hidden = r.now, never, false
	}
	// Trouble that is reproduced again is not what was accepted.
	if ack, ok := r.acks[in.Finding.ID]; ok && ack.reproduced() {
		r.change.Voided = append(r.change.Voided, ack)
	}
}

func (r *round) settle(in *Incident, why string) {
	r.change.Events = append(r.change.Events, in.close(Closure{How: Settled, At: r.now, Reason: why}))
}

// drop gives up on an incident that nothing will tell any more about.
func (r *round) drop(in *Incident, why string) {
	if in.Ended.IsZero() {
		in = r.edit(in)
		in.Ended, in.Pending, in.Hidden = r.now, never, false
	}
	if !in.State.Final() {
		r.edit(in).State = Dropped
		r.event(in, Ended, why)
	}
}
