package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
)

var recheckShare = targets{10_000: 1.0 / 5}

// alterations are columns to add. The second writes to every large catalog, so all have to be searched.
var alterations = []struct{ name, column string }{
	{"a plain column", "text"},
	{"a column with a default and a key", "text DEFAULT 'a' UNIQUE"},
}

// benchRecheck times a daemon from when its probe has found a changed catalog to
// when its alert is stored, beside a cold check.
func benchRecheck(ctx context.Context, l *lab, p *pair) error {
	var cold series
	for range l.runs {
		s, err := check(ctx, l, p, alike)
		if err != nil {
			return err
		}
		cold.add(s.wall)
	}
	var probes series
	rechecks := make([]series, len(alterations))
	peak, err := whileWatching(ctx, l, p.watching(streamer), func(ctx context.Context, w *daemon) error {
		if _, err := w.awaitHistory(ctx, diff.Subscriber, time.Time{}); err != nil {
			return err
		}
		var undo strings.Builder
		for run := range l.runs * len(alterations) {
			kind := run % len(alterations)
			probe, recheck, err := timeRecheck(ctx, p, w, run, alterations[kind].column, &undo)
			if err != nil {
				return err
			}
			probes.add(probe)
			rechecks[kind].add(recheck)
		}
		return psql(ctx, p.pub, undo.String())
	})
	if err != nil {
		return err
	}
	l.section("recheck after one ALTER, %d tables", p.tables)
	l.figure("cold check", cold.median(), seconds, noTarget)
	l.figure("the probe that finds the change", probes.median(), seconds, noTarget)
	for i, a := range alterations {
		l.figure(a.name, rechecks[i].median(), seconds, noTarget)
		l.figure("  ÷ cold check", rechecks[i].median()/cold.median(), ratio, recheckShare[p.tables])
	}
	l.figure("the daemon's peak memory", float64(peak)/1e6, megabytes, noTarget)
	return nil
}

// timeRecheck splits the time from the start of the probe that reads a change to the alert.
func timeRecheck(ctx context.Context, p *pair, w *daemon, run int, column string, undo io.Writer) (probe, recheck time.Duration, err error) {
	altered, changes := time.Now(), len(w.logged("a catalog has changed"))
	if _, err := timeAlert(ctx, p, w.slack, run, column, undo); err != nil {
		return 0, 0, err
	}
	began, err := w.awaitHistory(ctx, diff.Publisher, altered)
	if err != nil {
		return 0, 0, err
	}
	found, alerts := w.logged("a catalog has changed")[changes:], w.logged("alert")
	if len(found) != 1 || len(alerts) != run+1 {
		return 0, 0, fmt.Errorf("change %d was found %d times, and there are %d alerts", run+1, len(found), len(alerts))
	}
	return found[0].Took, alerts[run].Time.Sub(began) - found[0].Took, nil
}
