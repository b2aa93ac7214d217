package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/store"
)

// keepingTime bounds how long a check waits for the rerun oracle to keep its exhibits.
const keepingTime = 5 * time.Second

type checkCmd struct {
	All bool `help:"Show harmless differences and acknowledged findings too, and fold nothing."`
	rowsFlags
	ShowValues bool `help:"Show the keys of a few rows that differ, and values that break a contract."`
}

func (c *checkCmd) Run(a *app) error {
	cfg, err := a.loadLinks(config.Overrides{})
	if err != nil {
		return err
	}
	hasContracts := slices.ContainsFunc(cfg.Pairs, func(p config.Pair) bool { return len(p.Contracts) > 0 })
	if c.ShowValues && c.Rows == "" && !hasContracts {
		return errors.New("--show-values goes with --rows, or with contracts")
	}
	options, endProgress, err := c.options(a, c.ShowValues)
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
	for i, out := range outcomes {
		outcomes[i].Notes = append(outcomes[i].Notes, monitor.SignatureNotes(a.ctx, state, out, time.Now())...)
	}
	return a.printOutcomes(cfg, state, stateErr, monitor.RunContracts(a.ctx, outcomes, state, c.ShowValues), c.All)
}

// printOutcomes applies the acks, records the incidents and prints the report.
// stateErr is why there is no state, if it could not be opened.
func (a *app) printOutcomes(cfg *config.Config, state *store.Store, stateErr error, outcomes []monitor.Outcome, all bool) error {
	if a.ctx.Err() != nil {
		return errInterrupted
	}
	acks, acksErr := a.acks(state)
	r := monitor.Report(outcomes, acks, time.Now())
	if err := errors.Join(stateErr, acksErr); err != nil {
		r.Notes = append(r.Notes, "No ack was applied, as the state could not be read: "+err.Error())
	}
	if err := a.remember(cfg, state, outcomes); err != nil && stateErr == nil {
		r.Notes = append(r.Notes, "The findings were not recorded as incidents, or not in full, so schemalag verify may not know of them: "+err.Error())
	}
	return a.print(r, all)
}

// remember records the findings of the pairs that could be judged, so that a
// repair by hand can be verified. It creates the state only for trouble on a
// subscription.
func (a *app) remember(cfg *config.Config, state *store.Store, outcomes []monitor.Outcome) (err error) {
	troubled := slices.ContainsFunc(outcomes, func(out monitor.Outcome) bool {
		broken := slices.ContainsFunc(out.Findings, func(f diff.Finding) bool { return f.Promise != nil && f.Impact.Trouble() })
		return slices.ContainsFunc(out.Links, func(l monitor.Link) bool { return l.Reader != nil && (broken || diff.Verdict(l.Findings).Trouble()) })
	})
	if state == nil && troubled {
		if state, err = store.Of(cfg).Open(a.ctx); err != nil {
			return err
		}
		defer func() { _ = state.Close() }()
	}
	judged := slices.DeleteFunc(slices.Clone(outcomes), func(out monitor.Outcome) bool { return state == nil || len(out.Links) == 0 })
	for _, out := range judged {
		err = errors.Join(err, state.Note(a.ctx, out.Pair.Name, out.View(), time.Now()))
	}
	// What the oracle has not kept by then, the next command will.
	ctx, cancel := context.WithTimeout(a.ctx, keepingTime)
	defer cancel()
	for _, out := range judged {
		if err == nil {
			if err = monitor.Note(ctx, out, state); ctx.Err() != nil {
				return nil
			}
		}
	}
	if !troubled {
		return nil
	}
	return err
}
