package monitor

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/dsn"
)

const (
	// parallelQueries bounds the short queries that pairs put to their publisher at once.
	parallelQueries = 2
	// parallelTurns is how many may have a turn, and longestTurn for how long.
	parallelTurns, longestTurn = 2, 3 * time.Second
)

// gate lets in as many as it has room for.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (g gate) leave() { <-g }

// turns spreads out work that needs both sides. A turn runs out by itself while
// the work goes on, so that a subscriber which hangs keeps nobody waiting for long.
type turns struct{ gate gate }

func newTurns() turns { return turns{make(gate, parallelTurns)} }

// take waits for a turn, or until ctx ends, and returns the function that ends it.
func (t turns) take(ctx context.Context) (end func()) {
	end, _ = t.try(ctx)
	return end
}

// try is take that also says whether the turn came.
func (t turns) try(ctx context.Context) (end func(), ok bool) {
	if t.gate.enter(ctx) != nil {
		return func() {}, false
	}
	timer := time.AfterFunc(longestTurn, t.gate.leave)
	return func() {
		if timer.Stop() {
			t.gate.leave()
		}
	}, true
}

// pool lends connections to a publisher. It opens one only if all are in use.
type pool struct {
	dsn     dsn.DSN
	queries gate

	mu   sync.Mutex
	idle []*server
}

func newPool(address dsn.DSN) *pool { return &pool{dsn: address, queries: make(gate, parallelQueries)} }

// lend never waits: its callers bound their own number.
func (p *pool) lend(work func(*server) error) error {
	s := &server{side: diff.Publisher, dsn: p.dsn}
	p.mu.Lock()
	if n := len(p.idle); n > 0 {
		s, p.idle = p.idle[n-1], p.idle[:n-1]
	}
	p.mu.Unlock()
	defer p.takeBack(s)
	return work(s)
}

func (p *pool) takeBack(s *server) {
	if s.conn == nil || s.conn.IsClosed() || s.conn.PgConn().IsBusy() || s.conn.PgConn().TxStatus() != 'I' {
		s.close()
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, &server{side: s.side, dsn: s.dsn, conn: s.conn, renewAt: s.renewAt})
}

// use is [server.use] for a short query.
func (p *pool) use(ctx context.Context, timeout time.Duration, work func(context.Context, *pgx.Conn) error) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := p.queries.enter(waiting); err != nil {
		return fmt.Errorf("%s did not answer earlier queries in time: %w", p.dsn, err)
	}
	defer p.queries.leave()
	return p.lend(func(s *server) error { return s.use(ctx, timeout, work) })
}

// drain closes the connections that are not in use.
func (p *pool) drain() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, s := range idle {
		s.close()
	}
}

// borrow runs a short query on the server's connection, which must be open unless it is shared.
func (s *server) borrow(ctx context.Context, work func(*pgx.Conn) error) error {
	if s.shared == nil {
		return work(s.conn)
	}
	return s.use(ctx, probeTimeout, func(_ context.Context, conn *pgx.Conn) error { return work(conn) })
}

// scanTurn waits that long at most for a turn at reading a backlog.
func (s *server) scanTurn(ctx context.Context, wait time.Duration) (end func(), ok bool) {
	if s.shared == nil {
		return func() {}, true
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	return s.shared.scans.try(ctx)
}

// hold is borrow for work that takes long, or needs the subscriber too. It wants a turn.
func (s *server) hold(ctx context.Context, work func(*pgx.Conn) error) error {
	if s.shared == nil {
		return work(s.conn)
	}
	return s.shared.pool.lend(func(lent *server) error {
		err := lent.connect(ctx)
		if err == nil {
			err = work(lent.conn)
		}
		if err != nil {
			lent.close()
		}
		return err
	})
}
