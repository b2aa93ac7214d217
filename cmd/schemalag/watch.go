package main

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
)

type watchCmd struct {
	Stream           string     `placeholder:"auto" help:"Watch the replication stream too: auto (when the role may replicate), on or off."`
	Schedule         string     `placeholder:"CRON" help:"When to take full snapshots, in UTC (default '*/15 * * * *')."`
	ProbeInterval    string     `placeholder:"1s" help:"How often to ask whether a catalog has changed."`
	Grace            string     `placeholder:"0" help:"How long predicted trouble may last before it alerts, as during a deploy."`
	Remind           string     `placeholder:"4h" help:"The time between reminders, or 0 for none."`
	RowsSchedule     string     `placeholder:"CRON" help:"When to compare the rows of all tables, in UTC (default off)."`
	RowsTriggered    string     `placeholder:"on" help:"Compare rows after a table is rewritten or conflicts are counted: on or off."`
	RowsBudget       string     `placeholder:"30s" help:"How long one comparison may read a link's tables."`
	ContractSchedule string     `placeholder:"CRON" help:"When to run the contracts' examples and rules, besides after each change (default '*/15 * * * *')."`
	ShadowSchedule   string     `placeholder:"CRON" help:"When to run old and new readers over the same recent rows (default off)."`
	Signatures       string     `placeholder:"on" help:"Ask about columns whose statistics have shifted: on (every minute), off, or a schedule."`
	Retention        string     `placeholder:"90d" help:"How long history is kept, or forever."`
	Listen           string     `placeholder:"ADDR" help:"Serve the status page, metrics and JSON there, as in 127.0.0.1:9468 (default off)."`
	WebConfig        string     `placeholder:"FILE" help:"TLS and basic auth for --listen, in the format of Prometheus exporters."`
	InsecureListen   bool       `help:"Allow --listen beyond loopback without TLS and basic auth."`
	ExternalURL      string     `name:"external-url" placeholder:"URL" help:"Where people reach the page, for the links in messages."`
	LogLevel         slog.Level `placeholder:"info" help:"One of debug, info, warn and error."`
}

func (c *watchCmd) Help() string {
	return "SIGHUP reads the config again, and keeps the old one if the new is bad. SIGTERM stops cleanly. " +
		"Alerts go to the notifiers of the config file, or to $SCHEMALAG_SLACK_WEBHOOK. With --format json, the log is JSON."
}

func (c *watchCmd) Run(a *app) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	flags := config.Overrides{
		Stream: c.Stream, Schedule: c.Schedule, ProbeInterval: c.ProbeInterval, Grace: c.Grace, Remind: c.Remind,
		RowsSchedule: c.RowsSchedule, RowsBudget: c.RowsBudget, RowsTriggered: c.RowsTriggered,
		ContractSchedule: c.ContractSchedule, ShadowSchedule: c.ShadowSchedule, Signatures: c.Signatures,
		Retention: c.Retention, Listen: c.Listen, WebConfig: c.WebConfig, ExternalURL: c.ExternalURL,
	}
	if c.InsecureListen {
		flags.Insecure = "on"
	}
	cfg, err := a.loadLinks(flags)
	if err != nil {
		return err
	}
	listen, err := bind(cfg.Web)
	if err != nil {
		return err
	}
	options := &slog.HandlerOptions{Level: c.LogLevel}
	log := slog.New(slog.NewTextHandler(a.stderr, options))
	if a.Format == report.JSON {
		log = slog.New(slog.NewJSONHandler(a.stderr, options))
	}

	ctx, stop := context.WithCancel(a.ctx)
	defer stop()
	reloads := make(chan *config.Config)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
			}
			next, err := a.loadLinks(flags)
			if err != nil {
				log.Error("the new config is refused, and the old one stays", "error", err)
				continue
			}
			select {
			case <-ctx.Done():
			case reloads <- next:
				log.Info("the config was reloaded")
			}
		}
	}()
	keepHeapSmall()
	return monitor.Watch(ctx, cfg, reloads, log, listen, a.systemd.supervise)
}
