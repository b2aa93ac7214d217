package incident

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// round is the work of one call of [Ledger.Next]. It copies an incident before
// it changes it, so a round in which nothing happens allocates next to nothing.
type round struct {
	ledger *Ledger
	view   View
	acks   Acks
	policy Policy
	now    time.Time

	// reported has the incidents whose findings are in the view.
	reported []*Incident
	edited   map[diff.ID]*Incident
	threads  map[ThreadID]Thread
	change   Change
}

func (l *Ledger) newRound(view View, acks Acks, policy Policy, now time.Time) *round {
	return &round{
		ledger: l, view: view, acks: acks, policy: policy, now: now,
		edited: map[diff.ID]*Incident{}, threads: map[ThreadID]Thread{},
		change: Change{Pair: l.pair, At: now},
	}
}

// current returns the incident with this round's edits.
func (r *round) current(in *Incident) *Incident { return cmp.Or(r.edited[in.Finding.ID], in) }

// edit returns this round's own copy of the incident.
func (r *round) edit(in *Incident) *Incident {
	if r.edited[in.Finding.ID] == nil {
		r.edited[in.Finding.ID] = new(*in)
	}
	return r.edited[in.Finding.ID]
}

// all yields, with their edits, the incidents that were open before this round
// and those that began in it.
func (r *round) all() iter.Seq[*Incident] {
	return func(yield func(*Incident) bool) {
		for id, in := range r.ledger.live {
			if r.edited[id] == nil && !yield(in) {
				return
			}
		}
		for _, in := range r.edited {
			if !yield(in) {
				return
			}
		}
	}
}

func (r *round) event(in *Incident, kind EventKind, note string) {
	r.change.Events = append(r.change.Events, Event{in.ID, r.now, kind, note})
}

func (r *round) unjudged(link string) bool { return r.view.Unjudged || r.view.Links[link].Unjudged }

// result puts the change in an order that does not depend on maps.
func (r *round) result() Change {
	c := r.change
	forgotten := map[ID]bool{}
	for _, id := range slices.Sorted(maps.Keys(r.edited)) {
		if in := r.edited[id]; in.State != Open && in.Thread == "" && passing(&in.Finding) {
			forgotten[in.ID] = true
			c.Forgotten = append(c.Forgotten, *in)
		} else {
			c.Incidents = append(c.Incidents, *in)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.threads)) {
		c.Threads = append(c.Threads, r.threads[id])
	}
	c.Events = slices.DeleteFunc(c.Events, func(e Event) bool { return forgotten[e.Incident] })
	slices.SortStableFunc(c.Events, func(a, b Event) int { return cmp.Compare(a.Incident, b.Incident) })
	slices.SortFunc(c.Voided, func(a, b Ack) int { return cmp.Compare(a.Finding, b.Finding) })
	slices.Sort(c.Sighted)
	slices.Sort(c.Left)
	return c
}
