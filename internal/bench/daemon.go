package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/internal/store"
)

// daemon is a running watch that alerts to a stand-in for Slack.
type daemon struct {
	daemonLog
	slack    *slackmock.Server
	stateDir string
}

// watching returns the flags for a daemon on the pair, as that role on the publisher.
func (p *pair) watching(role string, more ...string) []string {
	return append([]string{"--publisher", p.pub.DSN(database, role), "--subscriber", p.sub.DSN(database, reader)}, more...)
}

// whileWatching runs work beside a new daemon, and returns the daemon's peak memory in bytes.
func whileWatching(ctx context.Context, l *lab, flags []string, work func(context.Context, *daemon) error) (peak int64, err error) {
	slack, err := slackmock.Start()
	if err != nil {
		return 0, err
	}
	defer slack.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &daemon{slack: slack, stateDir: l.path(fmt.Sprint("state-", time.Now().UnixNano()))}
	watch := exec.CommandContext(ctx, l.binary, append([]string{"watch", "--format", "json", "--log-level", "debug", "--state-dir", w.stateDir}, flags...)...)
	watch.Env = []string{"HOME=" + l.path("home"), "SCHEMALAG_SLACK_WEBHOOK=" + slack.WebhookURL()}
	watch.Stderr, watch.WaitDelay = &w.daemonLog, time.Minute
	watch.Cancel = func() error { return watch.Process.Signal(syscall.SIGTERM) }
	if err := watch.Start(); err != nil {
		return 0, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = watch.Wait() // ProcessState says how
		stop(fmt.Errorf("watch ended with %s", watch.ProcessState))
	}()
	err = errors.Join(work(ctx, w), context.Cause(ctx))
	stop(nil)
	if <-ended; err == nil && !watch.ProcessState.Success() {
		err = fmt.Errorf("watch stopped with %s", watch.ProcessState)
	}
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, w.lastLines())
	}
	return peakOf(watch.ProcessState), nil
}

// awaitHistory waits until the daemon has stored a snapshot of a side that it took
// after since, and returns when it began to take the latest.
func (w *daemon) awaitHistory(ctx context.Context, side diff.Side, since time.Time) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		takenAt, err := w.latest(ctx, side)
		if err == nil && takenAt.After(since) {
			return takenAt, nil
		}
		if late := pause(ctx, 250*time.Millisecond); late != nil {
			return time.Time{}, fmt.Errorf("wait for the daemon's history: %w", errors.Join(late, err))
		}
	}
}

func (w *daemon) latest(ctx context.Context, side diff.Side) (time.Time, error) {
	state, err := store.OpenExisting(ctx, w.stateDir)
	if state == nil {
		return time.Time{}, err
	}
	defer state.Close()
	pairs, err := state.Pairs(ctx)
	if len(pairs) == 0 {
		return time.Time{}, err
	}
	entry, err := state.Latest(ctx, pairs[0].Name, side)
	return entry.TakenAt, err
}

// poll asks twenty times a second, for at most five minutes.
func poll(ctx context.Context, done func() (bool, error)) error {
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := pause(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	return errors.New("the daemon has not done its part in five minutes")
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
