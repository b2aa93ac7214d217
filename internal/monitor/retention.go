package monitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	tidyInterval  = time.Minute
	pruneInterval = time.Hour
	// sampleLife covers the longest span that the page draws.
	sampleLife = 8 * 24 * time.Hour
)

// tidySoon has [daemon.tidy] look at the state without waiting for its next turn.
func (d *daemon) tidySoon() {
	select {
	case d.untidy <- struct{}{}:
	default:
	}
}

// tidy prunes the history at the start, after a reload and every hour. In a
// shared state it also drops the incidents of pairs that no daemon has any more.
func (d *daemon) tidy(ctx context.Context, place store.Place) {
	var applied *config.Config
	var pruneAt time.Time
	for ctx.Err() == nil {
		if place.Shared() {
			// This daemon's own pairs are among those on offer.
			if err := errors.Join(d.store.ForgetDaemons(ctx), d.store.KeepPairs(ctx, nil, time.Now())); err != nil && ctx.Err() == nil {
				d.log.Warn("incidents of removed links could not be dropped; trying again", "error", err)
			}
		}
		if cfg := d.config.Load(); cfg != applied || time.Now().After(pruneAt) {
			applied, pruneAt = cfg, time.Now().Add(pruneInterval)
			d.warnOfPlace(ctx, place, cfg)
			d.prune(ctx, cfg.Retention)
		}
		select {
		case <-ctx.Done():
		case <-d.untidy:
		case <-time.After(tidyInterval):
		}
	}
}

func (d *daemon) prune(ctx context.Context, retention time.Duration) {
	deleted, err := d.store.PruneSamples(ctx, time.Now().Add(-sampleLife))
	if err == nil && retention > 0 {
		var more map[string]int64
		more, err = d.store.Prune(ctx, time.Now().Add(-retention))
		for table, n := range more {
			deleted[table] += n
		}
	}
	if err != nil && ctx.Err() == nil {
		d.log.Warn("old history could not be pruned; trying again in an hour", "error", err)
	}
	var counts []any
	for _, table := range slices.Sorted(maps.Keys(deleted)) {
		counts = append(counts, table, deleted[table])
	}
	if len(counts) > 0 {
		d.log.Info("pruned old history", counts...)
	}
}

// warnOfPlace says where the state depends on what is watched.
func (d *daemon) warnOfPlace(ctx context.Context, place store.Place, cfg *config.Config) {
	if !place.Shared() {
		return
	}
	// If that cannot be asked, nothing else can, and the leases say so.
	if publications, _ := d.store.Publications(ctx); len(publications) > 0 {
		d.log.Warn("the state's own tables are published, which halts any subscriber that lacks them; move the state to a database of its own",
			"state", place.Database, "publications", publications)
	}
	server := func(database dsn.DSN) string {
		address := database.String()
		return address[:strings.LastIndexByte(address, '/')+1]
	}
	for _, pair := range cfg.Pairs {
		if own := server(place.Database); own == server(pair.Publisher) || own == server(pair.Subscriber) {
			d.log.Warn("the state is on a server that is watched, so no link is watched while that server is down", "state", place.Database, "pair", pair.Name)
			return
		}
	}
}
