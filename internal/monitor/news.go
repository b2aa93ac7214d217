package monitor

import (
	"slices"
	"time"

	"github.com/schemalag/schemalag/replication"
)

// settling is how long an observation waits, so that a subscriber which has
// applied the change after all can say so.
const settling = time.Second

// observed is an observation that the loop has not taken yet.
type observed struct {
	replication.Observation
	tap *tap
	// revision is the tap's at the time.
	revision int
	at       time.Time
}

func (s *streams) add(o observed) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pair.Filter.Admits(o.Table.Schema, o.Table.Name) && len(s.news) < maxSightings {
		s.news = append(s.news, o)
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
	return s.settled(now) > 0 || s.altered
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
