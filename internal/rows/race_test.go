package rows

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// fragile links a schema, and fails the test if the apply worker ever ends, as it does on any error.
func fragile(t *testing.T, pub, sub *pgtest.DB, schema string) *pgtest.Link {
	t.Helper()
	pub.Exec(t, schema+publishAll)
	sub.Exec(t, schema)
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{})
	link.Settle(t)
	worker := "SELECT pid FROM pg_stat_subscription WHERE relid IS NULL AND subname = '" + link.Name + "'"
	pid := sub.Value(t, worker)
	t.Cleanup(func() { holds(t, sub, worker, pid) })
	return link
}

func fragileLink(t *testing.T, schema string) *pgtest.Link {
	t.Helper()
	return fragile(t, pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t), schema)
}

// bench runs pgbench on the publisher until the returned function is called.
func bench(t *testing.T, link *pgtest.Link, rate int, script string, args ...string) (stop func()) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "script.sql")
	if err := os.WriteFile(file, []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(link.Pub.Server.Tool("pgbench"), append(args, "-n", "-T", "600", "-R", fmt.Sprint(rate), "-f", file, link.Pub.DSN("postgres"))...)
	var output bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = link.Pub.Server.Env(), &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); cmd.ProcessState.Exited() || strings.Contains(output.String(), "error") {
			t.Errorf("pgbench failed: %s", &output)
		}
		pgtest.Eventually(t, "the end of pgbench's sessions", func() bool {
			return link.Pub.Value(t, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'pgbench'") == "0"
		})
		link.Settle(t)
	})
	t.Cleanup(stop)
	return stop
}

func TestBackfillUnderPgbenchIsKilledAndResumed(t *testing.T) {
	t.Parallel()
	link := fragileLink(t, `
		CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int); INSERT INTO pgbench_branches VALUES (1, 0);
		CREATE TABLE pgbench_tellers (tid int PRIMARY KEY, tbalance int); INSERT INTO pgbench_tellers SELECT generate_series(1, 10), 0;
		CREATE TABLE pgbench_history (tid int, bid int, aid int, delta int, mtime timestamp);
		CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int, tier text);
		INSERT INTO pgbench_accounts SELECT n, 0, 'tier ' || n % 7 FROM generate_series(1, 100000) n; ANALYZE`)
	link.Sub.Exec(t, `UPDATE pgbench_accounts SET tier = NULL WHERE aid % 5 = 0; DELETE FROM pgbench_accounts WHERE aid % 50 = 1;
		INSERT INTO pgbench_accounts VALUES (0), (100001); INSERT INTO pgbench_history VALUES (0)`)
	// Beside the built-in updates, rows come and go under the keys that are being mended.
	stop := bench(t, link, 300, `\set aid random(1, 2000) * 50 - 49
		WITH gone AS (DELETE FROM pgbench_accounts WHERE aid = :aid RETURNING 1)
		INSERT INTO pgbench_accounts SELECT :aid, 1, 'new' WHERE NOT EXISTS (SELECT FROM gone) ON CONFLICT DO NOTHING`, "-c", "2", "-b", "tpcb-like")
	pgtest.Eventually(t, "writes", func() bool { return link.Sub.Value(t, "SELECT count(*) > 1 FROM pgbench_history") == "t" })

	// The connection is cut in the middle of a transaction, after a checkpoint.
	job := Mending{Table: public("pgbench_accounts"), Save: &disk{}}
	var position []byte
	job.Checkpoint = func(p []byte) error { position = p; return nil }
	l, conns := opened(t, link, "postgres")
	m, err := newMender(t.Context(), l, conns, job)
	if err != nil {
		t.Fatal(err)
	}
	m.beforeCommit = func() {
		if position != nil {
			_ = conns[subscriber].PgConn().Conn().Close()
		}
	}
	if err := m.mend(t.Context()); err == nil || position == nil {
		t.Fatalf("the run was not cut: %v", err)
	}
	first := m.mended

	job.From = position
	var resumedAt int64 = -1
	job.Progress = func(done, _ int64) {
		if resumedAt < 0 {
			resumedAt = done
		}
	}
	second, err := tryMend(t, link, job)
	if err != nil || first.Updated == 0 || second.Updated == 0 || first.Updated+second.Updated > 20_000 || resumedAt < 10_000 {
		t.Errorf("%+v, then from row %d %+v, %v", first, resumedAt, second, err)
	}
	mends(t, link, Mending{Table: public("pgbench_history"), Save: &disk{}}, Mended{Deleted: 1})
	mends(t, link, Mending{Table: public("pgbench_branches")}, Mended{})
	stop()
	for _, table := range []string{"pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history"} {
		equal(t, link, table, table+".*")
	}
}

