package replication

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/goleak"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) {
	if dsn := os.Getenv(childDSN); dsn != "" {
		os.Exit(runChild(dsn))
	}
	code := m.Run()
	if err := errors.Join(pgtest.Close(), goleak.Find()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

const (
	// patience is only ever waited out by a failing test.
	patience = time.Minute
	// testTimeout makes for a tick of 300 ms, and survives a loaded machine.
	testTimeout = 6 * time.Second
	megabyte    = 1 << 20

	// schema has a table to write to, and one that is never on the watch list.
	schema = `CREATE TABLE orders (id int PRIMARY KEY, note text);
		CREATE TABLE marker (id int);
		CREATE PUBLICATION pub FOR ALL TABLES;`
)

func public(name string) catalog.Name { return catalog.Name{Schema: "public", Name: name} }

func ordersList() WatchList {
	return WatchList{Tables: map[catalog.Name]WatchedTable{public("orders"): {Columns: []string{"id", "note"}}}}
}

func sharedDB(t *testing.T) *pgtest.DB {
	t.Helper()
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, schema)
	return db
}

func privateDB(t *testing.T, settings map[string]string) *pgtest.DB {
	t.Helper()
	db := pgtest.Start(t, settings).NewDB(t)
	db.Exec(t, schema)
	return db
}

func testConfig(t testing.TB, dsn string) Config {
	t.Helper()
	conn, err := pgconn.ParseConfig(dsn)
	if err != nil {
		t.Fatal(err)
	}
	return Config{Conn: conn, Publications: []string{"pub"}, Limits: Limits{Timeout: testTimeout, LockTimeout: testTimeout}}
}

// run is a Watcher that is running, with what it has reported.
type run struct {
	*Watcher
	t            *testing.T
	cancel       context.CancelFunc
	started      chan catalog.LSN
	observations chan Observation
	done         chan struct{}
	err          error
	rotations    rotationCounter
}

// launch runs a watcher with ordersList. hook, if set, is called on each observation.
func launch(t *testing.T, config Config, hook func(*Watcher)) *run {
	t.Helper()
	r := &run{t: t, started: make(chan catalog.LSN, 1), observations: make(chan Observation, 10_000), done: make(chan struct{})}
	config.OnStart = func(from catalog.LSN) { r.started <- from }
	r.rotations.Handler = slog.DiscardHandler
	config.Logger = slog.New(&r.rotations)
	var err error
	if r.Watcher, err = NewWatcher(config); err != nil {
		t.Fatal(err)
	}
	r.SetWatchList(ordersList())
	ctx, cancel := context.WithCancel(t.Context())
	r.cancel = cancel
	go func() {
		defer close(r.done)
		r.err = r.Run(ctx, func(o Observation) {
			if hook != nil {
				hook(r.Watcher)
			}
			r.observations <- o
		})
	}()
	t.Cleanup(func() { cancel(); <-r.done })
	return r
}

// watch launches a watcher, and waits until it streams.
func watch(t *testing.T, config Config) *run {
	t.Helper()
	return launch(t, config, nil).streaming()
}

func (r *run) streaming() *run {
	r.t.Helper()
	await(r, "the stream to start", r.started)
	return r
}

func await[T comparable](r *run, what string, c <-chan T) (value T) {
	r.t.Helper()
	select {
	case value = <-c:
	case <-r.done:
		r.t.Fatalf("Run returned %v while waiting for %s", r.err, what)
	case <-time.After(patience):
		r.t.Fatalf("gave up waiting for %s", what)
	}
	return value
}

func (r *run) next() Observation {
	r.t.Helper()
	r.until("an observation comes", func() bool { return len(r.observations) > 0 })
	return <-r.observations
}

// until waits for a condition, during which the watcher must keep running.
func (r *run) until(what string, holds func() bool) {
	r.t.Helper()
	pgtest.Eventually(r.t, what, func() bool {
		if holds() {
			return true
		}
		select {
		case <-r.done:
			r.t.Fatalf("Run returned %v before this: %s", r.err, what)
		default:
		}
		return false
	})
}

var markers atomic.Int64

