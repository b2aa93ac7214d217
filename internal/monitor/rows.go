package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/rows"
	"github.com/schemalag/schemalag/internal/store"
)

// CheckRows is Check that also compares rows. The pairs take turns, as that
// reads whole tables, and a budget is each link's own.
func CheckRows(ctx context.Context, pairs []config.Pair, state *store.Store, options rows.Options) []Outcome {
	outcomes := Check(ctx, pairs, state)
	for i := range outcomes {
		e := newEnds(pairs[i].Publisher, pairs[i].Subscriber)
		for j := range outcomes[i].Links {
			link := &outcomes[i].Links[j]
			options.Halted = slices.ContainsFunc(link.Findings, func(f diff.Finding) bool {
				return f.Impact == diff.Halts && f.Status == diff.Reproduced && f.Rule != "sync-failing"
			})
			const noLimit = 1000 * time.Hour // each query has its own
			if err := e.together(ctx, noLimit, func(ctx context.Context) (err error) {
				link.Rows, err = rows.Compare(ctx, link.Link, e.pub.conn, e.sub.conn, options)
				return err
			}); err != nil {
				for _, m := range link.Mirrors() {
					link.Rows = append(link.Rows, diff.RowReport{Table: m.From.Name, Unchecked: err.Error()})
				}
			}
			link.Result, link.RowsCompared = diff.Compare(link.Link), true
		}
		e.close()
		outcomes[i].trace()
	}
	return outcomes
}
