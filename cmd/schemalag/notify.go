package main

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/notify"
)

type notifyCmd struct {
	Test notifyTestCmd `cmd:"" help:"Send a sample alert to each notifier."`
}

type notifyTestCmd struct{}

func (notifyTestCmd) Run(a *app) error {
	cfg, err := a.load(config.Overrides{})
	if err != nil {
		return err
	}
	notifiers := cfg.Notifiers()
	if len(notifiers) == 0 {
		return hinted{errors.New("no notifier is configured"), "Set SCHEMALAG_SLACK_WEBHOOK, or add a notify section to the config file."}
	}
	result := report.Outcomes{Headline: "The sample alert was sent"}
	for _, name := range slices.Sorted(maps.Keys(notifiers)) {
		outcome := report.Outcome{Name: name, OK: true, Message: "accepted"}
		if _, err := notifiers[name].Send(a.ctx, notify.Sample(time.Now()), ""); err != nil {
			outcome.OK, outcome.Message = false, err.Error()
		}
		result.Outcomes = append(result.Outcomes, outcome)
	}
	return a.print(result, false)
}
