package replication

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/schemalag/schemalag/catalog"
)

// Watcher reads the stream of some publications, and reports what its watch
// list lacks or its inspectors find. Its methods are safe for concurrent use.
type Watcher struct {
	config   Config
	reporter *reporter
	position atomic.Uint64
	running  atomic.Bool
	// wanted holds the publications to read.
	wanted atomic.Pointer[[]string]
	// onWatch is set while it streams.
	onWatch atomic.Pointer[guard]
}

// NewWatcher checks config. It does not connect.
func NewWatcher(config Config) (*Watcher, error) {
	config, err := config.normalized()
	if err != nil {
		return nil, fmt.Errorf("stream watcher: %w", err)
	}
	w := &Watcher{config: config, reporter: newReporter(maxObjects, config.Logger)}
	w.wanted.Store(&config.Publications)
	return w, nil
}

// SetPublications replaces [Config.Publications]. A running stream takes them up
// within seconds, by changing slots, and so misses nothing of those that stay.
func (w *Watcher) SetPublications(names []string) error {
	names, err := sortedPublications(names)
	if err == nil {
		w.wanted.Store(&names)
	}
	return err
}

// SetWatchList replaces the watch list of that ID with a copy of list, and lets
// every object be reported once more. Nothing is reported before the first call.
// Observations made under the previous list may still be on their way.
func (w *Watcher) SetWatchList(list WatchList) { w.reporter.setList(newIndex(list)) }

// RemoveWatchList ends the reports under the list of that ID, but for those on their way.
func (w *Watcher) RemoveWatchList(id int) { w.reporter.removeList(id) }

// Position returns the LSN up to which every commit has been judged, or 0
// before the first stream. It jumps ahead when a new Run starts streaming.
func (w *Watcher) Position() catalog.LSN { return catalog.LSN(w.position.Load()) }

// Retained returns how many bytes of WAL its slots held back at the last look,
// and whether it is streaming.
func (w *Watcher) Retained() (bytes int64, streaming bool) {
	g := w.onWatch.Load()
	if g == nil {
		return 0, false
	}
	return g.latest.Load().retained(), true
}

// Run streams from the publisher's present position until ctx ends, and then
// returns nil. Any other end is an error, after which Run can be called again.
// Either way its slots are gone, unless the publisher cannot be reached; that
// then drops them itself after [Limits.Timeout].
//
// observe is called in commit order, on one goroutine that the stream does not
// wait for, and never after Run has returned. Once ctx has ended, observations
// not yet delivered are kept for the next Run.
func (w *Watcher) Run(ctx context.Context, observe func(Observation)) error {
	if !w.running.CompareAndSwap(false, true) {
		return errors.New("the stream watcher is already running")
	}
	defer w.running.Store(false)

	var delivery sync.WaitGroup
	ended := make(chan struct{})
	err := newSession(w).run(ctx, func(from catalog.LSN) {
		delivery.Go(func() {
			if w.config.OnStart != nil {
				w.config.OnStart(from)
			}
			w.reporter.deliver(ctx, ended, observe)
		})
	})
	close(ended)
	delivery.Wait()
	if ctx.Err() != nil {
		return nil //nolint:nilerr // the error is only the echo of ctx's end
	}
	return err
}
