package main

import (
	"errors"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
)

type checkCmd struct {
	All bool `help:"Show harmless differences and acknowledged findings too, and fold nothing."`
	rowsFlags
}

func (c *checkCmd) Run(a *app) error {
	cfg, err := a.loadLinks(config.Overrides{})
	if err != nil {
		return err
	}
	options, endProgress, err := c.options(a)
	if err != nil {
		return err
	}
	// A check matters most on a bad day, so it goes on without the state.
	state, done, stateErr := a.openState(cfg)
	defer done()
	var outcomes []monitor.Outcome
	if c.Rows == "" {
		outcomes = monitor.Check(a.ctx, cfg.Pairs, state)
	} else {
		outcomes = monitor.CheckRows(a.ctx, cfg.Pairs, state, options)
	}
	endProgress()
	if a.ctx.Err() != nil {
		return errors.New("interrupted")
	}
	acks, acksErr := a.acks(state)
	r := monitor.Report(outcomes, acks, time.Now())
	if err := errors.Join(stateErr, acksErr); err != nil {
		r.Notes = append(r.Notes, "No ack was applied, as the state could not be read: "+err.Error())
	}
	return a.print(r, c.All)
}
