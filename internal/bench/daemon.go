package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/internal/store"
)

// daemon is a running watch that alerts to a stand-in for Slack.
type daemon struct {
	slack    *slackmock.Server
	stateDir string
}

// whileWatching runs work beside a new daemon, and returns the daemon's log.
func whileWatching(ctx context.Context, l *lab, p *pair, flags []string, work func(context.Context, *daemon) error) (*bytes.Buffer, error) {
	slack, err := slackmock.Start()
	if err != nil {
		return nil, err
	}
	defer slack.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w, log := &daemon{slack, l.path(fmt.Sprint("state-", time.Now().UnixNano()))}, new(bytes.Buffer)
	watch := l.schemalag(ctx, p, append([]string{"watch", "--format", "json", "--state-dir", w.stateDir}, flags...)...)
	watch.Env = append(watch.Env, "SCHEMALAG_SLACK_WEBHOOK="+slack.WebhookURL())
	watch.Stderr, watch.WaitDelay = log, time.Minute
	watch.Cancel = func() error { return watch.Process.Signal(syscall.SIGTERM) }
	if err := watch.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = watch.Wait() // ProcessState says how
		stop(fmt.Errorf("watch ended with %s", watch.ProcessState))
	}()
	err = errors.Join(work(ctx, w), context.Cause(ctx))
	stop(nil)
	if <-ended; err != nil {
		return nil, fmt.Errorf("%w\n%s", err, log)
	}
	return log, nil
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

// loggedAt returns the times of a daemon's log lines with that message.
func loggedAt(log *bytes.Buffer, message string) (times []time.Time) {
	for line := range bytes.Lines(log.Bytes()) {
		var entry struct {
			Time time.Time
			Msg  string
		}
		if json.Unmarshal(line, &entry) == nil && entry.Msg == message {
			times = append(times, entry.Time)
		}
	}
	return times
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
