package replication

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgoutput"
)

// maxObjects bounds the objects reported under one watch list, the suspects
// of one transaction, and the observations that wait for the callback.
const maxObjects = 50_000

// object is a column, or a whole table if column is empty.
type object struct {
	table  catalog.Name
	column string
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

// hasNews reports whether a committed change to relation would be reported now.
func (r *reporter) hasNews(relation *pgoutput.Relation) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.news(relation) != nil
}

// news returns the part of an observation that follows from relation, or nil. The caller holds mu.
func (r *reporter) news(relation *pgoutput.Relation) *Observation {
	if len(r.reported) >= r.limit || r.reported[object{table: relation.Name}] {
		return nil
	}
	tableMissing, columns := r.list.Load().lacks(relation)
	columns = slices.DeleteFunc(columns, func(c Column) bool { return r.reported[object{relation.Name, c.Name}] })
	if !tableMissing && len(columns) == 0 {
		return nil
	}
	return &Observation{Table: relation.Name, TableMissing: tableMissing, Columns: columns}
}

// report queues an observation if the change has news. It never waits for the callback.
func (r *reporter) report(relation *pgoutput.Relation, operation Operation, commit Commit) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	observation := r.news(relation)
	if observation == nil {
		return nil
	}
	if len(r.queue) == cap(r.queue) { // only holders of mu send
		return fmt.Errorf("%w: %d observations wait to be handled", ErrFellBehind, cap(r.queue))
	}
	if observation.TableMissing {
		r.reported[object{table: relation.Name}] = true
	} else {
		for _, column := range observation.Columns {
			r.reported[object{relation.Name, column.Name}] = true
		}
	}
	if len(r.reported) >= r.limit {
		r.log.Warn("the stream carries too many tables and columns that the subscriber lacks; no more are reported until the watch list changes",
			"limit", r.limit)
	}
	observation.Operation, observation.Commit = operation, commit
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
