package monitor

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/replication"
)

const (
	// The pauses before a stream that has ended is started again.
	firstPause   = time.Second
	longestPause = time.Minute
	// refusedPause is longer, as every refusal is a line in the publisher's log.
	refusedPause = 15 * time.Minute
)

// streams runs a watcher for each link of a pair.
type streams struct {
	pair config.Pair
	log  *slog.Logger
	// running is the loop's alone.
	running map[string]*stream

	mu   sync.Mutex
	news []observed
	// refusals says, by link, why a stream that must run does not.
	refusals map[string]string
	altered  bool
}

type stream struct {
	publications []string
	localOnly    bool
	stop         context.CancelFunc
	done         chan struct{}
	// retry cuts a pause short.
	retry chan struct{}

	mu      sync.Mutex
	list    replication.WatchList
	watcher *replication.Watcher
}

func newStreams(pair config.Pair, log *slog.Logger) *streams {
	if pair.Stream == config.StreamOff {
		log.Info("the stream is off: only the catalogs are watched")
	}
	return &streams{pair: pair, log: log, running: map[string]*stream{}, refusals: map[string]string{}}
}

// wanted returns the links whose stream should be watched.
func (s *streams) wanted(out Outcome) map[string]Link {
	wanted := map[string]Link{}
	for _, link := range out.Links {
		if s.pair.Stream != config.StreamOff && link.Slot() != nil {
			wanted[link.Title()] = link
		}
	}
	return wanted
}

// prune stops the watchers that do not fit an outcome.
func (s *streams) prune(out Outcome) {
	wanted := s.wanted(out)
	for name, st := range s.running {
		if link, ok := wanted[name]; !ok || !slices.Equal(link.Sends(), st.publications) || link.Reader.LocalOnly != st.localOnly {
			st.stop()
			<-st.done
			delete(s.running, name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.refusals, func(name, _ string) bool { _, ok := wanted[name]; return !ok })
}

// follow starts the watchers that an outcome lacks, and tells all of them what
// the subscriber has.
func (s *streams) follow(ctx context.Context, out Outcome) {
	for name, link := range s.wanted(out) {
		if st := s.running[name]; st != nil {
			st.update(nil, watchList(link))
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		st := &stream{
			publications: link.Sends(), localOnly: link.Reader.LocalOnly, list: watchList(link),
			stop: stop, done: make(chan struct{}), retry: make(chan struct{}, 1),
		}
		s.running[name] = st
		go func() {
			defer close(st.done)
			s.keepRunning(ctx, name, st)
		}()
	}
}

// watchList lists what the subscriber has, and what it is known to lack already.
func watchList(link Link) replication.WatchList {
	tables := make(map[catalog.Name]replication.WatchedTable, len(link.Subscriber.Tables))
	for _, t := range link.Subscriber.Tables {
		if !t.IsTable() {
			continue
		}
		columns := make([]string, 0, len(t.Columns))
		for i := range t.Columns {
			if !t.Columns[i].Computed() {
				columns = append(columns, t.Columns[i].Name)
			}
		}
		tables[t.Name] = replication.WatchedTable{Columns: columns}
	}
	for table, risks := range atRisk(link) {
		watched := tables[table]
		watched.Inspect = inspect(risks)
		tables[table] = watched
	}
	for _, sighting := range link.Live {
		watched, known := tables[sighting.Table]
		watched.Ignored = watched.Ignored || !known
		for _, column := range sighting.Columns {
			watched.Columns = append(watched.Columns, column.Name)
		}
		tables[sighting.Table] = watched
	}
	return replication.WatchList{Tables: tables}
}

// update replaces the watcher or the list, whichever is given.
func (st *stream) update(watcher *replication.Watcher, list replication.WatchList) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if watcher != nil {
		st.watcher = watcher
	} else {
		st.list = list
	}
	if st.watcher != nil {
		st.watcher.SetWatchList(st.list)
	}
}

func (s *streams) keepRunning(ctx context.Context, link string, st *stream) {
	log := s.log.With("link", link)
	pause, last := firstPause, ""
	for {
		began, started := time.Now(), false
		err := s.runOnce(ctx, link, st, log, &started)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > longestPause {
			pause = firstPause
		}
		refused := errors.Is(err, replication.ErrNotAllowed)
		switch {
		case err.Error() == last && !started:
		case refused && s.pair.Stream == config.StreamAuto:
			log.Info("not streaming, so only the catalogs are watched; schemalag doctor says what the stream needs", "reason", err)
		default:
			log.Warn("the stream has stopped, and changes go unseen until it is back; the catalogs are still watched", "reason", err)
		}
		last = err.Error()
		wait := pause
		switch {
		case s.pair.Stream == config.StreamOn && (refused || errors.Is(err, replication.ErrNoRoom)):
			s.refuse(link, last)
		case refused:
			wait = refusedPause
		}
		select {
		case <-ctx.Done():
			return
		case <-st.retry:
			pause = firstPause
		case <-time.After(wait):
			pause = min(2*pause, longestPause)
		}
	}
}

func (s *streams) runOnce(ctx context.Context, link string, st *stream, log *slog.Logger, started *bool) error {
	conn, err := s.pair.Publisher.Config()
	if err != nil {
		return err
	}
	watcher, err := replication.NewWatcher(replication.Config{
		Conn: &conn.Config, Publications: st.publications, LocalOnly: st.localOnly, Logger: log,
		OnStart: func(from catalog.LSN) {
			s.refuse(link, "")
			*started = true
			log.Info("streaming; this costs the publisher a temporary slot, a walsender, and decoding each change a second time "+
				"(--stream off saves that)", "from", from)
		},
	})
	if err != nil {
		return err
	}
	st.update(watcher, replication.WatchList{})
	return watcher.Run(ctx, func(o replication.Observation) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pair.Filter.Admits(o.Table.Schema, o.Table.Name) && len(s.news) < maxSightings {
			s.news = append(s.news, observed{o, link, time.Now()})
		}
	})
}

func (s *streams) stop() {
	for _, st := range s.running {
		st.stop()
	}
	for _, st := range s.running {
		<-st.done
	}
	clear(s.running)
}

// retry has each stream that is not running tried again now.
func (s *streams) retry() {
	for _, st := range s.running {
		select {
		case st.retry <- struct{}{}:
		default:
		}
	}
}

// ownStream reports whether the daemon's stream for a link runs, and how many
// bytes of WAL its slot holds back. Links that share a stream report the same bytes.
func (l *loop) ownStream(link string) (streaming bool, retainedBytes int64) {
	st := l.streams.running[link]
	if st == nil {
		return false, 0
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.watcher != nil {
		retainedBytes, streaming = st.watcher.Retained()
	}
	return streaming, retainedBytes
}
