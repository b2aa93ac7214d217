package page

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
)

const (
	// maxUnfolded is how many findings are shown one by one. Of more, those that are alike are folded.
	maxUnfolded = 50
	maxFindings = 200
)

type linkView struct {
	*link
	Tone                  tone
	Headline              string
	Open, Accepted, Minor findings
	Unproven              []incidentRow
	Remarks               []string
	StateErr              error
	Periods               []period
	Chart                 chart
	Branches              []branch
	MoreBranches          int
}

// findings are a link's of one standing.
type findings struct {
	Items []finding
	// More counts the items that are left out.
	More int
}

type finding struct {
	report.Item
	Badge badge
	// Incident is an address, or empty for a finding that has none.
	Incident string
}

func (s *site) link(ctx context.Context, r request) (view, error) {
	f, err := s.fleet(ctx, r.now)
	if err != nil {
		return view{}, err
	}
	pair, name := r.query.Get("pair"), r.query.Get("name")
	l := f.find(pair, name)
	switch {
	case l != nil:
	case slices.ContainsFunc(f.links, func(l *link) bool { return l.Pair == pair }):
		// While a side is away, a pair's links are not known by their names.
		return view{}, redirect(pagelink.Relative.View("", url.Values{"q": {pair}}))
	default:
		return view{}, refusal{http.StatusNotFound, fmt.Sprintf("No link %q of the pair %q is known here. It may have left the configuration.", name, pair)}
	}
	v := linkView{link: l, Tone: tones[l.Code], Headline: l.Name + " " + l.Meaning()}
	periods, since, err := periodsOf(r)
	if err != nil {
		return view{}, err
	}
	var samples []status.Sample
	if v.StateErr = f.stateErr; v.StateErr == nil {
		samples, v.StateErr = s.Store.WALSamples(ctx, pair, name, since)
	}
	v.Periods, v.Chart = periods, l.chart(samples, r.now)
	own := slices.DeleteFunc(f.unproven, func(in incidentRow) bool { return in.Pair != pair || in.Finding.Link != name })
	v.Unproven, _ = firstOf(own, fewUnproven)
	v.Open, v.Accepted, v.Minor = f.layOut(l, l.Active), f.layOut(l, l.Acked), f.layOut(l, l.Harmless)
	chain := newGraph(f.links).around(l)
	v.Branches, _ = firstOf(nearest(chain, l), fewBranches)
	v.MoreBranches = len(chain) - len(v.Branches)
	v.Remarks = l.remarks(f.acks, r.now)
	return view{"link", "links", v.Tone.Symbol() + " " + v.Headline, v}, nil
}

// remarks are the notes that a report of this link alone would have.
func (l *link) remarks(acks incident.Acks, now time.Time) []string {
	alone := *l.Of
	if len(alone.Links) > 0 {
		alone.Links = []status.Link{l.Live}
		if l.Stuck() {
			alone.Links[0].Health = nil // the chart says what is retained
		}
	}
	return status.Report([]status.Pair{alone}, acks, now).Remarks()
}

// nearest leaves out the first branches, if the link's own would not be among the first few.
func nearest(branches []branch, l *link) []branch {
	own := slices.IndexFunc(branches, func(b branch) bool { return slices.ContainsFunc(b.Hops, func(h hop) bool { return h.Link == l }) })
	if own >= fewBranches {
		return branches[own-fewBranches/2:]
	}
	return branches
}

func (f *fleet) layOut(l *link, list []diff.Finding) (out findings) {
	var items []report.Item
	items, out.More = firstOf(f.report.Items(list, len(list) <= maxUnfolded), maxFindings)
	for _, item := range items {
		impact := diff.Impact(item.Tag)
		shown := finding{Item: shortened(item), Badge: impactBadge(impact, slices.Contains(item.Details, string(diff.Reproduced)))}
		if _, acked := f.report.Acks[item.Finding]; acked {
			shown.Badge.Tone = quiet
		}
		if item.Finding != "" && impact != diff.Compatible {
			shown.Incident = l.Incident(item.Finding)
		}
		out.Items = append(out.Items, shown)
	}
	return out
}
