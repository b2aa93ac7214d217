package catalog_test

import (
	"strings"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestProbe(t *testing.T) {
	t.Parallel()
	// Roles belong to the whole server, so no other test may share it.
	db := pgtest.Start(t, nil).NewDB(t)
	db.Exec(t, shop+"CREATE TABLE plain (id int PRIMARY KEY); CREATE PUBLICATION pub FOR TABLE plain;")
	conn, other := db.Connect(t, "app"), db.Connect(t, "postgres")
	mark, err := catalog.Probe(t.Context(), conn, catalog.Mark{})
	if err != nil || !mark.Differs(catalog.Mark{}) {
		t.Fatal(mark, err)
	}
	for _, step := range []struct {
		sql     string
		changes bool
	}{
		{"SELECT 1", false},
		{"INSERT INTO plain VALUES (1)", false},
		{"TRUNCATE plain", false},
		{"VACUUM (ANALYZE, FREEZE) plain", false},
		{"CREATE TEMP TABLE scratch (id serial PRIMARY KEY CHECK (id > 0), note text)", false},
		{"ALTER TABLE plain ADD COLUMN note varchar(5)", true},
		{"ALTER TABLE plain ALTER note TYPE varchar(6)", true},
		{"ALTER TABLE plain ALTER note SET NOT NULL", true},
		{"ALTER TABLE plain ALTER note SET DEFAULT 'x'", true},
		{"ALTER TABLE plain RENAME note TO memo", true},
		{"ALTER TABLE plain ADD CHECK (id > 0)", true},
		{"ALTER TABLE plain REPLICA IDENTITY NOTHING", true},
		{"ALTER TABLE plain RENAME TO simple", true},
		{"CREATE UNIQUE INDEX ON simple (memo)", true},
		{"ALTER INDEX by_slug RENAME TO slugs", true},
		{"ALTER TYPE state ADD VALUE 'sent'", true},
		{"ALTER TYPE state RENAME VALUE 'sent' TO 'shipped'", true},
		{"ALTER DOMAIN qty DROP NOT NULL", true},
		{"ALTER TABLE orders DISABLE TRIGGER touch", true},
		{"CREATE OR REPLACE FUNCTION slug(t text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT upper(t)'", true},
		{"CREATE TEMP VIEW glance AS SELECT memo FROM simple", false},
		{"DROP VIEW glance", false},
		{"CREATE MATERIALIZED VIEW kept AS SELECT id FROM orders", true},
		{"CREATE OR REPLACE VIEW recent AS SELECT id FROM orders WHERE amount > 0", true},
		{"DROP VIEW recent", true},
		{"CREATE FUNCTION total() RETURNS numeric LANGUAGE sql AS 'SELECT sum(amount) FROM orders'", true},
		{"DROP FUNCTION total", true},
		{"COMMENT ON TABLE simple IS 'x'", true},
		{"GRANT SELECT ON simple TO app", true},
		{"ALTER ROLE applier SUPERUSER", true},
		{"ALTER PUBLICATION pub ADD TABLE orders", true},
		{"ALTER PUBLICATION pub SET (publish = 'insert')", true},
		{"SELECT pg_create_logical_replication_slot('s', 'pgoutput')", true},
		{"SELECT pg_drop_replication_slot('s')", true},
		{"DROP TABLE simple", true},
	} {
		if _, err := other.Exec(t.Context(), step.sql); err != nil {
			t.Fatal(step.sql, err)
		}
		next, err := catalog.Probe(t.Context(), conn, mark)
		if err != nil || next.Differs(mark) != step.changes {
			t.Errorf("after %s: differs = %t, %v", step.sql, next.Differs(mark), err)
		}
		mark = next
	}
}

func TestFollow(t *testing.T) {
	t.Parallel()
	db := quietDB(t)
	db.Exec(t, shop+"CREATE TABLE plain (id int)")
	conn := db.Connect(t, "app")
	follow := func(last catalog.Mark, previous *catalog.Snapshot) (catalog.Mark, *catalog.Snapshot) {
		t.Helper()
		mark, snap, err := catalog.Follow(t.Context(), conn, last, previous)
		if err != nil || mark.Took() == 0 {
			t.Fatal(mark, err)
		}
		return mark, snap
	}
	first, none := follow(catalog.Mark{}, nil)
	want(t, "a snapshot from nothing", none != nil, false)
	snap := read(t, db)

	db.Exec(t, "INSERT INTO plain VALUES (1)")
	mark, none := follow(first, snap)
	want(t, "a change or a snapshot after a write", mark.Differs(first) || none != nil, false)

	db.Exec(t, "ALTER TABLE plain ADD note text")
	locker := db.Connect(t, "postgres")
	if _, err := locker.Exec(t.Context(), "BEGIN; LOCK pg_partitioned_table"); err != nil {
		t.Fatal(err)
	}
	mark, none = follow(first, snap)
	want(t, "a change and no snapshot while reading fails", mark.Differs(first) && none == nil, true)
	if _, err := locker.Exec(t.Context(), "ROLLBACK"); err != nil {
		t.Fatal(err)
	}

	mark, next := follow(first, snap)
	want(t, "read anew", strings.Join(readAnew(next, snap), ", "), "plain")
	want(t, "the snapshot has a position", next.LSN > snap.LSN, true)

	db.Exec(t, `ALTER SCHEMA "Sales Dept" RENAME TO accounts`)
	last, none := follow(mark, next)
	want(t, "a change and no snapshot where all must be read", last.Differs(mark) && none == nil, true)
}

func TestGlance(t *testing.T) {
	t.Parallel()
	db := quietDB(t)
	db.Exec(t, "CREATE TABLE plain (id int)")
	conn, writer := db.Connect(t, "app"), db.Connect(t, "postgres")
	// Sessions report their counts as they end.
	pgtest.Eventually(t, "the other sessions have ended", func() bool {
		var others int
		err := writer.QueryRow(t.Context(), "SELECT count(*) - 2 FROM pg_stat_activity WHERE backend_type = 'client backend'").Scan(&others)
		return err == nil && others == 0
	})
	written := catalog.Written
	if db.Server.Major < 15 {
		written = catalog.Stirred
	}
	for _, step := range []struct {
		sql  string
		sign catalog.Sign
	}{
		{"SELECT 1", catalog.Still},
		{"INSERT INTO plain VALUES (1)", written},
		{"ALTER TABLE plain RENAME id TO key", catalog.Stirred},
		{"ALTER ROLE applier SUPERUSER", catalog.Stirred},
		{"SELECT pg_create_logical_replication_slot('s', 'pgoutput')", catalog.Stirred},
	} {
		mark, err := catalog.Probe(t.Context(), conn, catalog.Mark{})
		if err != nil {
			t.Fatal(err)
		}
		if db.Server.Major >= 15 {
			step.sql += "; SELECT pg_stat_force_next_flush()"
		}
		if _, err := writer.Exec(t.Context(), step.sql); err != nil {
			t.Fatal(err)
		}
		if sign, err := catalog.Glance(t.Context(), conn, mark); err != nil || sign != step.sign {
			t.Errorf("after %s: sign %d, not %d; %v", step.sql, sign, step.sign, err)
		}
	}
}
