package rows

import (
	"errors"
	"os"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestSavedRowsKeepTheirFormat(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, `CREATE TABLE "Odd Name" (id int PRIMARY KEY, note text, at timestamptz, raw bytea); INSERT INTO "Odd Name" VALUES (1, 'theirs')`)
	link.Sub.Exec(t, `UPDATE "Odd Name" SET note = 'mine'; INSERT INTO "Odd Name" VALUES (2, E'a "b"\n<c>', '2026-01-02 03:04:05+01', '\x00ff');
		CREATE TABLE child (id int REFERENCES "Odd Name" ON DELETE CASCADE); INSERT INTO child VALUES (2)`)
	sub := connect(t, link.Sub, "postgres")
	if _, err := sub.Exec(t.Context(), "SET datestyle = German; SET timezone = 'Asia/Tokyo'"); err != nil {
		t.Fatal(err)
	}
	table, full := sub.snap.Table(public("Odd Name")), errors.New("the disk is full")
	for expected, save := range map[error]SaveFile{ErrDestructive: nil, full: &disk{broken: full}} {
		if _, err := Remove(t.Context(), sub.Conn, Actor{table: table}, save, "id = $1", 2); !errors.Is(err, expected) {
			t.Errorf("got %v, want %v", err, expected)
		}
	}
	var save disk
	if n, err := Remove(t.Context(), sub.Conn, Actor{table: table}, &save, "id = $1", 2); n != 1 || err != nil {
		t.Fatal(n, err)
	}
	holds(t, link.Sub, `SELECT (SELECT count(*) FROM "Odd Name"), count(*) FROM child`, "1|1")
	mends(t, link, Mending{Table: table.Name, Save: &save}, Mended{Updated: 1})

	tx, err := sub.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if n, err := SaveWhere(t.Context(), tx, table, &save, "true"); n != 1 || err != nil {
		t.Fatal(n, err)
	}
	var zone string
	if err := tx.QueryRow(t.Context(), "SHOW timezone").Scan(&zone); err != nil || zone != "Asia/Tokyo" {
		t.Errorf("the caller's time zone is now %q, %v", zone, err)
	}

	sample, err := os.ReadFile("testdata/saved.v1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`).ReplaceAllString(save.synced, "2026-01-01T00:00:00Z")
	if d := cmp.Diff(string(sample), got); d != "" {
		t.Errorf("(-want +got):\n%s", d)
	}
}
