package monitor

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestWatchLeavesNoGoroutine(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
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
			Publisher: link.Pub.DSN("monitor"), Subscriber: link.Sub.DSN("app"), StateDir: dir, ProbeInterval: "50ms", Exclude: []string{exclude},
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

	// Each reload changes the pair, which replaces its loop and its stream.
	slot := ""
	for i, name := range []string{"a", "b", "c"} {
		pgtest.Eventually(t, "a new stream", func() bool {
			last := slot
			slot = link.Pub.Value(t, "SELECT max(slot_name) FROM pg_replication_slots WHERE temporary")
			return slot != "" && slot != last
		})
		link.Pub.Exec(t, "ALTER TABLE t ADD COLUMN "+name+" int")
		pgtest.Eventually(t, "the alert", func() bool { return len(slack.Posts()) > i })
		reloads <- load(name)
	}
	stop()
	if err := <-done; err != nil {
		t.Fatal(err)
	}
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
