package replication

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestObservationIdentifiesTheTransaction(t *testing.T) {
	db := privateDB(t, map[string]string{"track_commit_timestamp": "on"})
	db.Exec(t, "SELECT pg_create_logical_replication_slot('witness', 'pgoutput')")
	r := launch(t, testConfig(t, db.DSN("monitor")), nil)
	from := await(r, "the stream to start", r.started)

	db.Exec(t, `CREATE TABLE extra (id bigint PRIMARY KEY, code varchar(5)); INSERT INTO extra VALUES (1, 'a')`)
	got := r.next()

	// The server's own account: a commit message's row bears the end of the record.
	fields := strings.Split(db.Value(t, `SELECT xid, lsn, '0/0'::pg_lsn + ('x' || encode(substr(data, 3, 8), 'hex'))::bit(64)::bigint,
			to_json(pg_xact_commit_timestamp(xid)) #>> '{}'
		FROM pg_logical_slot_peek_binary_changes('witness', NULL, NULL, 'proto_version', '1', 'publication_names', 'pub')
		WHERE get_byte(data, 0) = ascii('C') AND xid = (SELECT xmin FROM extra)`), "|")
	want := Observation{
		Table: public("extra"), TableMissing: true, Operation: catalog.Insert,
		Columns: []catalog.ShapeColumn{{Name: "id", Type: 20, Typmod: -1, Key: true}, {Name: "code", Type: 1043, Typmod: 9}},
	}
	want.Shape = &catalog.Shape{Table: want.Table, Identity: catalog.IdentityDefault, Columns: want.Columns}
	_, _ = fmt.Sscan(db.Value(t, "SELECT 'extra'::regclass::oid"), &want.Shape.OID)
	_, _ = fmt.Sscan(fields[0], &want.Commit.XID)
	_ = want.Commit.EndLSN.UnmarshalText([]byte(fields[1]))
	_ = want.Commit.LSN.UnmarshalText([]byte(fields[2]))
	want.Commit.Time, _ = time.Parse(time.RFC3339Nano, fields[3])
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("observation (-want +got):\n%s", diff)
	}
	if from == 0 || from > got.Commit.LSN {
		t.Errorf("the stream began at %s, and has a commit at %s", from, got.Commit.LSN)
	}
	r.until("the position passes the commit", func() bool { return r.Position() >= got.Commit.EndLSN })
	r.stop()
	wantNoSlot(t, db)
}

// The apply worker is the judge: it stops where the watcher reports, and SKIP takes the reported LSN.
func TestAgreesWithTheApplyWorker(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE orders (id int PRIMARY KEY, note text)")
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1), (2)")
	r := watch(t, testConfig(t, link.Pub.DSN("monitor")))
	for _, step := range []struct {
		operation catalog.Operation
		sql       string
	}{
		{catalog.Insert, "INSERT INTO orders VALUES (3)"},
		{catalog.Update, "UPDATE orders SET note = 'x' WHERE id = 1"},
		{catalog.Delete, "DELETE FROM orders WHERE id = 2"},
		{catalog.Truncate, "TRUNCATE orders"},
	} {
		column := "added_before_" + string(step.operation)
		link.Pub.Exec(t, "ALTER TABLE orders ADD "+column+" int;"+step.sql)
		got := r.next()
		if want := fmt.Sprintf("%s orders(%s)", step.operation, column); summary(got) != want {
			t.Fatalf("observed %s, want %s", summary(got), want)
		}
		if err := link.TrySettle(); err == nil || !strings.Contains(err.Error(), column) {
			t.Fatalf("the apply worker's error is %v, want one about %s", err, column)
		}
		if link.Sub.Server.Major >= 15 && step.operation == catalog.Truncate {
			link.Sub.Exec(t, fmt.Sprintf("ALTER SUBSCRIPTION %s SKIP (lsn = '%s')", link.Name, got.Commit.LSN))
		} else {
			link.Sub.Exec(t, "ALTER TABLE orders ADD "+column+" int")
		}
		link.Settle(t)
	}
}

