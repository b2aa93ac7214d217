package incident

import (
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pattern"
)

func unreachable(side string) diff.Finding {
	f := open("unreachable", side)
	f.Link, f.Probe = "shop", "Run schemalag doctor."
	return f
}

func TestUnreachablePair(t *testing.T) {
	d := watching(t, Policy{Grace: time.Minute, Remind: time.Hour})
	f, links := reproduced(halting("public.t.a")), d.view.Links
	d.expect(d.check(f), "alert 1")

	d.view = View{Unjudged: true, Route: "a → b"}
	down := d.expect(d.check(unreachable("publisher")), "alert 1")
	if m := down[0]; m.Headline != "shop could not be checked: the publisher could not be read" || m.Route != "a → b" || m.Steps[0].Note != "Run schemalag doctor." {
		t.Errorf("got %+v", m)
	}
	other := d.expect(d.check(unreachable("subscriber")), "alert 1")
	reminder := d.expect(d.after(2*time.Hour), "reminder 1")

	d.view = View{Links: links}
	back := d.expect(d.check(f, narrow("public.t.b")), "reminder 1", "resolved 2")
	d.oneThread(down, other, reminder, back[1:])
	d.headline(back[1:], "shop can be checked again")
	d.expect(d.after(time.Minute), "alert 1") // an outage is no new first sight
}

func TestUnreachableIsNotFirstSight(t *testing.T) {
	for _, wholePair := range []bool{true, false} {
		d := newDaemon(t, Policy{})
		d.view.Unjudged, d.view.Links[link] = wholePair, Link{Unjudged: !wholePair}
		d.expect(d.check(open("unreachable", "publisher")), "alert 1")
		d.view.Unjudged, d.view.Links[link] = false, Link{}
		d.expect(d.check(many(9, narrow)...), "digest 9", "resolved 1")
	}
}

func TestBlindLinkHoldsOnlyItsOwnIncidents(t *testing.T) {
	d := newDaemon(t, Policy{Remind: time.Hour})
	d.view.Links["other"] = Link{}
	a, b, blind := halting("public.t.a"), halting("public.t.b"), open("unmatched-subscription", link)
	b.Link = "other"
	d.expect(d.check(a, b), "alert 1", "alert 1")
	d.view.Links[link] = Link{Unjudged: true}
	d.headline(d.expect(d.check(blind), "alert 1", "repaired 1")[1:], "other: the catalogs agree again on public.t.b")
	d.headline(d.expect(d.after(time.Hour), "reminder 1"), "orders_sub may be reading from another publisher")
	d.view.Links[link] = Link{}
	d.expectInAnyOrder(d.check(), "repaired 1", "resolved 1")
}

func TestDoubtOnJudgedLinkHoldsNothing(t *testing.T) {
	for _, rule := range []diff.RuleName{"no-stream", "unmatched-subscription", narrowerEncoding} {
		d := watching(t, Policy{Remind: time.Hour})
		f, doubt := halting("public.t.a"), open(rule, link)
		d.expect(d.check(f, doubt), "alert 1", "alert 1")
		for _, m := range d.expect(d.after(time.Hour), "reminder 1", "reminder 1") {
			if strings.Contains(m.Headline, "could not be checked") {
				t.Errorf("%s: %s", rule, m.Headline)
			}
		}
		d.headline(d.expect(d.check(doubt), "repaired 1"), "orders_sub: the catalogs agree again on public.t.a")
		d.headline(d.expect(d.check(), "resolved 1"), "orders_sub: "+string(rule)+" is gone")
	}
}

func TestDoubtOnJudgedLinkIsFirstSight(t *testing.T) {
	d := newDaemon(t, Policy{})
	found := []diff.Finding{open("no-stream", link), open(narrowerEncoding, link), narrow("public.t.a")}
	d.expect(d.check(found...), "alert 1", "digest 2")
	d.expect(d.check(append(found, narrow("public.t.b"))...), "alert 1")
}

