package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/migration"
	"github.com/schemalag/schemalag/internal/report"
	"github.com/schemalag/schemalag/internal/twin"
)

// state is a schema under which the publisher can send a change.
type state struct {
	*catalog.Snapshot
	// fresh are the tables that can be sent in a shape which the leg's earlier states lack. Nil means all.
	fresh names
	view  view
}

// leg is a stretch of the publisher's migration that one schema of the subscriber
// can serve. A migration has one, and another after each abrupt turn.
type leg struct {
	// turns are those that begin it.
	turns  []turn
	states []state
	// batches end with the one that begins the next leg.
	batches []report.Batch
}

// course follows the publisher through its migration.
type course struct {
	*planner
	bench
	now      *catalog.Snapshot
	settings []report.Statement
	// widened are the tables that were given REPLICA IDENTITY FULL.
	widened map[catalog.OID]bool
}

// surveyPublisher runs the statements one at a time, to see also the shapes that
// rows are written in inside a transaction.
func (p *planner) surveyPublisher(ctx context.Context, b bench, script migration.Script) error {
	c := &course{planner: p, bench: b, now: p.start.Publisher, widened: map[catalog.OID]bool{}}
	p.legs = []leg{{states: []state{{Snapshot: c.now, view: unrefreshed}}}}
	for _, tx := range script.Transactions {
		before := c.now
		batch, inner, err := c.transaction(ctx, tx)
		if err != nil {
			return err
		}
		current := &p.legs[len(p.legs)-1]
		current.batches = append(current.batches, batch)
		after := state{c.now, changed(before, c.now), unrefreshed}
		maps.Copy(p.touched, after.fresh)
		if abrupt := p.abruptTurns(before, c.now); len(abrupt) > 0 {
			after.fresh = nil
			p.legs = append(p.legs, leg{turns: abrupt, states: append(inner, after)})
		} else {
			current.states = append(append(current.states, inner...), after)
		}
	}
	last := &p.legs[len(p.legs)-1]
	restore, err := c.restoreIdentities(ctx)
	last.batches, last.states = append(last.batches, pack(restore)...), append(last.states, state{Snapshot: c.now, view: refreshed})
	return err
}

// final returns the publisher after its migration.
func (p *planner) final() *catalog.Snapshot {
	states := p.legs[len(p.legs)-1].states
	return states[len(states)-1].Snapshot
}

// abruptTurns returns those of a transaction that bear on tables which the subscription has had all along.
func (p *planner) abruptTurns(before, after *catalog.Snapshot) []turn {
	subscribed := map[catalog.OID]bool{}
	for name := range sent(p.start.Publisher, p.start.Subscriber) {
		for t := p.start.Publisher.Table(name); t != nil; t = p.start.Publisher.Table(t.PartitionOf) {
			subscribed[t.OID] = true
		}
	}
	sends := sent(before, p.start.Subscriber)
	return slices.DeleteFunc(turns(before, after), func(t turn) bool {
		if t.table == nil {
			return p.start.Subscriber.Type(t.steps[0].Object.Table()) == nil
		}
		_, isSent := sends[t.table.Name]
		return !t.abrupt || !subscribed[t.table.OID] || t.from == nil && !isSent && t.steps[0].Action != diff.DropConstraint
	})
}

// transaction returns it with any replica identity that it needs, and the states in which it writes.
func (c *course) transaction(ctx context.Context, tx migration.Transaction) (batch report.Batch, inner []state, err error) {
	c.settings = nil
	for _, s := range tx.Statements {
		ran, err := c.statement(ctx, s)
		if err != nil {
			return batch, nil, err
		}
		if batch.Statements = append(batch.Statements, ran...); mayWrite(s) {
			written := names{}
			written.add(tablesOf(s, c.now)...)
			maps.Copy(c.touched, written)
			inner = append(inner, state{c.now, written, unrefreshed})
		}
	}
	var widen []report.Statement
	for _, table := range c.blocked(c.now) {
		if slices.Contains(c.blocked(c.start.Publisher), table) || !tx.Block && tx.Statements[0].Alone() {
			continue
		}
		widen = append(widen, c.widen(c.now.Table(table), "The publisher would refuse UPDATE and DELETE on it from here on."))
	}
	if len(widen) > 0 {
		if err = c.run(ctx, diff.Publisher, report.Batch{Statements: widen, Block: true}); err == nil {
			c.now, err = c.read(ctx, diff.Publisher)
		}
	}
	batch.Statements = append(batch.Statements, widen...)
	batch.Block = tx.Block || len(batch.Statements) > 1
	return batch, inner, err
}

