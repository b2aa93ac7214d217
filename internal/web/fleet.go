package web

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/metrics"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/status"
)

// statePatience is how long the board waits for the state before it is shown
// without. It is well within Prometheus's usual timeout.
const statePatience = 3 * time.Second

// fleet joins this daemon's board with what the state says, and does without a state that fails.
type fleet struct {
	Source
	readingAcks singleflight.Group
	lastAcks    atomic.Pointer[incident.Acks]
}

// pairs returns, by name, this daemon's pairs, those of the daemons that share
// its state, and those in its config that nobody watches. Where the state cannot
// be read, a note says so.
func (f *fleet) pairs(ctx context.Context) ([]status.Pair, error) {
	cfg, pairs := f.Config(), f.Board.Pairs()
	limited, cancel := context.WithTimeout(ctx, statePatience)
	defer cancel()
	stored, err := f.Store.Statuses(limited, func(name string) bool { return has(pairs, name) || cfg.StateDSN.IsZero() && !configured(cfg, name) })
	for _, p := range stored {
		// A status outlives the removal of its pair, so one outside our config counts only while another daemon keeps it up.
		if configured(cfg, p.Name) || p.Daemon != status.Self() && !p.Stale(time.Now()) {
			pairs = append(pairs, p)
		}
	}
	for _, pair := range cfg.Pairs {
		if !has(pairs, pair.Name) {
			pairs = append(pairs, status.Pair{Name: pair.Name})
		}
	}
	slices.SortFunc(pairs, func(a, b status.Pair) int { return strings.Compare(a.Name, b.Name) })
	if err != nil && len(pairs) > 0 {
		pairs[0].Notes = append(slices.Clip(pairs[0].Notes), "What other daemons have found is missing, as the state could not be read: "+err.Error())
	}
	return pairs, ctx.Err()
}

func has(pairs []status.Pair, name string) bool {
	return slices.ContainsFunc(pairs, func(p status.Pair) bool { return p.Name == name })
}

func configured(cfg *config.Config, name string) bool {
	return slices.ContainsFunc(cfg.Pairs, func(p config.Pair) bool { return p.Name == name })
}

// acks returns the acks. With an error they are the last that could be read, so
// that a failing state does not set off alerts for all that was accepted.
func (f *fleet) acks() (incident.Acks, error) {
	// In a goroutine of its own, as the store may be waiting for another reader of them.
	read := f.readingAcks.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
		defer cancel()
		acks, err := f.Store.Acks(ctx)
		if err == nil {
			f.lastAcks.Store(&acks)
		}
		return nil, err
	})
	err := errors.New("it does not answer")
	select {
	case result := <-read:
		err = result.Err
	case <-time.After(statePatience):
	}
	if last := f.lastAcks.Load(); last != nil {
		return *last, err
	}
	return nil, err
}

// reading has only this daemon's own pairs, so that a sum over daemons counts each once.
func (f *fleet) reading() metrics.Reading {
	acks, err := f.acks()
	pairs := f.Board.Pairs()
	return metrics.Reading{
		At: time.Now(), Version: f.Version, Pairs: pairs, Configured: len(f.Config().Pairs), Acks: acks,
		StateUsable: err == nil && !slices.ContainsFunc(pairs, unsaved), Notifiers: f.Notifiers(),
	}
}

func unsaved(p status.Pair) bool { return p.Unsaved }

// unhealthy lists what only a restart mends.
func (f *fleet) unhealthy(context.Context) (faults []string) {
	for _, name := range f.Board.Stalled(time.Now()) {
		faults = append(faults, "The checks of "+name+" have stalled.")
	}
	return faults
}

// unready lists why the daemon has no answer yet. A database that is down is an answer.
func (f *fleet) unready(ctx context.Context) (faults []string) {
	cfg, own := f.Config(), f.Board.Pairs()
	if _, err := f.acks(); err != nil {
		return []string{"The state cannot be read: " + err.Error()}
	}
	if slices.ContainsFunc(own, unsaved) {
		faults = append(faults, "The state cannot be written.")
	}
	pairs := own
	if !cfg.StateDSN.IsZero() {
		pairs, _ = f.pairs(ctx) // it fails only once the client is gone
	}
	for _, pair := range cfg.Pairs {
		if !slices.ContainsFunc(pairs, func(p status.Pair) bool {
			return p.Name == pair.Name && len(p.Links) > 0 && (has(own, p.Name) || !p.Stale(time.Now()))
		}) {
			faults = append(faults, "The first check of "+pair.Name+" has not ended yet.")
		}
	}
	return faults
}

// filter returns a pair's patterns, or the top-level ones for a pair that is not in the config.
func (f *fleet) filter(pair string) pattern.Filter {
	cfg := f.Config()
	if i := slices.IndexFunc(cfg.Pairs, func(p config.Pair) bool { return p.Name == pair }); i >= 0 {
		return cfg.Pairs[i].Filter
	}
	return cfg.Filter
}