func TestMendFillsAValueThatUpdatesDoNotCarry(t *testing.T) {
	t.Parallel()
	link := fragileLink(t, `CREATE TABLE t (id int PRIMARY KEY, n int, flag boolean, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, 0, false, repeat('x', 9000))`)
	link.Sub.Exec(t, "UPDATE t SET body = NULL")
	stop := bench(t, link, 1000, "UPDATE t SET n = n + 1, flag = NOT flag")
	pgtest.Eventually(t, "writes", func() bool { return link.Sub.Value(t, "SELECT n > 0 FROM t") == "t" })
	mends(t, link, Mending{Table: public("t"), Save: &disk{}}, Mended{Updated: 1})
	stop()
	equal(t, link, "t", "t.*")
}

// Each change is made at the worst time: when our own write is done, and not committed.
func TestMendGivesWayToChangesInFlight(t *testing.T) {
	t.Parallel()
	link := fragileLink(t, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'first'), (2, 'first')")
	for _, c := range []struct{ drift, change string }{
		{"DELETE FROM t", "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, 'again')"},
		{"DELETE FROM t", "UPDATE t SET v = 'missed' WHERE id = 1"},
		{"UPDATE t SET v = 'mine'", "UPDATE t SET v = 'newer' WHERE id = 1"},
		{"INSERT INTO t VALUES (3, 'mine')", "INSERT INTO t VALUES (3, 'theirs')"},
		{"DELETE FROM t", "UPDATE t SET id = 4 WHERE id = 1"},
	} {
		link.Sub.Exec(t, c.drift)
		l, conns := opened(t, link, "postgres")
		m, err := newMender(t.Context(), l, conns, Mending{Table: public("t"), Save: &disk{}})
		if err != nil {
			t.Fatal(err)
		}
		m.beforeCommit = sync.OnceFunc(func() { link.Pub.Exec(t, c.change) })
		if err := m.mend(t.Context()); err != nil {
			t.Fatalf("%s: %v", c.change, err)
		}
		link.Settle(t)
		equal(t, link, "t", "t.*")
	}
}

func TestMendLeavesLockedRowsAndSaysSo(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1), (2, 2)")
	link.Sub.Exec(t, "UPDATE t SET v = NULL")
	if _, err := link.Sub.Connect(t, "postgres").Exec(t.Context(), "BEGIN; SELECT FROM t WHERE id = 2 FOR UPDATE"); err != nil {
		t.Fatal(err)
	}
	if _, err := tryMend(t, link, Mending{Table: public("t"), Patience: time.Second}); !errors.Is(err, ErrBusy) {
		t.Error(err)
	}
	holds(t, link.Sub, "SELECT * FROM t ORDER BY id", "1|1\n2|")
}

// While a commit waits for a synchronous standby, the subscriber is ahead of what the publisher shows.
func TestACommitThatDoesNotShowYetIsWaitedFor(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t, map[string]string{"synchronous_standby_names": "absent", "synchronous_commit": "local"})
	link := fragile(t, server.NewDB(t), pgtest.Subscriber(t).NewDB(t), "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old')")
	writer := link.Pub.Connect(t, "postgres")
	var writing sync.WaitGroup
	writing.Go(func() {
		if _, err := writer.Exec(context.WithoutCancel(t.Context()), "SET synchronous_commit = on; UPDATE t SET v = 'new'; INSERT INTO t VALUES (2, 'new')"); err != nil {
			t.Error(err)
		}
	})
	release := sync.OnceFunc(func() {
		link.Pub.Exec(t, fmt.Sprintf("SELECT pg_cancel_backend(%d)", writer.PgConn().PID()))
		writing.Wait()
	})
	defer release()
	pgtest.Eventually(t, "the commit's arrival", func() bool { return link.Sub.Value(t, "SELECT count(*) FROM t") == "2" })

	l, conns := opened(t, link, "postgres")
	r := &run{link: l, conns: conns}
	if err := r.awaitCommits(t.Context(), 2*commitGrace); !errors.Is(err, errUncommitted) {
		t.Errorf("got %v", err)
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		if got, err := Mend(t.Context(), l, conns[publisher], conns[subscriber], Mending{Table: public("t"), Save: &disk{}}); err != nil || got != (Mended{}) {
			t.Errorf("%+v, %v", got, err)
		}
	}()
	select { // a Mend that does not wait gets the time to do harm
	case <-finished:
	case <-time.After(time.Second):
	}
	release()
	<-finished
	holds(t, link.Sub, "SELECT * FROM t ORDER BY id", "1|new\n2|new")
}
