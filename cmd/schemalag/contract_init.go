package main

import (
	"io"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract/draft"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/report"
)

type contractInitCmd struct {
	Tables []string `arg:"" optional:"" name:"table" help:"Tables, or patterns such as 'sales.*' (default: the published ones)."`
	Out    string   `short:"o" placeholder:"FILE" help:"Write the draft to this file (default: stdout)."`
	ID     string   `placeholder:"NAME" help:"The contract's id (default: the only table's name, or the database's)."`
	Force  bool     `help:"Replace the file if it exists."`
}

func (c *contractInitCmd) Run(a *app) error {
	options, err := c.options(a)
	if err != nil {
		return err
	}
	toFile := c.Out != "" && c.Out != "-"
	if toFile {
		if err := mayWrite(c.Out, c.Force); err != nil {
			return err
		}
	}
	file, warnings, err := monitor.Take(a.ctx, options.Pair)
	if err != nil {
		return err
	}
	d, err := draft.New(file, options)
	if err != nil {
		return err
	}
	if len(warnings) > 0 {
		d.Notes = append(d.Notes, "Some tables were locked, so allowed values from their CHECK constraints may be missing.")
	}
	if !toFile {
		if _, err := io.WriteString(a.stdout, d.Text); err != nil {
			return err
		}
		_, err := report.Printer{Out: a.stderr, Format: a.Format}.Print(report.Drafted{Draft: d})
		return err
	}
	if err := writeFile(c.Out, []byte(d.Text), c.Force); err != nil {
		return err
	}
	next := []string{"schemalag contract lint " + shellWord(c.Out), "schemalag contract check " + shellWord(c.Out)}
	return a.print(report.Drafted{Draft: d, Path: c.Out, Next: next}, false)
}

func (c *contractInitCmd) options(a *app) (draft.Options, error) {
	cfg, err := a.load(config.Overrides{})
	switch {
	case err != nil:
		return draft.Options{}, err
	case len(cfg.Pairs) == 0:
		return draft.Options{}, errNoSide
	case len(cfg.Pairs) > 1:
		return draft.Options{}, errOneLink
	}
	options := draft.Options{Pair: cfg.Pairs[0], ID: c.ID}
	for _, text := range c.Tables {
		p, err := pattern.Parse(text)
		if err != nil {
			return options, err
		}
		options.Tables = append(options.Tables, p)
	}
	return options, nil
}
