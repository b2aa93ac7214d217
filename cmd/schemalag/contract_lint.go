package main

import (
	"errors"
	"slices"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/report"
)

type contractLintCmd struct {
	Files       []string `arg:"" optional:"" name:"file" help:"Contracts, or folders of them (default: those of --contract or the config)."`
	EveryColumn bool     `help:"Ask for the seven parts of every column, also those that are only listed for structure."`
	All         bool     `help:"Fold nothing."`
}

func (c *contractLintCmd) Run(a *app) error {
	paths := slices.Concat(c.Files, a.Contract)
	if slices.ContainsFunc(paths, secrets.MatchString) {
		return hinted{errors.New("expected a file, not a DSN"), "Lint needs no database."}
	}
	if len(paths) == 0 {
		cfg, err := a.load(config.Overrides{})
		if err != nil {
			return err
		}
		for _, pair := range cfg.Pairs {
			paths = append(paths, pair.Contracts...)
		}
	}
	if len(paths) == 0 {
		return errNoContract
	}
	contracts, faults := contract.Load(paths...)
	return a.print(report.Lint{Linted: contract.Lint(contracts, c.EveryColumn), Faults: faults}, c.All)
}
