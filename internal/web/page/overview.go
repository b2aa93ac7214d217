package page

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/report"
)

const (
	linksPerPage = 100
	// The overview has the first few of these, and their own views the rest.
	fewBranches = 12
	fewUnproven = 10
	fewNotes    = 10
)

type overview struct {
	Tone     tone
	Headline string
	Tally    []tallied
	StateErr error
	// Search and Show are the reader's filters.
	Search string
	Show   tone
	Links  []*link
	Pager  pager

	Unproven                              []incidentRow
	Branches                              []branch
	Notes                                 []string
	MoreUnproven, MoreBranches, MoreNotes int
}

// tallied counts the links of one tone, and leads to them.
type tallied struct {
	Badge   badge
	Count   int
	Address string
	Chosen  bool
}

func (s *site) overview(ctx context.Context, r request) (view, error) {
	pages, err := newPager("", r.query, linksPerPage)
	if err != nil {
		return view{}, err
	}
	f, err := s.fleet(ctx, r.now)
	if err != nil {
		return view{}, err
	}
	o := overview{Tone: unknown, Headline: f.report.Headline() + lostRemark(f.lost), Search: strings.TrimSpace(r.query.Get("q")), Show: tone(r.query.Get("show"))}
	if f.lost > 0 {
		o.Tone = critical
	} else if len(f.links) > 0 {
		o.Tone = tones[f.links[0].Code]
	}
	o.StateErr, o.Tally = f.stateErr, o.tally(f.links)
	o.Links = pageOf(&pages, slices.DeleteFunc(slices.Clone(f.links), o.hides))
	o.Pager = pages
	o.Unproven, o.MoreUnproven = firstOf(f.unproven, fewUnproven)
	o.Branches, o.MoreBranches = firstOf(newGraph(f.links).branches(), fewBranches)
	o.Notes, o.MoreNotes = firstOf(f.report.Notes, fewNotes)
	return view{"overview", "links", o.Tone.Symbol() + " " + o.Headline, o}, nil
}

func (o overview) hides(l *link) bool {
	text := strings.Join([]string{l.Name, l.Pair, l.Publisher.Address, l.Subscriber.Address}, "\n")
	return o.Show != "" && o.Show != tones[l.Code] || !strings.Contains(strings.ToLower(text), strings.ToLower(o.Search))
}

func (o overview) tally(links []*link) (tally []tallied) {
	counts := map[report.Code]int{}
	for _, l := range links {
		counts[l.Code]++
	}
	words := map[report.Code]string{report.Critical: "failing", report.Warning: "at risk", report.Unknown: "not known", report.OK: "OK"}
	for _, code := range []report.Code{report.Critical, report.Warning, report.Unknown, report.OK} {
		if t := tones[code]; counts[code] > 0 {
			tally = append(tally, tallied{badge{t, words[code]}, counts[code], pagelink.Relative.View("", url.Values{"show": {string(t)}}), o.Show == t})
		}
	}
	return tally
}
