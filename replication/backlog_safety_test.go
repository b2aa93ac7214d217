package replication

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func wantRefusal(t *testing.T, config BacklogConfig, want error) {
	t.Helper()
	if got, err := ReadBacklog(t.Context(), config, Visitor{}); !errors.Is(err, want) || got.Ending != "" {
		t.Errorf("ReadBacklog() = %+v, %v; want %v", got, err, want)
	}
}

func TestBacklogRefusals(t *testing.T) {
	db := sharedDB(t)
	good := withSlot(t, db)
	db.Exec(t, "INSERT INTO orders VALUES (1)")
	for _, dsn := range []string{db.DSN("app"), db.Pgbouncer(t, "monitor")} {
		config := good
		config.Conn = testConfig(t, dsn).Conn
		wantRefusal(t, config, ErrNotAllowed)
	}
	wantRefusal(t, backlogConfig(t, db, `it's \ none`), ErrNoSlot)
	wantRefusal(t, backlogConfig(t, sharedDB(t), good.Slot), ErrNoSlot)

	for text, spoil := range map[string]func(*BacklogConfig){
		"no connection":   func(c *BacklogConfig) { c.Conn = nil },
		"no publication":  func(c *BacklogConfig) { c.Publications = nil },
		"name of a slot":  func(c *BacklogConfig) { c.Slot = "" },
		"negative":        func(c *BacklogConfig) { c.MaxBytes = -1 },
		"client_encoding": func(c *BacklogConfig) { c.Encoding = "no'such" },
	} {
		config := good
		spoil(&config)
		if _, err := ReadBacklog(t.Context(), config, Visitor{}); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("ReadBacklog() = %v, want %q", err, text)
		}
	}
	wantNoSlot(t, db)
}

func TestBacklogLeavesRoom(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"max_replication_slots": "10", "max_wal_senders": "10"})
	config := withSlot(t, db)
	db.Exec(t, "INSERT INTO orders VALUES (1)")
	read := func() {
		t.Helper()
		if got, err := ReadBacklog(t.Context(), config, Visitor{}); err != nil || got.Changes != 1 {
			t.Fatalf("ReadBacklog() = %+v, %v", got, err)
		}
	}
	r := watch(t, testConfig(t, db.DSN("monitor")))
	read()
	r.want(db)
	r.stop()

	db.Exec(t, "DROP PUBLICATION pub; CREATE PUBLICATION pub FOR TABLE orders")
	_ = config.From.UnmarshalText([]byte(db.Value(t, "SELECT pg_current_wal_flush_lsn()")))
	db.Exec(t, "INSERT INTO orders VALUES (2); SELECT pg_create_physical_replication_slot('s' || n) FROM generate_series(1, 7) n")
	read()
	db.Exec(t, "SELECT pg_create_physical_replication_slot('s8')")
	wantRefusal(t, config, ErrNoRoom)

	db.Exec(t, "SELECT pg_drop_replication_slot('s8')")
	other, err := connect(t.Context(), config.Conn, "refresh", true, patience)
	if err != nil {
		t.Fatal(err)
	}
	defer other.close()
	wantRefusal(t, config, ErrNoRoom)
}

func TestBacklogDoesNoHarm(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"synchronous_commit": "local", "synchronous_standby_names": "*"})
	config := withSlot(t, db)
	db.Exec(t, "BEGIN;"+backlog+"; COMMIT")

	t.Log("it is no synchronous standby, and leaves the slot free")
	var seen string
	_, err := ReadBacklog(t.Context(), config, Visitor{Change: func(catalog.Change) error {
		seen = db.Value(t, `SELECT sync_state, flush_lsn, (SELECT string_agg(temporary || '/' || active, ' ' ORDER BY temporary) FROM pg_replication_slots)
			FROM pg_stat_replication WHERE write_lsn IS NOT NULL`)
		if seen == "" {
			return nil
		}
		return ErrStop
	}})
	if want := "async||false/false true/true"; err != nil || seen != want {
		t.Errorf("saw %q, %v; want %q", seen, err, want)
	}

	t.Log("it gives way to a lock")
	open := begin(t, db, "LOCK pg_publication_rel")
	impatient := config
	impatient.LockTimeout = 200 * time.Millisecond
	wantRefusal(t, impatient, ErrBusy)
	wantNoSlot(t, db)
	impatient.LockTimeout, impatient.MaxTime = time.Hour, 300*time.Millisecond
	if v := visitBacklog(t, db, impatient); v.err != nil || v.Ending != EndAtTime {
		t.Errorf("behind a lock: %+v, %v", v.Backlog, v.err)
	}
	exec(t, open, "ROLLBACK")

	t.Log("it does not hold up a shutdown")
	reading, ended := make(chan struct{}, 1), make(chan error, 1)
	config.MaxTime = time.Hour
	go func() {
		_, err := ReadBacklog(t.Context(), config, Visitor{Change: func(catalog.Change) error {
			select {
			case reading <- struct{}{}:
			default:
			}
			time.Sleep(50 * time.Millisecond)
			return nil
		}})
		ended <- err
	}()
	pgtest.Eventually(t, "it reads", func() bool { return len(reading) > 0 })
	shutDown(t, db)
	if err := <-ended; err == nil {
		t.Error("the shutdown waited until the backlog was read")
	}
}
