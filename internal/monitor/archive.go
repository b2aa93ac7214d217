package monitor

import (
	"context"
	"maps"
	"sync"
	"weak"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/store"
)

// archive is the way of one publisher's pairs to the history. They all want it
// at the same moment, and go one after the other to bound the memory that takes.
type archive struct {
	storing sync.Mutex

	loading sync.Mutex
	// loaded has the snapshots that some pair still uses.
	loaded map[version]weak.Pointer[catalog.Snapshot]
}

// version is equal for the entries that pairs have made of one edition.
type version struct {
	digest  string
	takenAt int64
}

// add stores the server's snapshot. Only the first pair digests and compresses an edition.
func (a *archive) add(ctx context.Context, state *store.Store, pair string, s *server) error {
	a.storing.Lock()
	defer a.storing.Unlock()
	digest := s.snap.Digest
	if s.edition != nil {
		digest = s.edition.digest
	}
	_, err := state.AddHistory(ctx, pair, s.side, s.snap, digest())
	return err
}

// load returns a snapshot that must not be written to.
func (a *archive) load(ctx context.Context, state *store.Store, entry store.Entry) (*catalog.Snapshot, error) {
	a.loading.Lock()
	defer a.loading.Unlock()
	key := version{entry.Digest, entry.TakenAt.UnixMicro()}
	if snap := a.loaded[key].Value(); snap != nil {
		return snap, nil
	}
	snap, err := state.Load(ctx, entry.ID)
	if err != nil {
		return nil, err
	}
	if a.loaded == nil {
		a.loaded = map[version]weak.Pointer[catalog.Snapshot]{}
	}
	maps.DeleteFunc(a.loaded, func(_ version, p weak.Pointer[catalog.Snapshot]) bool { return p.Value() == nil })
	a.loaded[key] = weak.Make(snap)
	return snap, nil
}
