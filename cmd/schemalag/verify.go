package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/oracle"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
)

type verifyCmd struct {
	Incident   string        `arg:"" optional:"" help:"Only this incident: its id, the start of that, or its object."`
	Rerun      string        `placeholder:"FILE" help:"Run this SQL on the publisher, as one transaction, and follow it across."`
	Yes        bool          `help:"Do not ask before --rerun commits."`
	Wait       time.Duration `default:"15s" help:"How long the subscriber may take to apply what is followed."`
	ShowValues bool          `help:"Show the keys of rows that were lost."`
	All        bool          `help:"Show every answer, and fold nothing."`
}

func (c *verifyCmd) Help() string {
	return "It exits 0 only if the transaction that failed, or else a later write that tries the repair, reads back right on the subscriber. " +
		"That closes the incident. Only --rerun writes to a server."
}

func (c *verifyCmd) Validate() error {
	switch {
	case c.Wait < 0 || c.Wait > 24*time.Hour:
		return errors.New("--wait must be between 0s and 24h")
	case c.Yes && c.Rerun == "":
		return errors.New("--yes is for --rerun")
	}
	return nil
}

func (c *verifyCmd) Run(a *app) error {
	cfg, err := a.loadLinks(config.Overrides{})
	if err != nil {
		return err
	}
	var script oracle.Script
	if c.Rerun != "" {
		if script, err = c.script(cfg); err != nil {
			return err
		}
	}
	state, err := store.Of(cfg).Open(a.ctx)
	if err != nil {
		return err
	}
	defer func() { _ = state.Close() }()
	options := monitor.ProofOptions{Wait: c.Wait, ShowValues: c.ShowValues}
	if options.Incident, err = c.chosen(a, state); err != nil {
		return err
	}
	var all report.Verifications
	if c.Rerun != "" {
		all, err = monitor.Rerun(a.ctx, cfg.Pairs[0], state, script, options, func(link monitor.Link) error { return c.confirm(a, script, link) })
	} else {
		all, err = verifyPairs(a, cfg.Pairs, state, options)
	}
	switch {
	case errors.Is(err, monitor.ErrManyReruns):
		return hinted{err, "Choose one with --subscription NAME."}
	case err != nil:
		return err
	case len(all) == 0 && options.Incident != "":
		return fmt.Errorf("incident %s is not of a subscription between these databases, or is no longer watched", options.Incident)
	}
	return a.print(all, c.All)
}

func verifyPairs(a *app, pairs []config.Pair, state *store.Store, options monitor.ProofOptions) (all report.Verifications, err error) {
	for _, out := range monitor.Check(a.ctx, pairs, state) {
		some, err := monitor.Verify(a.ctx, out, state, options)
		if a.ctx.Err() != nil {
			return nil, errInterrupted
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", out.Pair.Name, err)
		}
		all = append(all, some...)
	}
	return all, nil
}

// script refuses, before any server is asked, what could not be run.
func (c *verifyCmd) script(cfg *config.Config) (oracle.Script, error) {
	script, err := oracle.ReadScript(c.Rerun)
	switch {
	case err != nil:
	case len(cfg.Pairs) > 1:
		err = hinted{errors.New("--rerun writes to one publisher, and several links were given"), "Choose one with --link NAME."}
	case !c.Yes && !isTerminal(os.Stdin):
		err = hinted{errors.New("--rerun commits on the publisher, and there is no terminal to ask on"), "Pass --yes to go ahead."}
	}
	return script, err
}

func (c *verifyCmd) chosen(a *app, state *store.Store) (incident.ID, error) {
	if c.Incident == "" {
		return "", nil
	}
	incidents, err := state.AllIncidents(a.ctx, true)
	if err != nil {
		return "", err
	}
	in, err := (&docket{incidents: incidents}).find(c.Incident)
	if err == nil && in.Finding.Promise != nil {
		err = hinted{fmt.Errorf("incident %s is about a contract, which no write can prove", in.ID), "Its rerun is schemalag contract check, which closes it once the promise holds."}
	}
	return in.ID, err
}

func (c *verifyCmd) confirm(a *app, script oracle.Script, link monitor.Link) error {
	const shownLines = 40
	if c.Yes {
		return nil
	}
	var lines []string
	for _, statement := range script.Statements {
		for line := range strings.SplitSeq(strings.TrimSpace(statement.SQL)+";", "\n") {
			lines = append(lines, "  "+ident.Printable(strings.ReplaceAll(line, "\t", "    ")))
		}
	}
	if len(lines) > shownLines {
		lines = append(lines[:shownLines:shownLines], fmt.Sprintf("  … and %d more lines", len(lines)-shownLines))
	}
	if !a.ask(fmt.Sprintf("%s\nCommit this on the publisher, %s? It will not be undone.", strings.Join(lines, "\n"), ident.Printable(link.Publisher.Server.String()))) {
		return errors.New("nothing was run")
	}
	return nil
}
