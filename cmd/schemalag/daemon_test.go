package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/slackmock"
)

// longest bounds waits that only a failing test sits out.
const longest = 90 * time.Second

type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// daemon is a running schemalag watch. It is killed at the end of the test.
type daemon struct {
	t    *testing.T
	cmd  *exec.Cmd
	log  transcript
	done chan struct{}
}

// start runs the daemon with a quick probe, unless the flags name another.
func (u *dba) start(flags ...string) *daemon {
	u.t.Helper()
	return u.background(append(words("watch --probe-interval 200ms"), flags...)...)
}

// background runs any command as it does the daemon.
func (u *dba) background(args ...string) *daemon {
	u.t.Helper()
	d := &daemon{t: u.t, cmd: u.command(args...), done: make(chan struct{})}
	d.cmd.Stderr = &d.log
	if err := d.cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	go func() {
		defer close(d.done)
		_ = d.cmd.Wait() // stop looks at the exit code
	}()
	u.t.Cleanup(func() {
		if <-d.done; u.t.Failed() {
			u.t.Log("the daemon's log:\n" + d.log.String())
		}
	})
	return d
}

// watch starts the daemon, and waits for its first check.
func (u *dba) watch(flags ...string) *daemon {
	u.t.Helper()
	d := u.start(flags...)
	d.logs("checked")
	return d
}

func (d *daemon) logs(text string) { d.t.Helper(); d.logsTimes(1, text) }

func (d *daemon) logsTimes(n int, text string) {
	d.t.Helper()
	pgtest.Eventually(d.t, "the daemon to log "+text, func() bool {
		select {
		case <-d.done:
			d.t.Fatalf("the daemon has ended: %s", d.cmd.ProcessState)
		default:
		}
		return d.count(text) >= n
	})
}

func (d *daemon) count(text string) int { return strings.Count(d.log.String(), text) }

func (d *daemon) signal(sig syscall.Signal) {
	d.t.Helper()
	if err := d.cmd.Process.Signal(sig); err != nil {
		d.t.Fatal(err)
	}
}

// end sends a signal and waits. SIGTERM must give a clean stop.
func (d *daemon) end(sig syscall.Signal) {
	d.t.Helper()
	d.signal(sig)
	select {
	case <-d.done:
	case <-time.After(longest):
		d.t.Fatal("the daemon does not stop")
	}
	if sig == syscall.SIGTERM && (!d.cmd.ProcessState.Success() || d.count("msg=stopped") != 1) {
		d.t.Fatalf("the daemon did not stop cleanly: %s", d.cmd.ProcessState)
	}
}

func (d *daemon) stop() { d.t.Helper(); d.end(syscall.SIGTERM) }

type fakeSlack struct {
	*slackmock.Server
	t *testing.T
}

func newSlack(t *testing.T) fakeSlack {
	server, err := slackmock.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return fakeSlack{server, t}
}

func (s fakeSlack) webhook() string { return "SCHEMALAG_SLACK_WEBHOOK=" + s.WebhookURL() }

// The headings of the two posts that follow a repair.
const unproven, verified = "Repaired, not yet proven: ", "Verified: "

// next waits for the next post, which must have these texts. A proof comes at the
// oracle's own pace, so it is passed over unless it is asked for.
func (s fakeSlack) next(texts ...string) slackmock.Post {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), longest)
	defer cancel()
	post, err := s.Next(ctx)
	for err == nil && strings.Contains(post.Text, verified) && !slices.Contains(texts, verified) {
		post, err = s.Next(ctx)
	}
	if err != nil {
		s.t.Fatalf("want %q: %v", texts, err)
	}
	contains(s.t, post.Text, texts...)
	return post
}

// nothingElse shows that no other message is on its way: they arrive in order,
// and the next is about drift that is made only now.
func (s fakeSlack) nothingElse(link *pgtest.Link) {
	s.t.Helper()
	link.Pub.Exec(s.t, "ALTER TABLE customers ADD COLUMN last_word text")
	s.next("will halt", "public.customers.last_word")
}

const hookSecret = "hook-s3cret"

// event is a message as the JSON webhook gets it.
type event struct {
	Version    int
	Kind, Link string
	Since, Now time.Time
	LagSeconds int `json:"lag_seconds"`
	Items      []struct{ ID, Object, Status string }
	Steps      []struct{ Side, SQL string }
}

type fakeHook struct {
	t      *testing.T
	url    string
	events chan event
}

func newHook(t *testing.T) fakeHook {
	events := make(chan event, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var e event
		if err := json.NewDecoder(r.Body).Decode(&e); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		events <- e
	}))
	t.Cleanup(server.Close)
	return fakeHook{t, server.URL + "/" + hookSecret, events}
}

func (h fakeHook) variable() string { return "SCHEMALAG_WEBHOOK=" + h.url }

func (h fakeHook) next(kind string) (e event) {
	h.t.Helper()
	select {
	case e = <-h.events:
	case <-time.After(longest):
	}
	if e.Kind != kind || e.Version != 1 {
		h.t.Fatalf("want an event of kind %s, got %+v", kind, e)
	}
	return e
}
