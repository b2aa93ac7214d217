package replication

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const backlog = "INSERT INTO orders SELECT n, repeat(md5(n::text), 50) FROM generate_series(1, 20000) n"

func TestGivesUpRatherThanRetainWAL(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	config := testConfig(t, db.DSN("monitor"))
	config.Limits.MaxRetainedWAL = 8 * megabyte

	t.Log("a transaction stays open")
	r := watch(t, config)
	open := begin(t, db, "INSERT INTO marker VALUES (1)")
	writeWAL(t, db, 9)
	r.wantError(ErrFellBehind, "over the limit of 8.0 MiB")
	wantNoSlot(t, db)
	exec(t, open, "ROLLBACK")

	t.Log("it is too slow")
	interfere(config, slowLink, always)
	r = watch(t, config)
	db.Exec(t, backlog)
	r.wantError(ErrFellBehind, "over the limit of 8.0 MiB")
	pgtest.Eventually(t, "the slot is gone", func() bool { return slotCount(t, db) == 0 })
}

func TestNeverASynchronousStandby(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"synchronous_commit": "local"})
	config := testConfig(t, db.DSN("monitor"))
	early := watch(t, config)
	for _, names := range []string{"*", "ANY 1 (*)"} {
		db.Exec(t, "ALTER SYSTEM SET synchronous_standby_names = '"+names+"'; SELECT pg_reload_conf()")
		pgtest.Eventually(t, "the setting is in force", func() bool { return db.Value(t, "SHOW synchronous_standby_names") == names })
		late := watch(t, config)

		// With no real standby, a commit must go on waiting after both have seen it.
		const waiting = " FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
		committed := make(chan error, 1)
		go func() {
			committed <- db.Try("SET synchronous_commit = remote_write; INSERT INTO orders VALUES ((random() * 1e9)::int)")
		}()
		pgtest.Eventually(t, "the commit waits", func() bool { return number(t, db, "SELECT count(*)"+waiting) == 1 })
		end := db.Value(t, "SELECT pg_current_wal_flush_lsn()")
		early.until("both have reported the commit", func() bool {
			return number(t, db, "SELECT count(*) FROM pg_stat_replication WHERE write_lsn >= '"+end+"'") == 2
		})
		if got := db.Value(t, "SELECT DISTINCT sync_state, flush_lsn, replay_lsn FROM pg_stat_replication"); got != "async||" {
			t.Errorf("under %s, the watchers are %q", names, got)
		}
		if got := db.Value(t, "SELECT pg_cancel_backend(pid)"+waiting); got != "t" {
			t.Errorf("under %s, a watcher released the commit", names)
		}
		if err := <-committed; err != nil {
			t.Fatal(err)
		}
		late.stop()
	}
}

func TestLeavesSlotsForOthers(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"max_replication_slots": "6", "max_wal_senders": "20"})
	db.Exec(t, "CREATE TABLE more (id int); INSERT INTO more VALUES (1); INSERT INTO orders VALUES (1)")
	config := testConfig(t, db.DSN("monitor"))
	r := watch(t, config)

	// A subscription can be made beside it, and can copy its tables.
	sub := pgtest.Subscriber(t).NewDB(t)
	sub.Exec(t, schema+"CREATE TABLE more (id int)")
	pgtest.Subscribe(t, db, sub, pgtest.LinkOptions{With: "copy_data = true"}).Settle(t)
	if got := sub.Value(t, "SELECT count(*) FROM orders, more"); got != "1" {
		t.Errorf("the subscriber has %s rows", got)
	}
	r.cancel() // it may have given way to the table syncs
	<-r.done
	pgtest.Eventually(t, "only the subscription's slot is left", func() bool { return number(t, db, "SELECT count(*) FROM pg_replication_slots") == 1 })

	r = watch(t, config)
	db.Exec(t, "SELECT pg_create_physical_replication_slot('newcomer')")
	r.wantError(ErrNoRoom, "4 slots")
	wantNoSlot(t, db)
	launch(t, config, nil).wantError(ErrNoRoom, "max_replication_slots")
}

