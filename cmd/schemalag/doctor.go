package main

import (
	"sync"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/doctor"
	"github.com/schemalag/schemalag/internal/report"
)

type doctorCmd struct {
	Stream string `placeholder:"auto" help:"The stream mode that watch will run with: auto, on or off."`
}

func (c *doctorCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{Stream: c.Stream})
	if err != nil {
		return err
	}
	if len(cfg.Pairs) == 0 {
		return errNoDatabase
	}
	results := make(report.Doctor, len(cfg.Pairs))
	var wg sync.WaitGroup
	// Few at a time, as each briefly takes a walsender.
	turns := make(chan struct{}, 2)
	for i, pair := range cfg.Pairs {
		turns <- struct{}{}
		wg.Go(func() {
			defer func() { <-turns }()
			results[i] = doctor.Examine(a.ctx, pair)
		})
	}
	wg.Wait()
	return a.print(results, true)
}
