package incident

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// observe brings the incidents into line with the findings.
func (r *round) observe() {
	seen := make(map[diff.ID]struct{}, len(r.ledger.live))
	r.reported = make([]*Incident, 0, len(r.ledger.live))
	var fresh []*diff.Finding
	for i := range r.view.Findings {
		f := &r.view.Findings[i]
		if f.Impact == diff.Compatible || r.command && r.view.Links[f.Link].Planned {
			continue
		}
		if f.Example != "" && !rowsSeen(f).IsZero() {
			f = new(*f)
			f.Example = "" // it may have the keys of real rows
		}
		before := len(seen)
		if seen[f.ID] = struct{}{}; len(seen) == before {
			continue
		}
		if in := r.ledger.live[f.ID]; in != nil {
			r.reported = append(r.reported, r.follow(in, f))
		} else {
			fresh = append(fresh, f)
		}
	}
	someAbsent := len(r.reported) < len(r.ledger.live)
	r.begin(fresh)
	if someAbsent {
		covers := r.covers()
		for id, in := range r.ledger.live {
			if _, ok := seen[id]; !ok {
				r.absent(in, covers)
			}
		}
	}
}

// place is a table of a link.
type place struct {
	link  string
	table catalog.Name
}

func placeOf(f *diff.Finding) place { return place{f.Link, f.Object.Table()} }

func (r *round) begin(findings []*diff.Finding) {
	if len(findings) == 0 {
		return
	}
	// A table that has been locked since first sight is only now being judged.
	unseen := map[place]bool{}
	for _, in := range r.ledger.live {
		if in.Baseline && passing(&in.Finding) {
			unseen[placeOf(&in.Finding)] = true
		}
	}
	unproven := r.unproven()
	for _, f := range findings {
		if in := unproven[f.ID]; in != nil && in.resumes(f) {
			r.reported = append(r.reported, r.follow(r.reopen(in), f))
			continue
		}
		in := &Incident{
			ID: ID(newID(r.now, r.ledger.pair, string(f.ID))), Pair: r.ledger.pair, State: Open, Finding: *f, Since: r.now,
			Baseline: r.firstSight(f) || unseen[placeOf(f)], Unfiltered: r.excluded(f), Scene: r.scenes.Of(f),
		}
		if r.command {
			in.Noted = r.now
		}
		r.edited[in.ID] = in
		r.event(in, Began, severity(f).describe())
		r.reported = append(r.reported, r.follow(in, f))
	}
}

// follow updates an incident whose finding is reported, and returns it.
func (r *round) follow(in *Incident, f *diff.Finding) *Incident {
	if r.daemons(in) {
		return in
	}
	if !r.command && !in.Noted.IsZero() {
		in = r.edit(in)
		in.Noted, in.Baseline = never, r.firstSight(f)
	}
	if r.outlasts(in, f) {
		in = r.reopen(in)
	}
	if in.Hidden {
		in = r.edit(in)
		in.Hidden = false
		r.event(in, Reappeared, "")
	}
	if blind := r.unjudged(f.Link); blind != in.Blind {
		in = r.edit(in)
		in.Blind = blind
	}
	if !alike(&in.Finding, f) {
		in = r.edit(in)
		// Coming back from open to what people were told is no news.
		if severity(f).exceeds(severity(in.Worst()).join(in.Told)) {
			in.Baseline = false
			r.event(in, Worsened, severity(f).describe())
		}
		in.revise(f)
	}
	if r.command {
		return in
	}
	in = r.followAck(in)
	if news := severity(f).exceeds(in.Told); news == in.Pending.IsZero() {
		in = r.edit(in)
		if in.Pending = r.now; !news {
			in.Pending = never
		}
	}
	return in
}

func (r *round) followAck(in *Incident) *Incident {
	ack, exists := r.acks[in.Finding.ID]
	exists = exists && (in.Voided.IsZero() || !ack.At.Equal(in.Voided))
	if !exists && !in.Acked {
		return in
	}
	holds := exists && r.acks.Holds(in.Finding, r.now)
	voided := exists && !holds && !ack.Expired(r.now)
	if voided {
		r.change.Voided = append(r.change.Voided, ack)
		in = r.edit(in)
		in.Baseline, in.Voided = false, ack.At
	}
	if holds == in.Acked {
		return in
	}
	in = r.edit(in)
	in.Acked = holds
	switch {
	case holds:
		r.event(in, AckBegan, ack.By+": "+ack.Reason)
	case voided:
		r.event(in, AckEnded, "the finding became worse")
	case exists:
		r.event(in, AckEnded, "it expired")
	default:
		r.event(in, AckEnded, "it was removed")
	}
	if !holds && in.Thread != "" {
		// It alerts anew, and has served its grace.
		in.Told, in.Pending = Severity{}, in.Since
	}
	return in
}

// alike reports whether two findings of one ID differ at most in their
// evidence, whose times and positions move with every check.
func alike(a, b *diff.Finding) bool {
	return severity(a) == severity(b) && a.Message == b.Message && a.Cause == b.Cause && a.Example == b.Example &&
		a.Error == b.Error && a.Probe == b.Probe && a.Rerun == b.Rerun && slices.Equal(a.Repair, b.Repair) &&
		slices.Equal(a.Dependents, b.Dependents) && (a.Promise == nil || b.Promise == nil || *a.Promise == *b.Promise) &&
		(a.Transaction == nil) == (b.Transaction == nil) && (a.Transaction == nil || a.Transaction.LSN == b.Transaction.LSN)
}

// noteLinks records each link's first sight, and forgets links that are gone.
func (r *round) noteLinks() {
	for link := range r.view.Links {
		if !r.ledger.sighted[link] && !r.unjudged(link) {
			r.change.Sighted = append(r.change.Sighted, link)
		}
	}
	for link := range r.ledger.sighted {
		if _, watched := r.view.Links[link]; !watched && !r.unjudged(link) {
			r.change.Left = append(r.change.Left, link)
		}
	}
	for _, link := range slices.Sorted(slices.Values(r.change.Left)) {
		for _, in := range r.ledger.ended {
			if in.Finding.Link == link {
				r.drop(in, "its link is gone")
			}
		}
		if r.view.Dropped != nil && r.view.Dropped(link) {
			r.sayDropped(link)
		}
	}
}
