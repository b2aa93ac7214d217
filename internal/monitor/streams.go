package monitor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/replication"
)

const (
	// settling is how long an observation waits, so that a subscriber which has
	// applied the change after all can say so.
	settling = time.Second

	// The pauses before a stream that has ended is started again.
	firstPause   = time.Second
	longestPause = time.Minute
)

// observed is an observation that the loop has not taken yet.
type observed struct {
	replication.Observation
	link string
	at   time.Time
}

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

// follow starts and stops watchers to fit an outcome, and tells them what the
// subscriber has.
func (s *streams) follow(ctx context.Context, out Outcome) {
	wanted := map[string]Link{}
	for _, link := range out.Links {
		if s.pair.Stream != config.StreamOff && link.Slot() != nil {
			wanted[link.Title()] = link
		}
	}
	for name, st := range s.running {
		if link, ok := wanted[name]; !ok || !slices.Equal(link.Sends(), st.publications) || link.Reader.LocalOnly != st.localOnly {
			st.stop()
			<-st.done
			delete(s.running, name)
			s.refuse(name, "")
		}
	}
	for name, link := range wanted {
		if st := s.running[name]; st != nil {
			st.update(nil, watchList(link))
			continue
		}
		ctx, stop := context.WithCancel(ctx)
		st := &stream{publications: link.Sends(), localOnly: link.Reader.LocalOnly, stop: stop, done: make(chan struct{}), list: watchList(link)}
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
		began := time.Now()
		err := s.runOnce(ctx, link, st, log)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > longestPause {
			pause, last = firstPause, ""
		}
		refused := errors.Is(err, replication.ErrNotAllowed)
		switch {
		case err.Error() == last:
		case refused && s.pair.Stream == config.StreamAuto:
			log.Info("not streaming, so only the catalogs are watched; schemalag doctor says what the stream needs", "reason", err)
		default:
			log.Warn("the stream has stopped, and changes go unseen until it is back; the catalogs are still watched", "reason", err)
		}
		if last = err.Error(); refused && s.pair.Stream == config.StreamOn {
			s.refuse(link, last)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		// Every refusal is a line in the publisher's log.
		if pause = min(2*pause, longestPause); refused && s.pair.Stream == config.StreamAuto {
			pause = 15 * longestPause
		}
	}
}

func (s *streams) runOnce(ctx context.Context, link string, st *stream, log *slog.Logger) error {
	conn, err := s.pair.Publisher.Config()
	if err != nil {
		return err
	}
	watcher, err := replication.NewWatcher(replication.Config{
		Conn: &conn.Config, Publications: st.publications, LocalOnly: st.localOnly, Logger: log,
		OnStart: func(from catalog.LSN) {
			s.refuse(link, "")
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
}

// settled counts the observations, from the oldest, that have waited long enough.
func (s *streams) settled(now time.Time) int {
	if i := slices.IndexFunc(s.news, func(o observed) bool { return now.Sub(o.at) < settling }); i >= 0 {
		return i
	}
	return len(s.news)
}

func (s *streams) hasNews(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settled(now) > 0
}

func (s *streams) take(now time.Time) []observed {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.settled(now)
	taken := slices.Clone(s.news[:n])
	s.news = slices.Delete(s.news, 0, n)
	return taken
}

func (s *streams) putBack(news []observed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.news = append(news, s.news...)
}

func (s *streams) refuse(link, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.altered = s.altered || s.refusals[link] != reason
	s.refusals[link] = reason
}

func (s *streams) refusal(link string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusals[link]
}

// changed reports whether a refusal has come or gone since it was last asked.
func (s *streams) changed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	altered := s.altered
	s.altered = false
	return altered
}
