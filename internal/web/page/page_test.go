package page_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pagelink"
)

func TestNamesStayText(t *testing.T) {
	const name, shown = hostile + "\u202e\x1b", hostile + `\u202e\u001b`
	f := missing(name, diff.Reproduced)
	f.Repair = []diff.Step{{Side: diff.Subscriber, Note: name}}
	p := pair(name, name, "b", f)
	p.Notes, p.Daemon = []string{name}, name
	s := newSite(t, p, pair("next", "b", "c"))
	id := s.note(p)[0].ID
	check(t, s.Store.Contain(t.Context(), incident.Containment{At: time.Now(), By: name, Note: name}, id))
	s.snapshot(name, 1, 0, "")
	s.snapshot(name, 1, 1, name)
	address := regexp.MustCompile(`(?:href|src|action)="([^"]*)"`)
	for _, view := range []string{"/", "/chains", linkOf(name), "/incidents", pagelink.Relative.Incident(string(id)), "/history"} {
		s.shows(view, shown)
		html := s.html(view)
		if strings.Contains(html, "<img src=x") || strings.ContainsAny(html, "\u202e\x1b") {
			t.Errorf("%s has a name that is not escaped:\n%s", view, html)
		}
		for _, found := range address.FindAllStringSubmatch(html, -1) {
			if !strings.HasPrefix(found[1], "./") {
				t.Fatalf("%s has the address %q, which is not relative", view, found[1])
			}
			target, _, _ := strings.Cut(readable(found[1]), "#")
			s.html(target)
		}
	}
}

func TestBadRequestsAreRefusedWithTheReason(t *testing.T) {
	s := newSite(t, pair("shop", "a", "b"))
	for _, c := range []struct {
		method, address string
		status          int
		says            string
	}{
		{"GET", "/?page=0", http.StatusBadRequest, "a number from 1 to"},
		{"GET", "/history?page=99999999999999999999", http.StatusBadRequest, "a number from 1 to"},
		{"GET", "/history?entry=x", http.StatusBadRequest, "has to be a number"},
		{"GET", "/history?entry=7", http.StatusNotFound, "snapshot 7 was not found"},
		{"GET", linkOf("shop") + "&period=1y", http.StatusBadRequest, "1h, 24h or 7d"},
		{"GET", linkOf("<b>"), http.StatusNotFound, `No link "<b>"`},
		{"GET", "/incident?id=none", http.StatusNotFound, "not on record"},
		{"GET", "/static/none.css", http.StatusNotFound, "not found"},
		{"GET", "/a/b", http.StatusNotFound, "not found"},
		{"POST", "/", http.StatusMethodNotAllowed, "Not Allowed"},
	} {
		w := s.request(c.method, c.address)
		if text := readable(w.Body.String()); w.Code != c.status || !strings.Contains(text, c.says) {
			t.Errorf("%s %s: status %d: %s", c.method, c.address, w.Code, text)
		}
		if policy := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", c.address, policy)
		}
	}
}
