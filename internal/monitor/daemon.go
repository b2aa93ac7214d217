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

// statePatience is how long the state may fail, as for a restart of its server,
// before the notifiers are told. Tests shorten it.
var statePatience = time.Minute

// daemon is what the loops of all pairs share.
type daemon struct {
	config atomic.Pointer[config.Config]
	store  *store.Store
	outbox *outbox.Outbox
	alarm  *outbox.Alarm
	log    *slog.Logger
	board  status.Board
	shared shared
	// loops belongs to Watch, or with a shared state to the leases.
	loops map[string]*running
	// untidy holds a token while the state is to be tidied soon.
	untidy chan struct{}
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
// that are unchanged keep running. With a shared state it watches only the pairs
// that fall to it.
func Watch(ctx context.Context, cfg *config.Config, reloads <-chan *config.Config, log *slog.Logger, services ...Service) error {
	place := store.Of(cfg)
	state, err := place.OpenDaemon(ctx)
	if err != nil {
		return err
	}
	d := &daemon{
		store: state, log: log, loops: map[string]*running{},
		untidy: make(chan struct{}, 1), rowTurns: make(chan struct{}, parallelRowJobs),
	}
	d.config.Store(cfg)
	newOutbox := outbox.New
	if place.Shared() {
		newOutbox = outbox.NewShared
	}
	d.outbox = newOutbox(state, cfg.Notifiers(), log)
	d.alarm = outbox.NewAlarm(d.outbox, status.Self(), statePatience)
	group, ctx := errgroup.WithContext(ctx)
	if place.Shared() {
		leases := newLeases(d)
		if err := leases.join(ctx); err != nil {
			return errors.Join(err, state.Close())
		}
		group.Go(func() error { return leases.run(ctx) })
	}
	group.Go(func() error { d.outbox.Run(ctx); return nil })
	group.Go(func() error { d.alarm.Run(ctx); return nil })
	d.apply(ctx, place, cfg)
	group.Go(func() error { d.tidy(ctx, place); return nil })
	for _, service := range services {
		group.Go(func() error { return service(ctx, Daemon{d.config.Load, state, &d.board, d.outbox, log}) })
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case next := <-reloads:
			if next.StateDir != cfg.StateDir || !next.StateDSN.Equal(cfg.StateDSN) {
				log.Warn("the state folder changes only with a restart, and so does its database", "kept", place.String())
			}
			d.outbox.SetNotifiers(next.Notifiers())
			d.apply(ctx, place, next)
		}
	}
	err = group.Wait()
	for _, loop := range d.loops {
		<-loop.done
	}
	log.Info("stopped")
	return errors.Join(err, state.Close())
}

// apply makes a config the current one. The leases, if any, follow at their next beat.
func (d *daemon) apply(ctx context.Context, place store.Place, cfg *config.Config) {
	d.config.Store(cfg)
	if !place.Shared() {
		d.watchAll(ctx, cfg.Pairs)
	}
	d.tidySoon()
	d.log.Info("watching", "pairs", len(cfg.Pairs), "probe_interval", cfg.ProbeInterval, "schedule", cfg.Schedule.String(),
		"rows", cfg.Rows.String(), "notify", d.outbox.Names())
	if len(d.outbox.Names()) == 0 {
		d.log.Warn("no notifier is configured, so alerts go to this log only")
	}
}

// watchAll starts and stops loops so that exactly these pairs have one.
func (d *daemon) watchAll(ctx context.Context, pairs []config.Pair) {
	var stopping []*running
	for name, loop := range d.loops {
		if !slices.ContainsFunc(pairs, loop.pair.Equal) {
			loop.stop()
			stopping = append(stopping, loop)
			delete(d.loops, name)
		}
	}
	for _, loop := range stopping {
		<-loop.done
	}
	for _, pair := range pairs {
		if d.loops[pair.Name] == nil {
			d.start(ctx, pair, func(context.Context) {})
		}
	}
	if err := d.store.KeepPairs(ctx, slices.Collect(maps.Keys(d.loops)), time.Now()); err != nil && ctx.Err() == nil {
		d.log.Error("incidents of removed links could not be dropped", "error", err)
	}
}

// start runs a pair's loop, once await has returned.
func (d *daemon) start(ctx context.Context, pair config.Pair, await func(context.Context)) {
	ctx, stop := context.WithCancel(ctx)
	loop := &running{pair, stop, make(chan struct{})}
	d.loops[pair.Name] = loop
	go func() {
		defer close(loop.done)
		defer stop()
		defer d.alarm.Forget(pair.Name)
		if await(ctx); ctx.Err() == nil {
			newLoop(d, pair).run(ctx)
		}
	}()
}
