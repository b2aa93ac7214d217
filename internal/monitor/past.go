package monitor

import (
	"context"
	"maps"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/store"
)

// recalled is how many stored snapshots of each side are searched for a rename.
const recalled = 4

// past is what the store, which may be nil, knows of a pair.
type past struct {
	store   *store.Store
	archive *archive
	// pairs are the names under which it is stored.
	pairs []string
	// files are earlier snapshots from elsewhere.
	files []catalog.File
}

// adopt finds the pair by its databases, as a command may have reached them by
// other means than the daemon, and returns the daemon's memory of it.
func (p *past) adopt(ctx context.Context, pub, sub *catalog.Snapshot) (store.Memory, error) {
	all := store.Memory{Sightings: map[string][]diff.Sighting{}, Matched: map[string]string{}, Slots: map[string]store.SlotMemory{}}
	if p.store == nil {
		return all, nil
	}
	known, err := p.store.Pairs(ctx)
	if err != nil {
		return all, err
	}
	live := store.Pair{Publisher: store.OriginOf(pub.Server), Subscriber: store.OriginOf(sub.Server)}
	for _, pair := range known {
		// Another config file may use the same name for other databases.
		p.pairs = slices.DeleteFunc(p.pairs, func(name string) bool { return name == pair.Name })
		if live.SameDatabases(pair) {
			p.pairs = append(p.pairs, pair.Name)
		}
	}
	for _, name := range p.pairs {
		memory, err := p.store.Memory(ctx, name)
		if err != nil {
			return all, err
		}
		maps.Copy(all.Matched, memory.Matched)
		maps.Copy(all.Slots, memory.Slots)
		for link, sightings := range memory.Sightings {
			all.Sightings[link] = append(all.Sightings[link], sightings...)
		}
	}
	return all, nil
}

// snapshots returns the latest earlier snapshots, newest first. They only sharpen
// advice, so one that cannot be read is passed over.
func (p *past) snapshots(ctx context.Context) []catalog.File {
	files := slices.Clone(p.files)
	if p.store == nil {
		return files
	}
	var entries []store.Entry
	for _, name := range p.pairs {
		own, _ := p.store.Entries(ctx, name)
		entries = append(entries, own...)
	}
	slices.SortStableFunc(entries, func(a, b store.Entry) int { return a.TakenAt.Compare(b.TakenAt) })
	taken, seen := map[diff.Side]int{}, map[string]bool{}
	for _, entry := range slices.Backward(entries) {
		if taken[entry.Side] == recalled || seen[entry.Digest] {
			continue
		}
		taken[entry.Side]++
		seen[entry.Digest] = true
		switch snap, err := p.archive.load(ctx, p.store, entry); {
		case err != nil:
		case entry.Side == diff.Publisher:
			files = append(files, catalog.File{Publisher: snap})
		default:
			files = append(files, catalog.File{Subscriber: snap})
		}
	}
	return files
}
