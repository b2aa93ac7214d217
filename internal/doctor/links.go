package doctor

import (
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
)

// checkLinks asks whether check would find something to judge, by the matching
// that check uses. Of one side alone, it asks whether that has its half.
func checkLinks(pair config.Pair, publisher, subscriber *exam) {
	wanted := pair.Publications
	switch {
	case publisher.snapshot != nil && subscriber.snapshot != nil:
		links, doubts := diff.Match(diff.Pair{
			Name: pair.Name, Publisher: publisher.snapshot, Subscriber: subscriber.snapshot,
			Subscription: pair.Subscription, Publications: pair.Publications,
		})
		wanted = subscriber.links(links)
		checkRows(pair, links, publisher, subscriber)
		for _, doubt := range doubts {
			switch {
			case doubt.Rule == "sides-swapped":
				publisher.note(Sides, Problem, "%s %s", doubt.Message, doubt.Probe)
				return
			case len(links) == 0:
				subscriber.note(Subscription, Problem, "%s %s", doubt.Message, doubt.Probe)
			default:
				subscriber.note(Subscription, Unknown, "%s %s", doubt.Message, doubt.Probe)
			}
		}
	case subscriber.snapshot != nil:
		subscriber.subscriptions(pair)
	}
	if publisher.snapshot != nil {
		publisher.publications(wanted)
	}
}

// links notes each link, and returns the publications that they read.
func (e *exam) links(links []diff.Link) (publications []string) {
	for _, link := range links {
		publications = append(publications, link.Sends()...)
		switch {
		case link.Reader == nil:
			e.note(Subscription, OK, "There is none yet; the link is planned.")
		case link.Slot() == nil:
			e.note(Subscription, Advice, "%s has no slot on this publisher, and is matched by name alone. schemalag check says what follows.", ident.Quote(link.Title()))
		default:
			e.note(Subscription, OK, "%s has its slot on the publisher.", ident.Quote(link.Title()))
		}
	}
	return publications
}

func (e *exam) subscriptions(pair config.Pair) {
	var names []string
	for _, s := range e.snapshot.Subscriptions {
		names = append(names, s.Name)
	}
	switch {
	case pair.Subscription != "" && !slices.Contains(names, pair.Subscription):
		e.note(Subscription, Problem, "There is no subscription %s in this database.", ident.Quote(pair.Subscription))
	case len(names) > 0:
		e.note(Subscription, OK, "Found %s.", ident.List(names))
	case len(pair.Publications) > 0:
		e.note(Subscription, OK, "There is none yet; the link is planned.")
	case len(e.snapshot.Publications) > 0:
		e.note(Sides, Problem, "This database has publications and no subscription. Is it the publisher?")
	default:
		e.note(Subscription, Problem, "There is no subscription in this database. For a link that does not exist yet, pass --publication.")
	}
}

func (e *exam) publications(wanted []string) {
	var names []string
	for _, p := range e.snapshot.Publications {
		names = append(names, p.Name)
	}
	wanted = slices.Compact(slices.Sorted(slices.Values(wanted)))
	missing := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(names, name) })
	switch {
	case len(missing) > 0:
		check := e.note(Publication, Problem, "There is no publication %s in this database.", ident.List(missing))
		for _, name := range missing {
			check.Fix = append(check.Fix, "CREATE PUBLICATION "+ident.Quote(name)+";")
		}
		check.Fix = append(check.Fix, "-- Then add its tables with ALTER PUBLICATION … ADD TABLE.")
	case len(wanted) > 0:
		e.note(Publication, OK, "Found %s.", ident.List(wanted))
	case len(names) > 0:
		e.note(Publication, OK, "Found %s.", ident.List(names))
	case len(e.snapshot.Subscriptions) > 0:
		e.note(Sides, Problem, "This database has subscriptions and no publication. Is it the subscriber?")
	default:
		e.note(Publication, Problem, "There is no publication in this database. Does the connection string name the right one?")
	}
}
