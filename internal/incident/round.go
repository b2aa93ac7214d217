package incident

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"
)

// round is the work of one call of [Ledger.Next]. It copies an incident before
// it changes it, so a round in which nothing happens allocates next to nothing.
type round struct {
	ledger *Ledger
	view   View
	acks   Acks
	policy Policy
	now    time.Time
	// command is set in [Ledger.Note], and watched if a daemon has the pair then.
	command, watched bool
	scenes           Scenes

	// reported has the incidents whose findings are in the view.
	reported []*Incident
	edited   map[ID]*Incident
	threads  map[ThreadID]Thread
	change   Change
}

func (l *Ledger) newRound(view View, acks Acks, policy Policy, now time.Time) *round {
	return &round{
		ledger: l, view: view, acks: acks, policy: policy, now: now, scenes: Scenes{View: view},
		edited: map[ID]*Incident{}, threads: map[ThreadID]Thread{},
		change: Change{Pair: l.pair, At: now},
	}
}

// current returns the incident with this round's edits.
func (r *round) current(in *Incident) *Incident { return cmp.Or(r.edited[in.ID], in) }

// edit returns this round's own copy of the incident.
func (r *round) edit(in *Incident) *Incident {
	if r.edited[in.ID] == nil {
		r.edited[in.ID] = new(*in)
	}
	return r.edited[in.ID]
}

// all yields, with their edits, the ledger's incidents and those that began in
// this round. The caller must not edit any meanwhile.
func (r *round) all() iter.Seq[*Incident] {
	return func(yield func(*Incident) bool) {
		for in := range r.ledger.all() {
			if r.edited[in.ID] == nil && !yield(in) {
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

// open reports whether the thread can be continued.
func (r *round) open(id ThreadID) bool {
	thread, ok := r.threads[id]
	if !ok {
		thread, ok = r.ledger.threads[id]
	}
	return ok && !thread.Closed
}

func (r *round) unjudged(link string) bool { return r.view.Unjudged || r.view.Links[link].Unjudged }

// result puts the change in an order that does not depend on maps.
func (r *round) result() Change {
	c := r.change
	forgotten := map[ID]bool{}
	for _, in := range slices.SortedFunc(maps.Values(r.edited), func(a, b *Incident) int {
		return cmp.Or(cmp.Compare(a.Finding.ID, b.Finding.ID), a.Since.Compare(b.Since))
	}) {
		if !in.Ended.IsZero() && in.Thread == "" && passing(&in.Finding) {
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
