package peek_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/replication"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	users  = "CREATE TABLE t (id int PRIMARY KEY, email text, live bool);"
	unique = "CREATE UNIQUE INDEX ON t (email);"
	full   = "ALTER TABLE t REPLICA IDENTITY FULL;"
	ab     = "INSERT INTO t VALUES (1, 'a'), (2, 'b');"
	// toasted has a row whose body is stored out of line.
	toasted = `CREATE TABLE t (id int PRIMARY KEY, body text, n int); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
		INSERT INTO t VALUES (1, repeat('x', 2500), 0), (2, NULL, 0);`
	regions = `CREATE TABLE t (id int, region int, email text, PRIMARY KEY (id, region)) PARTITION BY RANGE (region);
		CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF t DEFAULT;`
	lowOnly = "CREATE UNIQUE INDEX ON low (email); INSERT INTO t VALUES (1, 1, 'a');"
	citext  = "CREATE EXTENSION citext; ALTER TABLE t ALTER email TYPE citext;"
	rooms   = "CREATE TABLE t (id int PRIMARY KEY, during int4range);"
	apart   = "ALTER TABLE t ADD EXCLUDE USING gist (during WITH &&); INSERT INTO t VALUES (1, '[1,5)');"
	keyless = "CREATE TABLE t (id int, email text, doc text);" + full + ab
)

