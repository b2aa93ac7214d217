package monitor

import (
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/internal/status"
)

func TestSlackHearsOfAStateThatFails(t *testing.T) {
	defer func(usual time.Duration) { statePatience = usual }(statePatience)
	statePatience = 400 * time.Millisecond
	start := func(t *testing.T, flags config.Overrides) (watching, func(texts ...string)) {
		slack, err := slackmock.Start()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(slack.Close)
		d := watch(t, pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)"), map[string]string{"SCHEMALAG_SLACK_WEBHOOK": slack.WebhookURL()}, flags)
		d.await("a result", func(status.Pair) bool { return true })
		read := 0
		return d, func(texts ...string) {
			t.Helper()
			pgtest.Eventually(t, "a post", func() bool { return len(slack.Posts()) > read })
			post := slack.Posts()[read].Text
			read++
			for _, text := range texts {
				if !strings.Contains(post, text) || strings.Contains(post, "s3cret") || strings.Contains(post, "Lagging") {
					t.Errorf("want %q, got %s", text, post)
				}
			}
		}
	}
	t.Run("a file", func(t *testing.T) {
		d, next := start(t, config.Overrides{StateDir: t.TempDir()})
		_ = d.Store.Close()
		next("cannot record or alert", status.Self(), "database is closed")
	})
	t.Run("a database", func(t *testing.T) {
		state := pgtest.Subscriber(t).NewDB(t, "OWNER app")
		beside := pgtest.Subscriber(t).NewDB(t)
		_, next := start(t, config.Overrides{StateDSN: state.DSN("app") + "&password=s3cret"})
		beside.Exec(t, "ALTER DATABASE "+state.Name+" ALLOW_CONNECTIONS false")
		beside.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '"+state.Name+"'")
		// The latest error is either that of an ended connection or that of a refused one.
		next("cannot record or alert", "Cause: the state", "/"+state.Name+": ")
		beside.Exec(t, "ALTER DATABASE "+state.Name+" ALLOW_CONNECTIONS true")
		next("Resolved: ", "can use its state again")
	})
}
