package monitor

import (
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/replication"
)

// streams keeps a tap on the publisher's feeds for each link of a pair.
type streams struct {
	pair  config.Pair
	log   *slog.Logger
	feeds *feeds
	// taps is the loop's alone.
	taps map[string]*tap

	mu   sync.Mutex
	news []observed
	// refusals says, by link, why a stream that must run does not.
	refusals map[string]string
	altered  bool
}

func newStreams(pair config.Pair, from *feeds, log *slog.Logger) *streams {
	if pair.Stream == config.StreamOff {
		log.Info("the stream is off: only the catalogs are watched")
	}
	return &streams{pair: pair, log: log, feeds: from, taps: map[string]*tap{}, refusals: map[string]string{}}
}

func publicationsOf(link Link) []string {
	return slices.Compact(slices.Sorted(slices.Values(link.Sends())))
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

// prune removes the taps that do not fit an outcome.
func (s *streams) prune(out Outcome) {
	wanted := s.wanted(out)
	for name, t := range s.taps {
		if link, ok := wanted[name]; !ok || !slices.Equal(publicationsOf(link), t.publications) || link.Reader.LocalOnly != t.localOnly {
			s.feeds.detach(t)
			delete(s.taps, name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.refusals, func(name, _ string) bool { _, ok := wanted[name]; return !ok })
}

// follow adds the taps that an outcome lacks, and tells all of them what the
// subscriber has.
func (s *streams) follow(out Outcome) {
	for name, link := range s.wanted(out) {
		if t := s.taps[name]; t != nil {
			s.feeds.update(t, watchList(link))
			continue
		}
		s.taps[name] = &tap{
			owner: s, link: name, log: s.log.With("link", name), publications: publicationsOf(link), localOnly: link.Reader.LocalOnly,
			list: watchList(link), joined: max(link.Publisher.LSN, link.Slot().Confirmed),
		}
		s.feeds.attach(s.taps[name])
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

func (s *streams) stop() {
	s.feeds.detach(slices.Collect(maps.Values(s.taps))...)
	clear(s.taps)
}

// retry has each stream that is not running tried again now.
func (s *streams) retry() {
	s.feeds.mu.Lock()
	defer s.feeds.mu.Unlock()
	for _, t := range s.taps {
		t.feed.retry()
	}
}

// ownStream reports whether the daemon's stream for a link runs, and how many
// bytes of WAL its slot holds back. Links that share a stream report the same bytes.
func (l *loop) ownStream(link string) (streaming bool, retainedBytes int64) {
	l.streams.feeds.mu.Lock()
	defer l.streams.feeds.mu.Unlock()
	if t := l.streams.taps[link]; t != nil && t.streaming {
		retainedBytes, streaming = t.feed.watcher.Retained()
	}
	return streaming, retainedBytes
}
