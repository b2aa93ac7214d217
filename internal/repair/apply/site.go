package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pgerr"
	"github.com/schemalag/schemalag/internal/repair"
)

// servers has a pair's connections, each opened at its first use.
type servers struct {
	pair  config.Pair
	conns map[diff.Side]*pgx.Conn
}

func (s *servers) conn(ctx context.Context, side diff.Side) (*pgx.Conn, error) {
	if conn := s.conns[side]; conn != nil && !conn.IsClosed() {
		return conn, nil
	}
	conn, err := map[diff.Side]dsn.DSN{diff.Publisher: s.pair.Publisher, diff.Subscriber: s.pair.Subscriber}[side].Connect(ctx)
	if err == nil {
		s.conns[side] = conn
	}
	return conn, err
}

func (s *servers) both(ctx context.Context) (pub, sub *pgx.Conn, err error) {
	if pub, err = s.conn(ctx, diff.Publisher); err == nil {
		sub, err = s.conn(ctx, diff.Subscriber)
	}
	return pub, sub, err
}

func (s *servers) read(ctx context.Context) (file catalog.File, err error) {
	pub, sub, err := s.both(ctx)
	if err == nil {
		file.Publisher, err = catalog.Read(ctx, pub)
	}
	if err == nil {
		file.Subscriber, err = catalog.Read(ctx, sub)
	}
	return file, err
}

func (s *servers) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	for _, conn := range s.conns {
		conn.Close(ctx)
	}
}

// site is one link under repair.
type site struct {
	*servers
	journal *journal
	tried   repair.Attempts
	// link and outcome are those of the latest check.
	link    monitor.Link
	outcome monitor.Outcome
	// seal is what the catalogs must still be before the next statement, or ""
	// while our own statements are changing them.
	seal string
}

// site returns the link's, and for a repair makes sure that no other is under way.
func (s *session) site(ctx context.Context, out monitor.Outcome, link diff.Link) (*site, error) {
	dir := journalDir(s.StateDir, link)
	if known := s.sites[dir]; known != nil {
		return known, nil
	}
	if s.servers[out.Pair.Name] == nil {
		s.servers[out.Pair.Name] = &servers{out.Pair, map[diff.Side]*pgx.Conn{}}
	}
	st := &site{servers: s.servers[out.Pair.Name], tried: repair.Attempts{}}
	if s.writing {
		if err := st.claim(ctx, link.Title()); err != nil {
			return nil, err
		}
	}
	var err error
	if st.journal, err = openJournal(dir, s.StateDir != ""); err != nil {
		return nil, err
	}
	s.sites[dir] = st
	return st, st.settle(ctx)
}

// ErrBusy is the cause when another repair of a link is running.
var ErrBusy = errors.New("another schemalag repair --apply is at work on it")

// claim takes a lock that lasts as long as our connection. A repair that was killed
// keeps its own until its statement notices. Through a pooler there is no such lock.
func (s *site) claim(ctx context.Context, link string) error {
	const claim = `SELECT pg_catalog.pg_backend_pid() <> $1 OR pg_catalog.pg_try_advisory_lock(pg_catalog.hashtextextended($2, 0))`
	conn, err := s.conn(ctx, diff.Subscriber)
	for deadline := time.Now().Add(3 * time.Second); err == nil && time.Now().Before(deadline); {
		var claimed bool
		if err = conn.QueryRow(ctx, claim, int64(conn.PgConn().PID()), "schemalag repair "+link).Scan(&claimed); claimed {
			return nil
		} else if err == nil {
			err = sleep(ctx, 100*time.Millisecond)
		}
	}
	if err != nil {
		return err
	}
	return ErrBusy
}

// settle finds out whether the transaction that an earlier run was committing went through.
func (s *site) settle(ctx context.Context) error {
	for commit := s.journal.Committing; commit != nil; {
		conn, err := s.conn(ctx, commit.Side)
		if err != nil {
			return err
		}
		// A transaction too old to be known, or from beyond a failover, counts as committed:
		// the planner drops what is then not needed.
		const status, inTheFuture = "SELECT coalesce(pg_catalog.pg_xact_status($1::pg_catalog.xid8), 'committed')", "22023"
		var state string
		if err := conn.QueryRow(ctx, status, commit.XID).Scan(&state); pgerr.Code(err) == inTheFuture {
			state = "committed"
		} else if err != nil {
			return fmt.Errorf("ask after the last step of an earlier repair: %w", err)
		}
		if state == "committed" {
			s.journal.Owed = commit.Owed
		}
		if state != "in progress" {
			s.journal.Committing = nil
			return nil
		}
		if err := sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return errInterrupted
	case <-time.After(d):
		return nil
	}
}
