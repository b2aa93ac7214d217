package monitor

import (
	"context"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/status"
)

func TestBoardGoesOnWithoutTheState(t *testing.T) {
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{
		Publisher: link.Pub.DSN("app"), Subscriber: link.Sub.DSN("app"), StateDir: t.TempDir(), ProbeInterval: "50ms",
	})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	started, done := make(chan Daemon, 1), make(chan error, 1)
	go func() {
		done <- Watch(ctx, cfg, nil, slog.New(slog.NewTextHandler(t.Output(), nil)), func(_ context.Context, d Daemon) error { started <- d; return nil })
	}()
	var d Daemon
	select {
	case d = <-started:
		defer func() { stop(); <-done }()
	case err := <-done:
		stop()
		t.Fatal(err)
	}
	await := func(what string, holds func(status.Pair) bool) (p status.Pair) {
		pgtest.Eventually(t, what, func() bool {
			pairs := d.Board.Pairs()
			if _, err := json.Marshal(pairs); err != nil { // which reads all of it, for the race detector
				t.Fatal(err)
			}
			if len(pairs) == 0 || len(pairs[0].Links) == 0 {
				return false
			}
			p = pairs[0]
			return holds(p)
		})
		return p
	}

	before := await("a clean result", func(p status.Pair) bool {
		return p.Links[0].Health != nil && diff.Verdict(p.Links[0].Findings) == diff.Compatible
	})
	if l := before.Links[0]; l.Name != link.Name || l.From == "" || l.From == l.To || before.CheckedAt.IsZero() || before.Unsaved {
		t.Errorf("got %+v", before)
	}
	_ = d.Store.Close() // from here on every write fails, as on a full disk
	link.Pub.Exec(t, "ALTER TABLE t ADD COLUMN a int")
	after := await("the drift", func(p status.Pair) bool { return diff.Verdict(p.Links[0].Findings) == diff.Halts && p.Unsaved })
	if len(after.Since) != 1 || len(before.Since) != 0 || diff.Verdict(before.Links[0].Findings) != diff.Compatible {
		t.Errorf("got %+v after %+v", after, before)
	}
}
