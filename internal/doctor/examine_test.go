package doctor_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/doctor"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/replication"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const schema = "CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0))"

func pairOf(t *testing.T, publisher, subscriber string, stream config.Stream) config.Pair {
	t.Helper()
	parse := func(text string) dsn.DSN {
		d, err := dsn.Parse(text)
		if text == "" {
			return dsn.DSN{}
		} else if err != nil {
			t.Fatal(err)
		}
		return d
	}
	return config.Pair{Name: "main", Publisher: parse(publisher), Subscriber: parse(subscriber), Stream: stream}
}

// expect examines the pair, and compares the checks that are not ok. It leaves
// out wal-limit and commit-times, which only a server of the test's own can mend.
func expect(t *testing.T, pair config.Pair, want ...string) doctor.Result {
	t.Helper()
	result := doctor.Examine(t.Context(), pair)
	var got []string
	for _, c := range result.Checks {
		if c.Status != doctor.OK && c.Topic != doctor.WALLimit && c.Topic != doctor.CommitTimes {
			got = append(got, fmt.Sprint(c.Side, " ", c.Topic, " ", c.Status))
		}
	}
	if difference := cmp.Diff(want, got); difference != "" {
		t.Fatalf("(-want +got):\n%s\n%+v", difference, result.Checks)
	}
	return result
}

func find(t *testing.T, result doctor.Result, topic doctor.Topic) doctor.Check {
	t.Helper()
	i := slices.IndexFunc(result.Checks, func(c doctor.Check) bool { return c.Topic == topic })
	if i < 0 {
		t.Fatalf("no check of %s in %+v", topic, result.Checks)
	}
	return result.Checks[i]
}

