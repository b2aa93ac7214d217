package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schemalag/schemalag/internal/sandbox"
)

// run plays episodes in a lab, and gathers the evidence.
type run struct {
	*lab
	evidence
	out io.Writer
}

func soak(ctx context.Context, opts options, stdout, stderr io.Writer) (err error) {
	install, err := sandbox.Find(opts.major)
	if err != nil {
		return err
	}
	opts.major = install.Major
	episodes := plan(opts, keepsSlots(opts.major))
	r := &run{lab: &lab{}, evidence: evidence{major: opts.major}, out: stdout}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.open(ctx, opts, tables(episodes)); err != nil {
		return err
	}
	r.printf("PostgreSQL %d, seed %d, %d episodes; the disk is filled through %s\n\n", opts.major, opts.seed, len(episodes), r.daemon.machine.disk)

	began, limit := time.Now(), time.Duration(opts.rounds)*roundLimit
	bounded, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the run has reached its limit of %s", limit))
	defer cancel()
	r.broken = r.playAll(bounded, episodes)
	r.messages = r.heard()
	if opts.logs != "" {
		err = r.saveLogs(opts.logs)
	}
	if ctx.Err() != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	r.printf("\n%d transactions and %d steps of churn in %s\n\n", r.writer.committed, r.writer.churn.steps, time.Since(began).Round(time.Second))
	if !judge(r.evidence, stdout) {
		_, _ = fmt.Fprintf(stderr, "\nThe end of the daemon's log (-logs saves all of it):\n%s", r.daemon.log.tail(15))
		return errors.Join(errFailed, err)
	}
	return err
}

func (r *run) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format, args...) }

func (r *run) playAll(ctx context.Context, episodes []*episode) error {
	var writing sync.WaitGroup
	defer writing.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.daemon.died = stop
	writing.Go(func() { r.writer.run(ctx) })

	if err := inTurn(ctx, r.daemon.start, r.rest); err != nil {
		return err
	}
	r.printf("%-14s %7s %9s", "episode", "seconds", "messages")
	for _, g := range gauges {
		r.printf("  %s", g.name)
	}
	r.printf("\n")
	for _, e := range episodes {
		began, earlier := time.Now(), len(r.heard())
		r.current, r.episodes = e, append(r.episodes, e)
		if e.endsProcess {
			r.readings = nil
		}
		if err := inTurn(ctx, r.play, r.rest, r.measure, r.mendNetwork); err != nil {
			return fmt.Errorf("%s: %w", e, err)
		}
		r.printf("%3d %-10s %7.0f %9d", e.number, e.name, time.Since(began).Seconds(), len(r.heard())-earlier)
		for _, g := range gauges {
			r.printf("  %*.0f", len(g.name), r.readings[len(r.readings)-1][g.name])
		}
		r.printf("\n")
	}
	return inTurn(ctx, r.linger, r.measure, r.daemon.stop, r.inspect)
}

// play takes the current episode from its first DDL to its last repair.
func (r *run) play(ctx context.Context) error {
	e := r.current
	r.writer.churnOn(e.churnTable())
	if e.movesPublisher {
		if err := r.cluster.awaitStandby(ctx); err != nil {
			return err
		}
	}
	if err := r.inject(before)(ctx); err != nil {
		return err
	}
	pause(ctx, e.lead)
	fault, err := e.strike(ctx, r.lab, e)
	if err != nil {
		return err
	}
	hold := func(ctx context.Context) error { pause(ctx, e.hold); return nil }
	return inTurn(ctx, r.inject(during), fault.felt, hold, fault.end, r.inject(after), r.awaitAlerts, r.repair)
}

func (r *run) inject(when phase) step {
	return func(ctx context.Context) error {
		for _, in := range r.current.injections {
			if in.phase != when {
				continue
			}
			if err := r.cluster.apply(ctx, in.table, in.change); err != nil {
				return err
			}
			if in.done = true; in.written {
				r.writer.include(in.table)
			}
		}
		return nil
	}
}

func (r *run) awaitAlerts(ctx context.Context) error {
	return until(ctx, "the alerts of the harmful DDL", func() bool { return len(r.heard().missed(r.current)) == 0 })
}

// repair mends the harmful DDL, and has rows cross that prove it.
func (r *run) repair(ctx context.Context) error {
	for _, in := range r.current.injections {
		if err := r.cluster.apply(ctx, in.table, in.repair); err != nil {
			return err
		}
		if !in.written {
			r.writer.include(in.table)
		}
	}
	return nil
}

// rest waits until all is as it was: rows flow, Slack knows that, and the daemon has its one stream.
func (r *run) rest(ctx context.Context) error {
	return inTurn(ctx, r.cluster.catchUp,
		func(ctx context.Context) error {
			return until(ctx, "the endings of all alerts", func() bool { return len(r.heard().standing()) == 0 })
		},
		func(ctx context.Context) error {
			return r.cluster.awaitStreams(ctx, "the daemon to have one stream", 1)
		})
}

// mendNetwork brings back a host that a failover has lost.
func (r *run) mendNetwork(context.Context) error {
	for _, p := range r.proxies[publisher] {
		p.set(healthy)
	}
	return nil
}

func (r *run) measure(ctx context.Context) error {
	reading, err := r.daemon.read(ctx)
	if err == nil {
		r.readings = append(r.readings, reading)
	}
	return err
}

// linger gives a late false alert its chance: the daemon compares rows some seconds after a rewrite.
func (r *run) linger(ctx context.Context) error {
	pause(ctx, 10*time.Second)
	return r.rest(ctx)
}

// inspect looks for what the stopped daemon has left. Servers take a moment to notice that a client has gone.
func (r *run) inspect(ctx context.Context) error {
	return await(ctx, "the servers to be rid of the daemon", func(ctx context.Context) (bool, error) {
		left, err := r.cluster.footprint(ctx)
		if err == nil {
			r.left = &left
		}
		return left == footprint{}, err
	})
}
