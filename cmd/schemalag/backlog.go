package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/report"
)

type backlogCmd struct {
	Rescue     string        `placeholder:"FILE" help:"Save the transactions that cannot be applied as JSON Lines, and print how to skip them."`
	Force      bool          `help:"Let --rescue replace a file."`
	ShowValues bool          `help:"Show the row values of the changes at fault."`
	MaxTime    time.Duration `default:"30s" help:"How long to read each backlog at most."`
	MaxBytes   byteSize      `default:"256MiB" help:"How much of its changes to read at most."`
	All        bool          `help:"List every transaction, and fold nothing."`
}

// byteSize is a positive size, with or without a unit.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	if err != nil || n == 0 || n > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 500MB or 2GiB", text)
	}
	*s = byteSize(n)
	return nil
}

func (c *backlogCmd) Validate() error {
	switch {
	case c.MaxTime <= 0 || c.MaxTime > 24*time.Hour:
		return errors.New("--max-time must be more than 0, and at most 24h")
	case c.Rescue == "-":
		return errors.New("--rescue needs a file: row values do not go to stdout")
	case c.Force && c.Rescue == "":
		return errors.New("--force is for --rescue")
	}
	return nil
}

func (c *backlogCmd) Run(a *app) error {
	cfg, err := a.loadLinks(config.Overrides{})
	if err != nil {
		return err
	}
	if c.Rescue != "" {
		if len(cfg.Pairs) > 1 {
			return errOneLink
		}
		if err := mayWrite(c.Rescue, c.Force); err != nil {
			return err
		}
	}
	// The state only helps to match links, so a bad one is no reason to stop.
	state, done, _ := a.openState(cfg)
	defer done()
	request := backlog.Request{
		MaxTime: c.MaxTime, MaxBytes: int64(c.MaxBytes), All: c.All, ShowValues: c.ShowValues, Rescue: c.Rescue, Force: c.Force,
	}
	var all report.Backlogs
	for _, pair := range cfg.Pairs {
		backlogs, err := monitor.Backlogs(a.ctx, pair, state, request)
		switch {
		case a.ctx.Err() != nil:
			return errInterrupted
		case errors.Is(err, monitor.ErrManyLinks):
			return hinted{err, "Choose one with --subscription NAME."}
		case errors.Is(err, backlog.ErrLimit):
			return hinted{err, "Raise --max-time and --max-bytes. Without --rescue, backlog says where the reading ends and why."}
		case err != nil:
			return err
		}
		all = append(all, backlogs...)
	}
	return a.print(all, c.All)
}
