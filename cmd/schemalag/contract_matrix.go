package main

import (
	"errors"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/meaning"
	"github.com/schemalag/schemalag/internal/report"
)

type contractMatrixCmd struct {
	Files      []string `arg:"" optional:"" name:"file" help:"The versions of contracts, or folders of them (default: those of the config file)."`
	All        bool     `help:"Give the reasons of every cell, and fold nothing."`
	ShowValues bool     `help:"Show results of examples that could have come from real rows."`
}

func (c *contractMatrixCmd) Help() string {
	return "Each cell says whether the reader can read what the writer stores, and whether it means the same. " +
		"With no database, it shows what the declarations do, and plays no example."
}

func (c *contractMatrixCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	var doc report.ContractMatrix
	compare := func(site contractSite) error {
		site.run.ShowValues = c.ShowValues
		matrices, result := meaning.Matrices(a.ctx, site.run, site.contracts, site.shadows, time.Now())
		for _, m := range matrices {
			doc.Matrices = append(doc.Matrices, report.PairMatrix{Pair: site.Name, Matrix: m})
		}
		site.addTo(&doc.Judged, result)
		return nil
	}
	if len(cfg.Pairs) > 0 {
		err = a.eachSite(cfg, c.Files, compare)
	} else {
		err = a.withNoSite(cfg, c.Files, compare)
	}
	if err != nil {
		return err
	}
	a.applyAcks(cfg, &doc.Judged)
	return a.print(doc, c.All)
}

// withNoSite visits contracts where there is no database.
func (a *app) withNoSite(cfg *config.Config, files []string, visit func(contractSite) error) (err error) {
	if files = slices.Concat(files, a.Contract); len(files) == 0 {
		files = cfg.Contracts
	}
	if len(files) == 0 {
		return errNoContract
	}
	site := contractSite{run: contract.NewRun(contract.Site{}, contract.Options{})}
	if site.contracts, err = contract.LoadAll(files...); err != nil {
		return err
	}
	return visit(site)
}

// addTo puts a site's findings, each with its blast radius, into a report.
func (s contractSite) addTo(doc *report.Judged, result contract.Result) {
	findings := contract.Merge(result.Findings)
	diff.Radius(findings, s.run.Subscriber, s.run.Promises(s.contracts))
	doc.Findings, doc.Notes = append(doc.Findings, findings...), append(doc.Notes, result.Notes...)
}

func (a *app) applyAcks(cfg *config.Config, doc *report.Judged) {
	state, done, stateErr := a.openState(cfg)
	defer done()
	acks, acksErr := a.acks(state)
	if err := errors.Join(stateErr, acksErr); err != nil {
		doc.Notes = append(doc.Notes, "No ack was applied, as the state could not be read: "+err.Error())
	}
	doc.Acks = map[diff.ID]report.Ack{}
	for _, f := range doc.Findings {
		if ack := acks[f.ID]; acks.Holds(f, time.Now()) {
			doc.Acks[f.ID] = report.Ack{Reason: ack.Reason, By: ack.By, Until: ack.Expires}
		}
	}
}
