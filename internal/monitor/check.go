package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/summary"
)

const (
	// parallelPairs bounds how many pairs one command reads at once.
	parallelPairs = 16
	// worthSharing is from how many pairs on one command reads their publisher once. A shared
	// snapshot needs the text of all its expressions, which costs as much as a few reads.
	worthSharing = 5
	// maxRounds bounds how often evidence is fetched for one judgement.
	maxRounds = 4
)

// Link is one link with its judgement.
type Link struct {
	diff.Link
	diff.Result
	// Health is nil where the subscription was not examined.
	Health *summary.Health
	// RowsCompared is set if that was asked for.
	RowsCompared bool
}

// Outcome is what a check of one pair has found.
type Outcome struct {
	Pair config.Pair
	// File has the snapshots of the sides that could be read.
	catalog.File
	// Links is empty if the pair could not be judged.
	Links []Link
	// Findings are those that belong to none of Links, and those about the registry and contracts.
	Findings []diff.Finding
	// Promises are what the pair's contracts say of its tables and columns.
	Promises []diff.Promise
	// Notes are remarks that decide nothing.
	Notes []string

	held held
}

// All returns the findings of the pair and of all its links.
func (o Outcome) All() []diff.Finding {
	all := slices.Clone(o.Findings)
	for _, link := range o.Links {
		all = append(all, link.Findings...)
	}
	return all
}

// checker judges one pair.
type checker struct {
	ends
	pair   config.Pair
	memory store.Memory
	past   *past
	shelf  shelf
	binder binder
	// vitals is nil unless running subscriptions are examined too.
	vitals map[string]*vitals
	// results has each link's latest, which speeds up its next.
	results map[string]diff.Result
}

func newChecker(pair config.Pair, state *store.Store) *checker {
	return &checker{
		ends: newEnds(pair.Publisher, pair.Subscriber), pair: pair, results: map[string]diff.Result{},
		past: &past{store: state, archive: new(archive), pairs: []string{pair.Name}},
	}
}

func (c *checker) share(p *publisher) { c.pub.shared, c.past.archive = p, &p.archive }

// Check reads and judges the pairs. It writes nothing, and state may be nil.
// Of contracts it checks the structure: [RunContracts] does the rest.
// Whatever goes wrong with a pair is a finding of its outcome.
func Check(ctx context.Context, pairs []config.Pair, state *store.Store) []Outcome {
	outcomes := make([]Outcome, len(pairs))
	var common shared
	var group errgroup.Group
	group.SetLimit(parallelPairs)
	for i, pair := range pairs {
		var from *publisher
		if others := slices.DeleteFunc(slices.Clone(pairs), func(p config.Pair) bool { return !p.Publisher.Equal(pair.Publisher) }); len(others) >= worthSharing {
			from = common.join(pair.Publisher, slog.New(slog.DiscardHandler))
			defer common.leave(from)
		}
		group.Go(func() error {
			c := newChecker(pair, state)
			c.vitals = map[string]*vitals{}
			outcomes[i] = checkPair(ctx, c, from)
			return nil
		})
	}
	_ = group.Wait() // no member fails
	return outcomes
}

// checkPair judges a pair once, with the snapshot of a shared publisher unless that is nil.
func checkPair(ctx context.Context, c *checker, from *publisher) Outcome {
	defer c.close()
	if from != nil {
		c.share(from)
	}
	if !c.read(ctx) {
		return c.failure()
	}
	if from == nil || c.pub.edition.whole {
		return c.judgeRemembering(ctx)
	}
	// Whoever needs the text that the edition lacks would write to it.
	*c.pub = server{side: diff.Publisher, dsn: c.pair.Publisher}
	return c.readAndJudge(ctx)
}

// Judge is Check for snapshots that have been taken already. Earlier ones, if
// any, help to tell renames. state is nil unless the snapshots are of the present.
func Judge(ctx context.Context, pair config.Pair, state *store.Store, file catalog.File, earlier ...catalog.File) Outcome {
	c := newChecker(config.Pair{Name: pair.Name, Subscription: pair.Subscription, Publications: pair.Publications, Filter: pair.Filter, Contracts: pair.Contracts}, state)
	c.pub.snap, c.sub.snap, c.past.files = file.Publisher, file.Subscriber, earlier
	if file.Publisher != nil && file.Subscriber != nil {
		return c.judgeRemembering(ctx)
	}
	for _, s := range []*server{c.pub, c.sub} {
		if s.snap == nil {
			s.err = errors.New("neither source has a snapshot of it")
		}
	}
	return c.failure()
}

// Take reads the sides of a pair that have a DSN, with the text of every
// expression. The warnings name what locks have kept it from reading.
func Take(ctx context.Context, pair config.Pair) (file catalog.File, warnings []string, err error) {
	e := newEnds(pair.Publisher, pair.Subscriber)
	defer e.close()
	if e.read(ctx) {
		e.each(func(s *server) error { return s.complete(ctx) })
	}
	if err := e.unread(); err != nil {
		return file, nil, err
	}
	for _, s := range e.given() {
		if n := unread(s.snap); n > 0 {
			warnings = append(warnings, fmt.Sprintf(
				"Tables on the %s were locked, so the text of %d expressions is missing. Take the snapshot again to have it whole.", s.side, n))
		}
	}
	return catalog.File{Publisher: e.pub.snap, Subscriber: e.sub.snap}, warnings, nil
}