// Each case has writes that a careless guard would refuse, and mostly a last one
// that conflicts. The apply worker is the judge of both.
var cases = map[string]struct {
	both, subscriber, harmless, conflict string
	since                                int
}{
	"primary key": {both: users, subscriber: ab, harmless: "INSERT INTO t VALUES (3, 'a'); UPDATE t SET email = 'c'", conflict: "INSERT INTO t VALUES (2)"},
	"partial": {
		both: users, subscriber: "CREATE UNIQUE INDEX ON t (email) WHERE live; INSERT INTO t VALUES (1, 'a', true), (2, 'b', false)",
		harmless: "INSERT INTO t VALUES (3, 'a', false), (4, 'b', true), (5, 'a', NULL)", conflict: "UPDATE t SET live = true WHERE id = 3",
	},
	"expression": {
		both: users, subscriber: "CREATE UNIQUE INDEX ON t (lower(email), live); INSERT INTO t VALUES (1, 'a', true)",
		harmless: "INSERT INTO t VALUES (2, 'A', false), (3, 'A', NULL), (4, 'A', NULL)", conflict: "INSERT INTO t VALUES (5, 'A', true)",
	},
	"nulls not distinct": {
		since: 15, both: users, subscriber: "CREATE UNIQUE INDEX ON t (email) NULLS NOT DISTINCT; INSERT INTO t VALUES (1, NULL)",
		harmless: "INSERT INTO t VALUES (2, '')", conflict: "INSERT INTO t VALUES (3, NULL)",
	},
	"citext":                  {both: users, subscriber: citext + unique + ab, harmless: "INSERT INTO t VALUES (3, 'c')", conflict: "INSERT INTO t VALUES (4, 'A')"},
	"citext compared as text": {both: users, subscriber: citext + "CREATE UNIQUE INDEX ON t (email text_ops);" + ab, harmless: "INSERT INTO t VALUES (4, 'A')"},
	"exclusion": {
		both: rooms, subscriber: apart, harmless: "INSERT INTO t VALUES (2, '[5,7)'), (3, 'empty'), (4, 'empty'); UPDATE t SET during = '[5,8)' WHERE id = 2",
		conflict: "INSERT INTO t VALUES (5, '[0,2)')",
	},
	"index of one partition": {
		both: regions, subscriber: lowOnly, harmless: "INSERT INTO t VALUES (2, 20, 'a'), (3, 20, 'a'), (4, 1, 'b')", conflict: "INSERT INTO t VALUES (5, 2, 'a')",
	},
	"freed": {
		both: users + ab, subscriber: unique, conflict: "INSERT INTO t VALUES (9, 'a')",
		harmless: "DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (1, 'c'), (3, 'a'); UPDATE t SET id = 4 WHERE id = 2; INSERT INTO t VALUES (2, 'd')",
	},
	"swapped": {
		both: users + ab, subscriber: unique, conflict: "UPDATE t SET email = 'a' WHERE id = 1",
		harmless: "BEGIN; UPDATE t SET email = 'x' WHERE id = 1; UPDATE t SET email = 'a' WHERE id = 2; UPDATE t SET email = 'b' WHERE id = 1; COMMIT",
	},
	"truncated": {both: users + ab, subscriber: unique, harmless: "TRUNCATE t;" + ab + "TRUNCATE t;" + ab, conflict: "INSERT INTO t VALUES (3, 'b')"},
	"keyless": {
		both: keyless, subscriber: unique, conflict: "UPDATE t SET email = 'z' WHERE id = 3",
		harmless: "UPDATE t SET doc = 'x'; UPDATE t SET email = 'z' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (3, 'a'), (4, 'b')",
	},
	"keyless, and an old row in the way": {both: keyless, subscriber: unique, conflict: "UPDATE t SET email = 'b' WHERE id = 1"},
	"full identity of a row that differs": {
		both: users + full + ab, subscriber: "UPDATE t SET live = true", harmless: "UPDATE t SET email = 'c' WHERE id = 1; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2)",
	},
	"update of a missing row": {
		both: users + ab, subscriber: unique + "DELETE FROM t WHERE id = 1",
		harmless: "UPDATE t SET email = 'b' WHERE id = 1; UPDATE t SET email = 'c' WHERE id = 1; INSERT INTO t VALUES (3, 'c')",
	},
	"unchanged value": {
		both: toasted, subscriber: "CREATE UNIQUE INDEX ON t (coalesce(length(body), 0)); CREATE UNIQUE INDEX ON t (n) WHERE body IS NULL",
		harmless: "UPDATE t SET n = 0 WHERE id = 1; UPDATE t SET id = 3 WHERE id = 1", conflict: "INSERT INTO t VALUES (4, NULL, 7)",
	},
	"unchanged value under full identity": {
		both: toasted + full, subscriber: "CREATE UNIQUE INDEX ON t (length(body), n); INSERT INTO t VALUES (3, repeat('y', 2500), 2)",
		harmless: "UPDATE t SET n = 1 WHERE id = 1", conflict: "UPDATE t SET n = 2 WHERE id = 1",
	},
	"column that is not sent": {
		both: users + ab, subscriber: "ALTER TABLE t ADD tenant int DEFAULT 0; UPDATE t SET tenant = 1 WHERE id = 2; CREATE UNIQUE INDEX ON t (email, tenant)",
		harmless: "UPDATE t SET email = 'a' WHERE id = 2", conflict: "INSERT INTO t VALUES (3, 'a')",
	},
	"default of a domain": {
		both: users, harmless: "INSERT INTO t VALUES (1, 'a'), (2, 'a')",
		subscriber: "CREATE DOMAIN flag AS bool DEFAULT true; ALTER TABLE t ADD old flag; CREATE UNIQUE INDEX ON t (email) WHERE old IS NULL",
	},
	"trigger that clears the way": {
		both: users, harmless: "INSERT INTO t VALUES (1, 'new')",
		subscriber: ab + `CREATE FUNCTION win() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM public.t WHERE id = NEW.id; RETURN NEW; END';
			CREATE TRIGGER win BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION win(); ALTER TABLE t ENABLE REPLICA TRIGGER win`,
	},
}