// want checks all that has been observed since the last call, as summary writes it.
// A write to a marker table, under a name not seen before, shows where that ends.
func (r *run) want(db *pgtest.DB, want ...string) {
	r.t.Helper()
	marker := fmt.Sprint("marker", markers.Add(1))
	db.Exec(r.t, fmt.Sprintf("SET synchronous_commit = local; ALTER TABLE marker RENAME TO %[1]s; INSERT INTO %[1]s VALUES (1); ALTER TABLE %[1]s RENAME TO marker", marker))
	var got []string
	for o := r.next(); o.Table.Name != marker; o = r.next() {
		got = append(got, summary(o))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("observations (-want +got):\n%s", diff)
	}
}

// summary is "insert orders(a b)" for columns, "insert orders" for a table, and "insert orders: key".
func summary(o Observation) string {
	text := fmt.Sprint(o.Operation, " ", o.Table.Name)
	if o.Key != "" {
		return text + ": " + o.Key
	} else if o.TableMissing {
		return text
	}
	var names []string
	for _, column := range o.Columns {
		names = append(names, column.Name)
	}
	return text + "(" + strings.Join(names, " ") + ")"
}

func (r *run) result() error {
	r.t.Helper()
	select {
	case <-r.done:
	case <-time.After(patience):
		r.t.Fatal("Run has not returned")
	}
	return r.err
}

func (r *run) wantError(want error, text string) {
	r.t.Helper()
	if err := r.result(); err == nil || want != nil && !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
		r.t.Fatalf("Run() = %v, want %v with %q", err, want, text)
	}
}

func (r *run) stop() {
	r.t.Helper()
	r.cancel()
	if err := r.result(); err != nil {
		r.t.Fatalf("Run() = %v after its context ended", err)
	}
}

// rotationCounter counts the rotations in a watcher's log.
type rotationCounter struct {
	slog.Handler
	byNewSlot, byCopy atomic.Int64
}

func (*rotationCounter) Enabled(context.Context, slog.Level) bool { return true }

func (c *rotationCounter) Handle(_ context.Context, record slog.Record) error {
	record.Attrs(func(a slog.Attr) bool {
		if a.Key == "copied" && a.Value.Bool() {
			c.byCopy.Add(1)
		} else if a.Key == "copied" {
			c.byNewSlot.Add(1)
		}
		return true
	})
	return nil
}

const ourSlots = " FROM pg_replication_slots WHERE database = current_database() AND slot_name LIKE 'schemalag\\_%'"

func number(t *testing.T, db *pgtest.DB, query string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(db.Value(t, query), 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	return n
}

func slotCount(t *testing.T, db *pgtest.DB) int64 {
	t.Helper()
	return number(t, db, "SELECT count(*)"+ourSlots)
}

func retained(t *testing.T, db *pgtest.DB) int64 {
	t.Helper()
	return number(t, db, "SELECT coalesce(max(pg_current_wal_lsn() - restart_lsn), 0)"+ourSlots)
}

func wantNoSlot(t *testing.T, db *pgtest.DB) {
	t.Helper()
	if slots := db.Value(t, "SELECT slot_name"+ourSlots); slots != "" {
		t.Errorf("slots remain: %s", slots)
	}
}

// writeWAL writes so many megabytes that no publication sends.
func writeWAL(t *testing.T, db *pgtest.DB, megabytes int) {
	t.Helper()
	db.Value(t, fmt.Sprintf(`SELECT count(pg_logical_emit_message(false, 'filler', repeat('x', 65536))), pg_current_xact_id()
		FROM generate_series(1, %d)`, 16*megabytes))
}

func exec(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	if _, err := conn.Exec(context.Background(), sql); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// begin opens a transaction, runs sql in it, and leaves it open.
func begin(t *testing.T, db *pgtest.DB, sql string) *pgx.Conn {
	t.Helper()
	conn := db.Connect(t, "postgres")
	exec(t, conn, "BEGIN; "+sql)
	return conn
}

// gate blocks whoever passes it until it is opened, at the end of the test at the latest.
func gate(t testing.TB) (pass, open func()) {
	t.Helper()
	c := make(chan struct{})
	open = sync.OnceFunc(func() { close(c) })
	context.AfterFunc(t.Context(), open)
	return func() { <-c }, open
}
