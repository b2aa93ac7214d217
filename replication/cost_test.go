package replication

import (
	"context"
	"fmt"
	"os"
	osexec "os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// backlogOf has a watcher with a slot wait while changes rows are written, in
// transactions of ten. The function that it returns lets the watcher read them all.
func backlogOf(tb testing.TB, db *pgtest.DB, changes int, list WatchList) (read func()) {
	tb.Helper()
	config := testConfig(tb, db.DSN("monitor"))
	config.Limits = Limits{Timeout: 2 * time.Minute, ReleaseWAL: 300 * megabyte}
	held, open := holdBeforeStreaming(tb, config)
	w, err := NewWatcher(config)
	if err != nil {
		tb.Fatal(err)
	}
	w.SetWatchList(list)
	ctx, cancel := context.WithCancel(tb.Context())
	done := make(chan error, 1)
	go func() { done <- w.Run(ctx, func(Observation) { cancel() }) }()
	select {
	case <-held:
	case err := <-done:
		tb.Fatal(err)
	}
	db.Exec(tb, fmt.Sprintf(`DO $$ BEGIN FOR i IN 0..%d LOOP
		INSERT INTO orders SELECT 10 * i + n, md5(n::text) FROM generate_series(1, 10) n; COMMIT; END LOOP; END $$;
		INSERT INTO marker VALUES (1)`, changes/10-1))
	return func() {
		open()
		if err := <-done; err != nil {
			tb.Fatal(err)
		}
	}
}

func TestChangesOfNoInterestAllocateNothing(t *testing.T) {
	t.Run("skipped", func(t *testing.T) { wantNoAllocations(t, ordersList()) })
	t.Run("inspected", func(t *testing.T) { wantNoAllocations(t, inspectedList(longNotes)) })
}

func wantNoAllocations(t *testing.T, list WatchList) {
	const changes = 50_000
	read := backlogOf(t, sharedDB(t), changes, list)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	read()
	runtime.ReadMemStats(&after)
	// Starting, stopping and each tick take some. One a transaction would make 5,000.
	if n := after.Mallocs - before.Mallocs; n > 1000 {
		t.Errorf("%d allocations for %d changes", n, changes)
	}
}

// BenchmarkCPU compares the watcher's CPU time with pg_recvlogical's on the same backlog.
func BenchmarkCPU(b *testing.B) { benchmarkCPU(b, ordersList()) }

// BenchmarkCPUInspected does the same while the length of a value in every row is checked.
func BenchmarkCPUInspected(b *testing.B) { benchmarkCPU(b, inspectedList(longNotes)) }

func benchmarkCPU(b *testing.B, list WatchList) {
	const changes = 300_000
	var ours, theirs time.Duration
	for b.Loop() {
		db := pgtest.Publisher(b).NewDB(b)
		db.Exec(b, schema+"SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')")
		read := backlogOf(b, db, changes, list)
		end := db.Value(b, "SELECT pg_current_wal_flush_lsn()")

		before := ownCPU(b)
		read()
		ours += ownCPU(b) - before

		cmd := osexec.CommandContext(b.Context(), db.Server.Tool("pg_recvlogical"), "--dbname", db.DSN("monitor"), "--slot", db.Name,
			"--start", "--no-loop", "--endpos", end, "--file", os.DevNull, "--fsync-interval=0",
			"-o", "proto_version=2", "-o", "streaming=on", "-o", "publication_names=pub")
		cmd.Env = db.Server.Env()
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("pg_recvlogical: %v: %s", err, out)
		}
		theirs += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours)/float64(b.N*changes), "cpu-ns/change")
	b.ReportMetric(float64(ours)/float64(theirs), "of-pg_recvlogical")
}

func ownCPU(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
