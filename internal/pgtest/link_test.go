package pgtest_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const schema = "CREATE TABLE t (id int PRIMARY KEY)"

func wantValue(t *testing.T, db *pgtest.DB, query, want string) {
	t.Helper()
	if got := db.Value(t, query); got != want {
		t.Errorf("%s = %q, want %q", query, got, want)
	}
}

func wantHalt(t *testing.T, link *pgtest.Link, text string) error {
	t.Helper()
	err := link.TrySettle()
	if halt, ok := errors.AsType[*pgtest.WorkerError](err); !ok || !strings.Contains(halt.Message, text) {
		t.Fatalf("TrySettle() = %v, want a worker's error with %q", err, text)
	}
	return err
}

func TestEachLinkGetsItsOwnError(t *testing.T) {
	// More links than the default number of slots and origins, all failing at once.
	links := make([]*pgtest.Link, 12)
	for i := range links {
		links[i] = pgtest.NewLink(t, schema)
		links[i].Pub.Exec(t, fmt.Sprintf("ALTER TABLE t ADD c%d int; INSERT INTO t VALUES (1, 2)", i))
	}
	for i, link := range links {
		_ = wantHalt(t, link, fmt.Sprintf(`"c%d"`, i))
		link.Sub.Exec(t, fmt.Sprintf("ALTER TABLE t ADD c%d int", i))
		link.Settle(t)
		wantValue(t, link.Sub, "TABLE t", "1|2")
	}
}

func TestSettleWaitsForAsynchronousCommits(t *testing.T) {
	link := pgtest.NewLink(t, schema)
	for i := 1; i <= 10; i++ {
		link.Pub.Value(t, fmt.Sprintf("SET synchronous_commit = off; INSERT INTO t VALUES (%d)", i))
		link.Settle(t)
		wantValue(t, link.Sub, "SELECT max(id) FROM t", fmt.Sprint(i))
	}
}

func TestTableSyncError(t *testing.T) {
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	pub.Exec(t, schema+"; INSERT INTO t VALUES (1), (2); CREATE PUBLICATION a FOR TABLE t; CREATE PUBLICATION b")
	sub.Exec(t, schema+"; INSERT INTO t VALUES (1)")
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{Publications: "a, b", With: "copy_data = true"})
	_ = wantHalt(t, link, "duplicate key")
	sub.Exec(t, "DELETE FROM t")
	link.Settle(t)
	wantValue(t, sub, "SELECT id FROM t ORDER BY id", "1\n2")
}

func TestDisabled(t *testing.T) {
	link := pgtest.NewLink(t, schema)
	if link.Sub.Server.Major >= 15 {
		link.Sub.Exec(t, "ALTER TABLE t ADD CONSTRAINT big CHECK (id > 1); ALTER SUBSCRIPTION "+link.Name+" SET (disable_on_error)")
		link.Pub.Exec(t, "INSERT INTO t VALUES (1)")
		pgtest.Eventually(t, "the subscription disables itself", func() bool { return errors.Is(link.TrySettle(), pgtest.ErrDisabled) })
		pgtest.Eventually(t, "the error is quoted", func() bool { return strings.Contains(link.TrySettle().Error(), `"big"`) })
		link.Sub.Exec(t, "ALTER TABLE t DROP CONSTRAINT big; ALTER SUBSCRIPTION "+link.Name+" ENABLE")
		link.Settle(t)
	}
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	if err := link.TrySettle(); err == nil || err.Error() != pgtest.ErrDisabled.Error() {
		t.Errorf("TrySettle() = %v, want %v alone", err, pgtest.ErrDisabled)
	}
}

func TestCleanUpOfStuckLinks(t *testing.T) {
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	var gone []string
	t.Run("stuck", func(t *testing.T) {
		link := pgtest.NewLink(t, schema+"; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)")
		gone = append(gone, link.Pub.Name, link.Sub.Name)
		link.Sub.Exec(t, "ALTER TABLE t ADD CONSTRAINT big CHECK (id > 1); CREATE SUBSCRIPTION by_hand CONNECTION '"+link.Pub.DSN("postgres")+"' PUBLICATION pub")
		link.Pub.Exec(t, "INSERT INTO t VALUES (1); SELECT pg_create_logical_replication_slot('stray', 'pgoutput')")
		_ = wantHalt(t, link, `"big"`)
		link.Sub.Exec(t, "BEGIN; INSERT INTO u VALUES (5); PREPARE TRANSACTION 'left'")
		link.Sub.Exec(t, "ALTER DATABASE "+link.Sub.Name+" SET default_transaction_read_only = on")
	})
	for _, db := range []*pgtest.DB{pub, sub} {
		wantValue(t, db, "SELECT datname FROM pg_database WHERE datname IN ('"+strings.Join(gone, "', '")+"')", "")
		wantValue(t, db, "SELECT slot_name FROM pg_replication_slots", "")
		wantValue(t, db, "SELECT roname FROM pg_replication_origin", "")
	}
}

func TestCleanUpAfterThePublisherIsGone(t *testing.T) {
	sub := pgtest.Subscriber(t).NewDB(t)
	t.Run("link", func(t *testing.T) {
		own := pgtest.Start(t, map[string]string{"max_wal_senders": "3"})
		pub := own.NewDB(t)
		wantValue(t, pub, "SHOW max_wal_senders", "3")
		pub.Exec(t, "CREATE PUBLICATION pub")
		pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{}).Settle(t)
		if err := own.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
	})
	wantValue(t, sub, "SELECT subname FROM pg_subscription", "")
}