// failure is the outcome where a side could not be read.
func (c *checker) failure() Outcome {
	out := Outcome{Pair: c.pair}
	for _, s := range []*server{c.pub, c.sub} {
		if s.err != nil {
			out.Findings = append(out.Findings, diff.Unreachable(c.pair.Name, s.side, s.err.Error()))
		}
	}
	return out
}

func (c *checker) readAndJudge(ctx context.Context) Outcome {
	if !c.read(ctx) {
		return c.failure()
	}
	return c.judgeRemembering(ctx)
}

// judgeRemembering takes in what a daemon has stored about these databases.
func (c *checker) judgeRemembering(ctx context.Context) Outcome {
	var err error
	c.memory, err = c.past.adopt(ctx, c.pub.snap, c.sub.snap)
	out := c.judge(ctx)
	if err != nil {
		out.Notes = append(out.Notes, "The daemon's record could not be read: "+err.Error())
	}
	return out
}

// judge compares the servers' snapshots, fetching what the rules ask for.
func (c *checker) judge(ctx context.Context) (out Outcome) {
	defer func() {
		if r := recover(); r != nil {
			c.pub.err = internalError(r)
			out = c.failure()
		}
	}()
	out = Outcome{Pair: c.pair, File: catalog.File{Publisher: c.pub.snap, Subscriber: c.sub.snap}}
	pair := c.diffPair()
	if filter := c.pair.Filter; !filter.IsZero() {
		pair.Include = func(name catalog.Name) bool { return filter.Admits(name.Schema, name.Name) }
		for _, unused := range filter.Unmatched(tableNames(out.Publisher)) {
			out.Notes = append(out.Notes, fmt.Sprintf("The include pattern %s matches no table on %s.", unused, out.Publisher.Server))
		}
	}
	var links []diff.Link
	links, out.Findings = diff.Match(pair)
	for _, link := range links {
		if link.Reader != nil {
			link.Sightings, link.Rows = c.memory.Sightings[link.Reader.Name], c.memory.Rows.Links[link.Reader.Name].Differing
		}
		result, ok := c.compare(ctx, &link)
		if !ok {
			return c.failure()
		}
		judged := Link{Link: link, Result: result}
		if c.vitals != nil && link.Slot() != nil {
			judged.Result = c.examine(ctx, &judged.Link, result)
			if v := c.vitals[link.Title()]; v != nil && v.health.State != "" {
				judged.Health = v.summary(judged.Findings)
			}
		}
		out.Links = append(out.Links, judged)
	}
	strays, ok := c.strays(ctx, out.Links)
	if out.Findings = append(out.Findings, strays...); !ok || !c.holdStructure(ctx, &out) {
		return c.failure()
	}
	out.trace()
	maps.DeleteFunc(c.results, func(name string, _ diff.Result) bool {
		return !slices.ContainsFunc(out.Links, func(l Link) bool { return l.Title() == name })
	})
	maps.DeleteFunc(c.vitals, func(name string, _ *vitals) bool {
		return !slices.ContainsFunc(out.Links, func(l Link) bool { return l.Title() == name && l.Slot() != nil })
	})
	return out
}

func (c *checker) diffPair() diff.Pair {
	return diff.Pair{
		Name: c.pair.Name, Publisher: c.pub.snap, Subscriber: c.sub.snap,
		Subscription: c.pair.Subscription, Publications: c.pair.Publications, Known: c.memory.Matched,
	}
}

func (c *checker) compare(ctx context.Context, link *diff.Link) (result diff.Result, ok bool) {
	for range maxRounds {
		result = c.recompare(*link)
		learnt := false
		if result.WantsHistory && link.Earlier == nil {
			link.Earlier = c.past.snapshots(ctx)
			learnt = link.Earlier != nil
		}
		if len(result.Gauges) > 0 && link.Headroom == nil && c.vitals != nil {
			link.Headroom = c.gauge(ctx, result.Gauges)
			learnt = learnt || len(link.Headroom) > 0
		}
		if !c.each(func(s *server) error {
			if len(result.Wanted[s.side]) == 0 {
				return nil
			}
			return s.deparse(ctx, slices.Values(result.Wanted[s.side]))
		}) {
			return result, false
		}
		for wanted := range maps.Values(result.Wanted) {
			learnt = learnt || slices.ContainsFunc(wanted, func(e *catalog.Expr) bool { return e.SQL != "" })
		}
		if !learnt {
			return result, true
		}
	}
	return c.recompare(*link), true
}

func (c *checker) recompare(link diff.Link) diff.Result {
	result := diff.Recompare(link, c.results[link.Title()])
	c.results[link.Title()] = result
	return result
}

func tableNames(snap *catalog.Snapshot) func(func(string, string) bool) {
	return func(yield func(string, string) bool) {
		for _, t := range snap.Tables {
			if !yield(t.Name.Schema, t.Name.Name) {
				return
			}
		}
	}
}
