package monitor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"path"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/dsn"
)

// How long a server may take before it counts as unreachable.
const (
	probeTimeout = 10 * time.Second
	readTimeout  = 2 * time.Minute
)

// firstTry ends long work early. A connection that has died in silence looks like
// a slow server, and only a new one tells them apart.
const firstTry = 20 * time.Second

// lifetime is how long the daemon keeps a connection. A smart shutdown waits for
// every client, and shows only in that new ones are refused.
const lifetime = 30 * time.Second

// server is one database: a connection that is opened when needed, and the
// latest snapshot. It is not safe for concurrent use.
type server struct {
	side diff.Side
	dsn  dsn.DSN
	conn *pgx.Conn
	// renewAt is when the connection has had its lifetime.
	renewAt time.Time

	snap *catalog.Snapshot
	// mark is the catalog's latest state, and readAt its state just before snap was read.
	mark, readAt catalog.Mark
	// ahead, unless it is nil, is what a probe has read on finding a change.
	ahead *readAhead
	pace  pace
	// err is why the last attempt failed.
	err error

	// shared, if set, is asked in place of conn. snap is then edition's, or a
	// copy with newer slots, and must not be written to.
	shared  *publisher
	edition *edition
	// superseded is set if a probe has found a newer edition. fullReads is the
	// edition's count at the last read that was to be full.
	superseded bool
	fullReads  int
	// probedAt is when the last probe began.
	probedAt time.Time
}

// readAhead is a snapshot from the very transaction that gave mark.
type readAhead struct {
	mark catalog.Mark
	snap *catalog.Snapshot
}

func (s *server) connect(ctx context.Context) error { return s.connectWithin(ctx, math.MaxInt64) }

// connectWithin gives each host its connect_timeout, but no more than limit.
func (s *server) connectWithin(ctx context.Context, limit time.Duration) error {
	if s.conn != nil || s.shared != nil {
		return nil
	}
	var err error
	s.conn, err = s.dsn.ConnectWithin(ctx, limit)
	s.renewAt = time.Now().Add(lifetime)
	return err
}

// renew replaces a connection that has had its lifetime. If the server is merely
// full, the old one stays.
func (s *server) renew(ctx context.Context) error {
	if s.conn == nil || time.Now().Before(s.renewAt) {
		return nil
	}
	s.renewAt = time.Now().Add(lifetime)
	conn, err := s.dsn.ConnectWithin(ctx, probeTimeout)
	if err != nil && !closing(err) {
		return nil
	}
	s.close()
	s.conn = conn
	return err
}

// closing reports whether a connection was refused by a server that is going
// down, or is not up yet.
func closing(err error) bool {
	const cannotConnectNow = "57P03"
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == cannotConnectNow
}

// use runs work on the connection. A failure gets one more try on a new one: the
// old may have been closed while idle, or DDL may have got in the way.
func (s *server) use(ctx context.Context, timeout time.Duration, work func(context.Context, *pgx.Conn) error) error {
	if s.shared != nil {
		return s.shared.pool.use(ctx, timeout, work)
	}
	var err error
	for _, limit := range []time.Duration{min(timeout, firstTry), timeout} {
		// Connecting has its own limit for each host, and those that are down must not use up the work's.
		if err := s.connectWithin(ctx, timeout); err != nil {
			return err
		}
		working, cancel := context.WithTimeout(ctx, limit)
		err = work(working, s.conn)
		late := working.Err() != nil
		if cancel(); err == nil {
			return nil
		}
		switch s.close(); {
		case errors.Is(ctx.Err(), context.Canceled):
			return errors.New("interrupted")
		case ctx.Err() != nil, late && limit == timeout:
			return fmt.Errorf("%s did not answer in %s", s.dsn, timeout)
		}
	}
	return err
}

func (s *server) close() {
	if s.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.conn.Close(ctx) // it is gone either way
	s.conn = nil
}

// read takes a snapshot, and trusts nothing of the last but the text of expressions.
func (s *server) read(ctx context.Context) error { return s.take(ctx, true) }

// reread takes a snapshot by reading what has changed.
func (s *server) reread(ctx context.Context) error { return s.take(ctx, false) }