func TestLeavesWalsendersForOthers(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"max_replication_slots": "20", "max_wal_senders": "5"})
	db.Exec(t, "CREATE ROLE bare LOGIN REPLICATION")
	config := testConfig(t, db.DSN("bare"))

	t.Log("a slot whose subscriber is away will need one")
	r := watch(t, config)
	db.Exec(t, "SELECT pg_create_logical_replication_slot('away', 'pgoutput')")
	r.wantError(ErrNoRoom, "4 walsenders")
	launch(t, config, nil).wantError(ErrNoRoom, "max_wal_senders")
	db.Exec(t, "SELECT pg_drop_replication_slot('away')")

	t.Log("another role takes one without a slot, as a refresh does")
	r = watch(t, config)
	other, err := connect(t.Context(), testConfig(t, db.DSN("postgres")).Conn, "refresh", true, patience)
	if err != nil {
		t.Fatal(err)
	}
	defer other.close()
	r.wantError(ErrNoRoom, "4 walsenders")
	if n := number(t, db, "SELECT count(*) FROM pg_stat_replication"); n != 1 {
		t.Errorf("%d walsenders are in use, want only the other's", n)
	}
}

func TestDoesNotDelayFastShutdown(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	config := testConfig(t, db.DSN("monitor"))
	config.Limits.Timeout = 10 * time.Hour // so that no timeout or tick is of any help
	var stalled atomic.Bool
	interfere(config, func(replication bool) bool { return !stalled.Load() || slowLink(replication) }, always)

	r := watch(t, config)
	r.want(db)
	shutDown(t, db)
	r.wantError(nil, "publisher")

	t.Log("with a backlog")
	if err := db.Server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	r = watch(t, config)
	stalled.Store(true)
	db.Exec(t, "BEGIN;"+backlog+"; INSERT INTO marker VALUES (1); COMMIT")
	shutDown(t, db)
	r.wantError(nil, "57P01")
	if len(r.observations) > 0 {
		t.Error("the shutdown waited until the backlog was read")
	}
}

func TestGivesWayToLocks(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	config := testConfig(t, db.DSN("monitor"))
	config.Limits.LockTimeout = 200 * time.Millisecond
	const waiters = "SELECT count(*) FROM pg_locks WHERE NOT granted"

	t.Log("an open write transaction")
	open := begin(t, db, "INSERT INTO orders VALUES (1)")
	launch(t, config, nil).wantError(ErrBusy, "create a slot")
	wantNoSlot(t, db)

	t.Log("stopped while it waits for that")
	patient := config
	patient.Limits = Limits{LockTimeout: time.Hour, Timeout: time.Hour}
	r := launch(t, patient, nil)
	r.until("it waits", func() bool { return number(t, db, waiters) == 1 })
	r.stop()
	wantNoSlot(t, db)
	exec(t, open, "ROLLBACK")

	t.Log("a catalog that decoding needs")
	const lockCatalog = "LOCK pg_publication_rel"
	r = watch(t, config)
	exec(t, open, "BEGIN;"+lockCatalog)
	db.Exec(t, "CREATE TABLE unseen (); TRUNCATE marker")
	r.wantError(ErrBusy, "read the stream")
	wantNoSlot(t, db)
	exec(t, open, "ROLLBACK")

	t.Log("a catalog that the guard needs")
	exec(t, open, "BEGIN; LOCK pg_publication")
	launch(t, config, nil).wantError(ErrBusy, "check the publisher")
	exec(t, open, "ROLLBACK")

	t.Log("stopped while decoding waits")
	r = watch(t, patient)
	exec(t, open, "BEGIN;"+lockCatalog)
	db.Exec(t, "TRUNCATE marker")
	r.until("it waits", func() bool { return number(t, db, waiters) == 1 })
	r.stop()
	wantNoSlot(t, db)
}

// A migration holds its table's lock while earlier changes to it are still being decoded.
func TestLockedTable(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	if db.Server.Major >= 15 {
		db.Exec(t, "DROP PUBLICATION pub; CREATE PUBLICATION pub FOR TABLE marker, orders WHERE (id > 0)")
	}
	config := testConfig(t, db.DSN("monitor"))
	held, open := holdBeforeStreaming(t, config)
	r := launch(t, config, nil)
	await(r, "the slot to be made", held)
	db.Exec(t, "ALTER TABLE orders ADD a int; INSERT INTO orders VALUES (1)")
	begin(t, db, "LOCK orders")
	open()
	r.streaming().want(db, "insert orders(a)")
}
