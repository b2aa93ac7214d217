package web

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

// site is the routes of a daemon whose board the test fills.
type site struct {
	Source
	t       *testing.T
	cfg     *config.Config
	handler http.Handler
}

func newSite(t *testing.T, pairs ...string) site {
	state, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = state.Close() })
	cfg := &config.Config{}
	for _, name := range pairs {
		cfg.Pairs = append(cfg.Pairs, config.Pair{Name: name})
	}
	source := Source{
		Config: func() *config.Config { return cfg }, Store: state, Board: &status.Board{},
		Notifiers: func() map[string]outbox.Stats { return nil }, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
	}
	return site{source, t, cfg, routes(source)}
}

// answers makes a request such as "GET /healthz", and returns the body, which must have the parts.
func (s site) answers(request string, code int, parts ...string) string {
	s.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	w := httptest.NewRecorder()
	s.handler.ServeHTTP(w, httptest.NewRequest(method, target, nil))
	if w.Code != code {
		s.t.Errorf("%s: want %d, got %d %s", request, code, w.Code, w.Body)
	}
	contains(s.t, w.Body.String(), parts...)
	return w.Body.String()
}

func checked(name string, age time.Duration, findings ...diff.Finding) status.Pair {
	link := status.Link{Link: report.Link{Name: name + "_sub", Pair: name, Tables: 1, Judged: true}, Findings: findings}
	return status.Pair{Name: name, Daemon: "another", At: time.Now().Add(-age), Links: []status.Link{link}}
}

func TestBadRequests(t *testing.T) {
	s := newSite(t, "shop")
	for _, target := range []string{"/", "/metrics", "/healthz", "/api/v1/check"} {
		s.answers("POST "+target, http.StatusMethodNotAllowed, "read-only")
		s.answers("HEAD "+target, http.StatusOK)
	}
	s.answers("POST /compatibility/", http.StatusNotFound, "error_code")
	for target, cause := range map[string]string{"nothing": "the reports are", "check?pair=shops": "no pair", "incidents?pair=x": "no pair", "incidents/1": "not found"} {
		s.answers("GET /api/v1/"+target, http.StatusNotFound, `"exit_code": 3`, cause)
	}
	for target, cause := range map[string]string{
		"check?link=shop": "unknown", "check?pair=a&pair=b": "repeated", "check?pair=%zz": "escape", "incidents?all=maybe": "true or false",
		"history?limit=0": "1 to 200", "history?limit=201": "1 to 200", "history?since=soon": "since",
	} {
		s.answers("GET /api/v1/"+target, http.StatusBadRequest, cause)
	}
}

func TestProbes(t *testing.T) {
	s := newSite(t, "shop")
	s.answers("GET /readyz", http.StatusServiceUnavailable, "first check of shop")
	s.Board.Post(status.Pair{Name: "shop", At: time.Now()})
	s.answers("GET /readyz", http.StatusServiceUnavailable, "first check of shop")
	s.answers("GET /healthz", http.StatusOK, "ok")

	down := checked("shop", 0, diff.Unreachable("shop", diff.Publisher, "refused"))
	down.Links[0].Judged = false
	s.Board.Post(down)
	s.answers("GET /readyz", http.StatusOK)

	down.Unsaved = true
	s.Board.Post(down)
	s.answers("GET /readyz", http.StatusServiceUnavailable, "cannot be written")
	s.answers("GET /metrics", http.StatusOK, "schemalag_state_usable 0")
	s.answers("GET /healthz", http.StatusOK)

	s.Board.Post(checked("shop", time.Hour))
	s.answers("GET /healthz", http.StatusServiceUnavailable, "shop have stalled")
}

func TestReportsHaveTheFleetAndMetricsOnlyOurOwn(t *testing.T) {
	s := newSite(t, "ours", "theirs", "abandoned", "new")
	var err error
	if s.cfg.StateDSN, err = dsn.Parse("dbname=state"); err != nil { // it only says that the state is shared
		t.Fatal(err)
	}
	removed := checked("removed", 0)
	removed.Daemon = status.Self()
	for _, p := range []status.Pair{checked("ours", time.Hour), checked("theirs", 0), checked("foreign", 0), checked("abandoned", time.Hour), removed, checked("retired", time.Hour)} {
		if err := s.Store.SaveStatus(t.Context(), p); err != nil {
			t.Fatal(err)
		}
	}
	s.Board.Post(checked("ours", 0))
	for pair, verdict := range map[string]string{"ours": "compatible", "theirs": "compatible", "foreign": "compatible", "abandoned": "open", "new": "open"} {
		s.answers("GET /api/v1/check?pair="+pair, http.StatusOK, "\n  \"verdict\": \""+verdict)
	}
	s.answers("GET /api/v1/check?pair=removed", http.StatusNotFound)
	s.answers("GET /api/v1/check?pair=retired", http.StatusNotFound)
	if faults := s.answers("GET /readyz", http.StatusServiceUnavailable, "abandoned", "new"); strings.Count(faults, "\n") != 2 {
		t.Errorf("got %s", faults)
	}
	if text := s.answers("GET /metrics", http.StatusOK, `pair="ours"`, "pairs_configured 4", "pairs_watched 1"); strings.Contains(text, "theirs") {
		t.Error("another daemon's pair is among the metrics")
	}
}

func TestBoardOutlivesTheState(t *testing.T) {
	s := newSite(t, "shop")
	f := diff.Finding{ID: "1", Link: "shop_sub", Rule: "missing-column", Impact: diff.Halts, Status: diff.Predicted, When: diff.AnyWrite}
	s.Board.Post(checked("shop", 0, f))
	if err := s.Store.AddAcks(t.Context(), incident.NewAck(f, "planned", "dba", time.Now(), time.Time{})); err != nil {
		t.Fatal(err)
	}
	const acked = `schemalag_findings_acknowledged{link="shop_sub",pair="shop"} 1`
	s.answers("GET /metrics", http.StatusOK, acked)
	_ = s.Store.Close()
	s.answers("GET /metrics", http.StatusOK, acked, "schemalag_state_usable 0")
	s.answers("GET /api/v1/check", http.StatusOK, "planned", "the state could not be read")
	s.answers("GET /api/v1/incidents", http.StatusServiceUnavailable)
	s.answers("GET /readyz", http.StatusServiceUnavailable, "cannot be read")
}
