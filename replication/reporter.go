package replication

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/schemalag/schemalag/catalog"
)

// maxObjects bounds the objects reported under one watch list, the suspects
// of one transaction, and the observations that wait for the callback.
const maxObjects = 50_000

// object is a column, a whole table if column is empty, or else an inspector's key.
type object struct {
	table  catalog.Name
	column string
	key    string
}

// reporter judges committed changes by the current watch list, and queues what
// has not been reported under it.
type reporter struct {
	list  atomic.Pointer[index]
	queue chan *Observation
	limit int
	log   *slog.Logger

	mu       sync.Mutex
	reported map[object]bool
}

func newReporter(limit int, log *slog.Logger) *reporter {
	return &reporter{queue: make(chan *Observation, limit), limit: limit, log: log, reported: map[object]bool{}}
}

func (r *reporter) setList(list *index) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.list.Store(list)
	r.reported = map[object]bool{}
}

// hasNews reports whether a committed change to shape would be reported now.
func (r *reporter) hasNews(shape *catalog.Shape) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.news(shape, "") != nil
}

// wants reports whether key would be reported now.
func (r *reporter) wants(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.reported) < r.limit && !r.reported[object{key: key}]
}

// news returns the part of an observation that follows from key, or with none,
// from shape. It returns nil if that is not new. The caller holds mu.
func (r *reporter) news(shape *catalog.Shape, key string) *Observation {
	if key != "" {
		if len(r.reported) >= r.limit || r.reported[object{key: key}] || r.list.Load().tables[shape.Table].ignored {
			return nil
		}
		return &Observation{Table: shape.Table, Key: key}
	}
	if len(r.reported) >= r.limit || r.reported[object{table: shape.Table}] {
		return nil
	}
	tableMissing, columns := r.list.Load().lacks(shape)
	columns = slices.DeleteFunc(columns, func(c catalog.ShapeColumn) bool { return r.reported[object{table: shape.Table, column: c.Name}] })
	if !tableMissing && len(columns) == 0 {
		return nil
	}
	return &Observation{Table: shape.Table, TableMissing: tableMissing, Columns: columns}
}

// report queues an observation if the change has news. It never waits for the callback.
func (r *reporter) report(shape *catalog.Shape, key string, operation catalog.Operation, commit Commit) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	observation := r.news(shape, key)
	if observation == nil {
		return nil
	}
	if len(r.queue) == cap(r.queue) { // only holders of mu send
		return fmt.Errorf("%w: %d observations wait to be handled", ErrFellBehind, cap(r.queue))
	}
	switch {
	case key != "":
		r.reported[object{key: key}] = true
	case observation.TableMissing:
		r.reported[object{table: shape.Table}] = true
	default:
		for _, column := range observation.Columns {
			r.reported[object{table: shape.Table, column: column.Name}] = true
		}
	}
	if len(r.reported) >= r.limit {
		r.log.Warn("the stream carries too much that the subscriber cannot store; no more are reported until the watch list changes",
			"limit", r.limit)
	}
	observation.Shape, observation.Operation, observation.Commit = shape, operation, commit
	r.queue <- observation
	return nil
}

// deliver passes observations to observe until ctx ends, or the stream has ended and none is left.
func (r *reporter) deliver(ctx context.Context, ended <-chan struct{}, observe func(Observation)) {
	for ctx.Err() == nil {
		select {
		case observation := <-r.queue:
			observe(*observation)
		case <-ended:
			if len(r.queue) == 0 {
				return
			}
		case <-ctx.Done():
		}
	}
}
