package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// The subscriptions are disabled, so whatever a link is wrongly told of stays with it.
func TestLinksShareAStreamAndHearOnlyTheirOwn(t *testing.T) {
	pub := pgtest.Publisher(t).NewDB(t)
	pub.Exec(t, `CREATE TABLE a (id int PRIMARY KEY CHECK (id > 0)); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE z (id int PRIMARY KEY);
		CREATE PUBLICATION a FOR TABLE a, z; CREATE PUBLICATION b FOR TABLE b, z; CREATE PUBLICATION every FOR ALL TABLES;
		CREATE PUBLICATION inserts FOR TABLE a, z WITH (publish = 'insert'); INSERT INTO a VALUES (1)`)
	dir := t.TempDir()
	text := "state_dir: " + dir + "\nprobe_interval: 100ms\nlinks:\n"
	add := func(name string, tables ...string) *config.Config {
		sub := pgtest.Subscriber(t).NewDB(t)
		for _, table := range tables {
			sub.Exec(t, "CREATE TABLE "+table+" (id int PRIMARY KEY)")
		}
		pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{Publications: name, With: "enabled = false"})
		text += fmt.Sprintf("  - {name: %s, publisher: %q, subscriber: %q}\n", name, pub.DSN("monitor"), sub.DSN("app"))
		path := filepath.Join(dir, "c.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load(path, func(string) string { return "" }, config.Overrides{})
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cfg, reloads, daemons, done := add("a", "a", "z"), make(chan *config.Config), make(chan Daemon, 1), make(chan error, 1)
	go func() {
		done <- Watch(ctx, cfg, reloads, slog.New(slog.NewTextHandler(t.Output(), nil)), func(_ context.Context, d Daemon) error {
			daemons <- d
			return nil
		})
	}()
	d := <-daemons
	awaitStreams := func(links int, walsenders string) {
		pgtest.Eventually(t, fmt.Sprintf("%d links on %s streams", links, walsenders), func() bool {
			streaming := 0
			for _, pair := range d.Board.Pairs() {
				if len(pair.Links) == 1 && pair.Links[0].Streaming {
					streaming++
				}
			}
			return streaming == links && pub.Value(t, "SELECT count(*) FROM pg_replication_slots WHERE temporary AND database = current_database()") == walsenders
		})
	}
	awaitStreams(1, "1")
	add("b", "b", "z")
	reloads <- add("every", "a", "b", "z")
	awaitStreams(3, "1")
	reloads <- add("inserts", "a", "z")
	awaitStreams(4, "2")

	// All are sent z, which comes last.
	pub.Exec(t, `BEGIN; ALTER TABLE a ADD x int; UPDATE a SET x = 1; ALTER TABLE a DROP x; COMMIT;
		BEGIN; ALTER TABLE b ADD x int; INSERT INTO b VALUES (1, 1); ALTER TABLE b DROP x; COMMIT;
		BEGIN; CREATE TABLE gone (id int); INSERT INTO gone VALUES (1); DROP TABLE gone; COMMIT;
		BEGIN; ALTER TABLE z ADD x int; INSERT INTO z VALUES (1, 1); ALTER TABLE z DROP x; COMMIT`)
	for pair, want := range map[string][]string{"a": {"a", "z"}, "b": {"b", "z"}, "every": {"a", "b", "gone", "z"}, "inserts": {"z"}} {
		var got []string
		pgtest.Eventually(t, pair+" to hear of z", func() bool {
			memory, _ := d.Store.Memory(ctx, pair)
			got = nil
			for _, s := range slices.Concat(slices.Collect(maps.Values(memory.Sightings))...) {
				got = append(got, s.Table.Name)
			}
			return slices.Contains(got, "z")
		})
		if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
			t.Errorf("%s was told of %v, want %v", pair, got, want)
		}
	}
	pgtest.Eventually(t, "each link's finding", func() bool {
		for _, pair := range d.Board.Pairs() {
			if !slices.ContainsFunc(pair.Links[0].Findings, func(f diff.Finding) bool { return f.Object.String() == "public.z.x" && f.Status == diff.Reproduced }) {
				return false
			}
		}
		return true
	})

	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	pgtest.Eventually(t, "its slots and sessions to go", func() bool {
		return pub.Value(t, `SELECT count(*) + (SELECT count(*) FROM pg_replication_slots WHERE temporary AND database = current_database())
			FROM pg_stat_activity WHERE datname = current_database() AND usename = 'monitor'`) == "0"
	})
}

func TestAMixedStreamProvesNothingWhilePublicationsChange(t *testing.T) {
	orders := catalog.Name{Schema: "public", Name: "orders"}
	snapshot := func(entry catalog.OID) *catalog.Snapshot {
		return &catalog.Snapshot{Publications: []*catalog.Publication{{
			Name: "p", Operations: catalog.Operations{Insert: true, Update: true, Delete: true, Truncate: true},
			Tables: []catalog.PublishedTable{{Name: orders, OID: entry}},
		}}}
	}
	f, own := &feeds{snap: snapshot(1)}, &tap{publications: []string{"p"}}
	own.survey(f.snap)
	seen := observed{tap: own, revision: own.revision}
	seen.Table, seen.Chosen = orders, true
	if f.snap = snapshot(1); !f.vouches(seen) {
		t.Error("a change to the link's own table does not count")
	}
	if f.snap = snapshot(2); f.vouches(seen) {
		t.Error("a change counts, although its table was out of the publication for a while")
	}
}

func TestCheckReadsAPublisherOfManyPairsOnce(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0))")
	link.Pub.Exec(t, "ALTER TABLE t ADD x int")
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{Publisher: link.Pub.DSN("app"), Subscriber: link.Sub.DSN("app")})
	if err != nil {
		t.Fatal(err)
	}
	outcomes := Check(t.Context(), slices.Repeat(cfg.Pairs, worthSharing), nil)
	for _, out := range outcomes {
		if out.Publisher != outcomes[0].Publisher || diff.Verdict(out.All()) != diff.Halts {
			t.Errorf("snapshot %p beside %p, with %+v", out.Publisher, outcomes[0].Publisher, out.All())
		}
	}
}
