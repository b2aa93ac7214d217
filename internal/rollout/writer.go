package rollout

import (
	"cmp"
	"context"
	_ "embed"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

// maxRounds bounds how often each table is written beside one step.
const maxRounds = 8

const brokenReference = "23503"

//go:embed sql/orphans.sql
var orphansSQL string

// beside writes from another session for as long as the action takes.
func (p *play) beside(ctx context.Context, action func() error) error {
	done := make(chan error, 1)
	go func() { done <- action() }()
	var err error
	for round := 0; round < maxRounds && len(done) == 0 && err == nil; round++ {
		err = p.round(ctx)
	}
	return cmp.Or(<-done, err)
}

// round inserts, updates and deletes in each table that the migration touches.
func (p *play) round(ctx context.Context) error {
	migrating := slices.ContainsFunc(p.ahead, func(phase report.Phase) bool { return phase.Kind == report.MigratePhase })
	sends := sent(p.now.Publisher, p.now.Subscriber)
	for _, table := range p.touched.sorted() {
		operations := sends[table]
		if operations.Truncate = false; !operations.Any() || migrating && p.late[table] || p.halting(table) {
			continue
		}
		written, err := p.Write(ctx, p.now.Publisher.Table(table), operations)
		if err != nil {
			return err
		}
		if p.subscribed(table) { // the others' changes are dropped, and their rows copied later
			p.Play.Writes += written.Rows
		}
		p.written[table] = p.written[table] || written.Rows > 0
		if written.Refused != "" && !p.troubled(table, func(v verdict) bool { return v.impact == diff.Blocks }) {
			return setbackf("In the %s phase, the publisher refused a write: %s.", p.ahead[0].Kind, written.Refused)
		}
	}
	return nil
}

func (p *play) subscribed(table catalog.Name) bool {
	return slices.ContainsFunc(p.now.Subscriber.Subscriptions, func(s *catalog.Subscription) bool { return s.Table(table) != nil })
}

// halting reports whether a write to the table would have halted the link before the migration too.
func (p *planner) halting(table catalog.Name) bool {
	return slices.Contains(p.rows.Quiet, table) || p.troubled(table, func(v verdict) bool { return v.impact == diff.Halts && v.when != diff.SomeValues })
}

// spare holds back the writes whose made-up values a statement has refused. It
// reports whether there were any: the statement has run without them.
func (p *play) spare(failure *twin.Failure) bool {
	named := append(tablesOf(failure.Statement, p.now.Publisher), tablesOf(failure.Statement, p.start.Publisher)...)
	for _, tables := range [][]catalog.Name{named, p.touched.sorted()} {
		if tables = slices.DeleteFunc(tables, func(t catalog.Name) bool { return p.late[t] || !p.written[t] }); len(tables) > 0 {
			p.late.add(tables...)
			p.caveat("The publisher refused %s over rows that were written beside it. Your writers must keep to it before it runs.", failure.Statement.Place)
			return true
		}
	}
	return false
}

// withoutOrphans runs a batch that adds a foreign key on the subscriber. Made-up
// rows do not keep to the publisher's foreign keys, as real ones must.
func (p *play) withoutOrphans(ctx context.Context, batch report.Batch) error {
	if _, err := p.Admin(diff.Publisher).Exec(ctx, orphansSQL); err != nil {
		return setbackf("Made-up rows that break a foreign key could not be removed: %s.", pgerr.Explain(err, false))
	}
	if err := p.settle(ctx); err != nil {
		return err
	}
	return p.run(ctx, diff.Subscriber, batch)
}

// admit says what the play has not tried.
func (p *play) admit() {
	sends := sent(p.now.Publisher, p.now.Subscriber)
	for _, table := range p.touched.sorted() {
		switch {
		case !sends[table].Any():
		case p.halting(table) || !p.comparable(table):
			p.caveat("%s has an older finding, so the play has not tried its rows in full.", table)
		case !p.written[table]:
			p.caveat("No made-up row fitted %s, so it got no concurrent write.", table)
		case p.late[table]:
			p.caveat("%s got concurrent writes only after the publisher's migration.", table)
		}
	}
}
