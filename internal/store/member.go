package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// silenceLimit is how long the server waits to hear from a member, before it
	// ends its session and so frees its locks.
	silenceLimit = "8s"
	// beatLimit is how long a member waits for the server. It gives up first.
	beatLimit = 6 * time.Second
)

// ErrFenced is the cause when a write is refused because its daemon has lost its locks.
var ErrFenced = errors.New("this daemon has lost its locks")

// Member is one session of a daemon among those that share the state. It holds
// advisory locks for as long as [Member.Beat] is called every second or so. After
// any error it must be closed, and its locks count as lost. It is not safe for
// concurrent use, but the contexts of [Member.Fence] are.
type Member struct {
	store   *Store
	conn    *pgx.Conn
	id      int32
	backend uint32
	closed  chan struct{}
	// newest is the last message in the outbox at the last beat.
	newest int64
}

// Join begins a session, and tells the other daemons of the offer.
func (s *Store) Join(ctx context.Context, offer Offer) (*Member, error) {
	p, shared := s.engine.(postgres)
	if !shared {
		return nil, errors.New("only a state in PostgreSQL can be shared")
	}
	conn, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	m := &Member{store: s, conn: conn, closed: make(chan struct{})}
	var free bool
	err = m.ask(ctx, "SELECT pg_try_advisory_lock_shared("+useLock+"), set_config('idle_session_timeout', $1, false)", []any{silenceLimit}, &free, nil)
	if err == nil && !free {
		err = p.failf(" is being moved; start when that has ended")
	}
	if err == nil {
		// The row shows only once its lock is held.
		err = m.ask(ctx, "INSERT INTO daemons (body) VALUES ($1) RETURNING id, pg_backend_pid(), pg_advisory_lock("+daemonLocks+", id)",
			[]any{asJSON[Offer]{&offer}}, &m.id, &m.backend, nil)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	s.wake()
	return m, nil
}

// Close ends the session, which frees its locks.
func (m *Member) Close() {
	close(m.closed)
	hangUp(m.conn)
}

// ask runs a statement that returns one row.
func (m *Member) ask(ctx context.Context, query string, args []any, into ...any) error {
	ctx, cancel := context.WithTimeout(ctx, beatLimit)
	defer cancel()
	return m.store.explain(m.conn.QueryRow(ctx, query, args...).Scan(into...))
}

// Offer replaces the one that it has made.
func (m *Member) Offer(ctx context.Context, offer Offer) error {
	return m.ask(ctx, "UPDATE daemons SET body = $2 WHERE id = $1 RETURNING id", []any{m.id, asJSON[Offer]{&offer}}, nil)
}

// Lease is a job that one daemon has at a time.
type Lease string

// Watching is the lease on a pair.
func Watching(pair string) Lease { return Lease("pair " + pair) }

// Delivering is the lease on a notifier's messages.
func Delivering(notifier string) Lease { return Lease("notifier " + notifier) }

func (l Lease) key() int64 {
	sum := sha256.Sum256([]byte("schemalag " + l))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// Take reports whether it has got a lease, which it must not hold already.
func (m *Member) Take(ctx context.Context, lease Lease) (taken bool, err error) {
	err = m.ask(ctx, "SELECT pg_try_advisory_lock($1)", []any{lease.key()}, &taken)
	return taken, err
}

// Release gives up a lease. All work under it must have ended.
func (m *Member) Release(ctx context.Context, lease Lease) error {
	return m.ask(ctx, "SELECT pg_advisory_unlock($1)", []any{lease.key()}, nil)
}

type fenceKey struct{}

// Fence returns a context under which every write fails with [ErrFenced] once the
// session has ended, whether or not this process knows of that yet.
func (m *Member) Fence(ctx context.Context) context.Context {
	return context.WithValue(ctx, fenceKey{}, m)
}

// Barrier returns once no write that began before it can still commit. So after
// it, a lease's former holder changes nothing more. Under a fence, success also
// shows that the session lives.
func (s *Store) Barrier(ctx context.Context) error {
	return s.write(ctx, func(*sql.Tx) error { return nil })
}

// fenceOf returns nil for a context without a fence.
func fenceOf(ctx context.Context) *Member {
	m, _ := ctx.Value(fenceKey{}).(*Member)
	return m
}

func (m *Member) lost() <-chan struct{} {
	if m == nil {
		return nil
	}
	return m.closed
}

// check asks the server, from another session, whether this one lives.
func (m *Member) check(ctx context.Context, tx *sql.Tx) error {
	if m == nil {
		return nil
	}
	var alive bool
	err := tx.QueryRowContext(ctx, "SELECT "+isAlive+" FROM daemons WHERE id = $1", m.id).Scan(&alive)
	if errors.Is(err, sql.ErrNoRows) || err == nil && !alive {
		return ErrFenced
	}
	return err
}
