package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/store"
	"github.com/schemalag/schemalag/internal/web/webtest"
)

// scraper is a client of a daemon that has TLS and basic auth.
type scraper struct {
	t             *testing.T
	client        *http.Client
	url, password string
}

func (d *daemon) scraper(keys webtest.Keys) scraper {
	d.t.Helper()
	d.logs("msg=listening")
	address := regexp.MustCompile(`msg=listening address=(\S+) tls=true auth=true`).FindStringSubmatch(d.log.String())[1]
	return scraper{d.t, keys.Client, "https://" + address, webtest.Password}
}

func (s scraper) get(path string) (int, string) {
	s.t.Helper()
	r, _ := http.NewRequestWithContext(s.t.Context(), http.MethodGet, s.url+path, nil)
	r.SetBasicAuth(webtest.User, s.password)
	response, err := s.client.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(body)
}

// shows waits until a route answers with a match of each pattern.
func (s scraper) shows(path string, patterns ...string) (body string) {
	s.t.Helper()
	for _, pattern := range patterns {
		pgtest.Eventually(s.t, path+" to show "+pattern, func() bool {
			var code int
			code, body = s.get(path)
			return code == http.StatusOK && regexp.MustCompile("(?m)"+pattern).MatchString(body)
		})
	}
	return body
}

// agrees waits until a route has the very document that a command prints.
func (s scraper) agrees(path string, u *dba, command string) {
	s.t.Helper()
	clock := regexp.MustCompile(`(?m)^  "time": .*\n`)
	pgtest.Eventually(s.t, path+" to agree with "+command, func() bool {
		_, served := s.get(path)
		difference := cmp.Diff(clock.ReplaceAllString(u.try(words(command+" --format json")...).stdout, ""), clock.ReplaceAllString(served, ""))
		if difference != "" {
			s.t.Log(difference)
		}
		return difference == ""
	})
}

func TestWatchListens(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := newDBA(t).with(slack.webhook())
	keys := webtest.New(t, u.dir)
	u.write("web.yml", keys.TLS+keys.Users)
	configure := func(listen, entries string) {
		u.write("fleet.yaml", fmt.Sprintf("web: {listen: %q, config: web.yml}\nlinks:\n%s", listen, entries))
	}
	ours := entry("shop", link.Pub.DSN("monitor"), link.Sub.DSN("monitor"))
	configure("127.0.0.1:0", ours+entry("away", u.nowhere(), link.Sub.DSN("app")))
	d := u.start("--config", "fleet.yaml")
	s := d.scraper(keys)

	stranger := s
	stranger.password = "guess"
	for _, path := range []string{"/", "/metrics", "/api/v1/check", "/compatibility/"} {
		if code, _ := stranger.get(path); code != http.StatusUnauthorized {
			t.Errorf("%s: a wrong password gets %d", path, code)
		}
	}
	s.shows("/healthz", "ok")
	s.shows("/metrics", `^schemalag_link_verdict{.*"shop",verdict="compatible"} 1`, `^schemalag_streaming{.*} 1`, `tables{.*state="ready"} 2`,
		`^schemalag_link_checked{link="away",pair="away"} 0`, `^schemalag_last_success_timestamp_seconds{pair="shop"}`, `^go_goroutines`)

	link.Pub.Exec(t, addNickname+"INSERT INTO orders VALUES (1, 1, 'private-value')")
	lacks(t, s.shows("/metrics", `^schemalag_findings{impact="halts",.*status="reproduced".*} 1`, `^schemalag_subscription_state{.*state="halted"} 1`,
		`^schemalag_retained_wal_bytes{.*slot="subscription"} [1-9]`, `^schemalag_notifications_sent_total{notifier="slack"} [1-9]`), "nickname")
	lacks(t, s.shows("/api/v1/check?pair=shop", `"exit_code": 2`, "public.orders.nickname"), "private-value")
	s.shows("/", link.Name)
	var list struct{ Incidents []struct{ ID string } }
	if err := json.Unmarshal([]byte(s.shows("/api/v1/incidents?pair=shop", "nickname")), &list); err != nil {
		t.Fatal(err)
	}
	id := list.Incidents[0].ID
	s.shows("/api/v1/history", "nickname")
	s.agrees("/api/v1/history", u, "history")
	s.agrees("/api/v1/incidents?all", u, "incidents list --all")
	s.agrees("/api/v1/incidents/"+id, u, "incidents show "+id)
	lacks(t, s.shows("/api/v1/incidents/"+id, "nickname"), "private-value")

	configure("127.0.0.1:1", ours)
	d.signal(syscall.SIGHUP)
	d.logs("change only with a restart")
	lacks(t, s.shows("/metrics", "^schemalag_pairs_watched 1"), "away")
	s.shows("/readyz", "ok")
	d.stop()
	lacks(t, d.log.String(), webtest.Password, "guess", "$2a$", "level=ERROR")
	stopped := time.Now()

	state, err := store.Open(t.Context(), u.stateDir())
	if err != nil {
		t.Fatal(err)
	}
	defer state.Close()
	if samples, err := state.WALSamples(t.Context(), "shop", link.Name, time.Time{}); len(samples) == 0 {
		t.Errorf("no sample of retained WAL was stored; error %v", err)
	}

	// The lag goes on from before the restart, and ends with the repair.
	configure("127.0.0.1:0", ours)
	s = u.watch("--config", "fleet.yaml").scraper(keys)
	const lagPattern = `schemalag_schema_lag_seconds{.*} (.*)`
	s.shows("/metrics", lagPattern)
	atLeast := time.Since(stopped).Seconds()
	if lag, _ := strconv.ParseFloat(regexp.MustCompile(lagPattern).FindStringSubmatch(s.shows("/metrics", lagPattern))[1], 64); lag < atLeast {
		t.Errorf("the lag is %g s, though it began before the stop, %g s ago", lag, atLeast)
	}
	link.Sub.Exec(t, addNickname)
	s.shows("/metrics", `^schemalag_schema_lag_seconds{.*} 0$`)
}

func TestWatchThatCannotListenTouchesNothing(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	u := newDBA(t)
	u = u.on(u.nowhere(), u.nowhere()+"2")
	address := taken.Addr().String()
	contains(t, u.run(3, "watch", "--listen", address).stderr, "cannot listen on "+address, "in use")
	contains(t, u.run(3, "watch", "--listen", address, "--web-config", "gone.yml").stderr, "web config", "gone.yml")
	// As the port is ours, not even a wrong answer could bind it.
	contains(t, u.run(3, "watch", "--listen", strings.TrimPrefix(address, "127.0.0.1")).stderr, "not a loopback address", "--insecure-listen")
	if _, err := os.Stat(u.stateDir()); err == nil {
		t.Error("a state folder was made")
	}
}
