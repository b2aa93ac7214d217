// Package page is the daemon's read-only status page. docs/page.md shows it.
//
// Each view is a function from a query to the data of one template. It reads the
// board and the state, and never a watched database. The wording of findings and
// records comes from package report, so the page and the commands say the same.
package page

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// parallelViews is how many are made at once. The history has one more turn, of its own.
	parallelViews = 4
	// viewTimeout bounds the wait for a turn and the work together.
	viewTimeout = 30 * time.Second

	contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Source is where the page gets what it shows.
type Source struct {
	// Pairs returns the latest result of every pair, watched or not.
	Pairs func(ctx context.Context) ([]status.Pair, error)
	Store *store.Store
	// Acks, if set, stands in for the store's. With an error it may still return the last that it knew.
	Acks func() (incident.Acks, error)
	// Filter, if set, returns the patterns that a pair's history has to pass.
	Filter func(pair string) pattern.Filter
}

type site struct {
	Source
	// compared belongs to whoever has the history's turn.
	compared comparisons
}

// request is what a view may go by.
type request struct {
	query url.Values
	now   time.Time
}

// viewFunc makes a view. Its error may be a [refusal] or a [redirect].
type viewFunc func(context.Context, request) (view, error)

// New returns the handler, to be mounted at "/". Its links are relative, so a proxy may put it under any path.
func New(source Source) http.Handler {
	s := &site{Source: source}
	turns, historyTurn := make(chan struct{}, parallelViews), make(chan struct{}, 1)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", serve(turns, s.overview))
	mux.Handle("GET /chains", serve(turns, s.chains))
	mux.Handle("GET /link", serve(turns, s.link))
	mux.Handle("GET /incidents", serve(turns, s.incidents))
	mux.Handle("GET /incident", serve(turns, s.incident))
	mux.Handle("GET /history", serve(historyTurn, s.history))
	mux.Handle("GET /static/{file}", assets())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		mux.ServeHTTP(w, r)
	})
}

// refusal is a request that cannot be met, with the reason for its sender.
type refusal struct {
	status int
	reason string
}

func (r refusal) Error() string { return r.reason }

// redirect is the relative address of the view that was meant.
type redirect string

func (r redirect) Error() string { return "see " + string(r) }

func serve(turns chan struct{}, build viewFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), viewTimeout)
		defer cancel()
		w.Header().Set("Cache-Control", "no-store")
		html, err := inTurn(ctx, turns, build, r.URL.Query())
		code := http.StatusOK
		if to, moved := errors.AsType[redirect](err); moved {
			// http.Redirect would make the address absolute, without the proxy's prefix.
			w.Header().Set("Location", string(to))
			w.WriteHeader(http.StatusSeeOther)
			return
		} else if err != nil {
			why := refusalOf(err)
			code = why.status
			if html, err = render(view{Template: "refusal", Title: http.StatusText(code), Data: why.reason}, time.Now()); err != nil {
				http.Error(w, why.reason, code)
				return
			}
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(code)
		_, _ = w.Write(html) // a reader who has left needs no answer
	}
}

// inTurn gives up its turn before anything is sent, so that a slow reader holds up no other.
func inTurn(ctx context.Context, turns chan struct{}, build viewFunc, query url.Values) ([]byte, error) {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	now := time.Now()
	v, err := build(ctx, request{query, now})
	if err != nil {
		return nil, err
	}
	return render(v, now)
}

func refusalOf(err error) refusal {
	switch known, ok := errors.AsType[refusal](err); {
	case ok:
		return known
	case errors.Is(err, store.ErrNotFound):
		return refusal{http.StatusNotFound, "That is not on record: " + err.Error() + ". It may be older than the retention."}
	case errors.Is(err, context.DeadlineExceeded):
		return refusal{http.StatusServiceUnavailable, "The daemon is too busy to answer. Nothing can be said of the links from here."}
	}
	return refusal{http.StatusInternalServerError, "The state cannot be read, so nothing can be said of the links from here: " + err.Error()}
}
