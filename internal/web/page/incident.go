package page

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/record"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/summary"
)

// One cause can have thousands of findings, and so a record as many steps and names.
const (
	maxLines  = 100
	maxProse  = 4000
	maxEvents = 100
)

type incidentView struct {
	incidentRow
	Headline string
	Record   record.Record
	Oracle   badge
	// Ack is set while one holds.
	Ack *report.Ack
	// Unwatched is set if it stands, and no daemon vouches for its link.
	Unwatched bool
	// WAL says what the link retains, while it is halted.
	WAL         string
	Projections []projection
	// Parts are the record's, in the words of the commands, by their titles.
	Parts map[string]part
	// Timeline has the latest events, and Earlier counts the rest.
	Timeline []record.Entry
	Earlier  int
}

type part struct {
	Title string
	Items []report.Item
}

func (s *site) incident(ctx context.Context, r request) (view, error) {
	if finding := r.query.Get("finding"); finding != "" {
		return view{}, s.incidentOf(ctx, r.query.Get("pair"), diff.ID(finding))
	}
	in, events, err := s.Store.Incident(ctx, incident.ID(r.query.Get("id")))
	if err != nil {
		return view{}, err
	}
	others, err := s.Store.Contemporaries(ctx, &in)
	if err != nil {
		return view{}, err
	}
	f, err := s.fleet(ctx, r.now)
	if err != nil {
		return view{}, err
	}
	rec := record.Of(&in, events, others)
	v := incidentView{incidentRow: r.row(&in, f.acks), Record: rec, Oracle: oracleBadge(rec.Oracle), Parts: partsOf(rec), Projections: projections(rec, in.Scene)}
	v.Headline = fmt.Sprintf("%s of %s on %s: %s", rec.Rule, rec.Object, rec.Link, v.Badge().Word)
	if in.State == incident.Open || in.State == incident.Contained {
		l := f.find(in.Pair, rec.Link)
		v.Headline, v.Unwatched = rec.Link+" "+summary.Consequence(in.Finding), l == nil || l.Stale
		if l != nil && l.Stuck() {
			v.WAL = l.Health.WAL()
		}
	}
	if ack := f.acks[in.Finding.ID]; v.Accepted {
		v.Ack = &report.Ack{Reason: ack.Reason, By: ack.By, Until: ack.Expires}
	}
	v.Earlier = max(len(rec.Timeline)-maxEvents, 0)
	v.Timeline = rec.Timeline[v.Earlier:]
	return view{"incident", "incidents", v.Badge().Tone.Symbol() + " " + v.Headline, v}, nil
}

// incidentOf leads to a finding's latest incident, or to the pair's list if none is on record yet.
func (s *site) incidentOf(ctx context.Context, pair string, finding diff.ID) error {
	switch id, err := s.Store.LatestIncident(ctx, pair, finding); {
	case errors.Is(err, store.ErrNotFound):
		return redirect(pagelink.Relative.View("incidents", url.Values{"pair": {pair}}))
	case err != nil:
		return err
	default:
		return redirect(pagelink.Relative.Incident(string(id)))
	}
}

func partsOf(rec record.Record) map[string]part {
	rec.Timeline = nil
	parts := map[string]part{}
	for _, section := range report.OutlineOf(report.Record(rec)).Sections {
		p := part{Title: section.Title}
		if _, title, numbered := strings.Cut(section.Title, ": "); numbered {
			p.Title = title
		}
		for _, item := range section.Items {
			p.Items = append(p.Items, shortened(item))
		}
		parts[p.Title] = p
	}
	return parts
}

// shortened cuts an item's long blocks, and says so. It never cuts within a statement.
func shortened(item report.Item) report.Item {
	for i := range item.Blocks {
		b, more := &item.Blocks[i], 0
		if b.Steps, more = firstOf(b.Steps, maxLines); more > 0 {
			b.Steps = append(b.Steps, report.Step{Who: "then", Note: count(more, "more step") + " (schemalag repair prints them)"})
		}
		if b.List, more = firstOf(b.List, maxLines); more > 0 {
			b.List = append(b.List, fmt.Sprintf("and %d more", more))
		}
		if len(b.Text) > maxProse {
			b.Text = strings.ToValidUTF8(b.Text[:maxProse], "") + " …"
		}
	}
	return item
}
