package incident

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/notify"
)

// proofPatience is how long a thread's first proof waits for the others.
const proofPatience = time.Minute

// Heard is how much of an incident's course its thread knows. Commands change
// incidents and send nothing: the daemon tells the difference.
type Heard struct {
	Containments int  `json:"containments,omitempty"`
	Lost         bool `json:"lost,omitempty"`
	// State is Repaired or Closed, once that was said.
	State State `json:"state,omitempty"`
}

// tellProgress says in each thread what has become of its incidents.
func (r *round) tellProgress() {
	var lost []*Incident
	for in := range r.all() {
		if in.Lost() && !in.Heard.Lost && !in.State.Final() {
			lost = append(lost, in)
		}
	}
	r.tellLost(lost)
	moved := map[ThreadID][]*Incident{}
	for in := range r.all() {
		if (!in.stands() || len(in.Containments) > in.Heard.Containments) && r.open(in.Thread) {
			moved[in.Thread] = nil
		}
	}
	if len(moved) == 0 {
		return
	}
	// A successor of the same cause keeps a thread busy while it waits to alert.
	awaited := map[cause]bool{}
	for in := range r.all() {
		if members, ok := moved[in.Thread]; ok {
			moved[in.Thread] = append(members, in)
		} else if in.Thread == "" && in.stands() && untold(in) {
			awaited[causeOf(in)] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(moved)) {
		members := moved[id]
		r.tellContained(id, members)
		r.tellOutcome(id, members, slices.ContainsFunc(members, func(in *Incident) bool {
			return in.Ended.IsZero() && (in.Closure == nil || in.Closure.How != ByHand) || awaited[causeOf(in)]
		}))
	}
}

// tellLost alerts, whatever was digested or accepted before.
func (r *round) tellLost(lost []*Incident) {
	for _, group := range gather(those(lost, func(in *Incident) bool { return !r.open(in.Thread) }), linkOf) {
		for _, in := range group {
			r.edit(in).Thread = ThreadID(newID(r.now, "lost", string(group[0].ID)))
		}
	}
	for i, in := range lost {
		lost[i] = r.edit(in)
		lost[i].Heard.Lost = true
		r.event(in, Alerted, "rows were lost")
	}
	for _, group := range gather(lost, threadOf) {
		m, proof := r.message(notify.Alert, group), group[0].Proof
		m.Headline = fmt.Sprintf("%s lost changes to %s: the repair failed its proof", m.Link, subject(group))
		for i, in := range group {
			m.Items[i].Impact, m.Items[i].Status, m.Items[i].Consequence = "diverges", "reproduced", in.Proof.Lost
		}
		m.Facts = append(factsOf(proof.Transaction), m.Facts...)
		m.Hint = "schemalag verify says what is missing, and schemalag repair --rows mends it."
		r.say(group[0].Thread, m)
	}
}

func (r *round) tellContained(id ThreadID, members []*Incident) {
	group := those(members, func(in *Incident) bool { return len(in.Containments) > in.Heard.Containments })
	for _, in := range group {
		r.edit(in).Heard.Containments = len(in.Containments)
	}
	if group = those(group, (*Incident).stands); len(group) == 0 {
		return
	}
	m, last := r.message(notify.Contained, group), group[0].Containments[len(group[0].Containments)-1]
	m.Headline = m.Link + ": " + subject(group)
	m.Facts = append([]notify.Fact{{Label: "Done", Value: last.Note}, {Label: "By", Value: last.By}}, m.Facts...)
	m.Hint = "The incident stands until it is repaired and proven. schemalag repair prints the plan."
	r.say(id, m)
}

// tellOutcome closes a thread whose incidents are all final, or says how far it is.
func (r *round) tellOutcome(id ThreadID, members []*Incident, busy bool) {
	if !busy && !slices.ContainsFunc(members, func(in *Incident) bool { return !in.State.Final() }) {
		if closed, dropped := latest(members); len(closed) > 0 {
			r.say(id, r.closing(closed, dropped))
		}
		r.threads[id] = Thread{ID: id, Link: members[0].Finding.Link, ToldAt: r.now, Closed: true}
		return
	}
	unheard := func(in *Incident) bool { return in.Heard.State != in.State }
	if repaired := those(members, func(in *Incident) bool { return in.State == Repaired && unheard(in) }); !busy && len(repaired) > 0 {
		r.hear(repaired)
		if !slices.ContainsFunc(members, func(in *Incident) bool { return in.State == Repaired && in.Lost() }) {
			gone, _ := latest(repaired)
			_, dropped := latest(members)
			r.say(id, r.ending(notify.Repaired, gone, dropped))
		}
	}
	if byHand := those(closedAs(members, ByHand), unheard); len(byHand) > 0 {
		r.sayPartly(id, members, byHand, closedByHand(byHand))
	}
	// One write may prove many findings, and some may wait for theirs for good. So
	// a thread hears once that proofs have begun, and then when all are in.
	proven := closedAs(members, Proven)
	if !busy && len(those(proven, unheard)) == len(proven) &&
		slices.ContainsFunc(proven, func(in *Incident) bool { return r.now.Sub(in.Closure.At) >= proofPatience }) {
		r.sayPartly(id, members, proven, fmt.Sprintf("%s: %s verified (%s)", proven[0].Finding.Link, subject(proven), weakest(proven).Words()))
	}
}

func (r *round) sayPartly(id ThreadID, members, closed []*Incident, headline string) {
	r.hear(closed)
	m := r.message(notify.Progress, closed)
	left := those(members, func(in *Incident) bool { return !in.State.Final() })
	m.Headline = headline
	m.Facts = slices.Concat(closureFacts(closed), []notify.Fact{{Label: "Not closed yet", Value: count(len(left), "finding")}}, m.Facts)
	r.say(id, m)
}

func (r *round) hear(group []*Incident) {
	for _, in := range group {
		r.edit(in).Heard.State = in.State
	}
}

// those returns the incidents that match, worst first.
func those(group []*Incident, match func(*Incident) bool) []*Incident {
	var found []*Incident
	for _, in := range group {
		if match(in) {
			found = append(found, in)
		}
	}
	slices.SortFunc(found, order)
	return found
}