func TestGrantsEndTheAdvice(t *testing.T) {
	for name, options := range map[string]string{`Odd "name"; --`: "", "aloof": "NOINHERIT"} {
		link := pgtest.NewLink(t, schema+`; CREATE SCHEMA "Far"; CREATE TABLE "Far".guarded (id int); ALTER TABLE "Far".guarded ENABLE ROW LEVEL SECURITY`)
		role := `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		for _, db := range []*pgtest.DB{link.Pub, link.Sub} {
			db.Exec(t, "CREATE ROLE "+role+" LOGIN "+options)
			t.Cleanup(func() { db.Exec(t, "DROP OWNED BY "+role+"; DROP ROLE "+role) })
		}
		pair := pairOf(t, link.Pub.DSN(name), link.Sub.DSN(name), config.StreamOff)
		expect(t, pair, "publisher monitoring advice", "publisher rows advice", "subscriber origin advice", "subscriber rows advice")
		pair.Stream = config.StreamOn
		expect(t, pair, "publisher monitoring advice", "publisher stream problem", "publisher rows advice",
			"subscriber origin advice", "subscriber rows advice")
		pair.Stream = config.StreamAuto
		result := expect(t, pair, "publisher monitoring advice", "publisher stream advice", "publisher rows advice",
			"subscriber origin advice", "subscriber rows advice")

		link.Pub.Exec(t, strings.Join(result.Grants(diff.Publisher), "\n"))
		link.Sub.Exec(t, strings.Join(result.Grants(diff.Subscriber), "\n"))
		pair.Stream = config.StreamOn
		expect(t, pair)
		if _, err := link.Sub.Connect(t, name).Exec(t.Context(), "TABLE pg_replication_origin_status"); err != nil {
			t.Error(err)
		}
		for _, db := range []*pgtest.DB{link.Pub, link.Sub} {
			if _, err := db.Connect(t, name).Exec(t.Context(), `SET row_security = off; TABLE t; TABLE "Far".guarded`); err != nil {
				t.Error(err)
			}
		}
		if slots := link.Pub.Value(t, "SELECT slot_name FROM pg_replication_slots WHERE database = current_database()"); slots != link.Name {
			t.Errorf("the slots are %q", slots)
		}
	}
}

func TestRevokedCatalog(t *testing.T) {
	link := pgtest.NewLink(t, schema)
	// Rights on the catalogs that databases share are the whole server's.
	db := pgtest.Start(t, nil).NewDB(t)
	db.Exec(t, schema+"; CREATE PUBLICATION pub FOR TABLE t; REVOKE SELECT ON ALL TABLES IN SCHEMA pg_catalog FROM PUBLIC")
	pair := pairOf(t, db.DSN("app"), link.Sub.DSN("monitor"), config.StreamOff)
	result := expect(t, pair, "publisher catalog problem", "publisher role unknown")
	db.Exec(t, strings.Join(result.Grants(diff.Publisher), "\n"))
	expect(t, pair, "publisher monitoring advice", "publisher rows advice", "subscriber subscription advice")

	db.Snapshot(t, "app") // the grants are enough for that
	if db.Value(t, "SELECT has_column_privilege('app', 'pg_subscription', 'subconninfo', 'SELECT')") != "f" {
		t.Error("the grants show connection strings")
	}
}

func TestLinks(t *testing.T) {
	link := pgtest.NewLink(t, schema)
	pub, sub := link.Pub.DSN("monitor"), link.Sub.DSN("monitor")
	empty := pgtest.Subscriber(t).NewDB(t).DSN("monitor")
	pair := func(publisher, subscriber string) config.Pair {
		return pairOf(t, publisher, subscriber, config.StreamAuto)
	}

	expect(t, pair(link.Pub.DSN("postgres"), sub), "publisher role advice")
	expect(t, pair(sub, pub), "publisher sides problem")
	expect(t, pair(pub, empty), "subscriber subscription problem")
	expect(t, pair(pub, ""), "subscriber connection unknown")
	expect(t, pair("", sub), "publisher connection unknown")
	expect(t, pair(sub, ""), "publisher sides problem", "subscriber connection unknown")
	expect(t, pair("", pub), "publisher connection unknown", "subscriber sides problem")
	expect(t, pair(empty, ""), "publisher publication problem", "subscriber connection unknown")
	expect(t, pair("", empty), "publisher connection unknown", "subscriber subscription problem")

	down := expect(t, pair("dbname=x user=x password=hunter2 host="+t.TempDir(), sub), "publisher connection unknown")
	if text := fmt.Sprint(down); strings.Contains(text, "hunter2") || !strings.Contains(text, "cannot connect") {
		t.Error(text)
	}

	planned := pair(pub, empty)
	planned.Publications = []string{"pub", "Next"}
	link.Pub.Exec(t, strings.Join(find(t, expect(t, planned, "publisher publication problem"), doctor.Publication).Fix, "\n"))
	expect(t, planned)
}

func TestLocks(t *testing.T) {
	link := pgtest.NewLink(t, schema)
	pair := pairOf(t, link.Pub.DSN("monitor"), link.Sub.DSN("monitor"), config.StreamOn)
	holder := link.Pub.Connect(t, "postgres")
	lock := func(sql string) {
		if _, err := holder.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	lock("BEGIN; INSERT INTO t VALUES (1); LOCK t")
	expect(t, pair)
	lock("LOCK pg_description")
	expect(t, pair, "publisher catalog unknown")
}

func TestThroughPgbouncer(t *testing.T) {
	link := pgtest.NewLink(t, schema)
	pair := pairOf(t, link.Pub.Pgbouncer(t, "monitor"), link.Sub.Pgbouncer(t, "monitor"), config.StreamOff)
	expect(t, pair)

	// From 1.23 on, pgbouncer passes replication connections through.
	pair.Stream = config.StreamOn
	if err := stream(t, pair); err == nil {
		expect(t, pair)
		return
	}
	expect(t, pair, "publisher pooler problem")
	pair.Stream = config.StreamAuto
	expect(t, pair, "publisher pooler advice")
}

// stream returns what keeps the real watcher from starting.
func stream(t *testing.T, pair config.Pair) error {
	t.Helper()
	settings, err := pair.Publisher.Config()
	if err != nil {
		t.Fatal(err)
	}
	ctx, started := context.WithCancel(t.Context())
	defer started()
	watcher, err := replication.NewWatcher(replication.Config{
		Conn: &settings.Config, Publications: []string{"pub"}, OnStart: func(catalog.LSN) { started() },
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := watcher.Run(ctx, func(replication.Observation) {}); ctx.Err() == nil {
		return err
	}
	return nil
}

// mend runs every fix, and restarts the server.
func mend(t *testing.T, db *pgtest.DB, result doctor.Result) {
	t.Helper()
	for _, check := range result.Checks {
		db.Exec(t, strings.Join(check.Fix, "\n"))
	}
	if err := db.Server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestSettings(t *testing.T) {
	db := pgtest.Start(t, map[string]string{"wal_level": "replica", "max_wal_senders": "1"}).NewDB(t)
	db.Exec(t, "CREATE PUBLICATION pub")
	pair := pairOf(t, db.DSN("monitor"), "", config.StreamAuto)
	result := expect(t, pair, "publisher wal-level problem", "publisher room advice", "publisher stream advice", "subscriber connection unknown")
	if check := find(t, result, doctor.WALLimit); check.Status != doctor.Advice {
		t.Errorf("got %+v", check)
	}
	mend(t, db, result)
	if check := find(t, expect(t, pair, "subscriber connection unknown"), doctor.WALLimit); check.Status != doctor.OK {
		t.Errorf("got %+v", check)
	}
}

func TestCommitTimes(t *testing.T) {
	db := pgtest.Start(t, map[string]string{"track_commit_timestamp": "off"}).NewDB(t)
	pair := pairOf(t, "", db.DSN("monitor"), config.StreamOff)
	for _, want := range []doctor.Status{doctor.Advice, doctor.OK} {
		result := doctor.Examine(t.Context(), pair)
		if check := find(t, result, doctor.CommitTimes); check.Status != want {
			t.Fatalf("got %+v", check)
		} else if want != doctor.OK {
			mend(t, db, result)
		}
	}
}

func TestGrantsForManyTables(t *testing.T) {
	link := pgtest.NewLink(t, `DO $$ BEGIN FOR i IN 1..30 LOOP EXECUTE format('CREATE TABLE t%s ()', i); END LOOP; END $$`)
	pair := pairOf(t, link.Pub.DSN("app"), link.Sub.DSN("monitor"), config.StreamOff)
	grants := find(t, doctor.Examine(t.Context(), pair), doctor.Rows).Grants
	if !slices.Equal(grants, []string{"GRANT SELECT ON ALL TABLES IN SCHEMA public TO app;"}) {
		t.Errorf("got %q", grants)
	}
}

// TestRoom holds doctor and the watcher to the same boundary.
func TestRoom(t *testing.T) {
	for _, setting := range []string{"max_replication_slots", "max_wal_senders"} {
		db := pgtest.Start(t, map[string]string{setting: "5"}).NewDB(t)
		db.Exec(t, "CREATE PUBLICATION pub; SELECT pg_create_logical_replication_slot('idle', 'pgoutput')")
		pair := pairOf(t, db.DSN("monitor"), "", config.StreamOn)
		if err := stream(t, pair); !errors.Is(err, replication.ErrNoRoom) {
			t.Fatalf("%s: the watcher says %v", setting, err)
		}
		mend(t, db, expect(t, pair, "publisher room problem", "subscriber connection unknown"))
		expect(t, pair, "subscriber connection unknown")
		if err := stream(t, pair); err != nil || db.Value(t, "SHOW "+setting) != "6" {
			t.Errorf("%s is %s, and the watcher says %v", setting, db.Value(t, "SHOW "+setting), err)
		}
	}
}
