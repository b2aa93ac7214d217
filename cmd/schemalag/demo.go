package main

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/schemalag/schemalag/internal/demo"
	"github.com/schemalag/schemalag/internal/report"
)

type demoCmd struct {
	Keep bool `help:"Leave the pair running to play with."`
}

func (c *demoCmd) Help() string {
	return "It needs PostgreSQL's server binaries, and uses none of your own links, notifiers or state. " +
		"With a --format other than text, the story goes to stderr and a summary to stdout."
}

func (c *demoCmd) Run(a *app) error {
	// Dying of a closed terminal or pipe would leave kept servers with no word on how to stop them.
	ctx, stop := signal.NotifyContext(a.ctx, syscall.SIGHUP)
	defer stop()
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)

	opts := demo.Options{Out: a.stdout, Keep: c.Keep, Program: os.Args[0]}
	if path, err := filepath.Abs(opts.Program); err == nil && strings.Contains(opts.Program, "/") {
		opts.Program = path
	}
	summarised := a.Format != "" && a.Format != report.Text
	if summarised {
		opts.Out = a.stderr
	}
	result, err := demo.Run(ctx, opts)
	if err != nil || !summarised {
		return err
	}
	return a.print(result, false)
}
