package page_test

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/web/page"
)

const hostile = `"><img src=x onerror=alert(1)>&'/?#`

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var tags = regexp.MustCompile(`<[^>]*>`)

// readable returns the text of a page, with single spaces.
func readable(page string) string {
	return html.UnescapeString(strings.Join(strings.Fields(tags.ReplaceAllString(page, " ")), " "))
}

func fetch(t *testing.T, address string) string {
	resp, err := http.Get(address)
	check(t, err)
	defer resp.Body.Close()
	return readable(string(must(io.ReadAll(resp.Body))))
}

// site is a page over made-up pairs and a real state.
type site struct {
	testing.TB
	page.Source
	pairs   []status.Pair
	handler http.Handler
}

func newSite(t testing.TB, pairs ...status.Pair) *site {
	s := &site{TB: t, pairs: pairs}
	s.Store = must(store.Open(t.Context(), t.TempDir()))
	s.Pairs = func(context.Context) ([]status.Pair, error) { return s.pairs, nil }
	t.Cleanup(func() { _ = s.Store.Close() })
	s.handler = page.New(s.Source)
	return s
}

func (s *site) request(method, address string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, httptest.NewRequest(method, strings.TrimPrefix(address, "."), nil))
	return w
}

// html returns a view, after any redirect.
func (s *site) html(address string) string {
	s.Helper()
	w := s.request(http.MethodGet, address)
	if w.Code == http.StatusSeeOther {
		return s.html(w.Header().Get("Location"))
	} else if w.Code != http.StatusOK {
		s.Fatalf("%s: status %d: %s", address, w.Code, readable(w.Body.String()))
	}
	return w.Body.String()
}

// shows fails the test unless the view has the texts, in that order.
func (s *site) shows(address string, texts ...string) {
	s.Helper()
	whole := readable(s.html(address))
	rest, found := whole, false
	for _, text := range texts {
		if _, rest, found = strings.Cut(rest, text); !found {
			s.Fatalf("%s lacks %q, or has it too early:\n%.4000s", address, text, whole)
		}
	}
}

func (s *site) lacks(address string, texts ...string) {
	s.Helper()
	whole := readable(s.html(address))
	for _, text := range texts {
		if strings.Contains(whole, text) {
			s.Errorf("%s has %q:\n%.4000s", address, text, whole)
		}
	}
}

// note stores incidents as a check of the pair would, and returns those that are new or changed.
func (s *site) note(p status.Pair) []incident.Incident {
	view := incident.View{Links: map[string]incident.Link{}}
	for _, l := range p.Links {
		view.Links[l.Name], view.Findings = incident.Link{}, append(view.Findings, l.Findings...)
	}
	return must(s.Store.Tracker(p.Name).Update(s.Context(), view, incident.Policy{}, nil, time.Now())).Incidents
}

// pair returns one that was just checked, and has one link of the same name.
func pair(name, from, to string, findings ...diff.Finding) status.Pair {
	for i := range findings {
		findings[i].Link, findings[i].ID = name, diff.ID(name+":"+findings[i].Object.Column)
	}
	l := report.Link{Name: name, Pair: name, Publisher: report.Database{Address: from}, Subscriber: report.Database{Address: to}, Tables: 3, Judged: true}
	return status.Pair{Name: name, At: time.Now(), CheckedAt: time.Now(), Links: []status.Link{{Link: l, Findings: findings, From: "id of " + from, To: "id of " + to}}}
}

func missing(column string, known diff.Status) diff.Finding {
	return diff.Finding{
		Rule: "missing-column", Object: diff.Object{Schema: "public", Name: "orders", Column: column}, Impact: diff.Halts, Status: known,
		When: diff.AnyWrite, Message: "The subscriber has no " + column + ".", Cause: column,
	}
}
