package rows

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// disk is a SaveFile that shows only what was synced.
type disk struct {
	bytes.Buffer
	synced string
	broken error
}

func (d *disk) Sync() error {
	d.synced = d.String()
	return d.broken
}

func (d *disk) lines() int { return strings.Count(d.synced, "\n") }

func public(table string) catalog.Name { return catalog.Name{Schema: "public", Name: table} }

// opened gives the publisher a role that cannot write.
func opened(t *testing.T, link *pgtest.Link, role string) (diff.Link, both[*pgx.Conn]) {
	t.Helper()
	pub, sub := connect(t, link.Pub, "monitor"), connect(t, link.Sub, role)
	links, _ := diff.Match(diff.Pair{Publisher: pub.snap, Subscriber: sub.snap})
	return links[0], both[*pgx.Conn]{pub.Conn, sub.Conn}
}

func tryMend(t *testing.T, link *pgtest.Link, job Mending) (Mended, error) {
	t.Helper()
	l, conns := opened(t, link, "postgres")
	defer conns[publisher].Close(t.Context())
	defer conns[subscriber].Close(t.Context())
	return Mend(t.Context(), l, conns[publisher], conns[subscriber], job)
}

func mends(t *testing.T, link *pgtest.Link, job Mending, expected Mended) {
	t.Helper()
	if got, err := tryMend(t, link, job); err != nil || got != expected {
		t.Fatalf("%s: got %+v, %v; want %+v", job.Table, got, err, expected)
	}
}

func holds(t *testing.T, db *pgtest.DB, query, expected string) {
	t.Helper()
	if got := db.Value(t, query); got != expected {
		t.Errorf("%s gives\n%.500s\nand not\n%.500s", query, got, expected)
	}
}

// equal judges by the rows' text, and not by the comparison under test.
func equal(t *testing.T, link *pgtest.Link, table, columns string) {
	t.Helper()
	query := fmt.Sprintf(`SELECT count(*), md5(string_agg(r, '' ORDER BY r)) FROM (SELECT ROW(%s)::text COLLATE "C" r FROM %s) s`, columns, table)
	holds(t, link.Sub, query, link.Pub.Value(t, query))
}

// unlike links two databases whose schemas differ. The publisher's script makes the publication.
func unlike(t *testing.T, pubSQL, subSQL string) *pgtest.Link {
	t.Helper()
	pub, sub := pgtest.Publisher(t).NewDB(t), pgtest.Subscriber(t).NewDB(t)
	pub.Exec(t, pubSQL)
	sub.Exec(t, subSQL)
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{})
	link.Settle(t)
	return link
}

const publishAll = ";CREATE PUBLICATION pub FOR ALL TABLES"

func TestMendWritesOnlyWhatIsReplicated(t *testing.T) {
	t.Parallel()
	link := unlike(t, `CREATE TYPE spot AS (x int, y text);
		CREATE TABLE t (zone text, id int, serial int, "A b" numeric(6,2), at spot, tags text[], twice int GENERATED ALWAYS AS (id * 2) STORED, PRIMARY KEY (zone, id));
		INSERT INTO t SELECT 'it''s "' || n % 2, n, n, n / 4.0, (n, 'a,b')::spot, ARRAY['{', NULL] FROM generate_series(1, 6) n`+publishAll,
		`CREATE TYPE spot AS (y text, x bigint); CREATE DOMAIN short AS numeric(8,3);
		CREATE TABLE t (mine text DEFAULT 'new', id bigint, zone varchar(9), serial int GENERATED ALWAYS AS IDENTITY, "A b" short, at spot, tags text[],
			twice int GENERATED ALWAYS AS (id * 2) STORED, PRIMARY KEY (zone, id)) PARTITION BY LIST (zone);
		CREATE TABLE t0 PARTITION OF t FOR VALUES IN ('it''s "0'); CREATE TABLE t1 PARTITION OF t DEFAULT;
		INSERT INTO t OVERRIDING SYSTEM VALUE SELECT 'old', n, 'it''s "' || n % 2, CASE n WHEN 4 THEN 40 ELSE n END, n / 4.0, ('a,b', n)::spot, ARRAY['{', NULL] FROM generate_series(3, 7) n;
		UPDATE t SET at = NULL, "A b" = 0 WHERE id = 5;
		CREATE TABLE child (zone text, id int, FOREIGN KEY (zone, id) REFERENCES t ON DELETE CASCADE); INSERT INTO child SELECT zone, id FROM t;
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''fired''; END';
		CREATE TRIGGER refuse BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION refuse()`)
	var save disk
	mends(t, link, Mending{Table: public("t"), Save: &save}, Mended{Inserted: 2, Updated: 2, Deleted: 1})
	equal(t, link, "t", `zone, id, serial, "A b"::float8, (at).x, (at).y, tags, twice`)
	holds(t, link.Sub, "SELECT string_agg(mine, ' ' ORDER BY id), (SELECT count(*) FROM child) FROM t", "new new old old old old|5")
	if save.lines() != 3 {
		t.Errorf("saved:\n%s", save.synced)
	}
	mends(t, link, Mending{Table: public("t")}, Mended{})
}

