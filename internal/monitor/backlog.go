package monitor

import (
	"context"
	"errors"
	"fmt"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/replication"
)

// ErrManyLinks is the error of a rescue for a pair that has several subscriptions.
var ErrManyLinks = errors.New("a rescue file holds one subscription's transactions, and there are several")

// Backlogs checks a pair, and lists what waits for each of its subscriptions.
// What goes wrong is told in the result, unless it makes a rescue fail.
func Backlogs(ctx context.Context, pair config.Pair, state *store.Store, request backlog.Request) (report.Backlogs, error) {
	c := newChecker(pair, state)
	defer c.close()
	c.vitals = map[string]*vitals{}
	out := c.readAndJudge(ctx)
	if request.Rescue != "" && len(out.Links) > 1 {
		return nil, ErrManyLinks
	}
	var backlogs report.Backlogs
	for i, link := range out.reportLinks() {
		b := report.Backlog{Link: link}
		var err error
		switch v := c.vitals[link.Name]; {
		case i >= len(out.Links):
			if len(out.Links) == 0 && request.Rescue != "" {
				return nil, fmt.Errorf("nothing was saved: %s", link.Findings[0].Message)
			}
		case link.Planned:
			return nil, fmt.Errorf("%s has no subscription yet, and so no backlog", pair.Name)
		case v == nil:
			err = errors.New("the publisher has no slot for it")
		case v.health.State == "":
			err = v.unread
		default:
			b.Listing, err = c.survey(ctx, out.Links[i], v, request)
		}
		if err != nil && request.Rescue != "" {
			return nil, fmt.Errorf("%s: %w", link.Name, err)
		} else if err != nil {
			b.Gaps = append(b.Gaps, fmt.Sprintf("The backlog could not be read: %s.", err))
		}
		backlogs = append(backlogs, b)
	}
	return backlogs, nil
}

func (c *checker) survey(ctx context.Context, link Link, v *vitals, request backlog.Request) (listing backlog.Listing, err error) {
	reading := v.health.Reading
	known := backlog.Known{Idle: v.health.State == replication.Idle, Halted: v.kind == diff.Crashing || v.gaveUp(link.Reader), Refusal: v.cause.Refusal}
	err = c.together(ctx, request.MaxTime+examineTimeout, func(ctx context.Context) error {
		return c.withSource(ctx, link.Link, link.Result, reading, func(source backlog.Source) (err error) {
			listing, err = backlog.Survey(ctx, source, known, request)
			return err
		})
	})
	return listing, err
}
