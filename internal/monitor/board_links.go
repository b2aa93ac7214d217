package monitor

import (
	"cmp"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
)

// statusLinks copies the outcome's links. Of the findings that matter it takes
// only those that incidents see, so that the board cries wolf no more than they do.
func (l *loop) statusLinks() []status.Link {
	confirmed := make(map[diff.ID]bool, len(l.view.Findings))
	for i := range l.view.Findings {
		confirmed[l.view.Findings[i].ID] = true
	}
	var links []status.Link
	for _, link := range l.outcome.reportLinks() {
		s := status.Link{Link: link, From: identity(l.pub.snap, link.Publisher), To: identity(l.sub.snap, link.Subscriber)}
		if s.From == s.To && link.Publisher.Address != link.Subscriber.Address {
			s.To = link.Subscriber.Address // a physical copy of its publisher
		}
		s.Findings = slices.DeleteFunc(slices.Clone(link.Findings), func(f diff.Finding) bool { return f.Impact != diff.Compatible && !confirmed[f.ID] })
		s.Link.Findings, s.Pending = s.Findings, link.Judged && l.outcome.held.pending
		if judged := l.outcome.linkNamed(link.Name); judged != nil && judged.Reader != nil {
			s.TableStates = map[catalog.SyncState]int{}
			for _, table := range judged.Reader.Tables {
				s.TableStates[table.State]++
			}
		}
		links = append(links, s)
	}
	return links
}

// withReadings returns a copy of the links with the latest readings of their subscriptions and streams.
func (l *loop) withReadings(links []status.Link) []status.Link {
	links = slices.Clone(links)
	for i := range links {
		link := &links[i]
		link.Health = nil
		link.Streaming, link.OwnWAL = l.ownStream(link.Name)
		judged, v := l.outcome.linkNamed(link.Name), l.vitals[link.Name]
		if judged == nil || judged.Health == nil || v == nil {
			continue
		}
		link.Health = new(*judged.Health)
		if counts := v.health.Reading.Subscriber; counts.Counted {
			link.ApplyErrors, link.SyncErrors = new(counts.ApplyErrors), new(counts.SyncErrors)
		}
	}
	return links
}

func (o *Outcome) linkNamed(name string) *Link {
	for i := range o.Links {
		if o.Links[i].Title() == name {
			return &o.Links[i]
		}
	}
	return nil
}

// identity names a database by its cluster where that is known, as a server has many addresses.
func identity(snap *catalog.Snapshot, reached report.Database) string {
	if snap == nil {
		return reached.Address
	}
	return cmp.Or(snap.Server.SystemID, snap.Server.Address) + "/" + snap.Server.Database
}
