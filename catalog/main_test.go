package catalog_test

import (
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// shop has one of everything that PostgreSQL 14 has.
const shop = `
CREATE EXTENSION citext;
CREATE SCHEMA "Sales Dept";
CREATE TYPE state AS ENUM ('new', 'paid');
CREATE DOMAIN qty AS int NOT NULL DEFAULT 1 CONSTRAINT positive CHECK (VALUE > 0);
CREATE TYPE addr AS (street varchar(40), zips int[]);
CREATE FUNCTION slug(t text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT lower(t)';
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TABLE orders (
	id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
	gone int,
	customer varchar(80) COLLATE "C" NOT NULL DEFAULT 'nobody',
	amount numeric(10,2) CONSTRAINT amount_ok CHECK (amount >= 0),
	cents numeric GENERATED ALWAYS AS (amount * 100) STORED,
	state state, n qty, ship addr, mail citext, during tstzrange, body json,
	CONSTRAINT one_mail UNIQUE (mail) DEFERRABLE,
	CONSTRAINT apart EXCLUDE USING gist (during WITH &&));
ALTER TABLE orders DROP COLUMN gone, ADD CONSTRAINT later CHECK (state <> 'new' OR n < 10) NOT VALID;
CREATE UNIQUE INDEX by_slug ON orders (slug(customer), id) INCLUDE (amount) WHERE amount > 0;
CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();
ALTER TABLE orders ENABLE ALWAYS TRIGGER touch, REPLICA IDENTITY FULL;
COMMENT ON TABLE orders IS 'What was bought';
COMMENT ON COLUMN orders.amount IS 'In euros';
CREATE TABLE "Sales Dept"."Events; --" (order_id bigint REFERENCES orders, day date) PARTITION BY RANGE (day);
CREATE TABLE events_jan PARTITION OF "Sales Dept"."Events; --" FOR VALUES FROM ('2026-01-01') TO ('2026-02-01');
CREATE VIEW recent AS SELECT id FROM orders;
`

func public(name string) catalog.Name { return catalog.Name{Schema: "public", Name: name} }

// read takes a snapshot as a plain LOGIN role.
func read(t *testing.T, db *pgtest.DB) *catalog.Snapshot {
	t.Helper()
	snap, err := catalog.Read(t.Context(), db.Connect(t, "app"))
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func readWhole(t *testing.T, db *pgtest.DB) *catalog.Snapshot {
	t.Helper()
	snap := read(t, db)
	if err := catalog.Deparse(t.Context(), db.Connect(t, "app"), snap.Exprs()); err != nil {
		t.Fatal(err)
	}
	return snap
}

func newDB(t *testing.T, schema string) *pgtest.DB {
	t.Helper()
	db := pgtest.Publisher(t).NewDB(t)
	db.Exec(t, schema)
	return db
}
