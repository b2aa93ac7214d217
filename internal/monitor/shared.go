package monitor

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schemalag/schemalag/internal/dsn"
)

// shared holds the publishers that pairs have in common. The zero value is ready.
type shared struct {
	mu         sync.Mutex
	publishers []*publisher
}

// publisher is what all pairs with one publisher's DSN have in common. It is
// safe for concurrent use. Whoever needs something first fetches it for all, and
// nothing of it is held while a subscriber is asked, except for turns, which run out.
type publisher struct {
	dsn  dsn.DSN
	born time.Time
	// pairs counts those that have joined.
	pairs atomic.Int32

	pool *pool
	// scans are turns at reading a backlog, and jobs at other work that has
	// connections of its own.
	scans, jobs turns
	feeds       *feeds
	archive     archive
	editions
}

// join returns the publisher at that address. Each call needs one of leave.
func (s *shared) join(address dsn.DSN, log *slog.Logger) *publisher {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.publishers, func(p *publisher) bool { return p.dsn.Equal(address) })
	if i < 0 {
		i, s.publishers = len(s.publishers), append(s.publishers, &publisher{
			dsn: address, born: time.Now(), pool: newPool(address), scans: newTurns(), jobs: newTurns(),
			feeds: &feeds{dsn: address, log: log.With("publisher", address)}, editions: newEditions(),
		})
	}
	s.publishers[i].pairs.Add(1)
	return s.publishers[i]
}

// leave hangs up on the publisher after its last pair.
func (s *shared) leave(p *publisher) {
	s.mu.Lock()
	last := p.pairs.Add(-1) == 0
	if last {
		s.publishers = slices.DeleteFunc(s.publishers, func(other *publisher) bool { return other == p })
	}
	s.mu.Unlock()
	if last {
		p.feeds.running.Wait()
		p.pool.drain()
	}
}

// nextProbe returns when a pair should probe again. Several pairs keep to one
// beat, so that one probe serves them all and none has to wait for it.
func (p *publisher) nextProbe(interval time.Duration) time.Time {
	now := time.Now()
	if p.pairs.Load() == 1 {
		return now.Add(interval)
	}
	return now.Add(interval - now.Sub(p.born)%interval)
}
