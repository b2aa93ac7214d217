package monitor

import (
	"context"
	"slices"
	"sync"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/store"
)

// Visit reads the sides that a pair has, one or both, for a check of contracts.
// It returns them with their names as the databases have them. state may be nil. The run must be closed.
func Visit(ctx context.Context, pair config.Pair, state *store.Store, contracts []*contract.Contract) (*contract.Run, []*contract.Contract, error) {
	c := newChecker(pair, state)
	defer c.close()
	h, ok := c.visit(ctx, contracts)
	if !ok {
		return nil, nil, c.unread()
	}
	return newRun(h.site, pair), h.contracts, nil
}

func (c *checker) visit(ctx context.Context, contracts []*contract.Contract) (h held, ok bool) {
	if !c.read(ctx) {
		return h, false
	}
	var links []diff.Link
	if c.pub.snap != nil && c.sub.snap != nil {
		c.memory, _ = c.past.adopt(ctx, c.pub.snap, c.sub.snap) // it only sharpens the match
		links, _ = diff.Match(c.diffPair())
	}
	return c.site(ctx, links, contracts)
}

func newRun(site contract.Site, pair config.Pair) *contract.Run {
	r := pair.Runner
	return contract.NewRun(site, contract.Options{PublisherLogin: r.Publisher, SubscriberLogin: r.Subscriber, Timeout: r.Timeout, Rows: r.Rows})
}

// site returns the snapshots for contracts, with the text of the expressions on
// the promised tables. ok is false if a server has failed.
func (c *checker) site(ctx context.Context, links []diff.Link, contracts []*contract.Contract) (h held, ok bool) {
	site := contract.Site{
		Name: c.pair.Name, File: catalog.File{Publisher: c.pub.snap, Subscriber: c.sub.snap}, Links: links,
		Earlier: sync.OnceValue(func() []catalog.File { return c.past.snapshots(ctx) }),
	}
	contracts = site.Resolve(contracts)
	promised := map[catalog.Name]bool{}
	for _, p := range site.Promises(contracts) {
		promised[p.Object.Table()] = true
	}
	return held{site: site, contracts: contracts, pending: true}, c.each(func(s *server) error {
		part := catalog.Snapshot{Types: s.snap.Types}
		part.Tables = slices.DeleteFunc(slices.Clone(s.snap.Tables), func(t *catalog.Table) bool { return !promised[t.Name] })
		if unread(&part) == 0 {
			return nil
		}
		return s.deparse(ctx, part.Exprs())
	})
}

// promises returns what the pair's contracts say of its tables and columns.
func (l *loop) promises() []diff.Promise {
	if l.outcome == nil {
		return nil
	}
	return l.outcome.Promises
}
