// Package compat answers whether a version of a table may follow those in a
// registry, in the shape of Confluent's Schema Registry. It reads the registry's
// files, and reaches no database.
package compat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/registry"
	"github.com/schemalag/schemalag/internal/textfile"
)

const (
	contentType = "application/vnd.schemaregistry.v1+json"
	// maxBody has room for the largest version, with its quotes escaped.
	maxBody = 2 * registry.MaxBytes
	// maxWaiting bounds the requests in memory. They are judged one at a time, so that the daemon keeps a core.
	maxWaiting = 8
)

// The error codes that say more than their HTTP status, which is their first three digits.
const (
	subjectNotFound = 40401
	invalidSchema   = 42201
	invalidVersion  = 42202
	storeError      = 50001
)

// refusal is the body of every answer but a judgement.
type refusal struct {
	Code    int    `json:"error_code"`
	Message string `json:"message"`
}

func refuse(code int, format string, args ...any) *refusal {
	return &refusal{code, ident.Printable(fmt.Sprintf(format, args...))}
}

func (r *refusal) status() int {
	if r.Code > 999 {
		return r.Code / 100
	}
	return r.Code
}

type judgement struct {
	Compatible bool `json:"is_compatible"`
	// Messages is nil unless it was asked for.
	Messages []string `json:"messages,omitzero"`
}

type handler struct {
	dirs          func() []string
	waiting, turn chan struct{}
	// loaded is used only by who has the turn.
	loaded map[string]loaded
}

type loaded struct {
	stamp    registry.Stamp
	registry *registry.Registry
	err      error
}

// New returns the handler for paths under /compatibility/. dirs returns the registries' folders.
func New(dirs func() []string) http.Handler {
	h := &handler{dirs: dirs, waiting: make(chan struct{}, maxWaiting), turn: make(chan struct{}, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("/compatibility/subjects/{subject}/versions/{version}", func(w http.ResponseWriter, r *http.Request) {
		if j, refused := h.serve(w, r); refused != nil {
			answer(w, refused.status(), refused)
		} else {
			answer(w, http.StatusOK, j)
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusNotFound, refuse(http.StatusNotFound, "The route is POST /compatibility/subjects/{subject}/versions/latest."))
	})
	return mux
}

func answer[T *refusal | judgement](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only the client can have gone
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request) (j judgement, refused *refusal) {
	switch version := r.PathValue("version"); {
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return j, refuse(http.StatusMethodNotAllowed, "The method must be POST.")
	case len(h.dirs()) == 0:
		return j, refuse(http.StatusNotFound, "This daemon has no registry. Start it with --registry DIR.")
	case !strings.EqualFold(version, "latest") && version != "-1":
		return j, refuse(invalidVersion, "The version must be latest: the subject's mode says which earlier ones count.")
	}
	select {
	case h.waiting <- struct{}{}:
		defer func() { <-h.waiting }()
	default:
		w.Header().Set("Retry-After", "1")
		return j, refuse(http.StatusTooManyRequests, "%d requests are waiting already.", maxWaiting)
	}
	schema, refused := schemaOf(http.MaxBytesReader(w, r.Body, maxBody))
	if refused != nil {
		return j, refused
	}
	verdict, refused := h.judge(r.Context(), r.PathValue("subject"), schema)
	if verbose, _ := strconv.ParseBool(r.URL.Query().Get("verbose")); verbose {
		j.Messages = append([]string{}, verdict.Messages()...)
	}
	j.Compatible = verdict.Compatible
	return j, refused
}

// schemaOf returns the JSON of a version, which a request has as a string or as it is.
func schemaOf(body io.Reader) ([]byte, *refusal) {
	data, err := io.ReadAll(body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, refuse(http.StatusRequestEntityTooLarge, "The request is larger than %d MiB.", maxBody>>20)
	}
	var text string
	var request struct{ Schema json.RawMessage }
	if err == nil {
		text, err = textfile.Decode(data)
	}
	if err == nil {
		err = json.Unmarshal([]byte(text), &request)
	}
	switch {
	case err != nil:
		return nil, refuse(http.StatusBadRequest, `The body is not {"schema": "…"}: %v`, err)
	case request.Schema == nil:
		return nil, refuse(invalidSchema, `The body has no "schema".`)
	case json.Unmarshal(request.Schema, &text) == nil:
		return []byte(text), nil
	}
	return request.Schema, nil
}

func (h *handler) judge(ctx context.Context, name string, schema []byte) (v registry.Verdict, refused *refusal) {
	select {
	case h.turn <- struct{}{}:
		defer func() { <-h.turn }()
	case <-ctx.Done():
		return v, refuse(http.StatusServiceUnavailable, "The request ended before its turn.")
	}
	subject, refused := h.find(name)
	if refused != nil {
		return v, refused
	}
	next, err := registry.Parse(schema)
	switch {
	case err != nil:
		return v, refuse(invalidSchema, "Invalid schema: %v", err)
	case next.Subject != subject.Name:
		return v, refuse(invalidSchema, "Invalid schema: it is a version of %s, not of %s.", next.Subject, subject.Name)
	}
	return subject.Judge(next), nil
}

// find returns the subject from the one registry that has it.
func (h *handler) find(text string) (*registry.Subject, *refusal) {
	parts, err := ident.Split(text)
	if err != nil || len(parts) != 2 {
		return nil, refuse(subjectNotFound, "Subject %.200q not found. A subject is schema.table.", text)
	}
	name := catalog.Name{Schema: parts[0], Name: parts[1]}
	var found []*registry.Subject
	for _, l := range h.registries() {
		if l.err == nil {
			l.err = l.registry.Faults[registry.Folder(name)]
		}
		if l.err != nil {
			return nil, refuse(storeError, "The registry could not be read: %v", l.err)
		}
		if s := l.registry.Subject(name); s.Latest() != nil {
			found = append(found, s)
		}
	}
	switch len(found) {
	case 0:
		return nil, refuse(subjectNotFound, "Subject %s not found.", name)
	case 1:
		return found[0], nil
	}
	return nil, refuse(http.StatusConflict, "%d of this daemon's registries have a subject %s.", len(found), name)
}

// registries reads again those whose files have changed.
func (h *handler) registries() (all []loaded) {
	before := h.loaded
	h.loaded = map[string]loaded{}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(h.dirs()))) {
		l := before[dir]
		if stamp := registry.StampOf(dir); stamp != l.stamp {
			l.stamp = stamp
			l.registry, l.err = registry.Load(dir)
		}
		h.loaded[dir], all = l, append(all, l)
	}
	return all
}