func TestGuardsAgreeWithTheApplyWorker(t *testing.T) {
	for name, c := range cases {
		if pgtest.Subscriber(t).Major < c.since {
			continue // it has no such index
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link := waiting(t, c.both, c.subscriber)
			link.Pub.Exec(t, c.harmless)
			applied := link.Pub.Value(t, "SELECT pg_current_wal_insert_lsn()")
			// The commit flushes all before it.
			link.Pub.Exec(t, c.conflict+"; SELECT pg_logical_emit_message(true, 'flush', '')")

			conflicts, err := guard(t, link, "monitor")
			if err != nil {
				t.Fatal(err)
			}
			var border catalog.LSN
			if err := border.UnmarshalText([]byte(applied)); err != nil {
				t.Fatal(err)
			}
			if want := c.conflict != ""; (len(conflicts) > 0) != want || want && conflicts[0] < border {
				t.Errorf("got conflicts at %v, and the harmless writes end at %s", conflicts, border)
			}

			link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" ENABLE")
			halt := link.TrySettle()
			if (halt != nil) != (c.conflict != "") || halt != nil && !strings.Contains(halt.Error(), "conflict") && !strings.Contains(halt.Error(), "duplicate key") {
				t.Fatalf("the case is wrong: the apply worker says %v", halt)
			}
			if again, err := guard(t, link, "monitor"); halt != nil && (err != nil || len(again) == 0 || again[0] < border) {
				t.Errorf("once the harmless writes are applied, got conflicts at %v, and %v", again, err)
			}
		})
	}
}

func TestGuardThatMissedAChangeFindsNothing(t *testing.T) {
	t.Parallel()
	link := waiting(t, users+ab, "")
	link.Pub.Exec(t, "ALTER TABLE t ALTER id TYPE bigint; INSERT INTO t VALUES (3e9)")
	link.Pub.Exec(t, "BEGIN; UPDATE t SET id = 4e9 WHERE id = 3e9; DELETE FROM t WHERE id = 1; COMMIT; INSERT INTO t VALUES (1)")
	conflicts, err := guard(t, link, "monitor")
	if conflicts != nil || !errors.Is(err, peek.ErrGaveUp) || !errors.Is(err, peek.ErrLostTrack) || strings.Contains(err.Error(), "000000") {
		t.Errorf("got %v, %v", conflicts, err)
	}
	if _, err := guard(t, link, "app"); !errors.Is(err, peek.ErrDenied) {
		t.Errorf("without SELECT, got %v", err)
	}
}

// waiting returns a link whose subscription is disabled.
func waiting(t *testing.T, both, subscriber string) *pgtest.Link {
	t.Helper()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	pub.Exec(t, both+"CREATE PUBLICATION pub FOR ALL TABLES WITH (publish_via_partition_root)")
	sub.Exec(t, both+subscriber)
	return pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: "enabled = false"})
}

// guard plays the backlog, and returns the transactions that conflict and every error of the guards.
func guard(t *testing.T, link *pgtest.Link, role string) (conflicts []catalog.LSN, errs error) {
	t.Helper()
	ctx, conn := t.Context(), link.Sub.Connect(t, role)
	sub, err := catalog.Read(ctx, conn)
	if err == nil {
		err = catalog.Deparse(ctx, conn, sub.Exprs())
	}
	config, parseErr := pgconn.ParseConfig(link.Pub.DSN("monitor"))
	reading, sampleErr := replication.Sample(ctx, link.Pub.Connect(t, role), conn, link.Name, link.Name)
	if err := errors.Join(err, parseErr, sampleErr); err != nil {
		t.Fatal(err)
	}
	var all peek.Guards
	var guards []*peek.Guard
	var shape *catalog.Shape
	_, err = replication.ReadBacklog(ctx, replication.BacklogConfig{
		Conn: config, Publications: []string{"pub"}, Slot: link.Name, From: reading.Subscriber.Origin,
	}, replication.Visitor{
		Change: func(change catalog.Change) error {
			if shape == nil {
				shape, guards = change.Shape, all.For(sub, change.Shape)
			}
			for _, g := range guards {
				g.Add(1, change)
			}
			return nil
		},
		Commit: func(commit replication.Commit) error {
			for _, g := range guards {
				found, err := g.Flush(ctx, conn)
				if errs = errors.Join(errs, err); found != nil {
					conflicts = append(conflicts, commit.LSN)
				}
			}
			return nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return conflicts, errs
}
