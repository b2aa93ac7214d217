package store

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

func TestBrowsingIncidents(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := daemonAt(t, place), t.Context()
		for hour, name := range []string{"a", "b", "c"} {
			update(t, s, 2*hour, finding(name))
			if name != "c" {
				update(t, s, 2*hour+1)
			}
		}
		a, b := must(s.LatestIncident(ctx, "shop", finding("a").ID)), must(s.LatestIncident(ctx, "shop", finding("b").ID))
		check(t, s.CloseIncidents(ctx, incident.Closure{How: incident.ByHand, At: start, Reason: "enough"}, b))
		ids := func(incidents []incident.Incident, err error) (ids []incident.ID) {
			check(t, err)
			for _, in := range incidents {
				ids = append(ids, in.ID)
			}
			return ids
		}
		equal(t, []incident.ID{a, b}, ids(s.BrowseIncidents(ctx, Window{Offset: 1, Limit: 5})))
		equal(t, nil, ids(s.BrowseIncidents(ctx, Window{Pair: "other", Limit: 5})))
		unproven := must(s.BrowseUnproven(ctx, 5))
		equal(t, []incident.ID{a}, ids(unproven, nil))
		equal(t, []incident.ID{a}, ids(s.Contemporaries(ctx, &unproven[0])))
		waiting, final, err := s.CountIncidents(ctx, "shop")
		check(t, err)
		equal(t, []int{2, 1}, []int{waiting, final})
	})
}

func TestBrowsingTheHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := daemonAt(t, place), t.Context()
		for i, table := range []string{"a", "b"} {
			must(addHistory(ctx, s, "shop", diff.Publisher, snapshot("db1", table, i)))
		}
		check(t, s.Signatures("shop").Ask(ctx, Origin{}, asking(start.Add(24*time.Hour)), unsent, nil))
		milestones := must(s.BrowseHistory(ctx, Window{Pair: "shop", Limit: 5}))
		equal(t, 3, len(milestones))
		equal(t, milestones[1:2], must(s.BrowseHistory(ctx, Window{Offset: 1, Limit: 1})))
		equal(t, len(asking(start).Questions), len(must(s.QuestionsAt(ctx, milestones[0]))))
		_, previous, err := s.EntryAndPrevious(ctx, milestones[1].Entry)
		check(t, err)
		equal(t, milestones[2].Entry, previous.ID)
	})
}
