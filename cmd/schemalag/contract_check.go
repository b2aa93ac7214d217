package main

import (
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
)

type contractCheckCmd struct {
	Files      []string `arg:"" optional:"" name:"file" help:"Contracts, or folders of them (default: those of the config file)."`
	All        bool     `help:"Show acknowledged findings too, and fold nothing."`
	ShowValues bool     `help:"Show a few of the values that break a promise. Such a check records no incident."`
}

func (c *contractCheckCmd) Help() string {
	return "A producer's build passes --publisher alone, and a consumer's --subscriber alone. " +
		"The SQL runs as --contract-role, or else as the DSN's role, and never as one with SUPERUSER or REPLICATION."
}

func (c *contractCheckCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	pairs, err := a.promisedPairs(cfg, c.Files)
	if err != nil {
		return err
	}
	state, done, stateErr := a.openState(cfg)
	defer done()
	var outcomes []monitor.Outcome
	for _, p := range pairs {
		outcomes = append(outcomes, monitor.CheckContracts(a.ctx, p.Pair, state, p.contracts, c.ShowValues))
	}
	return a.printOutcomes(cfg, state, stateErr, outcomes, c.All)
}
