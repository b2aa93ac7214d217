package page

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
)

// maxUnproven is how many repaired incidents are looked through for lost rows.
const maxUnproven = 500

// fleet is all links at one moment.
type fleet struct {
	report report.Report
	acks   incident.Acks
	// stateErr is set where the state could not be read. The board needs no state, so the links are still known.
	stateErr error
	// links are in order, the worst first.
	links []*link
	// unproven has the incidents that wait for a proof, and first those that have lost rows, which lost counts.
	unproven []incidentRow
	lost     int
}

// link is one link with all that is known of it.
type link struct {
	report.Standing
	// Live has its readings. It is zero for a pair that has no result yet.
	Live status.Link
	// Of is its pair.
	Of *status.Pair
	// Stale is set where no daemon vouches for it.
	Stale bool
	// Lost counts its incidents in which rows never arrived. No finding shows those.
	Lost int
	// Upstream is a halted link that feeds it, directly or not.
	Upstream *link
}

type linkKey struct{ pair, name string }

func (s *site) fleet(ctx context.Context, now time.Time) (*fleet, error) {
	pairs, err := s.Pairs(ctx)
	if err != nil {
		return nil, err
	}
	acks, stateErr := s.acks(ctx)
	byName, live := map[string]*status.Pair{}, map[linkKey]status.Link{}
	for i, p := range pairs {
		byName[p.Name] = &pairs[i]
		for _, l := range p.Links {
			live[linkKey{p.Name, l.Name}] = l
		}
	}
	f := &fleet{report: status.Report(pairs, acks, now), acks: acks, stateErr: stateErr}
	for _, standing := range f.report.Standings() {
		pair := byName[standing.Pair]
		f.links = append(f.links, &link{Standing: standing, Live: live[linkKey{pair.Name, standing.Name}], Of: pair, Stale: pair.Stale(now)})
	}
	if stateErr == nil {
		var repaired []incident.Incident
		repaired, f.stateErr = s.Store.BrowseUnproven(ctx, maxUnproven)
		f.await(repaired)
	}
	slices.SortStableFunc(f.links, func(a, b *link) int { return a.rank() - b.rank() })
	return f, nil
}

// await takes in the incidents that wait for a proof, and marks the links that have lost rows.
func (f *fleet) await(repaired []incident.Incident) {
	for i := range repaired {
		in := &repaired[i]
		if !in.Lost() {
			f.unproven = append(f.unproven, incidentRow{Incident: in})
			continue
		}
		f.unproven = slices.Insert(f.unproven, f.lost, incidentRow{Incident: in})
		f.lost++
		if l := f.find(in.Pair, in.Finding.Link); l != nil {
			l.Code, l.Lost = report.Critical, l.Lost+1
		}
	}
}

// rank refines the report's order: lost rows count as failing, and what is only acknowledged comes before what is well.
func (l *link) rank() int {
	switch {
	case l.Code == report.Critical:
		return 0
	case l.Code != report.OK:
		return 1
	case len(l.Acked) > 0:
		return 2
	}
	return 3
}

func lostRemark(incidents int) string {
	if incidents == 0 {
		return ""
	}
	return "; rows were lost in " + count(incidents, "incident")
}

func (s *site) acks(ctx context.Context) (incident.Acks, error) {
	if s.Acks != nil {
		return s.Acks()
	}
	return s.Store.Acks(ctx)
}

// find returns nil if the pair has no such link.
func (f *fleet) find(pair, name string) *link {
	if i := slices.IndexFunc(f.links, func(l *link) bool { return l.Pair == pair && l.Name == name }); i >= 0 {
		return f.links[i]
	}
	return nil
}

// Address is that of the link's view.
func (l *link) Address() string { return pagelink.Relative.Link(l.Pair, l.Name) }

// Badge is never a clean one for a link that was not wholly checked.
func (l *link) Badge() badge {
	switch {
	case l.Lost > 0 && findingBadge(&l.Lead).Tone != critical:
		return badge{critical, "rows lost"}
	case len(l.Active) > 0:
		return findingBadge(&l.Lead)
	case l.Stale:
		return badge{unknown, "not watched"}
	case !l.Checked():
		return badge{unknown, "not checked"}
	case len(l.Acked) > 0:
		return badge{quiet, "acknowledged"}
	case l.Tables == 0:
		return badge{quiet, "no tables"}
	}
	return findingBadge(&l.Lead)
}

// Meaning is the rest of a sentence that begins with its name.
func (l *link) Meaning() string { return l.Consequence + lostRemark(l.Lost) }

// Since is when the trouble that speaks for the link began, or zero.
func (l *link) Since() time.Time { return l.Of.Since[l.Lead.ID] }

// Incident returns the address of the incident of one of its findings.
func (l *link) Incident(finding diff.ID) string {
	return pagelink.Relative.View("incident", url.Values{"pair": {l.Pair}, "finding": {string(finding)}})
}
