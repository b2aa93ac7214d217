package replication

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

//go:embed sql/state.sql
var stateSQL string

// ownShare is how many slots and walsenders a session has while it rotates.
const ownShare = 2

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

	// lingering is set if one of them was open at the previous look too.
	lingering bool
}

// shortBy returns how many slots or walsenders are lacking; 0 or less is enough.
func (s *state) shortBy(limits Limits) int {
	return limits.Reserve + ownShare - min(s.Slots, s.Walsenders)
}

// guard watches the publisher from an ordinary connection, and says when the
// stream must stop. It depends on nothing that the stream does.
type guard struct {
	conn   *conn
	config Config
	sql    string
	latest atomic.Pointer[state]
}

var guardReasons = reasons{codeLockNotAvailable: ErrBusy}

// openGuard connects, and fails unless a stream may begin.
func openGuard(ctx context.Context, config Config, session string) (*guard, error) {
	c, err := connect(ctx, config.Conn, session, false, config.Limits.Timeout)
	if err != nil {
		return nil, reasons{codeInvalidAuthorization: ErrNotAllowed}.explain("connect to the publisher", err)
	}
	g := &guard{conn: c, config: config, sql: fmt.Sprintf(stateSQL, ident.Literal(session), config.Limits.LockTimeout.Milliseconds())}
	if err := g.check(ctx, 0); err != nil {
		c.close()
		return nil, err
	}
	return g, nil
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
		if short++; g.latest.Load().shortBy(g.config.Limits) <= 0 {
			short = 0
		}
	}
}

// pause waits a tick, listening. A fast shutdown ends ordinary connections
// first, so this learns of it before a walsender with a backlog could delay it.
func (g *guard) pause(ctx context.Context) error {
	tick, cancel := context.WithTimeout(ctx, g.config.Limits.tick())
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

	limits := g.config.Limits
	if s.WALLevel != "logical" {
		return fmt.Errorf("%w: wal_level is %s, not logical", ErrNotAllowed, s.WALLevel)
	}
	if s.shortBy(limits) > tolerance {
		return fmt.Errorf("%w: it has %d slots and %d walsenders to spare, and the stream needs %d of each to leave %d free; raise max_replication_slots or max_wal_senders",
			ErrNoRoom, s.Slots, max(s.Walsenders, 0), limits.Reserve+ownShare, limits.Reserve)
	}
	if retained := distance(s.Restart, s.WALEnd); s.Restart != 0 && retained > limits.MaxRetainedWAL {
		return fmt.Errorf("%w: its slot held back %s of WAL, over the limit of %s, as it was too slow or a transaction stayed open",
			ErrFellBehind, size(retained), size(limits.MaxRetainedWAL))
	}
	missing := slices.DeleteFunc(slices.Clone(g.config.Publications), func(name string) bool { return slices.Contains(s.Publications, name) })
	if skipsMissing := s.Version >= 18_00_00; len(missing) == len(g.config.Publications) || len(missing) > 0 && !skipsMissing {
		return fmt.Errorf("%w: %s", ErrNoPublication, ident.Printable(ident.List(missing)))
	}
	return nil
}

func (g *guard) look(ctx context.Context) (*state, error) {
	limits := g.config.Limits
	ctx, cancel := context.WithTimeout(ctx, limits.Timeout+limits.LockTimeout)
	defer cancel()
	rows, err := g.conn.query(ctx, g.sql)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 || len(rows[0]) != 1 {
		return nil, errors.New("the answer is not one value")
	}
	s := new(state)
	return s, json.Unmarshal(rows[0][0], s)
}

// distance returns the bytes of WAL between two positions, or 0 if to is not the later.
func distance(from, to catalog.LSN) int64 {
	return int64(max(from, to) - from) //nolint:gosec // no log is 2^63 bytes long
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