func TestMendLosesNothingUnsaved(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY, a text, b text); INSERT INTO t SELECT n, 'a', 'b' FROM generate_series(1, 4) n")
	link.Sub.Exec(t, "UPDATE t SET a = NULL; UPDATE t SET b = 'mine' WHERE id = 1; DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (5)")
	mends(t, link, Mending{Table: public("t"), Columns: []string{"a"}}, Mended{Updated: 3})
	full := errors.New("the disk is full")
	for expected, job := range map[error]Mending{ErrDestructive: {Columns: []string{"b"}}, full: {Save: &disk{broken: full}}} {
		job.Table = public("t")
		if got, err := tryMend(t, link, job); !errors.Is(err, expected) || got != (Mended{}) {
			t.Errorf("got %+v, %v; want %v", got, err, expected)
		}
	}
	holds(t, link.Sub, "SELECT * FROM t ORDER BY id", "1|a|mine\n2|a|b\n3|a|b\n5||")
}

func TestMendHonoursThePublication(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE t (id int PRIMARY KEY, a text, b text);"
	link := unlike(t, schema+"INSERT INTO t SELECT n, 'a', 'b' FROM generate_series(1, 3) n; CREATE PUBLICATION pub FOR TABLE t WITH (publish = insert)",
		schema+"INSERT INTO t VALUES (1, 'first', 'first'), (2, NULL, NULL), (9, 'gone', 'gone')")
	mends(t, link, Mending{Table: public("t"), Save: &disk{}}, Mended{Inserted: 1})
	mends(t, link, Mending{Table: public("t"), Columns: []string{"a"}, Save: &disk{}}, Mended{Updated: 1})
	holds(t, link.Sub, "SELECT * FROM t ORDER BY id", "1|first|first\n2|a|\n3|a|b\n9|gone|gone")
	if link.Pub.Value(t, "SELECT current_setting('server_version_num')::int < 150000") == "t" {
		return // it has neither row filters nor column lists
	}
	link.Pub.Exec(t, "ALTER PUBLICATION pub SET TABLE t (id, a) WHERE (a = 'a' AND id <> 3); ALTER PUBLICATION pub SET (publish = 'insert, update, delete')")
	link.Sub.Exec(t, "DELETE FROM t WHERE id > 1; INSERT INTO t VALUES (7, 'a'), (8, 'outside')")
	mends(t, link, Mending{Table: public("t"), Save: &disk{}}, Mended{Inserted: 1, Updated: 1, Deleted: 1})
	holds(t, link.Sub, "SELECT * FROM t ORDER BY id", "1|a|first\n2|a|\n8|outside|")
}

func TestMendWithoutAKey(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `CREATE TABLE t (a int, b text); ALTER TABLE t REPLICA IDENTITY FULL;
		INSERT INTO t SELECT n % 3, n % 5 FROM generate_series(1, 30) n; INSERT INTO t SELECT 9, 'twin' FROM generate_series(1, 12000);
		CREATE TABLE loose (id int PRIMARY KEY, b text); INSERT INTO loose VALUES (1, 'x'), (2, 'y')`)
	link.Sub.Exec(t, `UPDATE t SET b = NULL; ALTER TABLE t ADD mine text; UPDATE t SET mine = 'kept'; DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE a = 1);
		ALTER TABLE loose DROP CONSTRAINT loose_pkey, ALTER id DROP NOT NULL; INSERT INTO loose VALUES (1, 'z'), (1, 'x'), (NULL, 'z')`)
	mends(t, link, Mending{Table: public("t"), Columns: []string{"b"}}, Mended{Updated: 12029, Inserted: 1})
	equal(t, link, "t", "a, b")
	holds(t, link.Sub, "SELECT count(mine) FROM t", "12029")

	link.Sub.Exec(t, "INSERT INTO t VALUES (9, 'twin'), (NULL, NULL); DELETE FROM t WHERE a = 0 AND b = '0'")
	mends(t, link, Mending{Table: public("t"), Save: &disk{}}, Mended{Inserted: 2, Deleted: 2})
	equal(t, link, "t", "a, b")
	mends(t, link, Mending{Table: public("loose"), Save: &disk{}}, Mended{Deleted: 3})
	equal(t, link, "loose", "id, b")
}

