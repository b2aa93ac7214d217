package replication

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

func TestIdlePublicationInABusyCluster(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	busy := db.Server.NewDB(t)
	config := testConfig(t, db.DSN("monitor"))
	config.Limits.MaxRetainedWAL, config.Limits.ReleaseWAL = 12*megabyte, megabyte
	r := watch(t, config)
	for range 8 { // twice the limit in all
		writeWAL(t, busy, 3)
		r.until("the WAL is released", func() bool { return retained(t, db) < megabyte })
	}
	r.want(db)
}

// Every table is written once, and every observation renews the watch list, so
// a transaction that was lost or came twice would show.
func TestRotationLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	// Slots of others, one with a name like ours, must stay where they are.
	db.Exec(t, `SELECT pg_create_logical_replication_slot('real', 'pgoutput'), pg_create_physical_replication_slot('schemalag_lookalike_1', true)`)
	const others = "SELECT slot_name, restart_lsn, confirmed_flush_lsn, catalog_xmin FROM pg_replication_slots WHERE NOT temporary ORDER BY 1"
	before := db.Value(t, others)

	config := testConfig(t, db.DSN("monitor"))
	config.Conn.RuntimeParams["logical_decoding_work_mem"] = "64kB"
	config.Limits.ReleaseInterval = time.Millisecond
	r := launch(t, config, func(w *Watcher) { w.SetWatchList(ordersList()) }).streaming()

	var want []string
	writer := db.Connect(t, "postgres")
	write := func() {
		table := fmt.Sprint("t", len(want))
		exec(t, writer, fmt.Sprintf("CREATE TABLE %s AS SELECT 1", table))
		want = append(want, "insert "+table)
	}
	r.until("new slots take over", func() bool { write(); return r.rotations.byNewSlot.Load() >= 4 })

	// An open transaction forces copies. It is large, so each slot sends it anew.
	open := begin(t, db, "CREATE TABLE spanning AS SELECT generate_series(1, 3000)")
	copies := r.rotations.byCopy.Load()
	r.until("copies take over", func() bool { write(); return r.rotations.byCopy.Load() >= copies+4 })
	exec(t, open, "COMMIT")
	r.want(db, append(want, "insert spanning")...)

	r.stop()
	if after := db.Value(t, others); after != before {
		t.Errorf("the slots of others were\n%s\nand are\n%s", before, after)
	}
	wantNoSlot(t, db)
}

// Where some write transaction is always open, no new slot is ever ready.
func TestOverlappingTransactionsRetainLittle(t *testing.T) {
	t.Parallel()
	db := privateDB(t, nil)
	config := testConfig(t, db.DSN("monitor"))
	config.Limits.MaxRetainedWAL, config.Limits.LockTimeout = 12*megabyte, 100*time.Millisecond
	r := watch(t, config)
	writers := []*pgx.Conn{begin(t, db, "SELECT 1"), begin(t, db, "SELECT 1")}
	for round := range int64(4) {
		exec(t, writers[0], "COMMIT; BEGIN; INSERT INTO orders VALUES ((random() * 1e9)::int)")
		writeWAL(t, db, 1)
		// A slot can restart only where the server has noted which transactions run.
		for range 2 {
			db.Exec(t, "CHECKPOINT")
			writers[0], writers[1] = writers[1], writers[0]
			exec(t, writers[0], "COMMIT; BEGIN; INSERT INTO orders VALUES ((random() * 1e9)::int)")
		}
		db.Exec(t, "CHECKPOINT")
		writeWAL(t, db, 4)
		r.until("the slot is copied and has moved", func() bool { return r.rotations.byCopy.Load() > round && retained(t, db) < 5*megabyte })
	}
}

func TestChoiceOfRotation(t *testing.T) {
	limits := Limits{MaxRetainedWAL: 900, ReleaseWAL: 100, ReleaseInterval: time.Minute}
	for p, want := range map[progress]rotation{
		{age: time.Hour}:                    stay,
		{read: 99}:                          stay,
		{read: 100}:                         byNewSlot,
		{read: 1, age: time.Minute}:         byNewSlot,
		{read: 100, unread: 100}:            stay,
		{read: 300, unread: 100}:            byCopy,
		{read: 299, newSlotWouldWait: true}: stay,
		{read: 300, newSlotWouldWait: true}: byCopy,
		{read: 1, age: 2 * time.Minute, newSlotWouldWait: true}: byCopy,
	} {
		if got := p.rotation(limits); got != want {
			t.Errorf("%+v: rotation %d, want %d", p, got, want)
		}
	}
}
