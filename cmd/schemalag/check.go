package main

import (
	"errors"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
)

type checkCmd struct {
	All bool `help:"Show harmless differences and acknowledged findings too, and fold nothing."`
}

func (c *checkCmd) Run(a *app) error {
	cfg, err := a.loadLinks(config.Overrides{})
	if err != nil {
		return err
	}
	// A check matters most on a bad day, so it goes on without the state.
	state, done, stateErr := a.openState(cfg)
	defer done()
	outcomes := monitor.Check(a.ctx, cfg.Pairs, state)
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
