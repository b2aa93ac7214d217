package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/sandbox"
	"github.com/schemalag/schemalag/internal/slackmock"
)

var alertDelay = targets{1_000: 2, 10_000: 10}

const (
	// quiet lets Slack's pace of a message a second run out between two runs.
	quiet = time.Second
	// cycle is the default probe interval, over which the runs' DDL is spread.
	cycle = time.Second
)

// benchAlert times the way from DDL on the publisher to Slack, under a daemon
// with the default settings and a role that may stream.
func benchAlert(ctx context.Context, l *lab, p *pair) error {
	var delays series
	_, err := whileWatching(ctx, l, p.watching(streamer), func(ctx context.Context, w *daemon) (err error) {
		delays, err = timeAlerts(ctx, l.runs, p, w.slack)
		return err
	})
	if err != nil {
		return err
	}
	const busyRuns = 3
	var busy series
	_, err = whileWatching(ctx, l, p.watching(reader, "--stream", "off"), func(ctx context.Context, w *daemon) (err error) {
		busy, err = timeBusyAlerts(ctx, min(l.runs, busyRuns), p, w)
		return err
	})
	if err != nil {
		return err
	}
	l.section("DDL to Slack, %d tables", p.tables)
	l.figure("median", delays[1:].median(), seconds, noTarget)
	l.figure("slowest", slices.Max(delays[1:]), seconds, alertDelay[p.tables])
	l.figure("slowest under writes, at the worst moment", slices.Max(busy), seconds, alertDelay[p.tables])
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
			if err := pause(ctx, quiet+cycle*time.Duration(run)/time.Duration(runs)); err != nil {
				return nil, err
			}
		}
		delay, err := timeAlert(ctx, p, slack, run, "text", &undo)
		if err != nil {
			return nil, err
		}
		delays.add(delay)
	}
	return delays, psql(ctx, p.pub, undo.String())
}

// timeBusyAlerts gives delays at their worst: writes keep the probe at rest between two hashes
// of the catalogs, the DDL comes just after one began, and its session reports no counts.
func timeBusyAlerts(ctx context.Context, runs int, p *pair, w *daemon) (series, error) {
	const awaitHash = `SET statement_timeout = '2min'; DO $$ BEGIN
		WHILE NOT EXISTS (SELECT FROM pg_catalog.pg_stat_activity WHERE usename = 'reader' AND query LIKE '%hash_record%') LOOP
			PERFORM pg_catalog.pg_sleep(0.005), pg_catalog.pg_stat_clear_snapshot();
		END LOOP; END $$`
	const uncounted, counted = "ALTER ROLE CURRENT_USER SET track_counts = off", "ALTER ROLE CURRENT_USER RESET track_counts"
	if _, err := w.awaitHistory(ctx, diff.Subscriber, time.Time{}); err != nil {
		return nil, err
	}
	conn, err := pgx.Connect(ctx, p.pub.DSN(database, sandbox.Superuser))
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	if err := psql(ctx, p.pub, uncounted); err != nil {
		return nil, err
	}
	var done atomic.Bool
	var writer errgroup.Group
	writer.Go(func() error { return write(ctx, conn, p, done.Load) })
	var delays series
	var undo strings.Builder
	for run := 0; run < runs && err == nil; run++ {
		var delay time.Duration
		if err = errors.Join(pause(ctx, quiet), psql(ctx, p.pub, awaitHash)); err == nil {
			delay, err = timeAlert(ctx, p, w.slack, run, "text", &undo)
			delays.add(delay)
		}
	}
	done.Store(true)
	return delays, errors.Join(err, writer.Wait(), psql(ctx, p.pub, undo.String()+counted))
}

// timeAlert adds a column that the subscriber lacks, and writes to undo how to drop it.
func timeAlert(ctx context.Context, p *pair, slack *slackmock.Server, run int, definition string, undo io.Writer) (time.Duration, error) {
	table, column := fmt.Sprint("public.t", 1+run%(p.tables-1)), fmt.Sprint("added_", run) // the last table takes writes
	_, _ = fmt.Fprintf(undo, "ALTER TABLE %s DROP COLUMN %s;", table, column)
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	began := time.Now()
	if err := psql(ctx, p.pub, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s", table, column, definition)); err != nil {
		return 0, err
	}
	post, err := slack.Next(ctx)
	if err == nil && !strings.Contains(post.Text, table+"."+column) {
		err = fmt.Errorf("the message is not about %s.%s:\n%s", table, column, post.Text)
	}
	return time.Since(began), err
}
