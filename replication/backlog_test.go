package replication

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func backlogConfig(t *testing.T, db *pgtest.DB, slot string) BacklogConfig {
	t.Helper()
	return BacklogConfig{Conn: testConfig(t, db.DSN("monitor")).Conn, Slot: slot, Publications: []string{"pub"}, MaxTime: patience}
}

// withSlot gives db a slot that nobody reads.
func withSlot(t *testing.T, db *pgtest.DB) BacklogConfig {
	t.Helper()
	db.Value(t, "SELECT pg_create_logical_replication_slot(current_database(), 'pgoutput')")
	return backlogConfig(t, db, db.Name)
}

// visited is what ReadBacklog showed and returned.
type visited struct {
	Backlog
	changes        []string
	begun, commits []Commit
	err            error
}

func visitBacklog(t *testing.T, db *pgtest.DB, config BacklogConfig) (v visited) {
	t.Helper()
	v.Backlog, v.err = ReadBacklog(t.Context(), config, Visitor{
		Begin:  func(c Commit) error { v.begun = append(v.begun, c); return nil },
		Change: func(c catalog.Change) error { v.changes = append(v.changes, describe(c)); return nil },
		Commit: func(c Commit) error { v.commits = append(v.commits, c); return nil },
	})
	wantNoSlot(t, db)
	return v
}

func (v visited) want(t *testing.T, changes ...string) visited {
	t.Helper()
	if v.err != nil || v.Ending != EndOfBacklog || v.To < v.Flushed || v.Changes != len(changes) || v.Transactions != len(v.commits) {
		t.Fatalf("ReadBacklog() = %+v, %v, with %q", v.Backlog, v.err, v.changes)
	}
	if diff := cmp.Diff(changes, v.changes); diff != "" {
		t.Fatalf("changes (-want +got):\n%s", diff)
	}
	return v
}

func TestBacklogShowsCommittedWorkInOrder(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"datestyle": "German", "logical_decoding_work_mem": "64kB"})
	db.Exec(t, "CREATE TABLE days (day date)")
	config := withSlot(t, db)
	const position = "SELECT confirmed_flush_lsn, restart_lsn FROM pg_replication_slots"
	before := db.Value(t, position)
	visitBacklog(t, db, config).want(t)
	writeWAL(t, db, 1)
	db.Exec(t, "CREATE TABLE unwritten ()")
	visitBacklog(t, db, config).want(t)

	late := begin(t, db, "INSERT INTO orders VALUES (1, '')")
	db.Exec(t, `INSERT INTO days VALUES ('2020-03-04');
		BEGIN; INSERT INTO orders SELECT generate_series(100, 5000); ROLLBACK`)
	exec(t, late, "SAVEPOINT s; DELETE FROM orders; ROLLBACK TO s; UPDATE orders SET note = NULL; COMMIT")
	db.Exec(t, "TRUNCATE days, marker")
	begin(t, db, "INSERT INTO orders SELECT generate_series(100, 5000); LOCK orders") // stays open
	changes := []string{
		"insert days ['2020-03-04']", "insert orders ['1' '']", "update orders ['1' NULL]",
		"truncate days [public.days public.marker]", "truncate marker [public.days public.marker]",
	}
	all := visitBacklog(t, db, config).want(t, changes...)
	if len(all.commits) != 3 || all.begun[1].LSN != all.commits[1].LSN || time.Since(all.begun[1].Time).Abs() > time.Hour {
		t.Errorf("began %v, and committed %v", all.begun, all.commits)
	}

	config.From = all.commits[0].EndLSN
	if rest := visitBacklog(t, db, config).want(t, changes[1:]...); rest.From != config.From {
		t.Errorf("it read from %s, want %s", rest.From, config.From)
	}
	config.From = 1 << 60
	visitBacklog(t, db, config).want(t)
	if after := db.Value(t, position); after != before {
		t.Errorf("the slot moved from %s to %s", before, after)
	}
}

func TestBacklogEndsWhereTheLogEndsWithinARecord(t *testing.T) {
	t.Parallel()
	db := privateDB(t, map[string]string{"wal_writer_flush_after": "0"})
	config := withSlot(t, db)
	db.Exec(t, "INSERT INTO orders VALUES (1)")
	open := begin(t, db, "") // its end would flush the rest
	pgtest.Eventually(t, "only whole pages of a record are flushed", func() bool {
		exec(t, open, "SELECT pg_logical_emit_message(true, 'filler', repeat('x', 50000))")
		return db.Value(t, "SELECT (pg_current_wal_flush_lsn() - '0/0') % 8192") == "0"
	})
	config.MaxTime = 5 * time.Second // the server flushes the rest after up to 15
	visitBacklog(t, db, config).want(t, "insert orders ['1' NULL]")
}

