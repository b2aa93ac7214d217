package page_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pagelink"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/summary"
	"github.com/schemalag/schemalag/replication"
)

func linkOf(name string) string { return pagelink.Relative.Link(name, name) }

func running(p status.Pair, health summary.Health) status.Pair {
	p.Links[0].Health = &health
	return p
}

func TestTheWorstComesFirst(t *testing.T) {
	s := newSite(t, pair("a_fine", "a", "b"), pair("b_risky", "c", "d", missing("x", diff.Predicted)),
		status.Pair{Name: "c_new"}, pair("d_stuck", "e", "f", missing("y", diff.Reproduced)))
	s.shows("/", "d_stuck is halted on public.orders.y; 2 more links need attention", "1 failing", "1 at risk", "1 not known", "1 OK",
		"✕ halted d_stuck", "▲ will halt b_risky", "? not watched c_new", "✓ compatible a_fine")
	s.lacks("/?show=warning", "a_fine", "✕ halted")
	s.shows("/?q=A_FINE", "d_stuck is halted", "✓ compatible a_fine")
	s.lacks("/?q=A_FINE", "b_risky")
}

func TestTheUnknownNeverLooksClean(t *testing.T) {
	stale := running(pair("old", "a", "b"), summary.Health{State: replication.Idle})
	stale.At = time.Now().Add(-time.Hour)
	for says, p := range map[string]status.Pair{
		"No daemon has checked old since":      stale,
		"No daemon has checked old yet":        {Name: "old"},
		"The first check of old has not ended": {Name: "old", At: time.Now()},
	} {
		s := newSite(t, p)
		for _, view := range []string{"/", linkOf("old")} {
			s.shows(view, "old could not be checked", says)
			s.lacks(view, "compatible", "✓", "idle")
		}
	}
	pending := pair("shop", "a", "b")
	pending.Links[0].Pending = true
	s := newSite(t, pending)
	for _, view := range []string{"/", linkOf("shop")} {
		s.shows(view, "shop has yet to be held to its contracts", "? not checked")
		s.lacks(view, "compatible", "✓")
	}
	newSite(t).shows("/", "? No link was checked")
}

func TestLinksAreShownWhileTheStateFails(t *testing.T) {
	s := newSite(t, pair("stuck", "a", "b", missing("x", diff.Reproduced)))
	check(t, s.Store.Close())
	s.shows("/", "stuck is halted", "The state cannot be read")
	s.shows(linkOf("stuck"), "stuck is halted", "The state cannot be read")
	if code := s.request(http.MethodGet, "/incidents").Code; code != http.StatusInternalServerError {
		t.Errorf("the incidents come with status %d", code)
	}
}

func TestChains(t *testing.T) {
	otherAddress := pair("bc", "b.example", "c")
	otherAddress.Links[0].From = "id of b"
	unread := pair("ad", "a", "d")
	unread.Links[0].From, unread.Links[0].To = "a", "d"
	s := newSite(t, otherAddress, unread, pair("xy", "x", "y"), pair("yx", "y", "x"), pair("alone", "m", "n"), pair("dc", "d", "c"),
		running(pair("ab", "a", "b", missing("x", diff.Reproduced)), summary.Health{State: replication.Halted}))
	s.shows("/chains", "a ab ✕ halted b bc ✓ compatible c ↳ a ad ✓ compatible d dc ✓ compatible c ↑ as above x xy ✓ compatible y yx ✓ compatible x ↻ cycle")
	s.lacks("/chains", "alone ✓")
	s.shows(linkOf("bc"), "Upstream, ab is halted", "Its chain")
	s.lacks(linkOf("dc"), "Upstream", "xy")
}

// thousand returns links that fan out from one database, or that follow one another.
func thousand(fanOut bool) (pairs []status.Pair) {
	for i := range 1000 {
		from := fmt.Sprint("db", i)
		if fanOut {
			from = "db0"
		}
		pairs = append(pairs, pair(fmt.Sprintf("link%04d", i), from, fmt.Sprint("db", i+1)))
	}
	return pairs
}

