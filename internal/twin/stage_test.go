package twin_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/twin"
)

const (
	pub = diff.Publisher
	sub = diff.Subscriber
)

const shop = `
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TYPE address AS (street text, number smallint);
CREATE DOMAIN percent AS numeric(4,1) NOT NULL CHECK (VALUE BETWEEN 1 AND 100);
CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL, card text);
CREATE TABLE "Odd; table" (
	id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer int NOT NULL REFERENCES customers, share percent,
	state text NOT NULL CHECK (state IN ('new', 'paid')), low int NOT NULL, high int NOT NULL CHECK (high < low),
	twice int GENERATED ALWAYS AS (low * 2) STORED, m mood NOT NULL, a address NOT NULL, tags varchar(2)[] NOT NULL,
	stay tstzrange NOT NULL, days datemultirange NOT NULL, u uuid NOT NULL UNIQUE, j jsonb NOT NULL, b bytea NOT NULL, bits bit(3) NOT NULL,
	net cidr NOT NULL, mac macaddr NOT NULL, cash money NOT NULL, span interval NOT NULL, spot point NOT NULL, tiny numeric(2,2) NOT NULL UNIQUE);
CREATE TABLE events (id bigint, day date, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM ('2020-01-01') TO ('2020-02-01') PARTITION BY HASH (id);
CREATE TABLE events_old_0 PARTITION OF events_old FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE events_old_1 PARTITION OF events_old FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE events_rest PARTITION OF events DEFAULT;
CREATE TABLE keyless (note text);
CREATE TABLE hopeless (id int PRIMARY KEY CHECK (false));
ALTER TABLE keyless OWNER TO app;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO applier;`

func name(table string) catalog.Name { return catalog.Name{Schema: "public", Name: table} }

func table(text string) *catalog.Table { return &catalog.Table{Name: name(text)} }