func TestBacklogOfAHaltedSubscription(t *testing.T) {
	link := pgtest.NewLink(t, ordersTable)
	link.Sub.Exec(t, "INSERT INTO orders VALUES (2)")
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1); INSERT INTO orders VALUES (2); INSERT INTO orders VALUES (3)")
	if link.TrySettle() == nil {
		t.Fatal("the subscription has not halted")
	}
	reading, err := sampler(t, link, "monitor")(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	config := backlogConfig(t, link.Pub, link.Name)
	config.From = reading.Subscriber.Origin
	var culprit Commit
	for range 25 { // while the worker takes the slot and lets it go
		culprit = visitBacklog(t, link.Pub, config).want(t, "insert orders ['2' NULL]", "insert orders ['3' NULL]").begun[0]
	}
	if xid := link.Pub.Value(t, "SELECT xmin FROM orders WHERE id = 2"); xid != fmt.Sprint(culprit.XID) {
		t.Errorf("the transaction is %d, want %s", culprit.XID, xid)
	}
	if link.Sub.Server.Major >= 15 {
		link.Sub.Exec(t, fmt.Sprintf("ALTER SUBSCRIPTION %s SKIP (lsn = '%s')", link.Name, culprit.LSN))
	} else {
		link.Sub.Exec(t, "DELETE FROM orders WHERE id = 2")
	}
	link.Settle(t)
	pgtest.Eventually(t, "the active slot's backlog is empty", func() bool {
		v := visitBacklog(t, link.Pub, backlogConfig(t, link.Pub, link.Name))
		return v.want(t, v.changes...).Changes == 0
	})
}

func TestBacklogOfPreparedTransactions(t *testing.T) {
	t.Parallel()
	pub, sub := privateDB(t, nil), pgtest.Subscriber(t).NewDB(t)
	sub.Exec(t, schema)
	const prepare = "BEGIN; INSERT INTO orders VALUES (%d); PREPARE TRANSACTION 'order %[1]d';"
	if min(pub.Server.Major, sub.Server.Major) < 15 { // without two_phase, they come when they commit
		config := withSlot(t, pub)
		pub.Exec(t, fmt.Sprintf(prepare, 1))
		visitBacklog(t, pub, config).want(t)
		pub.Exec(t, "COMMIT PREPARED 'order 1'")
		visitBacklog(t, pub, config).want(t, "insert orders ['1' NULL]")
		return
	}
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: "two_phase = true"})
	pgtest.Eventually(t, "two_phase is on", func() bool { return pub.Value(t, "SELECT two_phase FROM pg_replication_slots") == "t" })
	sub.Exec(t, "INSERT INTO orders VALUES (2)")
	pub.Exec(t, fmt.Sprintf(prepare, 1))
	link.Settle(t)
	pub.Exec(t, fmt.Sprintf(prepare, 2)+"COMMIT PREPARED 'order 1'; INSERT INTO orders VALUES (3)")
	reading, err := sampler(t, link, "monitor")(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	config := backlogConfig(t, pub, link.Name)
	config.From = reading.Subscriber.Origin
	v := visitBacklog(t, pub, config).want(t, "insert orders ['2' NULL]", "insert orders ['3' NULL]")
	if !v.begun[0].Prepared || v.begun[0].GID != "order 2" || v.begun[1].Prepared {
		t.Errorf("began %+v", v.begun)
	}
	sub.Exec(t, fmt.Sprintf("ALTER SUBSCRIPTION %s SKIP (lsn = '%s')", link.Name, v.begun[0].LSN))
	pub.Exec(t, "COMMIT PREPARED 'order 2'")
	link.Settle(t)
}

