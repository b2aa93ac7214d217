package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/record"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// parallelReports bounds the reports in memory. The others wait their turn.
	parallelReports          = 2
	defaultLimit, maxEntries = 20, 200
)

// refusal is an error with its HTTP status.
type refusal struct {
	error
	status int
}

func refuse(status int, format string, args ...any) error {
	return refusal{fmt.Errorf(format, args...), status}
}

// reports serves the documents that the commands print with --format json.
type reports struct {
	*fleet
	turns chan struct{}
}

func newReports(f *fleet) http.Handler {
	h := reports{f, make(chan struct{}, parallelReports)}
	mux := http.NewServeMux()
	mux.Handle("/api/v1/check", h.serve(h.check, "pair"))
	mux.Handle("/api/v1/incidents", h.serve(h.incidents, "pair", "all"))
	mux.Handle("/api/v1/incidents/{id}", h.serve(h.incident))
	mux.Handle("/api/v1/history", h.serve(h.history, "pair", "since", "limit"))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, nil, refuse(http.StatusNotFound, "the reports are check, incidents, incidents/ID and history, under /api/v1/"))
	})
	return mux
}

// serve answers with a document. A parameter that is mistyped is refused, and not ignored.
func (h reports) serve(document func(*http.Request) (report.Document, error), parameters ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		doc, err := func() (report.Document, error) {
			query, err := url.ParseQuery(r.URL.RawQuery)
			if err != nil {
				return nil, refusal{err, http.StatusBadRequest}
			}
			for name, values := range query {
				if !slices.Contains(parameters, name) || len(values) > 1 {
					return nil, refuse(http.StatusBadRequest, "the parameter %q is unknown or repeated; this route takes %q", name, parameters)
				}
			}
			select {
			case h.turns <- struct{}{}:
				defer func() { <-h.turns }()
				return document(r)
			case <-r.Context().Done():
				return nil, errors.New("too many reports are being made")
			}
		}()
		answer(w, doc, err)
	})
}

func answer(w http.ResponseWriter, doc report.Document, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		code := http.StatusServiceUnavailable
		if refused, ok := errors.AsType[refusal](err); ok {
			code = refused.status
		}
		w.WriteHeader(code)
		doc = report.Failure{Err: err}
	}
	_, _ = report.Printer{Out: w, Format: report.JSON}.Print(doc) // it fails only once the client is gone
}

// chosen returns the pair that a request names, or all.
func (h reports) chosen(r *http.Request) ([]status.Pair, error) {
	pairs, err := h.pairs(r.Context())
	name := r.FormValue("pair")
	if err != nil || name == "" {
		return pairs, err
	}
	if !has(pairs, name) {
		return nil, refuse(http.StatusNotFound, "there is no pair %q", name)
	}
	return slices.DeleteFunc(pairs, func(p status.Pair) bool { return p.Name != name }), nil
}

func (h reports) check(r *http.Request) (report.Document, error) {
	pairs, err := h.chosen(r)
	if err != nil {
		return nil, err
	}
	acks, err := h.acks()
	doc := status.Report(pairs, acks, time.Now())
	if err != nil {
		doc.Notes = append(doc.Notes, "The acks may be out of date, as the state could not be read: "+err.Error())
	}
	return doc, nil
}

func (h reports) incidents(r *http.Request) (_ report.Document, err error) {
	all := r.URL.Query().Has("all")
	if text := r.FormValue("all"); text != "" {
		if all, err = strconv.ParseBool(text); err != nil {
			return nil, refuse(http.StatusBadRequest, "all is %q; want true or false", text)
		}
	}
	incidents, err := h.Store.AllIncidents(r.Context(), all)
	if err != nil {
		return nil, err
	}
	if name := r.FormValue("pair"); name != "" {
		if _, err := h.chosen(r); err != nil {
			return nil, err
		}
		incidents = slices.DeleteFunc(incidents, func(in incident.Incident) bool { return in.Pair != name })
	}
	acks, err := h.acks()
	return report.Incidents{Action: report.IncidentsListed, Incidents: incidents, Acks: acks, Time: time.Now()}, err
}

func (h reports) incident(r *http.Request) (report.Document, error) {
	in, events, err := h.Store.Incident(r.Context(), incident.ID(r.PathValue("id")))
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal{err, http.StatusNotFound}
	}
	if err != nil {
		return nil, err
	}
	others, err := h.Store.Incidents(r.Context(), in.Pair)
	return report.Record(record.Of(&in, events, others)), err
}

func (h reports) history(r *http.Request) (_ report.Document, err error) {
	limit := defaultLimit
	if text := r.FormValue("limit"); text != "" {
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 || limit > maxEntries {
			return nil, refuse(http.StatusBadRequest, "limit is %q; want a number from 1 to %d", text, maxEntries)
		}
	}
	var oldest time.Time
	if text := r.FormValue("since"); text != "" {
		age, err := config.ParseDuration(text)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "since: %w", err)
		}
		oldest = time.Now().Add(-age)
	}
	pairs, err := h.chosen(r)
	if err != nil {
		return nil, err
	}
	cfg := *h.Config()
	cfg.Pairs = slices.DeleteFunc(slices.Clone(cfg.Pairs), func(p config.Pair) bool { return !has(pairs, p.Name) })
	for _, p := range pairs {
		if !configured(&cfg, p.Name) {
			cfg.Pairs = append(cfg.Pairs, config.Pair{Name: p.Name, Filter: cfg.Filter})
		}
	}
	return h.History(r.Context(), &cfg, oldest, limit)
}