func TestAThousandLinksArePaged(t *testing.T) {
	for _, fanOut := range []bool{true, false} {
		s := newSite(t, thousand(fanOut)...)
		s.shows("/", "All 1000 links are compatible", "link0099", "Next", "All chains")
		s.lacks("/", "link0100")
		s.shows("/?page=10", "link0900", "link0999", "Previous")
		s.lacks("/?page=10", "Next")
		s.shows(linkOf("link0700"), "Its chain", "link0700")
		s.lacks(linkOf("link0700"), "link0500")
		seen := 0
		for view := []string{"", "/chains"}; view != nil; {
			html := s.html(view[1])
			seen += strings.Count(html, `class="hop"`)
			view = regexp.MustCompile(`href="([^"]*)" rel="next"`).FindStringSubmatch(html)
		}
		if seen != 1000 {
			t.Errorf("the pages of chains have %d links", seen)
		}
	}
}

func BenchmarkAThousandLinks(b *testing.B) {
	s := newSite(b, thousand(true)...)
	for b.Loop() {
		s.html("/")
	}
}

func TestALinksFindings(t *testing.T) {
	broken, acked, harmless := missing("amount", diff.Reproduced), missing("old", diff.Predicted), missing("extra", diff.Predicted)
	broken.Impact, broken.Promise = diff.Breaks, &diff.Promise{Contract: "payments", Version: "1.0.0", Owner: "treasury"}
	broken.Dependents = []diff.Dependent{{Kind: "view", Name: "public.daily_sales"}}
	harmless.Impact = diff.Compatible
	p := pair("shop", "a", "b", harmless, acked, broken)
	s := newSite(t, p)
	check(t, s.Store.AddAcks(t.Context(), incident.NewAck(p.Links[0].Findings[1], "goes on Monday", "ann", time.Now(), time.Time{})))
	s.shows(linkOf("shop"), "shop breaks contract payments", "1 finding", "owner treasury", "Blast radius", "public.daily_sales",
		"1 acknowledged finding", "goes on Monday (by ann, no expiry)", "1 harmless difference", "public.orders.extra")

	var many []diff.Finding
	for i := range 2000 {
		many = append(many, missing(fmt.Sprint("c", i), diff.Predicted))
	}
	s.pairs = []status.Pair{pair("shop", "a", "b", many...)}
	s.shows(linkOf("shop"), "2,000 findings", "1997 more", "schemalag check --all shows them")
	s.shows(pagelink.Relative.Link("shop", "dropped"), "1 at risk")
}

func TestRetainedWAL(t *testing.T) {
	const mib = 1 << 20
	s := newSite(t)
	now := time.Now()
	for _, sample := range []struct {
		ago      time.Duration
		retained int64
	}{{2 * time.Hour, 48 * mib}, {2 * time.Minute, 8 * mib}, {time.Minute, 16 * mib}, {0, 32 * mib}} {
		p := running(pair("shop", "a", "b"), summary.Health{Retained: sample.retained, Limit: new(int64(64 * mib))})
		p.CheckedAt, p.Links[0].OwnWAL = now.Add(-sample.ago), 2*mib
		check(t, s.Store.SampleWAL(t.Context(), p))
		s.pairs = []status.Pair{p}
	}
	s.shows(linkOf("shop"), "max_slot_wal_keep_size, 64 MiB", "the subscription's slot, peak 48 MiB", "schemalag's slot, peak 2.0 MiB")
	s.shows(linkOf("shop")+"&period=1h", "the subscription's slot, peak 32 MiB")
	// No line crosses the two hours without samples.
	if line := regexp.MustCompile(`"theirs" d="M0 25.0h0M\d+ 87.5h0L\d+ 75.0L\d+ 50.0"`); !line.MatchString(s.html(linkOf("shop"))) {
		t.Errorf("no line matches %s in\n%s", line, s.html(linkOf("shop")))
	}
}
