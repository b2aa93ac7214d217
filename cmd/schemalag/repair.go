package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/repair/apply"
	"github.com/schemalag/schemalag/internal/report"
)

type repairCmd struct {
	rowsFlags
	ShowValues bool   `help:"Leave values of rows in PostgreSQL's errors, and with --rows show the keys of a few that differ."`
	Side       string `placeholder:"subscriber" help:"With --format sql, write only the script for the publisher or the subscriber."`
	Rehearse   bool   `help:"Reproduce the failure on a twin, and try the plan there. With --apply, go on only if that passes."`

	Apply            bool          `group:"Carrying it out:" help:"Run the plan, after asking, and plan again until the links are clean."`
	Yes              bool          `group:"Carrying it out:" help:"Do not ask."`
	AllowDestructive bool          `group:"Carrying it out:" help:"Also run steps that drop or loosen, delete or overwrite rows, re-copy a table, or change the publisher."`
	Plan             string        `group:"Carrying it out:" placeholder:"ID" help:"Refuse unless the plan and the catalogs are those that this ID was printed for."`
	Forget           bool          `group:"Carrying it out:" help:"Give up the steps that an earlier run has left to do."`
	LockTimeout      time.Duration `group:"Carrying it out:" default:"1s" help:"How long a statement may wait for a lock."`
	Retries          int           `group:"Carrying it out:" default:"8" help:"How often it is then tried again."`
	Patience         time.Duration `group:"Carrying it out:" default:"10m" help:"How long a subscriber that is waited for may stand still."`
}

func (c *repairCmd) Help() string {
	return "Without --apply it changes nothing. --format sql gives a script for each side. " +
		"It never changes the publisher's rows, and never skips a transaction. " +
		"--apply needs a role that may alter the tables: name it with --subscriber DSN, and for steps on the publisher with --publisher DSN."
}

func (c *repairCmd) validate(format report.Format) error {
	switch side := diff.Side(c.Side); {
	case !c.Apply && (c.Yes || c.AllowDestructive || c.Plan != "" || c.Forget):
		return errors.New("--yes, --allow-destructive, --plan and --forget go with --apply")
	case c.Apply && format == report.SQL:
		return errors.New("--format sql writes scripts for you to run, and does not go with --apply")
	case c.Rehearse && format == report.SQL:
		return errors.New("--format sql has no place for a rehearsal, and does not go with --rehearse")
	case side != "" && (format != report.SQL || side != diff.Publisher && side != diff.Subscriber):
		return errors.New("--side is publisher or subscriber, and goes with --format sql")
	case c.LockTimeout < time.Millisecond || c.LockTimeout > time.Hour:
		return errors.New("--lock-timeout must be between 1ms and 1h")
	case c.Retries < 0 || c.Patience <= 0:
		return errors.New("--retries cannot be negative, and --patience must be more than 0s")
	case c.Apply && !c.Yes && !isTerminal(os.Stdin):
		return hinted{errors.New("--apply asks first, and there is no terminal to ask on"), "Pass --yes to go ahead."}
	}
	return nil
}

func (c *repairCmd) Run(a *app) error {
	c.Side = strings.ToLower(c.Side)
	if err := c.validate(a.Format); err != nil {
		return err
	}
	cfg, err := a.loadLinks(config.Overrides{})
	if err != nil {
		return err
	}
	options, endProgress, err := c.options(a, c.ShowValues)
	if err != nil {
		return err
	}
	defer endProgress()
	target := apply.Target{Pairs: cfg.Pairs, StateDir: cfg.StateDir}
	if c.Rows != "" {
		target.Rows = &options
	}
	var result report.Repair
	switch {
	case c.Rehearse:
		result, err = c.rehearse(a, cfg, target, endProgress)
	case c.Apply:
		result, err = c.apply(a, cfg, target, endProgress)
	default:
		var done func()
		if target.State, done, err = a.openState(cfg); err == nil {
			defer done()
			result, err = apply.Plan(a.ctx, target)
		}
	}
	if endProgress(); err != nil {
		return err
	}
	result.Side = diff.Side(c.Side)
	return a.print(result, false)
}

func (c *repairCmd) apply(a *app, cfg *config.Config, target apply.Target, endProgress func()) (result report.Repair, err error) {
	if target.State, err = a.openForRepair(cfg); err != nil {
		return result, hinted{err, "A repair needs a folder for its journal and for what it saves. Name one with --state-dir DIR."}
	}
	defer func() { _ = target.State.Close() }()
	meter := &backfillMeter{app: a}
	options := apply.Options{
		Hazardous: c.AllowDestructive, PlanID: c.Plan, Forget: c.Forget, LockTimeout: c.LockTimeout, Retries: c.Retries,
		Patience: c.Patience, ShowValues: c.ShowValues, Progress: meter.show,
		Say: func(line string) {
			endProgress()
			meter.end()
			_, _ = fmt.Fprintln(a.stderr, ident.Printable(line))
		},
	}
	if !c.Yes {
		options.Confirm = func(plan report.Repair) bool {
			endProgress()
			plan.Asking = true
			_, err := report.Printer{Out: a.stderr}.Print(plan)
			return err == nil && a.ask(fmt.Sprintf("Run %d of these %d steps?", len(plan.Plan.Runnable(c.AllowDestructive)), len(plan.Plan.Steps)))
		}
	}
	result, err = apply.Run(a.ctx, target, options)
	switch meter.end(); {
	case err == nil:
	case len(result.Deeds) == 0 && (errors.Is(err, apply.ErrChanged) || errors.Is(err, apply.ErrDeclined)):
		err = hinted{err, "Nothing was changed. schemalag repair shows the plan as it is now."}
	case !errors.Is(err, apply.ErrBusy):
		err = hinted{err, "Steps that were done stay done. The same command goes on from there."}
	}
	return result, err
}
