package main

import (
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract/meaning"
	"github.com/schemalag/schemalag/internal/report"
)

type contractShadowCmd struct {
	Files      []string `arg:"" optional:"" name:"file" help:"The versions of contracts, or folders of them (default: those of the config file)."`
	Rows       string   `placeholder:"N" help:"How many recent rows to compare (default: --contract-rows)."`
	All        bool     `help:"Show acknowledged findings too, and fold nothing."`
	ShowValues bool     `help:"Show the keys and decisions of a few rows that differ."`
}

func (c *contractShadowCmd) Help() string {
	return "Readers run on the subscriber, or on the one database that is given. " +
		"The counts are kept in the state, so that a version can be retired by a quiet time."
}

func (c *contractShadowCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{ContractRows: c.Rows})
	if err != nil {
		return err
	}
	var doc report.ContractShadow
	err = a.eachSite(cfg, c.Files, func(site contractSite) error {
		now := time.Now().UTC()
		site.run.ShowValues = c.ShowValues
		records, result := meaning.Shadow(a.ctx, site.run, site.contracts, site.shadows, now)
		for _, record := range records {
			if record.At.Equal(now) {
				doc.Comparisons = append(doc.Comparisons, report.PairShadow{Pair: site.Name, Shadowed: record})
			}
		}
		if len(records)+len(site.shadows) > 0 && a.ctx.Err() == nil {
			if err := site.keep(records); err != nil {
				result.Notes = append(result.Notes, "The counts were not kept, so they add to no quiet time: "+err.Error())
			}
		}
		site.addTo(&doc.Judged, result)
		return nil
	})
	if err != nil {
		return err
	}
	a.applyAcks(cfg, &doc.Judged)
	return a.print(doc, c.All)
}
