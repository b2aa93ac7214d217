// Package page is the daemon's read-only status page.
package page

import (
	"context"
	"net/http"

	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

// Source is where the page gets what it shows.
type Source struct {
	// Pairs returns the latest result of every pair, watched or not.
	Pairs func(ctx context.Context) ([]status.Pair, error)
	Store *store.Store
}

// New returns the handler, to be mounted at "/".
func New(_ Source) http.Handler { return http.NewServeMux() }
