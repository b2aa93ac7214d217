package replication

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

//go:embed sql/state.sql
var stateSQL string

// shortLooks is for how many looks in a row the room may be short by one,
// which is what another watcher's rotation looks like.
const shortLooks = 3

// state is the publisher at one moment.
type state struct {
	Version  int         `json:"version"`
	WALLevel string      `json:"wal_level"`
	WALEnd   catalog.LSN `json:"wal_end"`
	// Restart is the oldest position that our slots hold back, or 0.
	Restart catalog.LSN `json:"restart"`
	// Slots and Walsenders would be free without us, if every slot were in use.
	Slots        int      `json:"slots"`
	Walsenders   int      `json:"walsenders"`
	Publications []string `json:"publications"`
	// Writers holds the XIDs of open transactions, in any database.
	Writers []uint32 `json:"writers"`
	// Waiting holds the PIDs of our walsenders that have decoded all there is.
	Waiting []uint32 `json:"waiting"`

	// lingering is set if one of them was open at the previous look too.
	lingering bool
}

// retained returns how many bytes of WAL our slots hold back.
func (s *state) retained() int64 {
	if s.Restart == 0 {
		return 0
	}
	return distance(s.Restart, s.WALEnd)
}

// terms are the conditions under which a stream may run.
type terms struct {
	limits Limits
	// share is how many slots and walsenders it takes at most.
	share int
	// interval is the time between two looks.
	interval time.Duration
	// check, if set, returns any further reason to stop.
	check func(*state) error
}

// shortBy returns how many slots or walsenders are lacking; 0 or less is enough.
func (t terms) shortBy(s *state) int { return t.limits.Reserve + t.share - min(s.Slots, s.Walsenders) }

// watcherTerms allows for the second slot and walsender that a session has while it rotates.
func watcherTerms(limits Limits, reading *atomic.Pointer[[]string]) terms {
	return terms{limits: limits, share: 2, interval: limits.tick(), check: func(s *state) error {
		if retained := s.retained(); retained > limits.MaxRetainedWAL {
			return fmt.Errorf("%w: its slot held back %s of WAL, over the limit of %s, as it was too slow or a transaction stayed open",
				ErrFellBehind, size(retained), size(limits.MaxRetainedWAL))
		}
		publications := *reading.Load()
		missing := slices.DeleteFunc(slices.Clone(publications), func(name string) bool { return slices.Contains(s.Publications, name) })
		if skipsMissing := s.Version >= 18_00_00; len(missing) == len(publications) || len(missing) > 0 && !skipsMissing {
			return fmt.Errorf("%w: %s", ErrNoPublication, ident.Printable(ident.List(missing)))
		}
		return nil
	}}
}

// guard watches the publisher from an ordinary connection, and says when the
// stream must stop. It depends on nothing that the stream does.
type guard struct {
	conn   *conn
	terms  terms
	sql    string
	latest atomic.Pointer[state]
}

var guardReasons = reasons{codeLockNotAvailable: ErrBusy}

// openGuard connects, and fails unless a stream may begin.
func openGuard(ctx context.Context, base *pgconn.Config, t terms, session string) (*guard, error) {
	c, err := connect(ctx, base, session, false, t.limits.Timeout)
	if err != nil {
		return nil, reasons{codeInvalidAuthorization: ErrNotAllowed}.explain("connect to the publisher", err)
	}
	g := &guard{conn: c, terms: t, sql: fmt.Sprintf(stateSQL, ident.Literal(session), t.limits.LockTimeout.Milliseconds())}
	if err := g.check(ctx, 0); err != nil {
		c.close()
		return nil, err
	}
	return g, nil
}

// run calls work, whose context ends if it must stop, and then hangs up. It
// returns the first reason to stop, or nil if work ended without one.
func (g *guard) run(ctx context.Context, work func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var guarding sync.WaitGroup
	guarding.Go(func() {
		stop(g.watch(ctx))
		g.conn.close()
	})
	err := work(ctx)
	stop(err)
	guarding.Wait()
	if err == nil {
		return nil
	}
	return context.Cause(ctx)
}

// watch returns the reason to stop, once there is one.
func (g *guard) watch(ctx context.Context) error {
	for short := 0; ; {
		if err := g.pause(ctx); err != nil {
			return err
		}
		tolerance := 1
		if short >= shortLooks {
			tolerance = 0
		}
		if err := g.check(ctx, tolerance); err != nil {
			return err
		}
		if short++; g.terms.shortBy(g.latest.Load()) <= 0 {
			short = 0
		}
	}
}

// pause waits a tick, listening. A fast shutdown ends ordinary connections
// first, so this learns of it before a walsender with a backlog could delay it.
func (g *guard) pause(ctx context.Context) error {
	tick, cancel := context.WithTimeout(ctx, g.terms.interval)
	defer cancel()
	if err := g.conn.WaitForNotification(tick); err != nil && (tick.Err() == nil || g.conn.IsClosed()) {
		return fmt.Errorf("the connection to the publisher ended: %w", err)
	}
	return ctx.Err()
}

// check looks at the publisher. It lets room be short by tolerance.
func (g *guard) check(ctx context.Context, tolerance int) error {
	s, err := g.look(ctx)
	if err != nil {
		return guardReasons.explain("check the publisher", err)
	}
	if previous := g.latest.Load(); previous != nil {
		s.lingering = slices.ContainsFunc(s.Writers, func(xid uint32) bool { return slices.Contains(previous.Writers, xid) })
	}
	g.latest.Store(s)

	limits := g.terms.limits
	if s.WALLevel != "logical" {
		return fmt.Errorf("%w: wal_level is %s, not logical", ErrNotAllowed, s.WALLevel)
	}
	if g.terms.shortBy(s) > tolerance {
		return fmt.Errorf("%w: it has %d slots and %d walsenders to spare, and the stream needs %d of each to leave %d free; raise max_replication_slots or max_wal_senders",
			ErrNoRoom, s.Slots, max(s.Walsenders, 0), limits.Reserve+g.terms.share, limits.Reserve)
	}
	if g.terms.check != nil {
		return g.terms.check(s)
	}
	return nil
}

func (g *guard) look(ctx context.Context) (*state, error) {
	limits := g.terms.limits
	ctx, cancel := context.WithTimeout(ctx, limits.Timeout+limits.LockTimeout)
	defer cancel()
	s, err := queryJSON[state](ctx, g.conn.PgConn, g.sql)
	return &s, err
}

// distance returns the bytes of WAL between two positions, or 0 if to is not the later.
func distance(from, to catalog.LSN) int64 {
	return int64(max(from, to) - from) //nolint:gosec // no log is 2^63 bytes long
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
