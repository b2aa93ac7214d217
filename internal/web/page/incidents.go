package page

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pagelink"
)

const incidentsPerPage = 50

// incidentRow is an incident in a list.
type incidentRow struct {
	*incident.Incident
	// Accepted is set while an ack of its finding holds.
	Accepted bool
}

// Badge is a quiet one while the finding is acknowledged.
func (in incidentRow) Badge() badge {
	if in.Accepted {
		return badge{quiet, "acknowledged"}
	}
	return incidentBadge(in.Incident)
}

// Address is that of the incident's view.
func (in incidentRow) Address() string { return pagelink.Relative.Incident(string(in.ID)) }

// LinkAddress is that of its link's view.
func (in incidentRow) LinkAddress() string { return pagelink.Relative.Link(in.Pair, in.Finding.Link) }

func (r request) row(in *incident.Incident, acks incident.Acks) incidentRow {
	return incidentRow{in, in.Ended.IsZero() && !in.State.Final() && acks.Holds(in.Finding, r.now)}
}

type incidentList struct {
	Headline, Pair string
	Final          int
	Rows           []incidentRow
	Pager          pager
}

func (s *site) incidents(ctx context.Context, r request) (view, error) {
	pages, err := newPager("incidents", r.query, incidentsPerPage)
	if err != nil {
		return view{}, err
	}
	list := incidentList{Pair: r.query.Get("pair")}
	incidents, err := s.Store.BrowseIncidents(ctx, pages.window(list.Pair))
	if err != nil {
		return view{}, err
	}
	waiting, final, err := s.Store.CountIncidents(ctx, list.Pair)
	if err != nil {
		return view{}, err
	}
	acks, err := s.acks(ctx)
	if err != nil {
		return view{}, err
	}
	for i := range fit(&pages, incidents) {
		list.Rows = append(list.Rows, r.row(&incidents[i], acks))
	}
	list.Headline, list.Final, list.Pager = "No incident waits for a repair or a proof", final, pages
	if waiting > 0 {
		list.Headline = fmt.Sprintf("%s for a repair or a proof", english.Plural(waiting, "incident waits", "incidents wait"))
	}
	return view{"incidents", "incidents", list.Headline, list}, nil
}
