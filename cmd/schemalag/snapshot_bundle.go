package main

import (
	"errors"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

// bundle is snapshot with --bundle.
func (c *snapshotCmd) bundle(a *app, cfg *config.Config) error {
	if err := c.validateBundle(cfg); err != nil {
		return err
	}
	pair := cfg.Pairs[0]
	blueprint, err := twin.Draw(a.ctx, pair, c.Sample)
	if err != nil {
		return err
	}
	blueprint.Label = c.Label
	data, err := blueprint.Encode()
	if err != nil {
		return err
	}
	saved, file := report.Saved{Label: c.Label, Path: c.Bundle}, blueprint.Originals()
	describeSaved(&saved, pair, file)
	if blueprint.Sampled() {
		saved.Warnings = append(saved.Warnings, "The bundle holds real rows. Guard it as you do the database, keep it out of version control, and delete it after use.")
	}
	if file.Label = c.Label; c.Label != "" {
		if err := c.keep(a, cfg, []catalog.File{file}); err != nil {
			return err
		}
	}
	if err := writePrivate(c.Bundle, data, c.Force); err != nil {
		return err
	}
	return a.print(saved, false)
}

func (c *snapshotCmd) validateBundle(cfg *config.Config) error {
	switch {
	case c.Out != "":
		return hinted{errors.New("give --out or --bundle, not both"), "A bundle serves wherever a snapshot file does."}
	case c.Bundle == "-":
		return errors.New("a bundle is written to a file, which only its owner can read, and not to stdout")
	case c.Sample < 0:
		return errors.New("--sample must be 0 or more")
	}
	if err := c.validate(cfg); err != nil {
		return err
	}
	if pair := cfg.Pairs[0]; c.Side != "both" || pair.Publisher.IsZero() || pair.Subscriber.IsZero() {
		return hinted{errors.New("a bundle needs both sides"), "Pass --publisher DSN and --subscriber DSN, and no --side."}
	}
	return mayWrite(c.Bundle, c.Force)
}
