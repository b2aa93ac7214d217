package main

import (
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
)

type explainCmd struct {
	Rule string `arg:"" optional:"" help:"A rule's name, such as missing-column."`
}

func (c *explainCmd) Run(a *app) error {
	if c.Rule == "" {
		return a.print(report.Rules(diff.Rules()), true)
	}
	page, err := report.Explain(c.Rule)
	if err != nil {
		return err
	}
	return a.print(page, true)
}
