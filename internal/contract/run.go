package contract

import (
	"context"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/dsn"
)

// Options say how contracts are checked.
type Options struct {
	// PublisherLogin and SubscriberLogin have the role for contracts.
	PublisherLogin, SubscriberLogin dsn.DSN
	// Timeout bounds each statement.
	Timeout time.Duration
	// Rows is how many of a table's most recent rows stand for it where not all are read.
	Rows int
	// ShowValues lets findings quote what real rows hold.
	ShowValues bool
}

// Run is one check of contracts at a site. It connects when it first must.
type Run struct {
	Site
	Options
	sessions map[diff.Side]*fence.Session
	refusals map[diff.Side]error
}

// NewRun returns a run, which must be closed.
func NewRun(site Site, options Options) *Run {
	return &Run{site, options, map[diff.Side]*fence.Session{}, map[diff.Side]error{}}
}

// Session returns the fenced session on one of [Site.Sides]. A side that has failed once is not tried again.
func (r *Run) Session(ctx context.Context, side diff.Side) (*fence.Session, error) {
	if r.sessions[side] == nil && r.refusals[side] == nil {
		login := r.PublisherLogin
		if side == diff.Subscriber {
			login = r.SubscriberLogin
		}
		r.sessions[side], r.refusals[side] = fence.Open(ctx, login, r.Timeout)
	}
	return r.sessions[side], r.refusals[side]
}

// Close ends the sessions.
func (r *Run) Close() {
	for _, s := range r.sessions {
		if s != nil {
			s.Close()
		}
	}
}

// Result is what a part of a check has found.
type Result struct {
	// Findings have not been through [Merge] yet.
	Findings []diff.Finding
	// Held counts the promises that were checked and hold.
	Held int
	// Notes are remarks that decide nothing, such as how many rows were read.
	Notes []string
}

// Add takes in another result.
func (r *Result) Add(other Result) {
	r.Findings, r.Held, r.Notes = append(r.Findings, other.Findings...), r.Held+other.Held, append(r.Notes, other.Notes...)
}