func TestBacklogLimits(t *testing.T) {
	db := sharedDB(t)
	config := withSlot(t, db)
	db.Exec(t, "INSERT INTO orders VALUES (0); INSERT INTO orders SELECT generate_series(1, 30000)")

	small := config
	small.MaxBytes = 1000
	v := visitBacklog(t, db, small)
	if v.err != nil || v.Ending != EndAtBytes || v.Bytes < 1000 || v.Bytes > 1100 || v.Transactions != 2 || v.To < v.commits[0].EndLSN || v.To > v.begun[1].LSN {
		t.Errorf("with a limit of bytes: %+v, %v", v.Backlog, v.err)
	}

	read := func(ctx context.Context, config BacklogConfig, change func() error) (Backlog, error) {
		defer wantNoSlot(t, db)
		return ReadBacklog(ctx, config, Visitor{Change: func(catalog.Change) error { return change() }})
	}
	brief := config
	brief.MaxTime = 300 * time.Millisecond
	if got, err := read(t.Context(), brief, func() error { time.Sleep(brief.MaxTime); return nil }); err != nil || got.Ending != EndAtTime || got.Changes > 1 {
		t.Errorf("with a limit of time: %+v, %v", got, err)
	}
	if got, err := read(t.Context(), config, func() error { return ErrStop }); err != nil || got.Ending != EndByVisitor || got.Changes != 1 {
		t.Errorf("with a visitor that stops: %+v, %v", got, err)
	}
	failure := errors.New("disk full")
	if got, err := read(t.Context(), config, func() error { return failure }); !errors.Is(err, failure) || got.Ending != "" {
		t.Errorf("with a visitor that fails: %+v, %v", got, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if got, err := read(ctx, config, func() error { cancel(); return nil }); !errors.Is(err, context.Canceled) || got.Ending != "" {
		t.Errorf("when cancelled: %+v, %v", got, err)
	}
}

func wantDecodingError(t *testing.T, v visited, code, text string) *DecodingError {
	t.Helper()
	e, ok := errors.AsType[*DecodingError](v.err)
	if !ok || e.Code != code || !strings.Contains(e.Message, text) || e.LSN < v.From || e.LSN > v.Flushed || v.Ending != "" {
		t.Fatalf("ReadBacklog() = %+v, %#v; want %s with %q", v.Backlog, v.err, code, text)
	}
	return e
}

func TestBacklogDecodingErrors(t *testing.T) {
	db := sharedDB(t)
	config := withSlot(t, db)
	config.Publications = []string{"late"}
	db.Exec(t, "INSERT INTO orders VALUES (1); CREATE PUBLICATION late FOR TABLE orders; INSERT INTO orders VALUES (2)")
	if v := visitBacklog(t, db, config); db.Server.Major >= 18 { // which skips it
		v.want(t, "insert orders ['2' NULL]")
	} else if e := wantDecodingError(t, v, codeUndefinedObject, `"late" does not exist`); !errors.Is(e, ErrNoPublication) {
		t.Error("the error is not ErrNoPublication")
	}

	if db.Server.Major >= 15 {
		db.Exec(t, "CREATE PUBLICATION narrow FOR TABLE orders (id)")
		_ = config.From.UnmarshalText([]byte(db.Value(t, "SELECT pg_current_wal_flush_lsn()")))
		db.Exec(t, "INSERT INTO orders VALUES (3)")
		config.Publications = []string{"late", "narrow"}
		if e := wantDecodingError(t, visitBacklog(t, db, config), codeFeatureNotSupported, "different column lists"); errors.Is(e, ErrNoPublication) {
			t.Error("the error is ErrNoPublication")
		}
	}
}

func TestBacklogEncodings(t *testing.T) {
	for _, test := range []struct{ publisher, subscriber, value, want, code string }{
		{"LATIN1", "UTF8", `E'\xe9'`, "é", ""},
		{"UTF8", "LATIN1", "'é'", "é", ""},
		{"UTF8", "LATIN1", "'€'", "€", "22P05"},
		{"SQL_ASCII", "SQL_ASCII", `E'\xe9'`, "\xe9", ""},
		{"SQL_ASCII", "UTF8", `E'\xe9'`, "\xe9", "22021"},
	} {
		db := pgtest.Publisher(t).NewDB(t, "TEMPLATE template0", "ENCODING '"+test.publisher+"'")
		db.Value(t, schema)
		config := withSlot(t, db)
		config.Encoding = test.subscriber
		db.Value(t, "INSERT INTO orders VALUES (1, "+test.value+")")
		db.Value(t, "INSERT INTO orders VALUES (2)")
		v, first := visitBacklog(t, db, config), "insert orders ['1' '"+test.want+"']"
		if test.code == "" {
			v.want(t, first, "insert orders ['2' NULL]")
		} else if e := wantDecodingError(t, v, test.code, "encoding"); !cmp.Equal(v.changes, []string{first}) || e.Commit != v.begun[0] {
			t.Errorf("%v: visited %q of %v, and the error is about %v", test, v.changes, v.begun, e.Commit)
		}
	}
}
