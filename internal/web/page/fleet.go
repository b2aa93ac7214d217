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

// fleet is all links at one moment.
type fleet struct {
	report report.Report
	acks   incident.Acks
	// stateErr is set where the acks could not be read. The board needs no state, so the links are still known.
	stateErr error
	// links are in order, the worst first.
	links []*link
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
	return f, nil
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

// Badge is never a clean one for a link that was not judged.
func (l *link) Badge() badge {
	switch {
	case len(l.Active) > 0:
		return findingBadge(&l.Lead)
	case l.Stale:
		return badge{unknown, "not watched"}
	case !l.Judged:
		return badge{unknown, "not checked"}
	case len(l.Acked) > 0:
		return badge{quiet, "acknowledged"}
	case l.Tables == 0:
		return badge{quiet, "no tables"}
	}
	return findingBadge(&l.Lead)
}

// Since is when the trouble that speaks for the link began, or zero.
func (l *link) Since() time.Time { return l.Of.Since[l.Lead.ID] }

// Incident returns the address of the incident of one of its findings.
func (l *link) Incident(finding diff.ID) string {
	return pagelink.Relative.View("incident", url.Values{"pair": {l.Pair}, "finding": {string(finding)}})
}
