package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
)

var recheckShare = targets{10_000: 1.0 / 5}

// benchRecheck times a daemon from when it begins to read a changed catalog to
// when its alert is stored, beside a cold check.
func benchRecheck(ctx context.Context, l *lab, p *pair) error {
	var cold, rechecks series
	for range l.runs {
		s, err := check(ctx, l, p, alike)
		if err != nil {
			return err
		}
		cold.add(s.wall)
	}
	var began []time.Time
	log, err := whileWatching(ctx, l, p, []string{"--publisher", p.pub.DSN(database, streamer)}, func(ctx context.Context, w *daemon) error {
		if _, err := w.awaitHistory(ctx, diff.Subscriber, time.Time{}); err != nil {
			return err
		}
		var undo strings.Builder
		for run := range l.runs {
			altered := time.Now()
			if _, err := timeAlert(ctx, p, w.slack, run, &undo); err != nil {
				return err
			}
			takenAt, err := w.awaitHistory(ctx, diff.Publisher, altered)
			if err != nil {
				return err
			}
			began = append(began, takenAt)
		}
		return psql(ctx, p.pub, undo.String())
	})
	if err != nil {
		return err
	}
	alerts := loggedAt(log, "alert")
	if len(alerts) != len(began) {
		return fmt.Errorf("the daemon logged %d alerts for %d changes:\n%s", len(alerts), len(began), log)
	}
	for i, alert := range alerts {
		rechecks.add(alert.Sub(began[i]))
	}
	l.section("recheck after one ALTER, %d tables", p.tables)
	l.figure("cold check", cold.median(), seconds, noTarget)
	l.figure("recheck", rechecks.median(), seconds, noTarget)
	l.figure("recheck ÷ cold check", rechecks.median()/cold.median(), ratio, recheckShare[p.tables])
	return nil
}