// statement runs one, after a replica identity for each table that it is refused for.
func (c *course) statement(ctx context.Context, s migration.Statement) (ran []report.Statement, err error) {
	own := report.Statement{Statement: s}
	for {
		err = c.try(ctx, diff.Publisher, c.settings, own)
		table := c.refusedFor(err)
		if table == nil {
			break
		}
		ran = append(ran, c.widen(table, fmt.Sprintf("The publisher would refuse %s without it.", s.Place)))
		if err = c.try(ctx, diff.Publisher, nil, ran[len(ran)-1]); err != nil {
			return nil, err
		}
	}
	// Here there are no rows and no transaction. The later stages have both, and tell whether the rest runs.
	if err != nil && (codeOf(err) == "" || s.Begins("ALTER", "CREATE", "DROP") && !s.Begins("DROP TABLE") && !mayWrite(s)) {
		return nil, err
	}
	if isSetting(s) && err == nil {
		c.settings = append(c.settings, own)
	}
	c.now, err = c.read(ctx, diff.Publisher)
	return append(ran, own), err
}

// refusedFor returns the table whose want of a replica identity is the error, or nil.
func (c *course) refusedFor(err error) *catalog.Table {
	if failure, ok := errors.AsType[*twin.Failure](err); ok && failure.Err.Code == "55000" {
		for _, name := range c.blocked(c.now) {
			if t := c.now.Table(name); !c.widened[t.OID] && strings.Contains(failure.Err.Message, `"`+name.Name+`"`) {
				return t
			}
		}
	}
	return nil
}

// blocked returns the tables with no replica identity. It counts every
// publication, so that all subscribers' plans have the same publisher.
func (c *course) blocked(snap *catalog.Snapshot) (tables []catalog.Name) {
	link := diff.Link{Pair: diff.Pair{Publisher: snap, Subscriber: &catalog.Snapshot{Server: snap.Server}}}
	for _, publication := range snap.Publications {
		link.Publications = append(link.Publications, publication.Name)
	}
	for _, f := range diff.Compare(link).Findings {
		if f.Rule == "no-replica-identity" {
			tables = append(tables, f.Object.Table())
		}
	}
	return tables
}

func (c *course) widen(t *catalog.Table, note string) report.Statement {
	c.widened[t.OID] = true
	return fromStep(diff.Step{Action: diff.SetIdentity, Object: objectOf(t.Name, ""), Definition: "FULL"}, note)
}

// restoreIdentities takes FULL away from the tables that have a key by the end.
func (c *course) restoreIdentities(ctx context.Context) (statements []report.Statement, err error) {
	for _, t := range c.now.Tables {
		switch {
		case !c.widened[t.OID] || t.Identity != catalog.IdentityFull || c.setsIdentity(t):
		case primaryKey(t) != nil:
			statements = append(statements, fromStep(diff.Step{Action: diff.SetIdentity, Object: objectOf(t.Name, ""), Definition: "DEFAULT"}, "It has a primary key now."))
		default:
			c.caveat("%s has no key, so the publisher gives it REPLICA IDENTITY FULL, and keeps that. It logs whole old rows.", t.Name)
		}
	}
	if len(statements) > 0 {
		if err = c.run(ctx, diff.Publisher, report.Batch{Statements: statements, Block: true}); err == nil {
			c.now, err = c.read(ctx, diff.Publisher)
		}
	}
	return statements, err
}

// setsIdentity reports whether the migration itself chooses the table's replica identity.
func (c *course) setsIdentity(t *catalog.Table) bool {
	return slices.ContainsFunc(c.legs, func(l leg) bool {
		return slices.ContainsFunc(l.batches, func(b report.Batch) bool {
			return slices.ContainsFunc(b.Statements, func(s report.Statement) bool {
				return s.File != "" && has(s.Statement, "replica", "identity", "full", t.Name.Name)
			})
		})
	})
}
