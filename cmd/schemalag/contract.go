package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/store"
)

type contractCmd struct {
	Init   contractInitCmd   `cmd:"" help:"Draft a contract from the live catalog."`
	Lint   contractLintCmd   `cmd:"" help:"Name the parts of a promise that are missing. Needs no database."`
	Check  contractCheckCmd  `cmd:"" help:"Hold one database or a pair to contracts: structure, rules, examples and payloads."`
	Matrix contractMatrixCmd `cmd:"" help:"Show writer versions against reader versions."`
	Shadow contractShadowCmd `cmd:"" help:"Run the old and the new reader over the same recent rows."`
}

var (
	errNoContract = hinted{errors.New("no contract was given"), "Name its file or folder. schemalag contract init drafts one."}
	// errNoSide is errNoDatabase where one side is enough.
	errNoSide = hinted{errNoDatabase.error, "Pass --publisher DSN, --subscriber DSN or both, or --config FILE."}
)

// promisedPair is a pair, or one side of it, with its contracts.
type promisedPair struct {
	config.Pair
	contracts []*contract.Contract
}

// promisedPairs returns the pairs that have contracts. Files that were named, as
// arguments or with --contract, hold for every pair, and keep the names as typed.
func (a *app) promisedPairs(cfg *config.Config, files []string) (pairs []promisedPair, err error) {
	var named []*contract.Contract
	if files = slices.Concat(files, a.Contract); len(files) > 0 {
		if named, err = contract.LoadAll(files...); err != nil {
			return nil, err
		}
	}
	for _, pair := range cfg.Pairs {
		p := promisedPair{pair, named}
		if named == nil && len(pair.Contracts) > 0 {
			if p.contracts, err = contract.LoadAll(pair.Contracts...); err != nil {
				return nil, err
			}
		}
		if p.contracts != nil {
			pairs = append(pairs, p)
		}
	}
	switch {
	case len(cfg.Pairs) == 0:
		return nil, errNoSide
	case len(pairs) == 0:
		return nil, errNoContract
	}
	return pairs, nil
}

// contractSite is one pair, ready for its contracts' SQL.
type contractSite struct {
	promisedPair
	run *contract.Run
	// shadows are the stored comparisons of readers. keep replaces them, and creates the state if there is none.
	shadows []meaning.Shadowed
	keep    func([]meaning.Shadowed) error
}

// eachSite visits the pairs of [app.promisedPairs] in turn.
func (a *app) eachSite(cfg *config.Config, files []string, visit func(contractSite) error) error {
	pairs, err := a.promisedPairs(cfg, files)
	if err != nil {
		return err
	}
	state, _, err := a.openState(cfg)
	if err != nil {
		return err
	}
	defer func() {
		if state != nil { // keep may have created it
			_ = state.Close()
		}
	}()
	for _, pair := range pairs {
		site := contractSite{promisedPair: pair}
		if site.run, site.contracts, err = monitor.Visit(a.ctx, pair.Pair, state, pair.contracts); err != nil {
			return fmt.Errorf("%s: %w", pair.Name, err)
		}
		site.keep = func(shadows []meaning.Shadowed) (err error) {
			if state == nil {
				if state, err = store.Of(cfg).Open(a.ctx); err != nil {
					return err
				}
			}
			return monitor.KeepShadows(a.ctx, site.run.Site, state, pair.contracts, shadows)
		}
		if site.shadows, err = monitor.Shadows(a.ctx, site.run.Site, state); err == nil {
			err = visit(site)
		}
		if site.run.Close(); err != nil {
			return err
		}
	}
	return a.ctx.Err()
}
