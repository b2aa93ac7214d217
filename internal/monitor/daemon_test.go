package monitor

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestWatchLeavesNoGoroutine(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int)")
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	slack, err := slackmock.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer slack.Close()
	dir := t.TempDir()
	load := func(exclude string) *config.Config {
		env := map[string]string{"SCHEMALAG_SLACK_WEBHOOK": slack.WebhookURL()}
		cfg, err := config.Load("", func(name string) string { return env[name] }, config.Overrides{
			Publisher: link.Pub.DSN("monitor"), Subscriber: link.Sub.DSN("monitor"), StateDir: dir, ProbeInterval: "50ms", Exclude: []string{exclude},
		})
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	cfg, reloads, done := load("first"), make(chan *config.Config), make(chan error, 1)
	go func() { done <- Watch(ctx, cfg, reloads, slog.New(slog.NewTextHandler(t.Output(), nil))) }()

	posted := func(what, object string) func() bool {
		return func() bool {
			return slices.ContainsFunc(slack.Posts(), func(p slackmock.Post) bool { return strings.Contains(p.Text, what) && strings.Contains(p.Text, object) })
		}
	}
	// Each reload changes the pair, which replaces its loop and its stream.
	slot := ""
	for _, name := range []string{"a", "b", "c"} {
		pgtest.Eventually(t, "a new stream", func() bool {
			last := slot
			slot = link.Pub.Value(t, "SELECT max(slot_name) FROM pg_replication_slots WHERE temporary")
			return slot != "" && slot != last
		})
		link.Pub.Exec(t, "ALTER TABLE t ADD COLUMN "+name+" int")
		pgtest.Eventually(t, "the alert", posted("will halt", "t."+name))
		// The oracle gets work, and so does the comparison of rows.
		link.Sub.Exec(t, "ALTER TABLE t ADD COLUMN "+name+" int")
		link.Pub.Exec(t, "INSERT INTO u SELECT count(*) + 1 FROM u; ALTER TABLE u ALTER id TYPE int USING id + 0")
		pgtest.Eventually(t, "the repair", posted("not yet proven", "t."+name))
		reloads <- load(name)
	}
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}

// The comparison cannot end by itself, as it waits for a subscriber that is blocked.
func TestStopInterruptsAComparison(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY)")
	link.Sub.Exec(t, "INSERT INTO t VALUES (1)")
	if _, err := link.Sub.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK other IN SHARE MODE"); err != nil {
		t.Fatal(err)
	}
	link.Pub.Exec(t, "INSERT INTO other VALUES (1)")
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{Publisher: link.Pub.DSN("monitor"), Subscriber: link.Sub.DSN("monitor")})
	if err != nil {
		t.Fatal(err)
	}
	name := catalog.Name{Schema: "public", Name: "t"}
	job := &rowJob{pair: cfg.Pairs[0], link: link.Name, tables: map[catalog.Name]bool{name: true}, budget: time.Hour, done: make(chan struct{})}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go job.run(ctx, make(chan struct{}, 1))
	const ours = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND usename = 'monitor'"
	pgtest.Eventually(t, "the job to connect", func() bool { return link.Pub.Value(t, ours) == "1" && link.Sub.Value(t, ours) == "1" })
	stop()
	if <-job.done; len(job.reports) != 1 || job.reports[0].Unchecked == "" || job.reports[0].Whole {
		t.Errorf("got %+v", job.reports)
	}
	pgtest.Eventually(t, "its connections to close", func() bool { return link.Pub.Value(t, ours) == "0" && link.Sub.Value(t, ours) == "0" })
}

func TestPanicIsAnOpenFinding(t *testing.T) {
	link := pgtest.NewLink(t, "")
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{Publisher: link.Pub.DSN("app"), Subscriber: link.Sub.DSN("app")})
	if err != nil {
		t.Fatal(err)
	}
	c := newChecker(cfg.Pairs[0], nil)
	judging := c.judge(t.Context()) // with no snapshots
	c.each(func(s *server) error { return s.deparse(t.Context(), nil) })
	for _, out := range []Outcome{judging, c.failure()} {
		if all := out.All(); diff.Verdict(all) != diff.Open || !strings.Contains(all[0].Message, "internal error in ") {
			t.Errorf("got %+v", all)
		}
	}
}
