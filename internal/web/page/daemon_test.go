package page_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/monitor"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/web/page"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// watched is a daemon on a real link, with its page behind a path prefix.
type watched struct {
	*pgtest.Link
	url   string
	slack *slackmock.Server
	// down makes the proxy answer as if the daemon were gone.
	down atomic.Bool
}

func watch(t *testing.T, schema string) *watched {
	const prefix = "/ops/schemalag"
	w := &watched{Link: pgtest.NewLink(t, schema), slack: must(slackmock.Start())}
	t.Cleanup(w.slack.Close)
	mux := http.NewServeMux()
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if w.down.Load() {
			http.Error(rw, "gone", http.StatusBadGateway)
		} else {
			mux.ServeHTTP(rw, r)
		}
	}))
	t.Cleanup(proxy.Close)
	w.url = proxy.URL + prefix
	env := map[string]string{"SCHEMALAG_SLACK_WEBHOOK": w.slack.WebhookURL()}
	cfg := must(config.Load("", func(name string) string { return env[name] }, config.Overrides{
		Publisher: w.Pub.DSN("monitor"), Subscriber: w.Sub.DSN("monitor"), StateDir: t.TempDir(),
		ProbeInterval: "50ms", Listen: "127.0.0.1:0", ExternalURL: w.url,
	}))
	started, stopped := make(chan struct{}), make(chan error)
	go func() {
		stopped <- monitor.Watch(t.Context(), cfg, nil, slog.New(slog.DiscardHandler), func(_ context.Context, d monitor.Daemon) error {
			pairs := func(context.Context) ([]status.Pair, error) { return d.Board.Pairs(), nil }
			mux.Handle(prefix+"/", http.StripPrefix(prefix, page.New(page.Source{Pairs: pairs, Store: d.Store})))
			close(started)
			return nil
		})
	}()
	select {
	case err := <-stopped:
		t.Fatal("the daemon did not start:", err)
	case <-started:
		t.Cleanup(func() { check(t, <-stopped) })
	}
	w.await(t, "/history", "publisher", "subscriber")
	return w
}

func (w *watched) await(t *testing.T, view string, texts ...string) {
	for _, text := range texts {
		pgtest.Eventually(t, text+" in "+view, func() bool { return strings.Contains(fetch(t, w.url+view), text) })
	}
}

// linkInSlack waits for a message with the text, and returns the address that it links to.
func (w *watched) linkInSlack(t *testing.T, text string) string {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		post, err := w.slack.Next(ctx)
		check(t, err)
		var blocks []struct{ Elements []struct{ Text string } }
		check(t, json.Unmarshal([]byte(post.Blocks), &blocks))
		for _, block := range blocks {
			for _, element := range block.Elements {
				if found := regexp.MustCompile(`^<(.*)\|Open in schemalag>$`).FindStringSubmatch(element.Text); found != nil && strings.Contains(post.Text, text) {
					return found[1]
				}
			}
		}
	}
}

func TestAHaltInTheBrowser(t *testing.T) {
	b := openTab(t)
	if *daemonURL != "" {
		b.quiet(func() { b.tour(*daemonURL) })
		return
	}
	table := "public." + ident.Quote(hostile)
	w := watch(t, "CREATE TABLE "+table+" (id int PRIMARY KEY, secret text)")
	w.Pub.Exec(t, "ALTER TABLE "+table+" ADD nickname text; COMMENT ON TABLE "+table+" IS '<script>alert(2)</script>';"+
		"INSERT INTO "+table+" VALUES (1, 'a private value', 'a private value')")
	halted := "is halted on " + table + ".nickname"
	alerted := w.linkInSlack(t, halted)
	w.await(t, "/", halted)
	w.await(t, "/history", "<script>alert(2)</script>")
	repair := "ALTER TABLE " + table + " ADD COLUMN nickname text;"

	b.quiet(func() {
		b.do(chromedp.Navigate(b.tour(w.url)))
		b.expect("location.href", alerted)
		b.expect(`[...document.querySelectorAll(".own")].map(row => row.textContent)`, "≠nicknametext,≠nicknamenot there")
		b.expect(`document.body.textContent.includes("a private value")`, "false")
		if got := b.copied(); got != repair {
			t.Fatalf("copied %q, want %q", got, repair)
		}

		// A refresh shows the repair, and the reader stays at the step that they have copied.
		const place = `document.querySelector("button.copy").getBoundingClientRect().top`
		b.eval(`document.querySelector("#columns").scrollIntoView()`)
		before := b.eval(place)
		w.Sub.Exec(t, repair+"ALTER SUBSCRIPTION "+w.Name+" DISABLE; ALTER SUBSCRIPTION "+w.Name+" ENABLE")
		w.await(t, strings.TrimPrefix(alerted, w.url), "Before the repair")
		b.eval("refresh()")
		b.expect(`document.querySelector(".answer").textContent.includes("Before the repair")`, "true")
		b.expect(`document.activeElement.className`, "copy")
		b.expect("Math.abs("+place+" - "+before+") < 2", "true")
	})

	for _, down := range []bool{true, false} {
		w.down.Store(down)
		b.eval("refresh()")
		if warned := b.eval(`document.querySelector("#outdated").checkVisibility()`) == "true"; warned != down {
			t.Errorf("with the daemon down (%t), the page warns (%t)", down, warned)
		}
	}
}