func TestWhatIsReported(t *testing.T) {
	// bulk overflows logical_decoding_work_mem, so that a transaction is sent while in progress.
	const bulk = "INSERT INTO filler SELECT generate_series(1, 3000);"
	const tree = `CREATE TABLE tree (id int, extra int) PARTITION BY LIST (id);
		CREATE TABLE leaf (extra int, id int); ALTER TABLE tree ATTACH PARTITION leaf DEFAULT;`
	for _, c := range []struct {
		name, sql string
		want      []string
	}{
		{"known columns", "INSERT INTO orders VALUES (1); UPDATE orders SET note = 'x'; DELETE FROM orders; TRUNCATE orders", nil},
		{"no write", "ALTER TABLE orders ADD a int; ANALYZE orders; UPDATE orders SET a = 1", nil},
		{"fewer columns", "ALTER TABLE orders DROP note; INSERT INTO orders VALUES (1)", nil},
		{"once each", `ALTER TABLE orders ADD a int, ADD b int; INSERT INTO orders VALUES (1); ANALYZE orders; INSERT INTO orders VALUES (2);
			ALTER TABLE orders ADD c int; DELETE FROM orders`, []string{"insert orders(a b)", "delete orders(c)"}},
		{"letter case", `ALTER TABLE orders RENAME note TO "Note"; INSERT INTO orders VALUES (1)`, []string{"insert orders(Note)"}},
		{"no columns", "CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES; ALTER TABLE bare ADD a int; TRUNCATE bare", []string{"insert bare"}},
		{"another schema", "CREATE SCHEMA s; CREATE TABLE s.orders (id int); INSERT INTO s.orders VALUES (1)", []string{"insert orders"}},
		{"truncate of several", "CREATE TABLE a (); CREATE TABLE b (); INSERT INTO orders VALUES (1); CHECKPOINT; TRUNCATE a, orders, b", []string{"truncate a", "truncate b"}},
		{"added, written, dropped", `BEGIN; INSERT INTO orders VALUES (1); ALTER TABLE orders ADD a int; UPDATE orders SET a = 1;
			ALTER TABLE orders DROP a; INSERT INTO orders VALUES (2); COMMIT`, []string{"update orders(a)"}},
		{"added, not written, dropped", `BEGIN; INSERT INTO orders VALUES (1); ALTER TABLE orders ADD a int;
			ALTER TABLE orders DROP a; INSERT INTO orders VALUES (2); COMMIT`, nil},
		{"rolled back", "BEGIN; ALTER TABLE orders ADD a int; INSERT INTO orders VALUES (1);" + bulk + awaitSent + "ROLLBACK; INSERT INTO orders VALUES (2)", nil},
		{"rolled back, then committed", "ALTER TABLE orders ADD a int; BEGIN; INSERT INTO orders VALUES (1);" + bulk + awaitSent + "ROLLBACK; TRUNCATE orders",
			[]string{"truncate orders(a)"}},
		{"streamed", "BEGIN; ALTER TABLE orders ADD a int; INSERT INTO orders VALUES (1);" + bulk + awaitSent +
			"ALTER TABLE orders DROP a; INSERT INTO orders VALUES (2); COMMIT; INSERT INTO orders VALUES (3)", []string{"insert orders(a)"}},
		{"subtransaction rolled back", "BEGIN; INSERT INTO orders VALUES (1); SAVEPOINT s; ALTER TABLE orders ADD a int; SAVEPOINT inside; INSERT INTO orders VALUES (2); RELEASE inside;" +
			bulk + awaitSent + "ROLLBACK TO s; INSERT INTO orders VALUES (3); COMMIT; INSERT INTO orders VALUES (4)", nil},
		{"one subtransaction survives", "ALTER TABLE orders ADD a int; BEGIN; SAVEPOINT s; INSERT INTO orders VALUES (1); RELEASE s; SAVEPOINT s; DELETE FROM orders;" +
			bulk + awaitSent + "ROLLBACK TO s; COMMIT", []string{"insert orders(a)"}},
		{"a later subtransaction survives", "ALTER TABLE orders ADD a int; BEGIN; SAVEPOINT s; INSERT INTO orders VALUES (1);" +
			bulk + awaitSent + "ROLLBACK TO s; TRUNCATE orders; COMMIT", []string{"truncate orders(a)"}},
		{"prepared", `ALTER TABLE orders ADD a int; BEGIN; TRUNCATE orders; PREPARE TRANSACTION 'no'; ROLLBACK PREPARED 'no';
			BEGIN; INSERT INTO orders VALUES (1); PREPARE TRANSACTION 'yes'; COMMIT PREPARED 'yes'`, []string{"insert orders(a)"}},
		{"by leaf", tree + "INSERT INTO tree VALUES (1)", []string{"insert leaf"}},
		{"via root", tree + "ALTER PUBLICATION pub SET (publish_via_partition_root); INSERT INTO leaf VALUES (1, 1)", []string{"insert tree(extra)"}},
		{"operation not published", "ALTER PUBLICATION pub SET (publish = 'insert'); ALTER TABLE orders ADD a int; TRUNCATE orders", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			db := sharedDB(t)
			db.Exec(t, "CREATE TABLE filler (id int)")
			config := testConfig(t, db.DSN("monitor"))
			config.Conn.RuntimeParams["logical_decoding_work_mem"] = "64kB"
			r := watch(t, config)
			list := ordersList()
			list.Tables[public("tree")] = WatchedTable{Columns: []string{"id"}}
			list.Tables[public("filler")] = WatchedTable{Ignored: true}
			r.SetWatchList(list)
			db.Exec(t, c.sql)
			r.want(db, c.want...)
		})
	}
}

// awaitSent waits, inside a transaction, until the walsender has sent a part of it.
const awaitSent = `SELECT pg_switch_wal(); DO $$ BEGIN
	WHILE NOT EXISTS (SELECT FROM pg_stat_replication_slots JOIN pg_replication_slots USING (slot_name)
			WHERE database = current_database() AND stream_count > 0) LOOP
		PERFORM pg_sleep(0.01), pg_stat_clear_snapshot();
	END LOOP; END $$;`

