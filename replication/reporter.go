package replication

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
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

// lists holds the watch lists by their IDs. It is replaced and never changed, so
// its address tells one set of lists from the next.
type lists map[int]*index

// reporter judges committed changes by the current watch lists, and queues what
// has not been reported under each.
type reporter struct {
	lists atomic.Pointer[lists]
	queue chan *Observation
	limit int
	log   *slog.Logger

	mu sync.Mutex
}

func newReporter(limit int, log *slog.Logger) *reporter {
	r := &reporter{queue: make(chan *Observation, limit), limit: limit, log: log}
	r.lists.Store(&lists{})
	return r
}

func (r *reporter) setList(list *index) { r.alter(func(all lists) { all[list.id] = list }) }

func (r *reporter) removeList(id int) { r.alter(func(all lists) { delete(all, id) }) }

func (r *reporter) alter(change func(lists)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := maps.Clone(*r.lists.Load())
	change(all)
	r.lists.Store(&all)
}

// hasNews reports whether a committed change to shape would be reported now.
func (r *reporter) hasNews(list *index, shape *catalog.Shape) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.news(list, shape, "") != nil
}

// wants reports whether key would be reported now.
func (r *reporter) wants(list *index, key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(list.reported) < r.limit && !list.reported[object{key: key}]
}

// news returns the part of an observation that follows from key, or with none,
// from shape. It returns nil if that is not new. The caller holds mu.
func (r *reporter) news(list *index, shape *catalog.Shape, key string) *Observation {
	if len(list.reported) >= r.limit || list.ignores(shape.Table) {
		return nil
	}
	if key != "" {
		if list.reported[object{key: key}] {
			return nil
		}
		return &Observation{Table: shape.Table, Key: key}
	}
	if list.reported[object{table: shape.Table}] {
		return nil
	}
	tableMissing, columns := list.lacks(shape)
	columns = slices.DeleteFunc(columns, func(c catalog.ShapeColumn) bool { return list.reported[object{table: shape.Table, column: c.Name}] })
	if !tableMissing && len(columns) == 0 {
		return nil
	}
	return &Observation{Table: shape.Table, TableMissing: tableMissing, Columns: columns}
}

// report queues an observation if the change has news. It never waits for the callback.
func (r *reporter) report(s suspect, commit Commit) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	list, shape := (*r.lists.Load())[s.list], s.table.Shape
	if list == nil || commit.LSN < list.from {
		return nil
	}
	observation := r.news(list, shape, s.key)
	if observation == nil {
		return nil
	}
	if len(r.queue) == cap(r.queue) { // only holders of mu send
		return fmt.Errorf("%w: %d observations wait to be handled", ErrFellBehind, cap(r.queue))
	}
	switch {
	case s.key != "":
		list.reported[object{key: s.key}] = true
	case observation.TableMissing:
		list.reported[object{table: shape.Table}] = true
	default:
		for _, column := range observation.Columns {
			list.reported[object{table: shape.Table, column: column.Name}] = true
		}
	}
	if len(list.reported) >= r.limit {
		r.log.Warn("the stream carries too much that the subscriber cannot store; no more are reported until the watch list changes",
			"limit", r.limit)
	}
	observation.List, observation.Chosen = list.id, list.only != nil
	observation.Shape, observation.Operation, observation.Commit = shape, s.operation, commit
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