func TestTableLock(t *testing.T) {
	d := watching(t, Policy{})
	f, lock := narrow("public.t.a"), open(tableLocked, "public.t.b")
	d.expect(d.check(f), "alert 1")
	d.expect(d.check(lock))
	d.expect(d.after(lockPatience - 2*time.Second))
	d.expect(d.check(f))
	if len(d.incidents) != 1 {
		t.Errorf("a short lock is on record: %+v", d.incidents)
	}
	d.expect(d.check(lock))
	d.expect(d.after(lockPatience), "alert 1")
	d.expectInAnyOrder(d.check(), "repaired 1", "resolved 1")
}

func TestTableLockedAtFirstSight(t *testing.T) {
	d := newDaemon(t, Policy{})
	d.expect(d.check(open(tableLocked, "public.t"), open(tableLocked, "public.u")))
	d.expect(d.check(narrow("public.t.a"), open(tableLocked, "public.u")), "digest 1")
	d.expect(d.after(lockPatience), "alert 1")
}

func TestOpenFindingHidesOnlyWhatItReplaces(t *testing.T) {
	f, doubt := halting("public.t.a"), open("undecided", "public.t")
	d := watching(t, Policy{})
	d.expect(d.check(f), "alert 1")
	d.expect(d.check(doubt), "alert 1")
	d.expect(d.after(time.Hour))
	d.expect(d.check(f, doubt))
	d.expect(d.check(doubt), "repaired 1")

	d = watching(t, Policy{})
	d.expect(d.check(f), "alert 1")
	d.expect(d.check(open("undecided", "public.t.b")), "alert 1", "repaired 1")
}

func filter(t *testing.T, include, exclude []string) pattern.Filter {
	t.Helper()
	f, err := pattern.NewFilter(include, exclude)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestUnwatchedIsNotRepaired(t *testing.T) {
	for name, unwatch := range map[string]func(*daemon){
		"excluded":  func(d *daemon) { d.view.Filter = filter(t, nil, []string{"public.t"}) },
		"link gone": func(d *daemon) { d.view.Links = nil },
		"pair gone": func(d *daemon) {
			change := d.ledger.Leave(d.now)
			d.expect(change.Messages)
			d.store(change)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := watching(t, Policy{Remind: time.Hour})
			thread := d.expect(d.check(halting("public.t.a")), "alert 1")[0].Thread
			unwatch(d)
			d.expect(d.check())
			d.expect(d.after(2 * time.Hour))
			for _, in := range d.incidents {
				if in.State != Dropped || !d.threads[thread].Closed {
					t.Errorf("got %+v in %+v", in, d.threads[thread])
				}
			}
		})
	}
}

func TestEndingsAreHonest(t *testing.T) {
	d := watching(t, Policy{})
	d.check(many(5, halting)...)
	d.view.Filter = filter(t, nil, []string{"public.t00000"})
	ending := d.expect(d.check(), "repaired 4")
	d.headline(ending, "orders_sub: the catalogs agree again on public.t00001 and 3 more; 1 finding left unrepaired and no longer watched")
	if !strings.Contains(ending[0].Hint, "no proof") {
		t.Errorf("got the hint %q", ending[0].Hint)
	}

	for _, successor := range []diff.Finding{narrow("public.t.a"), finding("missing-table", "public.t", diff.Halts, diff.AnyWrite)} {
		d = watching(t, Policy{})
		d.check(halting("public.t.a"))
		d.headline(d.expect(d.check(successor), "alert 1", "repaired 1")[1:],
			"orders_sub: missing-column is gone from public.t.a, but another finding stands there")
	}
}

func TestTypeOutsideTheFilterCanBeRepaired(t *testing.T) {
	d := watching(t, Policy{})
	d.view.Filter = filter(t, []string{"public.orders"}, nil)
	d.expect(d.check(narrow("public.mood")), "alert 1")
	d.expect(d.check(), "repaired 1")
}

func TestFresherEvidenceWritesNothing(t *testing.T) {
	d := watching(t, Policy{})
	f := halting("public.t.a")
	d.check(f)
	d.view.Findings[0].Evidence = []diff.Evidence{{At: d.now, LSN: 9}}
	if change := d.ledger.Next(d.view, nil, d.policy, d.now.Add(time.Hour)); !change.Empty() {
		t.Errorf("got %+v", change)
	}
}