func TestStage(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, `INSERT INTO customers (name, card) SELECT 'secret' || n, CASE n WHEN 2 THEN repeat('x', 100000) END FROM generate_series(1, 9) n;
		ALTER DATABASE `+link.Pub.Name+` SET timezone = 'Asia/Tokyo'`)
	link.Sub.Exec(t, "CREATE TABLE own (id int); INSERT INTO own VALUES (7); CREATE TABLE own_empty (id int)")
	built := build(t, draw(t, link, 4), twin.Options{})
	if len(built.Doubts()) > 0 {
		t.Errorf("doubts: %v", built.Doubts())
	}

	s := deal(t, built, twin.Rows{})
	t.Run("rows", func(t *testing.T) {
		for _, side := range []diff.Side{pub, sub} {
			s.expect(t, side, "SELECT string_agg(name, ' ' ORDER BY id) FROM customers", "secret1 secret3 secret4")
			s.expect(t, side, `SELECT count(*) FROM "Odd; table" t WHERE t IS NOT NULL`, "3")
			s.expect(t, side, "SELECT count(DISTINCT tableoid), count(*) FROM events", "3|9")
		}
		s.expect(t, sub, "SELECT id, (SELECT count(*) FROM own_empty) FROM own", "7|3")
		s.expect(t, pub, "SELECT current_database(), current_setting('timezone'), nextval('customers_id_seq')", link.Pub.Name+"|Asia/Tokyo|5")
		if barren := s.Barren(); s.MadeUp(name("customers")) || !s.MadeUp(name("events")) || len(barren) != 1 || barren[0] != name("hopeless") {
			t.Errorf("the wrong tables count as made up, or as barren: %v", barren)
		}
	})
	t.Run("writes", func(t *testing.T) {
		all := catalog.Operations{Insert: true, Update: true, Delete: true}
		for name, want := range map[string]int{"customers": 4, "Odd; table": 4, "events": 12, "keyless": 2, "hopeless": 0, "gone": 0} {
			written, err := s.Write(t.Context(), table(name), all)
			if must(t, err); written.Rows != want || strings.Contains(written.Refused, "replica identity") != (name == "keyless") {
				t.Errorf("Write(%s) = %+v, want %d rows", name, written, want)
			}
		}
		s.settle(t, "")
		const query = `SELECT md5(string_agg(c::text, '' ORDER BY id)), (SELECT count(*) FROM events) FROM customers c`
		s.expect(t, sub, query, s.value(t, pub, query))
	})
	t.Run("a halt and its repair", func(t *testing.T) {
		s.run(t, pub, "ALTER TABLE customers ADD nickname text NOT NULL DEFAULT ''")
		s.settle(t, "")
		_, err := s.Write(t.Context(), table("customers"), catalog.Operations{Insert: true})
		must(t, err)
		s.settle(t, `is missing replicated column: "nickname"`)
		s.run(t, sub, "ALTER TABLE customers ADD nickname text")
		s.settle(t, "")
		s.expect(t, sub, "SELECT count(*) FROM customers WHERE nickname <> ''", "1")
	})
	t.Run("failures", func(t *testing.T) {
		f := s.refused(t, pub, "BEGIN;\nCREATE TABLE undone ();\nSELECT 1,\n  nothing;\nCOMMIT;")
		if f.Line != 4 || f.Statement.Line != 3 || f.NeedsSuperuser || f.Error() != `change.sql:4: column "nothing" does not exist` {
			t.Errorf("got %v at line %d", f, f.Statement.Line)
		}
		s.expect(t, pub, "SELECT to_regclass('undone')", "")
		err := s.try(t, pub, "CREATE EXTENSION no_such_thing")
		if lack, ok := errors.AsType[*twin.Unbuildable](err); !ok || !strings.Contains(lack.Remedy, "Install no_such_thing") {
			t.Errorf("a missing extension gives %v", err)
		}
	})
	t.Run("errors keep sampled values to themselves", func(t *testing.T) {
		for _, sql := range []string{
			"ALTER TABLE customers ALTER name TYPE int USING upper(name)::int", "SELECT name::json FROM customers", "SELECT name::regclass FROM customers",
			"UPDATE customers SET name = NULL, card = name", "DO $$ BEGIN RAISE '%', (SELECT min(name) FROM customers); END $$",
		} {
			f := s.refused(t, pub, sql)
			if all := strings.ToLower(f.Err.Message + f.Err.Detail + f.Err.Hint + f.Err.Where); strings.Contains(all, "secret") {
				t.Errorf("%s: %s", sql, all)
			}
		}
		s.run(t, sub, "ALTER TABLE customers ALTER card TYPE int USING NULL")
		s.run(t, pub, "UPDATE customers SET card = name")
		s.settle(t, "invalid input syntax for type integer: …")
	})

	s = deal(t, built, twin.Rows{NoSample: func(catalog.Name) bool { return true }, Quiet: []catalog.Name{name("events")}})
	t.Run("a new stage", func(t *testing.T) {
		s.expect(t, sub, "SELECT count(*), count(*) FILTER (WHERE name LIKE 'secret%'), (SELECT count(*) FROM events) FROM customers", "3|0|9")
		s.settle(t, "")
	})
	t.Run("what a superuser would do in production", func(t *testing.T) {
		const both = `BEGIN; CREATE EXTENSION pg_buffercache; CREATE ROLE billing; CREATE TABLE bills (id int PRIMARY KEY); CREATE TABLE fresh (id int PRIMARY KEY);
			ALTER TABLE bills OWNER TO billing; ALTER TABLE bills ADD sum int; GRANT billing TO app; ALTER TABLE customers DISABLE TRIGGER ALL;
			SET LOCAL session_replication_role = replica; COMMIT; ALTER ROLE app BYPASSRLS; DROP EXTENSION pg_buffercache;`
		s.run(t, sub, both+"CREATE TEMP TABLE scratch (id serial); CREATE INDEX CONCURRENTLY ON bills (sum); DROP TABLE scratch; CREATE EXTENSION citext")
		s.run(t, pub, both+"ALTER PUBLICATION pub SET (publish = 'insert'); INSERT INTO bills VALUES (1, 2); CREATE PUBLICATION more FOR ALL TABLES; DROP PUBLICATION more")
		s.run(t, sub, "ALTER SUBSCRIPTION "+link.Name+" REFRESH PUBLICATION")
		s.run(t, pub, "INSERT INTO bills VALUES (2, 3)")
		s.settle(t, "")
		s.expect(t, sub, "SELECT sum(sum) FROM bills", "5")
		s.expect(t, sub, "SELECT relowner::regrole, has_table_privilege('applier', oid, 'SELECT') FROM pg_class WHERE relname = 'fresh'", "postgres|t")
		s.run(t, sub, "ALTER SUBSCRIPTION "+link.Name+" DISABLE")
		s.settle(t, "")
	})

	s = deal(t, built, twin.Rows{NoMadeUp: func(catalog.Name) bool { return true }})
	t.Run("roles are as they were", func(t *testing.T) {
		s.expect(t, pub, "SELECT to_regrole('billing'), rolbypassrls, (SELECT count(*) FROM events) FROM pg_roles WHERE rolname = 'app'", "|f|0")
		s.run(t, pub, "CREATE ROLE billing")
	})
}
