package monitor

import (
	"context"
	"errors"
	"fmt"

	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/replication"
)

// Backlogs calls read for each subscription of a pair, with all that it takes
// to scan its backlog. The connections are closed when it returns.
func Backlogs(ctx context.Context, pair config.Pair, state *store.Store, read func(backlog.Source, replication.Health) error) error {
	c := newChecker(pair, state)
	defer c.close()
	out := c.readAndJudge(ctx)
	if len(out.Links) == 0 {
		return errors.New(out.Findings[0].Message)
	}
	for _, link := range out.Links {
		if link.Reader == nil {
			return fmt.Errorf("%s has no subscription yet, and so no backlog", pair.Name)
		}
		var health replication.Health
		if err := c.together(ctx, examineTimeout, func(ctx context.Context) (err error) {
			health, err = new(replication.Assessor).Glance(ctx, c.sampler(&link.Link))
			return err
		}); err != nil {
			return err
		}
		source, err := c.source(link.Link, link.Result, health.Reading)
		if err == nil {
			err = read(source, health)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
