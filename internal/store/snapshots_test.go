package store

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/pgtest"
)

func encoded(t *testing.T, file catalog.File) string {
	t.Helper()
	var text bytes.Buffer
	check(t, file.Encode(&text))
	return text.String()
}

func addHistory(ctx context.Context, s *Store, pair string, side diff.Side, snap *catalog.Snapshot) (bool, error) {
	return s.AddHistory(ctx, pair, side, snap, snap.Digest())
}

func TestRealSnapshotsComeBackWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		link := pgtest.NewLink(t, `CREATE TYPE mood AS ENUM ('ok', '<é>');
		CREATE TABLE "Or.ders" (id int PRIMARY KEY CHECK (id > 0), moods mood[] DEFAULT '{}');`)
		link.Settle(t)
		read := func(db *pgtest.DB) *catalog.Snapshot {
			conn := must(pgx.Connect(ctx, db.DSN("monitor")))
			defer conn.Close(ctx)
			return must(catalog.Read(ctx, conn))
		}
		for _, label := range []string{"first", "second"} {
			file := catalog.File{Label: label, Publisher: read(link.Pub), Subscriber: read(link.Sub)}
			before := encoded(t, file)
			check(t, s.SaveLabel(ctx, "shop", file, false))
			equal(t, before, encoded(t, file))
			equal(t, before, encoded(t, must(s.LoadLabel(ctx, must(s.FindLabel(ctx, label, Pair{}))))))
		}

		// Writes and upkeep change no schema, and a second pair shares what is stored.
		link.Pub.Exec(t, `INSERT INTO "Or.ders" SELECT generate_series(1, 100); VACUUM (FULL, ANALYZE) "Or.ders"; CREATE TEMP TABLE scratch ()`)
		link.Settle(t)
		equal(t, false, must(addHistory(ctx, s, "shop", diff.Publisher, read(link.Pub))))
		equal(t, false, must(addHistory(ctx, s, "shop", diff.Subscriber, read(link.Sub))))
		equal(t, true, must(addHistory(ctx, s, "reports", diff.Publisher, read(link.Pub))))
		equal(t, true, must(addHistory(ctx, s, "chain", diff.Publisher, read(link.Sub))))
		equal(t, 2, rowsIn(t, s, "catalogs"))
	})
}

func TestHistoryKeepsChangesOnly(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		if _, err := s.Latest(ctx, "shop", diff.Publisher); !errors.Is(err, ErrNotFound) {
			t.Errorf("got %v", err)
		}
		var added []bool
		for minute, schema := range []string{"a", "a", "b", "a", "a"} {
			added = append(added, must(addHistory(ctx, s, "shop", diff.Publisher, snapshot("db1", schema, minute+1))))
		}
		equal(t, []bool{true, false, true, true, false}, added)
		equal(t, true, must(addHistory(ctx, s, "shop", diff.Subscriber, snapshot("db2", "a", 2))))
		equal(t, true, must(addHistory(ctx, s, "chain", diff.Publisher, snapshot("db2", "a", 9))))
		equal(t, 3, rowsIn(t, s, "catalogs"))

		want := []*catalog.Snapshot{snapshot("db1", "a", 1), snapshot("db2", "a", 2), snapshot("db1", "b", 3), snapshot("db1", "a", 4)}
		var got []*catalog.Snapshot
		for _, e := range must(s.Entries(ctx, "shop")) {
			got = append(got, must(s.Load(ctx, e.ID)))
		}
		equal(t, want, got)
		db1, db2, last := OriginOf(want[0].Server), OriginOf(want[1].Server), want[3]
		equal(t, Entry{3, "shop", diff.Publisher, "", last.TakenAt, last.LSN, last.Digest(), db1}, must(s.Latest(ctx, "shop", diff.Publisher)))
		equal(t, []Pair{{Name: "chain", Publisher: db2}, {"shop", db1, db2}}, must(s.Pairs(ctx)))

		exec(t, s, "UPDATE catalogs SET file = substr(file, 1, 40)")
		if _, err := s.Load(ctx, 1); err == nil || !strings.Contains(err.Error(), "read snapshot 1 in") {
			t.Errorf("got %v", err)
		}
	})
}

func TestLabelIsOverwrittenOnlyIfAsked(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		load := func() catalog.File { return must(s.LoadLabel(ctx, must(s.FindLabel(ctx, "v1", Pair{Name: "shop"})))) }
		old := catalog.File{Label: "v1", Publisher: snapshot("db1", "a", 1), Subscriber: snapshot("db2", "a", 1)}
		next := catalog.File{Label: "v1", Subscriber: snapshot("db2", "b", 2)}
		check(t, s.SaveLabel(ctx, "shop", old, false))
		if err := s.SaveLabel(ctx, "shop", next, false); !errors.Is(err, ErrLabelExists) {
			t.Errorf("got %v", err)
		}
		mend := refuse(t, s, "snapshots", "side = 'subscriber'")
		if err := s.SaveLabel(ctx, "shop", old, true); err == nil {
			t.Error("no error")
		}
		equal(t, old, load())
		mend()
		check(t, s.SaveLabel(ctx, "shop", next, true))
		equal(t, next, load())
		equal(t, 3, len(must(s.Entries(ctx, "shop"))))
	})
}

func TestBadLabels(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s := openAt(t, place)
		for _, label := range []string{"", " a", "a\nb", "\x1b[2J", "\xff", strings.Repeat("é", maxLabel+1)} {
			err := s.SaveLabel(t.Context(), "shop", catalog.File{Label: label, Publisher: snapshot("db1", "a", 1)}, false)
			if err == nil || !strings.Contains(err.Error(), "printable") {
				t.Errorf("%q: got %v", label, err)
			}
		}
		if err := s.SaveLabel(t.Context(), "shop", catalog.File{Label: "empty"}, false); err == nil {
			t.Error("a label of nothing was saved")
		}
	})
}

func TestFindLabel(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		save := func(pair, label, subscriber string) {
			check(t, s.SaveLabel(ctx, pair, catalog.File{Label: label, Publisher: snapshot("db1", "a", 1), Subscriber: snapshot(subscriber, "a", 1)}, false))
		}
		save("shop", "v1", "db2")
		save("reports", "v1", "db3")
		save("shop", "v2", "db2")
		db1, db3 := Origin{Address: "db1:5432", Database: "shop"}, Origin{Address: "10.0.0.3:6432", Database: "shop", SystemID: "id of db3"}
		for name, c := range map[string]struct {
			label string
			of    Pair
			want  string
			err   error
		}{
			"by name":             {"v1", Pair{Name: "reports"}, "reports", nil},
			"the only one":        {"v2", Pair{}, "shop", nil},
			"by databases":        {"v1", Pair{"flags", db1, db3}, "reports", nil},
			"by one side":         {"v1", Pair{Subscriber: db3}, "reports", nil},
			"two have it":         {"v1", Pair{}, "", ErrAmbiguous},
			"two share the side":  {"v1", Pair{Publisher: db1}, "", ErrAmbiguous},
			"another pair's":      {"v2", Pair{"reports", db1, db3}, "", ErrNotFound},
			"a name and no sides": {"v2", Pair{Name: "reports"}, "", ErrNotFound},
			"unknown":             {"v3", Pair{}, "", ErrNotFound},
		} {
			if label, err := s.FindLabel(ctx, c.label, c.of); label.Pair.Name != c.want || !errors.Is(err, c.err) {
				t.Errorf("%s: got %q, %v", name, label.Pair.Name, err)
			}
		}
	})
}
