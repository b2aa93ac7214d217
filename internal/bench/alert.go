package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/schemalag/schemalag/internal/slackmock"
)

var alertDelay = targets{1_000: 5}

const (
	// quiet lets Slack's pace of a message a second run out between two runs.
	quiet = time.Second
	// cycle is the default probe interval, over which the runs' DDL is spread.
	cycle = 2 * time.Second
)

// benchAlert times the way from DDL on the publisher to Slack, under a daemon
// with the default settings and a role that may stream.
func benchAlert(ctx context.Context, l *lab, p *pair) error {
	slack, err := slackmock.Start()
	if err != nil {
		return err
	}
	defer slack.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var log bytes.Buffer
	watch := l.schemalag(ctx, p, "watch", "--publisher", p.pub.DSN(database, streamer), "--state-dir", l.path(fmt.Sprint("state-", time.Now().UnixNano())))
	watch.Env = append(watch.Env, "SCHEMALAG_SLACK_WEBHOOK="+slack.WebhookURL())
	watch.Stderr, watch.WaitDelay = &log, time.Minute
	watch.Cancel = func() error { return watch.Process.Signal(syscall.SIGTERM) }
	if err := watch.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = watch.Wait() // ProcessState says how
		stop(fmt.Errorf("watch ended with %s", watch.ProcessState))
	}()
	delays, err := timeAlerts(ctx, l.runs, p, slack)
	err = errors.Join(err, context.Cause(ctx))
	stop(nil)
	if <-ended; err != nil {
		return fmt.Errorf("%w\n%s", err, &log)
	}
	l.section("DDL to Slack, %d tables", p.tables)
	l.figure("median", delays[1:].median(), seconds, noTarget)
	l.figure("slowest", slices.Max(delays[1:]), seconds, alertDelay[p.tables])
	l.figure("just after the daemon's first start", delays[0], seconds, alertDelay[p.tables])
	return nil
}

// timeAlerts gives one delay more than runs. The first is from the moment when
// the daemon begins to stream, and has yet to write its history.
func timeAlerts(ctx context.Context, runs int, p *pair, slack *slackmock.Server) (series, error) {
	const awaitStream = `SET statement_timeout = '2min'; DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_catalog.pg_replication_slots WHERE temporary AND confirmed_flush_lsn IS NOT NULL) LOOP
			PERFORM pg_catalog.pg_sleep(0.02);
		END LOOP; END $$`
	if err := psql(ctx, p.pub, awaitStream); err != nil {
		return nil, fmt.Errorf("wait for the daemon's stream: %w", err)
	}
	var delays series
	var undo strings.Builder
	for run := range 1 + runs {
		if run > 0 {
			select {
			case <-time.After(quiet + cycle*time.Duration(run)/time.Duration(runs)):
			case <-ctx.Done():
			}
		}
		table, column := fmt.Sprint("public.t", 1+run%p.tables), fmt.Sprint("added_", run)
		delay, err := timeAlert(ctx, p, slack, table, column)
		if err != nil {
			return nil, err
		}
		delays.add(delay)
		fmt.Fprintf(&undo, "ALTER TABLE %s DROP COLUMN %s;", table, column)
	}
	return delays, psql(ctx, p.pub, undo.String())
}

func timeAlert(ctx context.Context, p *pair, slack *slackmock.Server, table, column string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	began := time.Now()
	if err := psql(ctx, p.pub, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s text", table, column)); err != nil {
		return 0, err
	}
	post, err := slack.Next(ctx)
	if err == nil && !strings.Contains(post.Text, table+"."+column) {
		err = fmt.Errorf("the message is not about %s.%s:\n%s", table, column, post.Text)
	}
	return time.Since(began), err
}
