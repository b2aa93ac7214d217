package replication

import (
	"context"
	"errors"
	"fmt"

	"github.com/schemalag/schemalag/catalog"
)

// Watcher reads the stream of some publications, and reports what its watch
// list lacks. Its methods are safe for concurrent use.
type Watcher struct{ config Config }

// NewWatcher checks config. It does not connect.
func NewWatcher(config Config) (*Watcher, error) {
	config, err := config.normalized()
	if err != nil {
		return nil, fmt.Errorf("stream watcher: %w", err)
	}
	return &Watcher{config: config}, nil
}

// SetWatchList replaces the watch list with a copy of list, and lets every
// object be reported once more. Nothing is reported before the first call.
func (w *Watcher) SetWatchList(list WatchList) {}

// Position returns the LSN up to which every commit has been judged, or 0 before the first stream.
func (w *Watcher) Position() catalog.LSN { return 0 }

// Run streams from the publisher's present position until ctx ends, and then
// returns nil. It can be called again after an error.
func (w *Watcher) Run(ctx context.Context, observe func(Observation)) error {
	return errors.ErrUnsupported
}
