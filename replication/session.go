package replication

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// session is one unbroken reading of the stream, through a series of slots.
type session struct {
	*Watcher
	// name is the application_name of its connections, and begins its slots' names.
	name   string
	slots  int // made so far
	guard  *guard
	sender *walsender
	// reading holds the publications that sender was started with.
	reading atomic.Pointer[[]string]
	// receiver reads from sender, and has since the position from and the time began.
	receiver *receiver
	from     catalog.LSN
	began    time.Time
	// retryAt is when a new slot may be tried again, after one gave way.
	retryAt time.Time
}

func newSession(w *Watcher) *session {
	return &session{Watcher: w, name: newSessionName()}
}

func newSessionName() string { return "schemalag_" + strings.ToLower(rand.Text()[:12]) }

// run streams until there is a reason to stop, and returns that.
func (s *session) run(ctx context.Context, started func(catalog.LSN)) error {
	var err error
	s.reading.Store(s.wanted.Load())
	if s.guard, err = openGuard(ctx, s.config.Conn, watcherTerms(s.config.Limits, &s.reading), s.name); err != nil {
		return err
	}
	return s.guard.run(ctx, func(ctx context.Context) error {
		defer func() {
			if s.sender != nil {
				s.sender.close()
			}
		}()
		return s.stream(ctx, started)
	})
}

func (s *session) stream(ctx context.Context, started func(catalog.LSN)) error {
	if err := s.begin(ctx); err != nil {
		return err
	}
	s.position.Store(uint64(s.from))
	s.onWatch.Store(s.guard)
	defer s.onWatch.Store(nil)
	started(s.from)
	for {
		if err := s.receive(ctx); err != nil {
			return err
		}
		if err := s.rotateIfDue(ctx); err != nil {
			return err
		}
	}
}

func (s *session) open(ctx context.Context) (*walsender, error) {
	s.slots++
	return openWalsender(ctx, s.config, s.name, fmt.Sprintf("%s_%d", s.name, s.slots))
}

func (s *session) begin(ctx context.Context) (err error) {
	if s.sender, err = s.open(ctx); err != nil {
		return err
	}
	from, err := s.sender.create(ctx, s.config.Limits.Timeout)
	if err != nil {
		return err
	}
	return s.start(ctx, from, *s.reading.Load())
}

// start streams from s.sender. Transactions that the sender before it had not
// finished are forgotten: this one sends them again, whole.
func (s *session) start(ctx context.Context, from catalog.LSN, publications []string) error {
	limits := s.config.Limits
	ctx, cancel := context.WithTimeout(ctx, limits.Timeout)
	defer cancel()
	s.receiver = &receiver{conn: s.sender.PgConn, timeout: limits.Timeout, interval: limits.tick(), handle: newJudge(s.reporter).handle, position: from}
	s.from, s.began = from, time.Now()
	config := s.config
	config.Publications = publications
	if err := s.sender.start(ctx, from, inProgress, config, s.guard.latest.Load().Version); err != nil {
		return err
	}
	if before := s.reading.Swap(&publications); config.OnRead != nil && (s.slots == 1 || !slices.Equal(*before, publications)) {
		config.OnRead(slices.Clone(publications), from)
	}
	return nil
}

// receive follows the stream for one tick.
func (s *session) receive(ctx context.Context) error {
	err := s.receiver.receive(ctx)
	s.position.Store(uint64(s.receiver.position))
	return err
}
