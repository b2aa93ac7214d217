package monitor

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"runtime"
	"strings"
	"sync"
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
	// err is why the last attempt failed.
	err error
}

func (s *server) connect(ctx context.Context) error {
	if s.conn != nil {
		return nil
	}
	var err error
	s.conn, err = s.dsn.Connect(ctx)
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
	conn, err := s.dsn.Connect(ctx)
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
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	for range 2 {
		if err := s.connect(ctx); err != nil {
			return err
		}
		if err = work(ctx, s.conn); err == nil {
			return nil
		}
		switch s.close(); {
		case errors.Is(ctx.Err(), context.Canceled):
			return errors.New("interrupted")
		case ctx.Err() != nil:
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

func (s *server) read(ctx context.Context) error {
	return s.use(ctx, readTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		snap, err := catalog.Read(ctx, conn)
		if err != nil {
			return err
		}
		// As it was configured, the address stays the same across a failover.
		var named bool
		if snap.Server.Address, named = strings.CutSuffix(s.dsn.Short(), "/"+snap.Server.Database); !named {
			snap.Server.Address = path.Dir(s.dsn.Short()) // a pooler has its own name for the database
		}
		if s.snap != nil {
			snap.Recall(s.snap)
		}
		s.snap, s.readAt = snap, s.mark
		return nil
	})
}

func (s *server) probe(ctx context.Context) error {
	if err := s.renew(ctx); err != nil {
		return err
	}
	return s.use(ctx, probeTimeout, func(ctx context.Context, conn *pgx.Conn) error {
		mark, err := catalog.Probe(ctx, conn, s.mark)
		if err == nil {
			s.mark = mark
		}
		return err
	})
}

// stale reports whether the last probe showed a change since the snapshot.
func (s *server) stale() bool { return s.snap == nil || s.mark.Differs(s.readAt) }

func (s *server) deparse(ctx context.Context, exprs iter.Seq[*catalog.Expr]) error {
	return s.use(ctx, readTimeout, func(ctx context.Context, conn *pgx.Conn) error { return catalog.Deparse(ctx, conn, exprs) })
}

// complete fetches the text of every expression whose table is not locked.
func (s *server) complete(ctx context.Context) error {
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

// ends are the two servers of a pair.
type ends struct{ pub, sub *server }

func newEnds(publisher, subscriber dsn.DSN) ends {
	return ends{&server{side: diff.Publisher, dsn: publisher}, &server{side: diff.Subscriber, dsn: subscriber}}
}

// given returns the servers that have a DSN.
func (e ends) given() []*server {
	var servers []*server
	for _, s := range []*server{e.pub, e.sub} {
		if !s.dsn.IsZero() {
			servers = append(servers, s)
		}
	}
	return servers
}

// unread returns the error of the first server that has failed.
func (e ends) unread() error {
	for _, s := range e.given() {
		if s.err != nil {
			return fmt.Errorf("the %s could not be read: %w", s.side, s.err)
		}
	}
	return nil
}

// each works on both servers at once, and reports whether both succeeded.
func (e ends) each(work func(*server) error) bool {
	var wg sync.WaitGroup
	for _, s := range e.given() {
		wg.Go(func() {
			defer func() {
				if r := recover(); r != nil {
					s.close()
					s.err = internalError(r)
				}
			}()
			s.err = work(s)
		})
	}
	wg.Wait()
	return e.pub.err == nil && e.sub.err == nil
}

// together runs work that needs both connections. After an error neither is
// kept, as it may be in the middle of something.
func (e ends) together(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := errors.Join(e.pub.connect(ctx), e.sub.connect(ctx))
	if err == nil {
		err = work(ctx)
	}
	if err != nil {
		e.close()
	}
	return err
}

// internalError stands for a panic, which would otherwise end the watch of every
// pair, with the exit code of reproduced trouble.
func internalError(r any) error {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, "runtime.") {
		frame, more = frames.Next()
	}
	return fmt.Errorf("internal error in %s, line %d: %v", path.Base(frame.Function), frame.Line, r)
}

// read takes both snapshots at as nearly one moment as can be.
func (e ends) read(ctx context.Context) bool {
	return e.each(func(s *server) error { return s.connect(ctx) }) && e.each(func(s *server) error { return s.read(ctx) })
}

func (e ends) close() {
	e.pub.close()
	e.sub.close()
}
