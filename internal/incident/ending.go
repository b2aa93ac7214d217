package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

// latest takes the last incident of each finding, and returns those that were
// not dropped, worst first, and the number of the others.
func latest(members []*Incident) (kept []*Incident, dropped int) {
	members = slices.SortedFunc(slices.Values(members), func(a, b *Incident) int { return b.Since.Compare(a.Since) })
	seen := map[diff.ID]bool{}
	for _, in := range members {
		switch {
		case seen[in.Finding.ID]:
		case in.State != Dropped:
			kept = append(kept, in)
		default:
			dropped++
		}
		seen[in.Finding.ID] = true
	}
	slices.SortFunc(kept, order)
	return kept, dropped
}

// closing is a thread's last message. It says "verified" only if the oracle has
// left nothing to take on trust.
func (r *round) closing(closed []*Incident, dropped int) notify.Message {
	proven, byHand, undone := closedAs(closed, Proven), closedAs(closed, ByHand), closedAs(closed, Undone)
	m := r.message(notify.Resolved, closed)
	switch {
	case len(byHand) > 0:
		m.Headline = closedByHand(byHand)
	case len(proven) > 0:
		m.Kind = notify.Verified
		m.Headline = fmt.Sprintf("%s: the repair of %s holds (%s)", m.Link, subject(proven), weakest(proven).Words())
	case len(undone) > 0:
		m.Headline = fmt.Sprintf("%s: the publisher's change to %s was undone, which leaves nothing to prove", m.Link, subject(undone))
	default:
		return r.ending(notify.Resolved, closed, dropped)
	}
	m.Headline += unwatched(dropped)
	others, _ := r.remaining(closed)
	m.Facts = slices.Concat(closureFacts(closed), m.Facts, stillOnLink(others))
	m.Hint = "The record: schemalag incidents show " + string(slices.Concat(byHand, proven, undone)[0].ID)
	return m
}

func closedAs(group []*Incident, how How) []*Incident {
	return those(group, func(in *Incident) bool { return in.Closure != nil && in.Closure.How == how })
}

func closedByHand(group []*Incident) string {
	return fmt.Sprintf("%s: %s was closed by %s, without proof", group[0].Finding.Link, subject(group), cmp.Or(group[0].Closure.By, "hand"))
}

func weakest(proven []*Incident) Grade {
	if slices.ContainsFunc(proven, func(in *Incident) bool { return in.Proof.Grade != ProvenByOrigin }) {
		return RowMatches
	}
	return ProvenByOrigin
}

// closureFacts gives the first reason and the first proof.
func closureFacts(closed []*Incident) []notify.Fact {
	var facts []notify.Fact
	if byHand := closedAs(closed, ByHand); len(byHand) > 0 {
		facts = append(facts, notify.Fact{Label: "Reason", Value: byHand[0].Closure.Reason})
		if standing := those(byHand, func(in *Incident) bool { return in.RepairedAt.IsZero() }); len(standing) > 0 {
			facts = append(facts, notify.Fact{Label: "Not repaired", Value: count(len(standing), "finding")})
		}
	}
	if proven := closedAs(closed, Proven); len(proven) > 0 {
		proof := proven[0].Proof
		facts = append(facts, notify.Fact{Label: "Grade", Value: weakest(proven).Words()}, notify.Fact{Label: "Proof", Value: proof.Detail})
		facts = append(facts, factsOf(proof.Transaction)...)
	}
	return facts
}

func subject(group []*Incident) string {
	return group[0].Finding.Object.String() + andMore(len(group)-1)
}

func unwatched(dropped int) string {
	if dropped == 0 {
		return ""
	}
	return "; " + count(dropped, "finding") + " left unrepaired and no longer watched"
}

func stillOnLink(others int) []notify.Fact {
	if others == 0 {
		return nil
	}
	return []notify.Fact{{Label: "Still on this link", Value: count(others, "other finding")}}
}

// ending claims no more than is known: the findings are gone.
func (r *round) ending(kind notify.Kind, repaired []*Incident, dropped int) notify.Message {
	m := r.message(kind, repaired)
	lead := &repaired[0].Finding
	subject := subject(repaired)
	others, sameObject := r.remaining(repaired)
	var onPromised string
	if onTable(lead) { // otherwise the object is the contract's id
		onPromised = " on " + subject
	}
	switch {
	case repaired[0].Blind:
		m.Headline = lead.Link + " can be checked again"
	case lead.Rule == unregistered:
		m.Headline = lead.Link + ": the publisher and the registry agree again on " + subject
	case sameObject:
		m.Headline = fmt.Sprintf("%s: %s is gone from %s, but another finding stands there", lead.Link, lead.Rule, subject)
	case repaired[0].Kept():
		m.Headline = fmt.Sprintf("%s: contract %s holds again%s", lead.Link, lead.Promise.Title(), onPromised)
	case lead.Promise != nil && lead.Impact.Trouble():
		m.Headline = fmt.Sprintf("%s: %s %s no longer promises what was broken%s", lead.Link, lead.Promise.Title(), lead.Promise.Version, onPromised)
	case !onTable(lead):
		m.Headline = fmt.Sprintf("%s: %s is gone%s", lead.Link, lead.Rule, andMore(len(repaired)-1))
	case slices.Contains([]diff.RuleName{"row-conflict", "unexplained-halt", "sync-failing"}, lead.Rule): // the catalogs never differed
		m.Headline = fmt.Sprintf("%s: %s is gone from %s", lead.Link, lead.Rule, subject)
	case lead.Impact.Trouble() && ofRows(lead):
		m.Headline = lead.Link + ": the rows agree again on " + subject
	case lead.Impact == diff.Open:
		m.Headline = lead.Link + ": nothing is in doubt any longer on " + subject
	default:
		m.Headline = lead.Link + ": the catalogs agree again on " + subject
	}
	m.Headline += unwatched(dropped)
	m.Facts = append(m.Facts, stillOnLink(others)...)
	if kind == notify.Repaired {
		m.Rerun = rerun(repaired)
		m.Hint = "This is no proof that rows have crossed. A message follows once a write has; schemalag verify asks now."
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
		if f := &in.Finding; in.stands() && f.Link == repaired[0].Finding.Link {
			others++
			sameObject = sameObject || f.Impact.Trouble() && (objects[f.Object] || in.Since.Equal(endings[placeOf(f)]))
		}
	}
	return others, sameObject
}
