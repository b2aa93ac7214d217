package incident

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

// closeThreads ends each thread whose last incident has ended.
func (r *round) closeThreads() {
	ended := map[ThreadID][]*Incident{}
	for _, in := range r.edited {
		if in.State != Open && in.Thread != "" {
			ended[in.Thread] = append(ended[in.Thread], in)
		}
	}
	if len(ended)+len(r.ledger.ended) == 0 {
		return
	}
	// A successor of the same cause keeps a thread open while it waits to alert.
	busy, awaited := map[ThreadID]bool{}, map[cause]bool{}
	for in := range r.all() {
		switch {
		case in.State != Open:
		case in.Thread != "":
			busy[in.Thread] = true
		case untold(in):
			awaited[causeOf(in)] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.ledger.threads)) {
		if busy[id] {
			continue
		}
		members := slices.Concat(r.ledger.ended[id], ended[id])
		if slices.ContainsFunc(members, func(in *Incident) bool { return awaited[causeOf(in)] }) {
			continue
		}
		thread := r.ledger.threads[id]
		thread.Closed = true
		if repaired, dropped := outcomes(members); len(repaired) > 0 {
			thread.ToldAt = r.now
			r.send(id, r.ending(repaired, dropped))
		}
		r.threads[id] = thread
	}
}

// outcomes takes the last incident of each finding, and returns the repaired
// ones, worst first, and the number of the others.
func outcomes(members []*Incident) (repaired []*Incident, dropped int) {
	slices.SortFunc(members, func(a, b *Incident) int { return b.Since.Compare(a.Since) })
	seen := map[diff.ID]bool{}
	for _, in := range members {
		switch {
		case seen[in.Finding.ID]:
		case in.State == Repaired:
			repaired = append(repaired, in)
		default:
			dropped++
		}
		seen[in.Finding.ID] = true
	}
	slices.SortFunc(repaired, order)
	return repaired, dropped
}

// ending claims no more than is known: the findings are gone.
func (r *round) ending(repaired []*Incident, dropped int) notify.Message {
	m := r.message(notify.Resolved, repaired)
	lead := &repaired[0].Finding
	subject := lead.Object.String() + andMore(len(repaired)-1)
	others, sameObject := r.remaining(repaired)
	switch {
	case repaired[0].Blind:
		m.Headline = lead.Link + " can be checked again"
	case sameObject:
		m.Headline = fmt.Sprintf("%s: %s is gone from %s, but another finding stands there", lead.Link, lead.Rule, subject)
	case !onTable(lead):
		m.Headline = fmt.Sprintf("%s: %s is gone%s", lead.Link, lead.Rule, andMore(len(repaired)-1))
	case slices.Contains([]diff.RuleName{"row-conflict", "unexplained-halt", "sync-failing"}, lead.Rule): // the catalogs never differed
		m.Headline = fmt.Sprintf("%s: %s is gone from %s", lead.Link, lead.Rule, subject)
	case lead.Impact == diff.Open:
		m.Headline = lead.Link + ": nothing is in doubt any longer on " + subject
	default:
		m.Headline = lead.Link + ": the catalogs agree again on " + subject
	}
	if dropped > 0 {
		m.Headline += "; " + count(dropped, "finding") + " left unrepaired and no longer watched"
	}
	if others > 0 {
		m.Facts = append(m.Facts, notify.Fact{Label: "Still on this link", Value: count(others, "other finding")})
	}
	if lead.Impact.Trouble() {
		m.Rerun = rerun(repaired)
		m.Hint = "This is no proof that rows have crossed. Repeat the write, and read it back on the subscriber."
	}
	return m
}

// remaining counts the open incidents on the link of the repaired ones, and
// says whether trouble remains on one of their objects, or has taken their place
// on their table: a missing column is not reported once its table is missing.
func (r *round) remaining(repaired []*Incident) (others int, sameObject bool) {
	objects, endings := map[diff.Object]bool{}, map[place]time.Time{}
	for _, in := range repaired {
		objects[in.Finding.Object] = true
		if in.Finding.Object.Schema != "" {
			endings[placeOf(&in.Finding)] = in.Ended
		}
	}
	for in := range r.all() {
		if f := &in.Finding; in.State == Open && f.Link == repaired[0].Finding.Link {
			others++
			sameObject = sameObject || f.Impact.Trouble() && (objects[f.Object] || in.Since.Equal(endings[placeOf(f)]))
		}
	}
	return others, sameObject
}
