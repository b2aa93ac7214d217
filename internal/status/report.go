package status

import (
	"fmt"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/report"
)

// Report gathers pairs as check does its outcomes, with the acks that hold now.
// The links of a stale pair keep their findings but count as not judged, and a
// pair with no result yet is one such link, under its own name.
func Report(pairs []Pair, acks incident.Acks, now time.Time) report.Report {
	r := report.Report{Time: now, Acks: map[diff.ID]report.Ack{}}
	for _, p := range pairs {
		if doubt := p.doubt(now); doubt != "" {
			r.Notes = append(r.Notes, doubt)
		}
		r.Notes = append(r.Notes, p.Notes...)
		if len(p.Links) == 0 {
			r.Links = append(r.Links, report.Link{Name: p.Name, Pair: p.Name})
		}
		for _, link := range p.Links {
			l := link.Link
			l.Findings = link.Findings
			if p.Stale(now) {
				l.Judged, l.Health = false, nil
			}
			r.Links = append(r.Links, l)
			for _, f := range l.Findings {
				if ack := acks[f.ID]; acks.Holds(f, now) {
					r.Acks[f.ID] = report.Ack{Reason: ack.Reason, By: ack.By, Until: ack.Expires}
				}
			}
		}
	}
	return r
}

// doubt says why there is no current result, if there is none.
func (p Pair) doubt(now time.Time) string {
	switch {
	case p.At.IsZero():
		return fmt.Sprintf("No daemon has checked %s yet.", p.Name)
	case p.Stale(now):
		return fmt.Sprintf("No daemon has checked %s since %s UTC.", p.Name, p.At.UTC().Format(time.DateTime))
	case len(p.Links) == 0:
		return fmt.Sprintf("The first check of %s has not ended yet.", p.Name)
	}
	return ""
}