func TestWatchListIsJudgedAtCommit(t *testing.T) {
	db := sharedDB(t)
	config := testConfig(t, db.DSN("monitor"))
	config.Conn.RuntimeParams["logical_decoding_work_mem"] = "64kB"
	r := watch(t, config)
	db.Exec(t, "ALTER TABLE orders ADD a int; INSERT INTO orders VALUES (0)")
	r.want(db, "insert orders(a)")

	r.SetWatchList(ordersList())
	db.Exec(t, "DELETE FROM orders")
	r.want(db, "delete orders(a)")

	r.SetWatchList(ordersList())
	open := begin(t, db, "INSERT INTO orders SELECT generate_series(1, 3000);"+awaitSent)
	r.want(db)
	repaired := WatchList{Tables: map[catalog.Name]WatchedTable{public("orders"): {Columns: []string{"note", "id", "a"}}}}
	r.SetWatchList(repaired)
	repaired.Tables[public("orders")].Columns[2] = "the watcher has its own copy"
	exec(t, open, "COMMIT")
	r.want(db)
}

func TestColumnListsRowFiltersAndOrigins(t *testing.T) {
	db := sharedDB(t)
	config := testConfig(t, db.DSN("monitor"))
	config.LocalOnly = true
	r := watch(t, config)
	db.Exec(t, `CREATE TABLE relayed (id int); SELECT pg_replication_origin_create(current_database());
		SELECT pg_replication_origin_session_setup(current_database()); INSERT INTO relayed VALUES (1)`)
	if db.Server.Major >= 16 {
		r.want(db)
	} else {
		r.want(db, "insert relayed")
	}
	if db.Server.Major < 15 {
		return // it has neither column lists nor row filters
	}
	db.Exec(t, `BEGIN; DROP PUBLICATION pub; ALTER TABLE orders ADD sent int, ADD kept int;
		CREATE PUBLICATION pub FOR TABLE marker, orders (id, sent) WHERE (id > 9); COMMIT; INSERT INTO orders VALUES (1)`)
	r.want(db)
	db.Exec(t, "INSERT INTO orders VALUES (10)")
	r.want(db, "insert orders(sent)")
}

func TestPublicationNames(t *testing.T) {
	db := sharedDB(t)
	config := testConfig(t, db.DSN("monitor"))
	config.Publications = []string{"Pub", "a,b", `say "hi"`, `it's`, `back\slash\`, " padded ", "größe", "%d);"}
	var want, writes []string
	for i, name := range config.Publications {
		db.Exec(t, fmt.Sprintf("CREATE TABLE t%[1]d (); CREATE PUBLICATION %s FOR TABLE t%[1]d, marker", i, ident.Quote(name)))
		writes = append(writes, fmt.Sprintf("INSERT INTO t%d DEFAULT VALUES", i))
		want = append(want, fmt.Sprint("insert t", i))
	}
	r := watch(t, config)
	db.Exec(t, "CREATE TABLE only_in_pub (); INSERT INTO only_in_pub DEFAULT VALUES;"+strings.Join(writes, ";"))
	r.want(db, want...)
}

func TestEncodings(t *testing.T) {
	for _, encoding := range []string{"LATIN1", "SQL_ASCII"} {
		db := pgtest.Publisher(t).NewDB(t, "TEMPLATE template0", "ENCODING '"+encoding+"'")
		db.Value(t, schema+`CREATE PUBLICATION "größe" FOR ALL TABLES`)
		config := testConfig(t, db.DSN("monitor"))
		config.Publications = []string{"größe"}
		r := watch(t, config)
		db.Value(t, `ALTER TABLE orders ADD "é" int; INSERT INTO orders VALUES (1, E'\xe9')`)
		r.want(db, "insert orders(é)")
	}
}

func TestSlowCallbackDoesNotHoldTheStream(t *testing.T) {
	db := privateDB(t, nil)
	config := testConfig(t, db.DSN("monitor"))
	config.Limits.ReleaseWAL = megabyte
	pass, open := gate(t)
	r := launch(t, config, func(*Watcher) { pass() }).streaming()
	db.Exec(t, "ALTER TABLE orders ADD a int; INSERT INTO orders VALUES (1); ALTER TABLE orders ADD b int; DELETE FROM orders")
	writeWAL(t, db, 4)
	r.until("the WAL is released", func() bool { return retained(t, db) < megabyte })
	r.cancel()
	pgtest.Eventually(t, "the slot is gone", func() bool { return slotCount(t, db) == 0 })
	open()
	r.stop()
	if got := summary(r.next()); got != "insert orders(a)" {
		t.Errorf("observed %s first", got)
	}

	// What was not delivered comes in the next Run.
	again := make(chan Observation, 1)
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = r.Run(t.Context(), func(o Observation) { again <- o })
	}()
	t.Cleanup(func() { <-done })
	pgtest.Eventually(t, "the second observation comes", func() bool { return len(again) > 0 })
	if got := summary(<-again); got != "delete orders(b)" {
		t.Errorf("observed %s second", got)
	}
	if err := r.Run(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Errorf("a concurrent Run() = %v", err)
	}
}
