package main

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/web"
)

// reloadPoll is how often the server looks whether a reload has changed its settings.
const reloadPoll = time.Second

// bind takes the address, if there is one, and returns the service that answers
// there. It comes first, so that a daemon that cannot listen touches nothing.
func bind(settings config.Web) (_ monitor.Service, err error) {
	var server *web.Server
	if settings.Listen != "" {
		if server, err = web.Listen(settings); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, d monitor.Daemon) error {
		group, ctx := errgroup.WithContext(ctx)
		if server != nil {
			group.Go(func() error { return server.Serve(ctx, webSource(d)) })
		}
		warnOfWebChanges(ctx, d, settings)
		return group.Wait()
	}, nil
}

func webSource(d monitor.Daemon) web.Source {
	return web.Source{
		Config: d.Config, Store: d.Store, Board: d.Board, Notifiers: d.Outbox.Stats, Log: d.Log,
		Version: strings.TrimPrefix(version(), "schemalag "),
		History: func(ctx context.Context, cfg *config.Config, oldest time.Time, limit int) (report.History, error) {
			return (&historyCmd{Limit: limit}).list(ctx, cfg, d.Store, oldest)
		},
	}
}

// warnOfWebChanges says, until ctx ends, when a reload asks for what only a restart does.
func warnOfWebChanges(ctx context.Context, d monitor.Daemon, bound config.Web) {
	for last := bound; ctx.Err() == nil; {
		next := d.Config().Web
		next.ExternalURL = bound.ExternalURL // that one does follow a reload
		if next != last && next != bound {
			d.Log.Warn("web.listen, web.config and web.insecure change only with a restart", "kept", bound.Listen)
		}
		last = next
		select {
		case <-ctx.Done():
		case <-time.After(reloadPoll):
		}
	}
}
