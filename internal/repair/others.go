package repair

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// This file keeps a repair from harming the publisher, and other subscriptions.

func feeds(snap *catalog.Snapshot, s *catalog.Subscription, table catalog.Name) bool {
	return slices.ContainsFunc(s.Tables, func(t catalog.SubscribedTable) bool {
		return Within(snap, t.Name, table) || Within(snap, table, t.Name)
	})
}

// returns reports whether what is written to a table of the subscriber is sent back to the publisher.
func (l Link) returns(table catalog.Name) bool {
	return slices.ContainsFunc(l.Publisher.Subscriptions, func(s *catalog.Subscription) bool {
		return l.Subscriber.Slot(s.Slot) != nil && feeds(l.Publisher, s, table)
	})
}

// entwined says why a table cannot be filled anew from the publisher, or returns "".
func (l Link) entwined(table catalog.Name) string {
	other := func(snap *catalog.Snapshot) bool {
		return slices.ContainsFunc(snap.Subscriptions, func(s *catalog.Subscription) bool { return s != l.Reader && feeds(snap, s, table) })
	}
	switch {
	case l.returns(table):
		return fmt.Sprintf("The publisher subscribes to %s in turn, so its own rows would change.", table)
	case other(l.Subscriber):
		return fmt.Sprintf("Another subscription fills %s too, and its rows cannot be told from this one's.", table)
	case l.Reader != nil && l.Reader.LocalOnly && other(l.Publisher):
		return fmt.Sprintf("The publisher's %s has rows from a third server, which cannot be told from those that it sends.", table)
	}
	return ""
}

// identified gives a table a replica identity in the transaction that publishes it,
// as the publisher would otherwise refuse each UPDATE and DELETE of it.
func (p *planner) identified(repair []diff.Step) (steps []diff.Step) {
	for _, do := range repair {
		needs := slices.ContainsFunc(p.Publisher.Publications, func(pub *catalog.Publication) bool {
			return (pub.Operations.Update || pub.Operations.Delete) && (do.Action == diff.Publish && do.Definition == "" && pub.Name == do.Name ||
				do.Action == diff.SetLogged && publishes(p.Publisher, pub, do.Object))
		})
		for i := 0; needs && i < len(p.Publisher.Tables); i++ {
			if t := p.Publisher.Tables[i]; t.Kind == catalog.OrdinaryTable && !hasIdentity(t) && Within(p.Publisher, t.Name, do.Object.Table()) {
				steps = append(steps, diff.Step{
					Side: diff.Publisher, Action: diff.SetIdentity, Object: tableObject(t.Name), Definition: "FULL",
					Note: "Once it is published with no replica identity, it could not be updated.",
				})
			}
		}
		steps = append(steps, do)
	}
	return steps
}

func hasIdentity(t *catalog.Table) bool {
	return t.Identity == catalog.IdentityFull || slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool {
		return t.Identity == catalog.IdentityDefault && x.Primary && !x.Deferrable || t.Identity == catalog.IdentityIndex && x.Identity
	})
}
