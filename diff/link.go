package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	noSubscription = define(Rule{
		Name: "no-subscription", Impact: Open,
		Summary: "No subscription joins the two databases.",
		Explanation: "A subscription is matched to the publisher by its slot, else by the names of its publications. " +
			"None matched, so nothing was compared. A subscription belongs to one database: a DSN that names " +
			"another database on the right server finds none.",
		Remedy: "Check both DSNs. For a link that does not exist yet, name what it will send with --publication.",
	})
	sidesSwapped = define(Rule{
		Name: "sides-swapped", Impact: Open,
		Summary:     "The publisher and the subscriber were given the wrong way round.",
		Explanation: "The database given as the publisher subscribes to the one given as the subscriber. Nothing was compared.",
		Remedy:      "Exchange the two DSNs.",
	})
	unmatchedSubscription = define(Rule{
		Name: "unmatched-subscription", Impact: Open,
		Summary: "A subscription may or may not belong to this publisher.",
		Explanation: "Its publications exist on this publisher, but its slot does not, or is at positions that are not the " +
			"subscription's. Its connection string is " +
			"hidden from ordinary roles, so it could be reading from another server.",
		Remedy: "Check the publisher's DSN, or choose a subscription with --subscription.",
	})
	noStream = define(Rule{
		Name: "no-stream", Impact: Open,
		Summary: "The daemon was told to watch the stream, and may not.",
		Explanation: "With stream: on, the role needs the REPLICATION right and a connection to the server itself. " +
			"The catalogs are still compared, but a column that comes and goes between two snapshots is not seen.",
		Remedy: "Run schemalag doctor, or set stream to auto.",
	})
	unreachable = define(Rule{
		Name: "unreachable", Impact: Open,
		Summary:     "One side could not be read.",
		Explanation: "With no snapshot of that side, nothing is known about the link. It may be healthy or not.",
		Remedy:      "Run schemalag doctor.",
	})
)

// Pair is two databases, and what is known of them from before.
type Pair struct {
	// Name stands for the link in findings that are made before one is found.
	Name                  string
	Publisher, Subscriber *catalog.Snapshot
	// Subscription, if set, is the only one to look at.
	Subscription string
	// Publications are what a link would send if there is no subscription yet.
	Publications []string
	// Include, if set, chooses the tables to judge.
	Include func(catalog.Name) bool

	// Known gives, for subscriptions that were once matched by their slot, the
	// system identifier of their publisher.
	Known map[string]string
	// Earlier holds older snapshots of either side, which tell a rename from a
	// drop and an add.
	Earlier []catalog.File
}

// Link is one subscription with its publisher.
type Link struct {
	Pair
	// Reader is the subscription. It is nil for a planned link.
	Reader *catalog.Subscription
	// Sightings are what the stream has shown.
	Sightings []Sighting
	// Stall, if set, is what is known to be wrong with the running subscription.
	Stall *Stall
	// Headroom gives, for columns of [Result.Gauges], the value that is farthest from zero.
	Headroom map[Object]int64
	// Rows is what comparing the rows of [Link.Mirrors] has shown.
	Rows []RowReport
}

// Title returns the name by which findings refer to the link.
func (l Link) Title() string {
	if l.Reader == nil {
		return strings.Join(l.Publications, "+") + " (planned)"
	}
	return l.Reader.Name
}

// Sends returns the names of the publications that the link reads.
func (l Link) Sends() []string {
	if l.Reader == nil {
		return l.Publications
	}
	return l.Reader.Publications
}

// Slot returns the subscription's slot on the publisher, or nil.
func (l Link) Slot() *catalog.Slot {
	if l.Reader == nil {
		return nil
	}
	return l.Publisher.Slot(l.Reader.Slot)
}

// key makes finding IDs, which must not depend on how the servers were reached.
func (l Link) key() string {
	key := []string{l.Subscriber.Server.SystemID, l.Subscriber.Server.Database, l.Title()}
	if l.Reader != nil {
		key = append(key, l.Reader.Slot)
	}
	return strings.Join(key, "\x00")
}

