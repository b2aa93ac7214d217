package monitor

import (
	"context"
	"errors"
	"iter"
	"path"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/dsn"
)

// How long a server may take before it counts as unreachable.
const (
	probeTimeout = 10 * time.Second
	readTimeout  = 2 * time.Minute
)

// server is one database: a connection that is opened when needed, and the
// latest snapshot. It is not safe for concurrent use.
type server struct {
	side diff.Side
	dsn  dsn.DSN
	conn *pgx.Conn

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
	return err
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
		if s.close(); ctx.Err() != nil {
			return errors.New(s.dsn.String() + " did not answer in " + timeout.String())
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
		snap.Server.Address = path.Dir(s.dsn.Short())
		if s.snap != nil {
			snap.Recall(s.snap)
		}
		s.snap, s.readAt = snap, s.mark
		return nil
	})
}

func (s *server) probe(ctx context.Context) error {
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

// complete fetches the text of every expression, and returns how many are still
// without, as their tables are locked.
func (s *server) complete(ctx context.Context) (missing int, err error) {
	// A backend keeps every table that it has opened in its memory.
	const manyTables = 200
	before := unread(s.snap)
	if before == 0 {
		return 0, nil
	}
	err = s.deparse(ctx, s.snap.Exprs())
	if before > manyTables {
		s.close()
	}
	return unread(s.snap), err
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

// each works on both servers at once, and reports whether both succeeded.
func (e ends) each(work func(*server) error) bool {
	var wg sync.WaitGroup
	for _, s := range e.given() {
		wg.Go(func() { s.err = work(s) })
	}
	wg.Wait()
	return e.pub.err == nil && e.sub.err == nil
}

// read takes both snapshots at as nearly one moment as can be.
func (e ends) read(ctx context.Context) bool {
	return e.each(func(s *server) error { return s.connect(ctx) }) && e.each(func(s *server) error { return s.read(ctx) })
}

func (e ends) close() {
	e.pub.close()
	e.sub.close()
}
