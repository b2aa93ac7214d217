package monitor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/notify"
)

// Report gathers outcomes, with the acks that hold at that time.
func Report(outcomes []Outcome, acks incident.Acks, now time.Time) report.Report {
	r := report.Report{Time: now, Acks: map[diff.ID]report.Ack{}}
	judged, registered, found := map[string]bool{}, map[string]bool{}, map[diff.ID]bool{}
	for _, out := range outcomes {
		r.Contracts = r.Contracts || out.held.alone
		r.Links, r.Notes = append(r.Links, out.reportLinks()...), append(r.Notes, out.Notes...)
		for _, link := range out.Links {
			judged[link.Title()], registered[link.Title()] = out.Pair.Filter.IsZero() && !out.held.alone, out.Pair.Registry != ""
		}
		for _, f := range out.All() {
			found[f.ID] = true
			if ack := acks[f.ID]; acks.Holds(f, now) {
				r.Acks[f.ID] = report.Ack{Reason: ack.Reason, By: ack.By, Until: ack.Expires}
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(acks)) {
		if ack := acks[id]; judged[ack.Link] && !ack.Rule.OfContract() &&
			(registered[ack.Link] || ack.Rule != "unregistered-table") && !found[id] && !ack.Expired(now) {
			r.Notes = append(r.Notes, fmt.Sprintf("The ack of %s on %s matches no finding here. To remove it: schemalag ack --remove %s", ack.Rule, ack.Object, id))
		}
	}
	return r
}

func (o Outcome) reportLinks() []report.Link {
	base := report.Link{
		Pair: o.Pair.Name, Publisher: database(o.Publisher, o.Pair.Publisher), Subscriber: database(o.Subscriber, o.Pair.Subscriber),
	}
	var links []report.Link
	for _, link := range o.Links {
		l := base
		l.Name, l.Tables, l.Planned, l.Judged, l.Findings = link.Title(), link.Tables, link.Reader == nil, true, link.Findings
		if l.Health = link.Health; link.RowsCompared {
			l.Rows = report.CoverageOf(link.Rows)
		}
		links = append(links, l)
	}
	if o.held.alone && len(links) == 0 {
		links = append(links, base)
		links[0].Name, links[0].Judged = o.Pair.Name, true
	}
	if len(links) > 0 {
		links[0].Promises = o.held.count
	}
	for _, f := range o.Findings {
		i := slices.IndexFunc(links, func(l report.Link) bool { return l.Name == f.Link })
		if i < 0 {
			i, links = len(links), append(links, base)
			links[i].Name = f.Link
		}
		links[i].Findings = append(links[i].Findings, f)
	}
	return links
}

func database(snap *catalog.Snapshot, address dsn.DSN) report.Database {
	switch {
	case snap != nil:
		return report.DatabaseOf(snap.Server)
	case address.IsZero():
		return report.Database{}
	}
	return report.Database{Address: address.Short()}
}

// View is the outcome as incidents see it.
func (o Outcome) View() incident.View { return o.view() }

func (o Outcome) view() incident.View {
	return incident.View{
		Links: o.viewLinks(), Unjudged: len(o.Links) == 0, Filter: o.Pair.Filter, Registry: o.Pair.Registry != "",
		Publisher: o.Publisher, Subscriber: o.Subscriber,
		Contracts: o.viewContracts(),
		Dropped: func(link string) bool {
			return !strings.HasSuffix(link, " (planned)") && o.Subscriber.Subscription(link) == nil
		},
		Findings: slices.DeleteFunc(o.All(), func(f diff.Finding) bool { return f.Impact == diff.Compatible || f.Promise != nil && o.held.private }),
	}
}

func (o Outcome) viewLinks() map[string]incident.Link {
	links := map[string]incident.Link{}
	for _, link := range o.reportLinks() {
		l := incident.Link{Route: link.Publisher.Address + " → " + link.Subscriber.Address, Unjudged: !link.Judged}
		if link.Stuck() {
			l.Facts = []notify.Fact{{Label: "Retained WAL", Value: link.Health.WAL()}}
		}
		links[link.Name] = l
	}
	for _, link := range o.Links {
		l := links[link.Title()]
		l.Of, l.Planned = link.Link, link.Reader == nil
		links[link.Title()] = l
	}
	return links
}
