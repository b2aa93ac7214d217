package monitor

import (
	"context"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/store"
)

// recalled is how many stored snapshots of each side are searched for a rename.
const recalled = 4

// past is what the store, which may be nil, knows of a pair.
type past struct {
	store *store.Store
	// pair is the name under which it is stored.
	pair string
	// files stands in for the store where there is none.
	files []catalog.File
}

// adopt finds the pair by its databases, as a command may have reached them by
// other means than the daemon, and returns the daemon's memory of it.
func (p *past) adopt(ctx context.Context, pub, sub *catalog.Snapshot) (store.Memory, error) {
	if p.store == nil {
		return store.Memory{}, nil
	}
	pairs, err := p.store.Pairs(ctx)
	if err != nil {
		return store.Memory{}, err
	}
	if !slices.ContainsFunc(pairs, func(known store.Pair) bool { return known.Name == p.pair }) {
		live := store.Pair{Publisher: store.OriginOf(pub.Server), Subscriber: store.OriginOf(sub.Server)}
		if i := slices.IndexFunc(pairs, live.SameDatabases); i >= 0 {
			p.pair = pairs[i].Name
		}
	}
	return p.store.Memory(ctx, p.pair)
}

// snapshots returns the latest stored snapshots, newest first. They only sharpen
// advice, so one that cannot be read is passed over.
func (p *past) snapshots(ctx context.Context) []catalog.File {
	if p.store == nil {
		return p.files
	}
	entries, _ := p.store.Entries(ctx, p.pair)
	var files []catalog.File
	taken, seen := map[diff.Side]int{}, map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if taken[entry.Side] == recalled || seen[entry.Digest] {
			continue
		}
		taken[entry.Side]++
		seen[entry.Digest] = true
		switch snap, err := p.store.Load(ctx, entry.ID); {
		case err != nil:
		case entry.Side == diff.Publisher:
			files = append(files, catalog.File{Publisher: snap})
		default:
			files = append(files, catalog.File{Subscriber: snap})
		}
	}
	return files
}
