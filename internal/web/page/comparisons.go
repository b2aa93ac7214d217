package page

import (
	"context"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/history"
	"github.com/schemalag/schemalag/internal/pattern"
	"github.com/schemalag/schemalag/internal/store"
)

const (
	// tableBudget ends a request's comparisons: once it has unpacked snapshots
	// of this many tables in all, it begins no other.
	tableBudget = 4000
	// maxChanges is how many of one comparison are kept.
	maxChanges = 1000
	// maxRemembered bounds the changes that are kept in all. It has room for a page of the largest comparisons.
	maxRemembered = (entriesPerPage + 5) * maxChanges
	// overhead is what a comparison counts for besides its changes.
	overhead = 20
)

// comparisons remembers what changed between snapshots, as unpacking them is what
// makes the history slow. The oldest goes first. It is not safe for concurrent use.
type comparisons struct {
	kept []*comparison
	size int
}

type comparison struct {
	// before and after are digests, so pairs with one publisher share a comparison.
	before, after string
	filter        pattern.Filter
	changes       []history.Change
	total         int
}

func (c *comparisons) keep(next *comparison) {
	c.kept, c.size = append(c.kept, next), c.size+overhead+len(next.changes)
	for c.size > maxRemembered {
		c.size -= overhead + len(c.kept[0].changes)
		c.kept = slices.Delete(c.kept, 0, 1)
	}
}

// work is what one request has spent on comparisons.
type work struct {
	*comparisons
	store *store.Store
	// loaded is by digest. A snapshot is often the after of one comparison and the before of another.
	loaded map[string]*catalog.Snapshot
	tables int
}

func (c *comparisons) begin(state *store.Store) *work {
	return &work{comparisons: c, store: state, loaded: map[string]*catalog.Snapshot{}}
}

// compare returns nil if the comparison is not remembered and the budget is spent.
func (w *work) compare(ctx context.Context, before, after store.Entry, filter pattern.Filter) (*comparison, error) {
	for _, c := range w.kept {
		if c.before == before.Digest && c.after == after.Digest && c.filter.Equal(filter) {
			return c, nil
		}
	}
	if w.tables >= tableBudget {
		return nil, nil
	}
	for _, e := range []store.Entry{before, after} {
		if w.loaded[e.Digest] == nil {
			snap, err := w.store.Load(ctx, e.ID)
			if err != nil {
				return nil, err
			}
			w.loaded[e.Digest], w.tables = snap, w.tables+len(snap.Tables)
		}
	}
	changes := history.Changes(w.loaded[before.Digest], w.loaded[after.Digest], filter)
	first, _ := firstOf(changes, maxChanges)
	c := &comparison{before.Digest, after.Digest, filter, slices.Clone(first), len(changes)}
	w.keep(c)
	return c, nil
}
