package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/sandbox"
)

const (
	writePace = 50 * time.Millisecond
	// trafficRows is the size of the table that is written all the time.
	trafficRows = 200
)

// writer is the application: it writes to whichever host is the primary, and
// tries again while there is none.
type writer struct {
	dsn       string
	conn      *pgx.Conn
	committed atomic.Int64
	// turn is held for each transaction.
	turn    sync.Mutex
	stopped bool

	mu     sync.Mutex
	tables []string
}

func newWriter(c *cluster) *writer {
	return &writer{dsn: primaryDSN(sandbox.Superuser, socketDir(c.hosts[0]), socketDir(c.hosts[1]))}
}

// include makes a table one of those that get rows, in turn. The oldest are left
// in peace after two episodes.
func (w *writer) include(table string) {
	const most = 12
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tables = append(w.tables[max(0, len(w.tables)+1-most):], table)
}

func (w *writer) run(ctx context.Context) {
	for n := 0; ctx.Err() == nil; n++ {
		w.turn.Lock()
		switch {
		case w.stopped:
		case w.write(ctx, w.transaction(n)) == nil:
			w.committed.Add(1)
		default:
			w.disconnect(ctx)
		}
		w.turn.Unlock()
		pause(ctx, writePace)
	}
	w.disconnect(ctx)
}

// stop returns once no write is under way. None begins until resume is called.
func (w *writer) stop() (resume func()) {
	set := func(stopped bool) {
		w.turn.Lock()
		defer w.turn.Unlock()
		w.stopped = stopped
	}
	set(true)
	return func() { set(false) }
}

// transaction inserts, updates and deletes.
func (w *writer) transaction(n int) string {
	sql := fmt.Sprintf(`INSERT INTO traffic VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
		DELETE FROM traffic WHERE id = %d;`, n%trafficRows, 100+n%97, n*7%trafficRows)
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.tables) > 0 {
		sql += onTable("INSERT INTO @ DEFAULT VALUES", w.tables[n%len(w.tables)])
	}
	return sql
}

func (w *writer) write(ctx context.Context, sql string) (err error) {
	if w.conn == nil {
		if w.conn, err = pgx.Connect(ctx, w.dsn); err != nil {
			return err
		}
	}
	_, err = w.conn.Exec(ctx, sql)
	return err
}

func (w *writer) disconnect(ctx context.Context) {
	if w.conn != nil {
		w.conn.Close(ctx)
		w.conn = nil
	}
}