func TestMendExchangesUniqueValues(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE t (id int PRIMARY KEY, seat int UNIQUE);"
	link := unlike(t, schema+"INSERT INTO t SELECT n, n FROM generate_series(1, 60) n"+publishAll,
		schema+"ALTER TABLE t ADD mine int; INSERT INTO t SELECT n, 51 - n, n FROM generate_series(1, 50) n; INSERT INTO t VALUES (99, 60)")
	mends(t, link, Mending{Table: public("t"), Save: &disk{}}, Mended{Inserted: 10, Updated: 50, Deleted: 1})
	equal(t, link, "t", "id, seat")
	holds(t, link.Sub, "SELECT count(*) FROM t WHERE mine = id", "50")
}

func TestMendSaysWhyItCannot(t *testing.T) {
	t.Parallel()
	cases := []struct{ table, sub, says string }{
		{"short", "v varchar(3)", "no room"},
		{"checked", "v text CONSTRAINT plain CHECK (v = '')", "constraint plain"},
		{"alone", "v text CONSTRAINT once UNIQUE", "same values in once"},
		{"demanding", "v text, w int NOT NULL", "column w"},
		{"rounded", "v numeric(9,0)", "changes those of v"},
	}
	var schemas both[string]
	for _, c := range cases {
		schemas[publisher] += fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, v text); INSERT INTO %[1]s VALUES (1, '7777.5'), (2, '7777.5');", c.table)
		schemas[subscriber] += fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, %s);", c.table, c.sub)
	}
	const fine = "CREATE TABLE fine (id int PRIMARY KEY); GRANT ALL ON fine TO app;"
	link := unlike(t, schemas[publisher]+fine+"INSERT INTO fine VALUES (1)"+publishAll, schemas[subscriber]+fine)
	refuses := func(job Mending, role, says string) error {
		t.Helper()
		l, conns := opened(t, link, role)
		got, err := Mend(t.Context(), l, conns[publisher], conns[subscriber], job)
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "7777") || got != (Mended{}) {
			t.Errorf("%s: got %+v, %v; want %q", job.Table, got, err, says)
		}
		return err
	}
	for _, c := range cases {
		_ = refuses(Mending{Table: public(c.table)}, "postgres", c.says)
	}
	_ = refuses(Mending{Table: public("absent")}, "postgres", "not a table that both sides have")
	_ = refuses(Mending{Table: public("fine"), Columns: []string{"No"}}, "postgres", `column "No"`)
	_ = refuses(Mending{Table: public("fine"), From: []byte(`{"version": 2}`)}, "postgres", "position")
	_ = refuses(Mending{Table: public("fine")}, "app", "session_replication_role TO app")
	disable(t, link)
	link.Pub.Exec(t, "INSERT INTO fine VALUES (2)")
	if err := refuses(Mending{Table: public("fine")}, "postgres", "public.fine"); !errors.Is(err, ErrNotCatchingUp) {
		t.Error(err)
	}
}

func disable(t *testing.T, link *pgtest.Link) {
	t.Helper()
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	pgtest.Eventually(t, "the worker's end", func() bool {
		return link.Pub.Value(t, "SELECT active FROM pg_replication_slots WHERE slot_name = '"+link.Name+"'") == "f"
	})
}

func TestMendNeverWritesBackToThePublisher(t *testing.T) {
	t.Parallel()
	const schema = "CREATE TABLE t (id int PRIMARY KEY);"
	link := unlike(t, schema+"INSERT INTO t VALUES (1)"+publishAll, schema+publishAll)
	pgtest.Subscribe(t, link.Sub, link.Pub, pgtest.LinkOptions{})
	if _, err := tryMend(t, link, Mending{Table: public("t")}); err == nil || !strings.Contains(err.Error(), "subscribes to it in turn") {
		t.Error(err)
	}
}
