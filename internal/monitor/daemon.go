package monitor

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

// daemon is what the loops of all pairs share.
type daemon struct {
	config atomic.Pointer[config.Config]
	store  *store.Store
	outbox *outbox.Outbox
	log    *slog.Logger
	board  status.Board
	shared shared
	loops  map[string]*running
	// rowTurns holds a token for each comparison of rows that is under way.
	rowTurns chan struct{}
}

type running struct {
	pair config.Pair
	stop context.CancelFunc
	done chan struct{}
}

// Watch runs the daemon until ctx ends, and then returns nil once everything has
// stopped. Each config that arrives on reloads replaces the one before: pairs
// that are unchanged keep running.
func Watch(ctx context.Context, cfg *config.Config, reloads <-chan *config.Config, log *slog.Logger, services ...Service) error {
	state, err := store.OpenDaemon(ctx, cfg.StateDir)
	if err != nil {
		return err
	}
	d := &daemon{
		store: state, outbox: outbox.New(state, cfg.Notifiers(), log), log: log,
		loops: map[string]*running{}, rowTurns: make(chan struct{}, parallelRowJobs),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { d.outbox.Run(ctx); return nil })
	d.apply(ctx, cfg)
	for _, service := range services {
		group.Go(func() error { return service(ctx, Daemon{d.config.Load, state, &d.board, d.outbox, log}) })
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case next := <-reloads:
			if next.StateDir != cfg.StateDir {
				log.Warn("the state folder changes only with a restart", "kept", cfg.StateDir)
			}
			d.outbox.SetNotifiers(next.Notifiers())
			d.apply(ctx, next)
		}
	}
	for _, loop := range d.loops {
		<-loop.done
	}
	err = group.Wait()
	log.Info("stopped")
	return errors.Join(err, state.Close())
}

// apply starts and stops loops to fit a config.
func (d *daemon) apply(ctx context.Context, cfg *config.Config) {
	d.config.Store(cfg)
	var stopping []*running
	for name, loop := range d.loops {
		if !slices.ContainsFunc(cfg.Pairs, loop.pair.Equal) {
			loop.stop()
			stopping = append(stopping, loop)
			delete(d.loops, name)
		}
	}
	for _, loop := range stopping {
		<-loop.done
	}
	for _, pair := range cfg.Pairs {
		if d.loops[pair.Name] != nil {
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		loop := &running{pair, stop, make(chan struct{})}
		d.loops[pair.Name] = loop
		go func() {
			defer close(loop.done)
			defer stop()
			newLoop(d, pair).run(ctx)
		}()
	}
	if err := d.store.KeepPairs(ctx, slices.Collect(maps.Keys(d.loops)), time.Now()); err != nil && ctx.Err() == nil {
		d.log.Error("incidents of removed links could not be dropped", "error", err)
	}
	d.log.Info("watching", "pairs", len(cfg.Pairs), "probe_interval", cfg.ProbeInterval, "schedule", cfg.Schedule.String(),
		"rows", cfg.Rows.String(), "notify", d.outbox.Names())
	if len(d.outbox.Names()) == 0 {
		d.log.Warn("no notifier is configured, so alerts go to this log only")
	}
}