// Match returns the links between two databases. If there is none, or a
// subscription cannot be placed, it says so in open findings.
func Match(pair Pair) ([]Link, []Finding) {
	pub, sub := pair.Publisher, pair.Subscriber
	var sure, likely []Link
	for _, s := range sub.Subscriptions {
		link := Link{Pair: pair, Reader: s}
		switch known := pair.Known[s.Name]; {
		case pair.Subscription != "" && s.Name != pair.Subscription:
		case link.Slot() != nil:
			sure = append(sure, link)
		case sameDatabase(pub, sub):
		case known != "" && known == pub.Server.SystemID:
			sure = append(sure, link)
		case pair.Subscription != "" || offers(pub, s):
			likely = append(likely, link)
		}
	}
	switch {
	case len(sure) > 0:
		return append(sure, pair.planned(sure)...), pair.doubts(likely)
	case pair.swapped(func(s *catalog.Subscription) bool { return sub.Slot(s.Slot) != nil }):
		return nil, pair.swapFinding()
	case len(pair.Publications) > 0 && pair.Subscription == "" && !sameDatabase(pub, sub):
		return []Link{{Pair: pair}}, nil
	case len(likely) > 0:
		return likely, nil
	case pair.swapped(func(s *catalog.Subscription) bool { return offers(sub, s) }):
		return nil, pair.swapFinding()
	}
	return nil, []Finding{pairFinding(pair.Name, noSubscription, Object{Name: sub.Server.Database}, pair.whyNone())}
}

// planned returns a link for the named publications that none of the others reads.
func (p Pair) planned(others []Link) []Link {
	for _, link := range others {
		p.Publications = outside(p.Publications, link.Sends())
	}
	if len(p.Publications) == 0 {
		return nil
	}
	return []Link{{Pair: p}}
}

// Unreachable returns the finding for a side of which there is no snapshot.
func Unreachable(pair string, side Side, reason string) Finding {
	return pairFinding(pair, unreachable, Object{Name: string(side)},
		fmt.Sprintf("The %s could not be read, so nothing was compared: %s", side, reason))
}

// NoStream returns the finding for a link whose stream should be watched and is not.
func (l Link) NoStream(reason string) Finding {
	f := pairFinding(l.key(), noStream, Object{Name: l.Title()}, "The stream is not being watched: "+reason)
	f.Link = l.Title()
	return f
}

func pairFinding(pair string, rule *Rule, object Object, message string) Finding {
	return Finding{
		ID: newID(pair, rule.Name, object), Link: pair, Rule: rule.Name, Object: object,
		Impact: Open, Status: Predicted, Message: message, Probe: rule.Remedy, Cause: string(rule.Name),
	}
}

func offers(pub *catalog.Snapshot, s *catalog.Subscription) bool {
	return slices.ContainsFunc(s.Publications, func(name string) bool { return pub.Publication(name) != nil })
}

// sameDatabase allows for physical copies, which share a system identifier.
func sameDatabase(a, b *catalog.Snapshot) bool {
	if a.Server.SystemID != b.Server.SystemID || a.Server.Database != b.Server.Database {
		return false
	}
	return a.Server.Address == b.Server.Address || len(a.Subscriptions) > 0 &&
		slices.EqualFunc(a.Subscriptions, b.Subscriptions, func(x, y *catalog.Subscription) bool { return x.OID == y.OID })
}

func (p Pair) swapped(readsFromSubscriber func(*catalog.Subscription) bool) bool {
	return !sameDatabase(p.Publisher, p.Subscriber) && slices.ContainsFunc(p.Publisher.Subscriptions, readsFromSubscriber)
}

func (p Pair) swapFinding() []Finding {
	return []Finding{pairFinding(p.Name, sidesSwapped, Object{Name: p.Publisher.Server.Database}, fmt.Sprintf(
		"The publisher and the subscriber are swapped: %s, given as the publisher, subscribes to %s. Nothing was compared.",
		p.Publisher.Server, p.Subscriber.Server))}
}

// doubts reports the subscriptions that could be this publisher's and stuck.
// One that is receiving without a slot here reads from elsewhere.
func (p Pair) doubts(likely []Link) []Finding {
	var findings []Finding
	for _, link := range likely {
		if s := link.Reader; s.Enabled && !s.Receiving && p.Known[s.Name] == "" {
			f := pairFinding(link.key(), unmatchedSubscription, Object{Name: s.Name}, fmt.Sprintf(
				"Subscription %s is not receiving, and has no slot on %s, which has a publication that it names. It was not compared.",
				ident.Quote(s.Name), p.Publisher.Server))
			f.Link = s.Name
			findings = append(findings, f)
		}
	}
	return findings
}

func (p Pair) whyNone() string {
	pub, sub := p.Publisher.Server, p.Subscriber.Server
	var names []string
	for _, s := range p.Subscriber.Subscriptions {
		names = append(names, s.Name)
	}
	switch {
	case sameDatabase(p.Publisher, p.Subscriber):
		return fmt.Sprintf("No subscription found: the publisher and the subscriber are the same database, %s.", sub)
	case len(names) == 0:
		return fmt.Sprintf("No subscription found: %s has none. Nothing was compared.", sub)
	case p.Subscription != "":
		return fmt.Sprintf("No subscription found by the name %s: %s has %s.", ident.Quote(p.Subscription), sub, ident.List(names))
	}
	return fmt.Sprintf("No subscription found that reads from %s: %s has %s, whose slots and publications are not there.",
		pub, sub, ident.List(names))
}
