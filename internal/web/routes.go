package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/metrics"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/web/compat"
	"github.com/schemalag/schemalag/internal/web/page"
)

const maxScrapes = 8

// Source is the daemon that is served.
type Source struct {
	// Config returns the settings as they were last loaded.
	Config    func() *config.Config
	Store     *store.Store
	Board     *status.Board
	Notifiers func() map[string]outbox.Stats
	// History returns what the command of that name prints for the pairs of cfg.
	History func(ctx context.Context, cfg *config.Config, oldest time.Time, limit int) (report.History, error)
	Version string
	Log     *slog.Logger
}

func routes(source Source) http.Handler {
	f := &fleet{Source: source}
	reading := http.NewServeMux()
	reading.Handle("/", page.New(page.Source{Pairs: f.pairs, Store: source.Store, Acks: f.acks, Filter: f.filter}))
	reading.Handle("/api/", newReports(f))
	reading.Handle("/healthz", probe(f.unhealthy))
	reading.Handle("/readyz", probe(f.unready))
	reading.Handle("/metrics", promhttp.HandlerFor(metrics.New(f.reading), promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(newServerLog(source.Log), slog.LevelWarn),
	}))

	mux := http.NewServeMux()
	mux.Handle("/", readOnly(reading))
	mux.Handle("/compatibility/", compat.New(func() []string { return registries(source.Config()) }))
	return mux
}

func readOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			w.Header().Set("Allow", "GET, HEAD")
			http.Error(w, "This server is read-only: it takes GET and HEAD.", http.StatusMethodNotAllowed)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// probe answers "ok", or 503 with a line for each fault.
func probe(faults func(context.Context) []string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lines := faults(r.Context())
		for i := range lines {
			lines[i] = ident.Printable(lines[i])
		}
		if len(lines) > 0 {
			http.Error(w, strings.Join(lines, "\n"), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = fmt.Fprintln(w, "ok")
	})
}

// registries returns the folders of all configured registries, each once.
func registries(cfg *config.Config) []string {
	dirs := []string{cfg.Registry}
	for _, pair := range cfg.Pairs {
		dirs = append(dirs, pair.Registry)
	}
	slices.Sort(dirs)
	return slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == "" })
}
