package monitor

import (
	"cmp"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/replication"
)

// feeds runs as few streams from one publisher as can serve its links. It follows
// the publisher's snapshots by itself, so no link depends on another's loop.
type feeds struct {
	dsn     dsn.DSN
	log     *slog.Logger
	running sync.WaitGroup

	// mu guards the rest, and the feeds and taps too. Nothing waits while it is held.
	mu     sync.Mutex
	snap   *catalog.Snapshot
	taps   []*tap
	all    []*feed
	lastID int
}

// tap is one link's place at a feed.
type tap struct {
	owner *streams
	link  string
	log   *slog.Logger
	// publications are sorted.
	publications []string
	localOnly    bool

	feed *feed
	list replication.WatchList
	id   int
	// definitions are those of the publications, or nil unless all are plain. They
	// have stood since that position, and revision counts their changes.
	definitions []*catalog.Publication
	since       catalog.LSN
	revision    int
	// joined is a position from which the link has been what it is, for a feed that lags.
	joined catalog.LSN
	// mixed is set while the feed carries more than the link's own publications.
	mixed, streaming bool
	// told is why the feed does not run, as far as that has been logged.
	told string
}

// kinship is equal for links that can share a stream.
type kinship struct {
	localOnly bool
	// publications is empty for all links whose publications are plain.
	publications string
}

func (t *tap) kinship() kinship {
	if t.definitions != nil {
		return kinship{localOnly: t.localOnly}
	}
	return kinship{t.localOnly, strings.Join(t.publications, "\x00")}
}

// survey reports whether the tap's definitions differ in the snapshot.
func (t *tap) survey(snap *catalog.Snapshot) bool {
	var now []*catalog.Publication
	for _, name := range t.publications {
		if now = append(now, snap.Publication(name)); !plain(now[len(now)-1]) {
			now = nil
			break
		}
	}
	if reflect.DeepEqual(now, t.definitions) {
		return false
	}
	t.definitions, t.since = now, snap.LSN
	t.revision++
	return true
}

// survey takes in the publisher's latest snapshot.
func (f *feeds) survey(snap *catalog.Snapshot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.snap = snap
	for _, t := range f.taps {
		if t.survey(snap) && t.mixed {
			f.install(t)
		}
	}
	f.regroup()
}

// attach gives a link a place at a feed.
func (f *feeds) attach(t *tap) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastID++
	t.id, f.taps = f.lastID, append(f.taps, t)
	t.survey(f.snap)
	f.regroup()
}

// detach returns once the feeds that only these taps had are gone, with their slots.
func (f *feeds) detach(taps ...*tap) {
	f.mu.Lock()
	for _, t := range taps {
		t.unplug()
	}
	f.taps = slices.DeleteFunc(f.taps, func(t *tap) bool { return slices.Contains(taps, t) })
	stopped := f.regroup()
	f.mu.Unlock()
	for _, fd := range stopped {
		<-fd.done
	}
}

func (t *tap) unplug() {
	if t.feed != nil && t.feed.watcher != nil {
		t.feed.watcher.RemoveWatchList(t.id)
	}
	t.feed, t.streaming = nil, false
}

// regroup gives each group of kindred taps one feed, and returns the feeds that it
// has stopped. The largest group chooses first, as a tap that moves misses a moment.
func (f *feeds) regroup() (stopped []*feed) {
	groups := map[kinship][]*tap{}
	for _, t := range f.taps {
		groups[t.kinship()] = append(groups[t.kinship()], t)
	}
	var kept []*feed
	for _, group := range slices.SortedFunc(maps.Values(groups), func(a, b []*tap) int { return cmp.Or(len(b)-len(a), a[0].id-b[0].id) }) {
		var best *feed
		members := map[*feed]int{}
		for _, t := range group {
			if t.feed != nil && !slices.Contains(kept, t.feed) {
				if members[t.feed]++; members[t.feed] > members[best] {
					best = t.feed
				}
			}
		}
		if best == nil {
			best = f.start(group[0].localOnly)
		}
		f.serve(best, group)
		kept = append(kept, best)
	}
	for _, fd := range f.all {
		if !slices.Contains(kept, fd) {
			fd.stop()
			fd.taps, stopped = nil, append(stopped, fd)
		}
	}
	f.all = kept
	return stopped
}

// update replaces what a link's subscriber is known to have.
func (f *feeds) update(t *tap, list replication.WatchList) {
	f.mu.Lock()
	defer f.mu.Unlock()
	t.list = list
	f.install(t)
}

// install hands the tap's list to its feed's watcher, if that exists.
func (f *feeds) install(t *tap) {
	if t.feed.watcher == nil {
		return
	}
	list := t.list
	list.ID, list.From = t.id, t.joined
	if snap, definitions := f.snap, t.definitions; t.mixed {
		list.From = max(t.joined, t.since)
		list.Only = func(name catalog.Name) bool { return takesIn(snap, definitions, name) }
	}
	t.feed.watcher.SetWatchList(list)
}

// vouches reports whether the link was sent what has been observed for it. For a
// change from a mixed feed, that needs a snapshot from after it, in which the link's
// publications are still as they were before it.
func (f *feeds) vouches(seen observed) bool {
	if !seen.Chosen {
		return true
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	t := seen.tap
	t.survey(f.snap) // it may have been detached
	return t.revision == seen.revision && takesIn(f.snap, t.definitions, seen.Table)
}
