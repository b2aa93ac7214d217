package main

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/rehearse"
	"github.com/schemalag/schemalag/internal/repair/apply"
	"github.com/schemalag/schemalag/internal/report"
)

// rehearse tries the plan on a twin, and with --apply goes on to that very plan.
func (c *repairCmd) rehearse(a *app, cfg *config.Config, target apply.Target, endProgress func()) (report.Repair, error) {
	plan, err := c.rehearsed(a, cfg, target, endProgress)
	if plan.Withheld = c.Apply && !plan.Rehearsals.Passed(); err != nil || !c.Apply || plan.Withheld {
		return plan, err
	}
	if c.Plan == "" && !c.Forget { // forgetting makes another plan
		c.Plan = plan.ID
	}
	result, err := c.apply(a, cfg, target, endProgress)
	result.Rehearsals = plan.Rehearsals
	return result, err
}

func (c *repairCmd) rehearsed(a *app, cfg *config.Config, target apply.Target, endProgress func()) (plan report.Repair, err error) {
	if target.State, err = a.openForRepair(cfg); err != nil {
		return plan, hinted{err, "A rehearsal is recorded with its incident. Name a folder for that with --state-dir DIR."}
	}
	defer func() { _ = target.State.Close() }()
	if plan, err = apply.Plan(a.ctx, target); err != nil {
		return plan, err
	}
	if c.Plan != "" && !c.Forget && !strings.EqualFold(c.Plan, plan.ID) {
		return plan, hinted{apply.ErrChanged, "Nothing was changed. schemalag repair shows the plan as it is now."}
	}
	endProgress()
	plan.Rehearsals, err = rehearse.Run(a.ctx, target, plan.Plan, rehearse.Options{
		Hazardous: !c.Apply || c.AllowDestructive, ShowValues: c.ShowValues,
		Say: func(line string) { _, _ = fmt.Fprintln(a.stderr, ident.Printable(line)) },
	})
	return plan, err
}
