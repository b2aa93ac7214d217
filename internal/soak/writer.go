package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/sandbox"
)

const (
	writePace = 50 * time.Millisecond
	// writesPerDDL sets the pace of the churn.
	writesPerDDL = 12
	// trafficRows is the size of the table that is written all the time.
	trafficRows = 200
)

// writer is the application: it writes to whichever host is the primary, and
// tries again while there is none.
type writer struct {
	dsns map[side]string

	// mu is held for each turn, and guards the rest.
	mu         sync.Mutex
	conns      map[side]*pgx.Conn
	stopped    bool
	tables     []string
	churnTable string
	churn      churn
	committed  int
}

func newWriter(c *cluster) *writer {
	return &writer{conns: map[side]*pgx.Conn{}, dsns: map[side]string{
		publisher:  primaryDSN(sandbox.Superuser, socketDir(c.hosts[0]), socketDir(c.hosts[1])),
		subscriber: adminDSN(c.sub),
	}}
}

// include makes a table one of those that get rows, in turn. The oldest are left
// in peace after two episodes.
func (w *writer) include(table string) {
	const most = 12
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tables = append(w.tables[max(0, len(w.tables)+1-most):], table)
}

func (w *writer) churnOn(table string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.churnTable = table
}

// setStopped returns once no write is under way.
func (w *writer) setStopped(stopped bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = stopped
}

func (w *writer) run(ctx context.Context) {
	for n := 0; ctx.Err() == nil; n++ {
		w.turn(ctx, n)
		pause(ctx, writePace)
	}
	for _, conn := range w.conns {
		conn.Close(ctx)
	}
}

func (w *writer) turn(ctx context.Context, n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped {
		return
	}
	sql := fmt.Sprintf(`INSERT INTO traffic VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
		DELETE FROM traffic WHERE id = %d;`, n%trafficRows, 100+n%97, n*7%trafficRows)
	if len(w.tables) > 0 {
		sql += onTable("INSERT INTO @ DEFAULT VALUES", w.tables[n%len(w.tables)])
	}
	if w.try(ctx, statement{publisher, sql}) {
		w.committed++
	}
	if n%writesPerDDL == 0 && w.churnTable != "" && w.try(ctx, w.churn.next(w.churnTable)) {
		w.churn.steps++
	}
}

func (w *writer) try(ctx context.Context, s statement) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if conn := w.conns[s.side]; conn == nil || conn.IsClosed() {
		conn, err := pgx.Connect(ctx, w.dsns[s.side])
		if err != nil {
			return false
		}
		w.conns[s.side] = conn
	}
	_, err := w.conns[s.side].Exec(ctx, s.sql)
	return err == nil
}
