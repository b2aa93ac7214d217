package replication

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	osexec "os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// childDSN turns the test binary into a watcher that can be killed or frozen.
const childDSN = "SCHEMALAG_TEST_WATCH_DSN"

func runChild(dsn string) int {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, os.Stdin) // until the parent is gone
	}()
	conn, err := pgconn.ParseConfig(dsn)
	if err != nil {
		panic(err)
	}
	w, err := NewWatcher(Config{
		Conn: conn, Publications: []string{"pub"}, Limits: Limits{Timeout: 3 * time.Second},
		OnStart: func(catalog.LSN) { fmt.Println("streaming") },
	})
	if err != nil {
		panic(err)
	}
	fmt.Println(w.Run(ctx, func(Observation) {}))
	return 0
}

type child struct {
	t       *testing.T
	process *os.Process
	output  *bufio.Scanner
}

func startChild(t *testing.T, db *pgtest.DB) *child {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := osexec.CommandContext(t.Context(), self)
	cmd.Env, cmd.Stderr = append(os.Environ(), childDSN+"="+db.DSN("monitor")), os.Stderr
	_, _ = cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	return &child{t: t, process: cmd.Process, output: bufio.NewScanner(stdout)}
}

func (c *child) streaming() *child {
	c.t.Helper()
	if c.output.Scan(); c.output.Text() != "streaming" {
		c.t.Fatalf("the child said %q", c.output.Text())
	}
	return c
}

func (c *child) signal(signal syscall.Signal) {
	c.t.Helper()
	if err := c.process.Signal(signal); err != nil {
		c.t.Fatal(err)
	}
}

func TestNoSlotOutlivesAKilledOrFrozenProcess(t *testing.T) {
	t.Parallel()
	// Without the watcher's own setting, this server would wait for ever.
	db := privateDB(t, map[string]string{"wal_sender_timeout": "0"})
	awaitSlots := func(n int64) {
		t.Helper()
		pgtest.Eventually(t, fmt.Sprint(n, " slots exist"), func() bool { return slotCount(t, db) == n })
	}

	t.Log("killed while streaming")
	c := startChild(t, db).streaming()
	awaitSlots(1)
	c.signal(syscall.SIGKILL)
	awaitSlots(0)

	t.Log("frozen with one socket full")
	c = startChild(t, db).streaming()
	c.signal(syscall.SIGSTOP)
	db.Exec(t, "INSERT INTO orders SELECT n, repeat('x', 1000) FROM generate_series(1, 3000) n")
	awaitSlots(0)
	c.signal(syscall.SIGCONT)
	if c.output.Scan(); c.output.Text() == "" || c.output.Text() == "<nil>" {
		t.Errorf("once thawed, Run returned %q, want an error", c.output.Text())
	}

	t.Log("killed while its slot waits for a transaction that never ends")
	open := begin(t, db, "INSERT INTO marker VALUES (1)")
	c = startChild(t, db)
	awaitSlots(1)
	c.signal(syscall.SIGKILL)
	awaitSlots(0)

	t.Log("frozen between making its slot and streaming")
	c = startChild(t, db)
	awaitSlots(1)
	c.signal(syscall.SIGSTOP)
	exec(t, open, "COMMIT")
	awaitSlots(0)
}

func TestFrozenProcessDoesNotBlockShutdown(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"wal_sender_timeout": "0"})
	startChild(t, db).streaming().signal(syscall.SIGSTOP)
	db.Exec(t, "INSERT INTO orders VALUES (1)")
	shutDown(t, db)
}

func shutDown(t *testing.T, db *pgtest.DB) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if err := db.Server.Shutdown(ctx); err != nil {
		t.Fatal(err)
	}
}