func (s *server) take(ctx context.Context, full bool) error {
	if s.shared != nil {
		return s.follow(ctx, full)
	}
	ahead := s.ahead
	if s.ahead = nil; !full && ahead != nil && !ahead.mark.Differs(s.mark) {
		s.adopt(ahead.snap)
		return nil
	}
	return s.use(ctx, readTimeout, func(ctx context.Context, conn *pgx.Conn) (err error) {
		var snap *catalog.Snapshot
		switch {
		case !full && s.snap != nil:
			snap, err = catalog.Reread(ctx, conn, s.snap)
		case s.probed():
			snap, err = catalog.Reread(ctx, conn, nil)
		default: // nobody watches, so no later read needs preparing
			snap, err = catalog.Read(ctx, conn)
		}
		if err == nil {
			s.adopt(snap)
		}
		return err
	})
}

func (s *server) probed() bool { return s.mark.Differs(catalog.Mark{}) }

// adopt makes snap the latest snapshot, which is no older than the latest mark.
func (s *server) adopt(snap *catalog.Snapshot) {
	// As it was configured, the address stays the same across a failover.
	var named bool
	if snap.Server.Address, named = strings.CutSuffix(s.dsn.Short(), "/"+snap.Server.Database); !named {
		snap.Server.Address = path.Dir(s.dsn.Short()) // a pooler has its own name for the database
	}
	if s.snap != nil {
		snap.Recall(s.snap)
	}
	s.snap, s.readAt = snap, s.mark
}

func (s *server) probe(ctx context.Context) error { return s.probeWithin(ctx, 0) }

// probeWithin with a maxAge is a routine probe: another pair's of that age will do,
// and so will a glance while the server rests, which may leave its pace unsure.
func (s *server) probeWithin(ctx context.Context, maxAge time.Duration) (err error) {
	if s.shared != nil {
		var answer probeAnswer
		answer, err = s.shared.probe(ctx, maxAge)
		s.mark, s.pace, s.probedAt = answer.mark, answer.pace, answer.at
		s.superseded = s.edition != nil && s.edition.superseded.Load()
		return err
	}
	if err := s.renew(ctx); err != nil {
		return err
	}
	return s.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		began := time.Now()
		if maxAge > 0 {
			switch sign, err := catalog.Glance(ctx, conn, s.mark); {
			case err != nil:
				return err
			case sign == catalog.Still:
				s.pace.settle(began, 0)
				return nil
			case !s.pace.due(began, sign, maxAge):
				s.pace.unsure = true
				return nil
			}
		}
		mark, snap, err := catalog.Follow(ctx, conn, s.mark, s.snap)
		if err != nil {
			return err
		}
		if s.pace.settle(began, mark.Took()); maxAge == 0 && mark.Took() > 0 {
			s.pace.forcedAt = began
		}
		if s.mark = mark; snap != nil {
			s.ahead = &readAhead{mark, snap}
		}
		return nil
	})
}

// stale reports whether the last probe showed a change since the snapshot.
func (s *server) stale() bool { return s.snap == nil || s.superseded || s.mark.Differs(s.readAt) }

// spared reports whether a change on the other side has to wait for this one's rest.
// Otherwise a small catalog that keeps changing would have a large one hashed without end.
func (s *server) spared() bool {
	return !s.stale() && s.pace.unsure && time.Now().Before(s.pace.rested())
}

func (s *server) deparse(ctx context.Context, exprs iter.Seq[*catalog.Expr]) error {
	if s.shared != nil {
		return s.askForText(ctx, exprs)
	}
	return s.use(ctx, readTimeout, func(ctx context.Context, conn *pgx.Conn) error { return catalog.Deparse(ctx, conn, exprs) })
}

// complete fetches the text of every expression whose table is not locked.
func (s *server) complete(ctx context.Context) error {
	if s.shared != nil {
		return s.edition.unfinished
	}
	// A backend keeps every table that it has opened in its memory.
	const manyTables = 200
	before := unread(s.snap)
	if before == 0 {
		return nil
	}
	err := s.deparse(ctx, s.snap.Exprs())
	if before > manyTables {
		s.close()
	}
	return err
}

func unread(snap *catalog.Snapshot) (n int) {
	for e := range snap.Exprs() {
		if e.SQL == "" {
			n++
		}
	}
	return n
}
