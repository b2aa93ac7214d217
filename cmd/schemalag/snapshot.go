package main

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

type snapshotCmd struct {
	Label  string `placeholder:"NAME" help:"Keep it in the state under this name (default: the time, unless a file is written)."`
	Out    string `short:"o" placeholder:"FILE" help:"Write it to this file, or with - to stdout."`
	Side   string `enum:"both,publisher,subscriber" default:"both" help:"Which side to read: ${enum}. A side with no DSN is left out."`
	Bundle string `placeholder:"FILE" help:"Write to this file, with mode 0600, all that preflight needs for a twin. It also serves as a snapshot file."`
	Sample int    `placeholder:"N" help:"Put up to N real rows of each table into the bundle (default: none)."`
	Force  bool   `help:"Replace a label or a file that exists."`
}

func (c *snapshotCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	if c.Bundle != "" {
		return c.bundle(a, cfg)
	}
	if c.Label == "" && c.Out == "" {
		c.Label = time.Now().UTC().Format("2006-01-02T15.04.05Z")
	}
	if err := c.validate(cfg); err != nil {
		return err
	}
	// Every pair is read before anything is saved.
	saved := report.Saved{Label: c.Label, Path: c.Out}
	files := make([]catalog.File, len(cfg.Pairs))
	for i, pair := range cfg.Pairs {
		if files[i], err = c.take(a, pair, &saved); err != nil {
			return err
		}
	}
	if c.Label != "" {
		if err := c.keep(a, cfg, files); err != nil {
			return err
		}
	}
	switch c.Out {
	case "":
	case "-":
		for _, warning := range saved.Warnings {
			_, _ = fmt.Fprintln(a.stderr, warning)
		}
		return files[0].Encode(a.stdout)
	default:
		var data bytes.Buffer
		if err := files[0].Encode(&data); err != nil {
			return err
		}
		if err := writeFile(c.Out, data.Bytes(), c.Force); err != nil {
			return err
		}
	}
	return a.print(saved, false)
}

func (c *snapshotCmd) validate(cfg *config.Config) error {
	switch {
	case len(cfg.Pairs) == 0:
		return errNoDatabase
	case c.Out+c.Bundle != "" && len(cfg.Pairs) > 1:
		return errOneLink
	case c.Sample != 0 && c.Bundle == "":
		return hinted{errors.New("only a bundle holds rows"), "Pass --bundle FILE with --sample."}
	case c.Label == liveSource:
		return fmt.Errorf("%q cannot be a label: to diff it means the servers as they are now", c.Label)
	case strings.Contains(c.Label, "/"):
		return hinted{fmt.Errorf("the label %q has a slash, as only a path may", c.Label), "To write a file, use --out."}
	case c.Label != "" && store.CheckLabel(c.Label) != nil:
		return store.CheckLabel(c.Label)
	case c.Out != "" && c.Out != "-":
		return mayWrite(c.Out, c.Force)
	}
	return nil
}

func (c *snapshotCmd) take(a *app, pair config.Pair, saved *report.Saved) (catalog.File, error) {
	switch diff.Side(c.Side) {
	case diff.Publisher:
		pair.Subscriber = dsn.DSN{}
	case diff.Subscriber:
		pair.Publisher = dsn.DSN{}
	}
	if pair.Publisher.IsZero() && pair.Subscriber.IsZero() {
		return catalog.File{}, fmt.Errorf("no %s was given for %s", c.Side, pair.Name)
	}
	file, warnings, err := monitor.Take(a.ctx, pair)
	if err != nil {
		return file, err
	}
	file.Label, saved.Warnings = c.Label, append(saved.Warnings, warnings...)
	describeSaved(saved, pair, file)
	return file, nil
}

// describeSaved adds a pair's snapshots to the result.
func describeSaved(saved *report.Saved, pair config.Pair, file catalog.File) {
	if file.Publisher != nil && file.Subscriber != nil {
		_, doubts := diff.Match(diff.Pair{
			Publisher: file.Publisher, Subscriber: file.Subscriber, Subscription: pair.Subscription, Publications: pair.Publications,
		})
		for _, doubt := range doubts {
			saved.Warnings = append(saved.Warnings, doubt.Message)
		}
	}
	for side, snap := range sides(file) {
		tables := 0
		for _, t := range snap.Tables {
			if t.IsTable() {
				tables++
			}
		}
		saved.Sides = append(saved.Sides, report.SavedSide{
			Pair: pair.Name, Side: side, Database: report.DatabaseOf(snap.Server), LSN: snap.LSN, Tables: tables,
		})
	}
}

func (c *snapshotCmd) keep(a *app, cfg *config.Config, files []catalog.File) error {
	state, err := store.Of(cfg).Open(a.ctx)
	if err != nil {
		return err
	}
	defer func() { _ = state.Close() }()
	const hint = "Choose another label, or pass --force."
	for _, pair := range cfg.Pairs {
		if label, err := state.FindLabel(a.ctx, c.Label, store.Pair{Name: pair.Name}); err == nil && !c.Force {
			return hinted{fmt.Errorf("the label %q of %s %w", c.Label, label.Pair.Name, store.ErrLabelExists), hint}
		}
	}
	for i, pair := range cfg.Pairs {
		if err := state.SaveLabel(a.ctx, pair.Name, files[i], c.Force); err != nil {
			return err
		}
	}
	return nil
}
