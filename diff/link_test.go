package diff

import (
	"slices"
	"testing"

	"github.com/schemalag/schemalag/catalog"
)

type database struct {
	slots, publications []string
	subscriptions       []catalog.Subscription
}

func (d database) snapshot(id string) *catalog.Snapshot {
	snap := &catalog.Snapshot{Server: catalog.Server{Address: id, Database: "shop", SystemID: id, Version: 180000, WALLevel: "logical"}}
	for _, name := range d.slots {
		snap.Slots = append(snap.Slots, catalog.Slot{Name: name})
	}
	for _, name := range d.publications {
		snap.Publications = append(snap.Publications, &catalog.Publication{Name: name})
	}
	for i := range d.subscriptions {
		snap.Subscriptions = append(snap.Subscriptions, &d.subscriptions[i])
	}
	return snap
}

func TestMatch(t *testing.T) {
	t.Parallel()
	subscription := func(name string, receiving bool) catalog.Subscription {
		return catalog.Subscription{Name: name, Slot: name, Publications: []string{"pub"}, Enabled: true, Receiving: receiving}
	}
	a, b, stuckB := subscription("a", true), subscription("b", true), subscription("b", false)
	source := database{slots: []string{"a"}, publications: []string{"pub"}}
	reads := func(s ...catalog.Subscription) database { return database{subscriptions: s} }
	for name, c := range map[string]struct {
		pub, sub database
		pair     Pair
		// want has each link's title, and each finding's rule.
		want []string
	}{
		"by slot":                       {source, reads(a), Pair{}, []string{"a"}},
		"another publisher's":           {source, reads(a, b), Pair{}, []string{"a"}},
		"another's, or stuck":           {source, reads(a, stuckB), Pair{}, []string{"a", "unmatched-subscription"}},
		"known to be another's":         {source, reads(a, stuckB), Pair{Known: map[string]string{"b": "3"}}, []string{"a"}},
		"known to have lost its slot":   {source, reads(a, stuckB), Pair{Known: map[string]string{"b": "1"}}, []string{"a", "b", "missing-slot"}},
		"by publication":                {source, reads(stuckB), Pair{}, []string{"b", "missing-slot"}},
		"by publication, but receiving": {source, reads(b), Pair{}, []string{"b", "unmatched-subscription"}},
		"none":                          {source, reads(), Pair{}, []string{"no-subscription"}},
		"none of this publisher":        {database{}, reads(b), Pair{}, []string{"no-subscription"}},
		"not the named one":             {source, reads(a), Pair{Subscription: "c"}, []string{"no-subscription"}},
		"swapped":                       {reads(a), source, Pair{}, []string{"sides-swapped"}},
		"planned":                       {source, reads(), Pair{Publications: []string{"pub"}}, []string{"pub (planned)"}},
		"planned beside a real one":     {source, reads(a), Pair{Publications: []string{"pub", "pup"}}, []string{"a", "pup (planned)", "missing-publication"}},
		"planned, and misspelt":         {source, reads(), Pair{Publications: []string{"pup"}}, []string{"pup (planned)", "missing-publication"}},
	} {
		c.pair.Publisher, c.pair.Subscriber = c.pub.snapshot("1"), c.sub.snapshot("2")
		links, findings := Match(c.pair)
		var got []string
		for _, link := range links {
			got, findings = append(got, link.Title()), append(findings, Compare(link).Findings...)
		}
		for _, f := range findings {
			got = append(got, string(f.Rule))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestIDsDoNotDependOnAddresses(t *testing.T) {
	t.Parallel()
	id := func(address, slot string) ID {
		sub := database{subscriptions: []catalog.Subscription{{Name: "a", Slot: slot, Publications: []string{"pub"}}}}.snapshot("2")
		sub.Server.Address = address
		links, _ := Match(Pair{Name: address, Publisher: database{slots: []string{slot}, publications: []string{"pub"}}.snapshot("1"), Subscriber: sub})
		return only(t, Compare(links[0]).Findings, subscriptionDisabled).ID
	}
	if id("db2", "a") != id("pooler", "a") || id("db2", "a") == id("db2", "of_a_clone") {
		t.Error("an id follows the address, or does not follow the slot")
	}
}
