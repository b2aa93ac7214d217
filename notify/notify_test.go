package notify_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/schemalag/schemalag/notify"
)

const secret = "s3cr3tS3CR3T"

var now = time.Date(2026, 3, 14, 9, 26, 0, 0, time.UTC)

func message(kind notify.Kind) notify.Message {
	m := notify.Sample(now)
	m.ID, m.Kind, m.Hint = "7f3a9c", kind, "schemalag explain missing-column"
	m.Facts = []notify.Fact{{Label: "Retained WAL", Value: "16 MiB"}}
	return m
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// forEach runs a test with each notifier's constructor, given a base URL.
func forEach(t *testing.T, test func(t *testing.T, at func(base string) notify.Notifier)) {
	t.Helper()
	for name, at := range map[string]func(string) notify.Notifier{
		"slack webhook": func(base string) notify.Notifier { return must(notify.NewSlackWebhook(base + "/services/" + secret)) },
		"slack bot":     func(base string) notify.Notifier { return must(notify.NewSlackBot("xoxb-"+secret, "#alerts", base)) },
		"alertmanager":  func(base string) notify.Notifier { return must(notify.NewAlertmanager(base + "/" + secret)) },
		"webhook":       func(base string) notify.Notifier { return must(notify.NewWebhook(base + "/hook?key=" + secret)) },
	} {
		t.Run(name, func(t *testing.T) { test(t, at) })
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// failure sends a message that must fail, and checks what holds for every error.
func failure(ctx context.Context, t *testing.T, n notify.Notifier) *notify.Error {
	t.Helper()
	thread, err := n.Send(ctx, message(notify.Alert), "kept")
	e, ok := errors.AsType[*notify.Error](err)
	if !ok || thread != "kept" {
		t.Fatalf("Send = %q, %v; want the same thread and an *Error", thread, err)
	}
	printed := fmt.Sprintf("%v %+v %#v %v %+v %#v", err, err, err, n, n, n)
	if strings.Contains(printed, secret) || strings.Contains(printed, "127.0.0.1") {
		t.Errorf("a secret shows: %s", printed)
	}
	if strings.ContainsAny(e.Reason, "\n\x1b") || len(e.Reason) > 400 {
		t.Errorf("not one short line: %q", e.Reason)
	}
	return e
}

func TestReplies(t *testing.T) {
	cases := []struct {
		status     int
		retryAfter string
		final      bool
		wait       time.Duration
	}{
		{400, "", true, 0}, {403, "", true, 0}, {404, "", true, 0}, {410, "", true, 0},
		{408, "", false, 0}, {500, "", false, 0}, {503, "7", false, 7 * time.Second},
		{429, "", false, 0}, {429, "soon", false, 0}, {429, "-5", false, 0},
		{429, "30", false, 30 * time.Second},
		{429, "99999999999999999999", false, time.Hour},
		{429, now.Add(90 * time.Second).Format(http.TimeFormat), false, 90 * time.Second},
		{429, now.Add(-time.Minute).Format(http.TimeFormat), false, 0},
	}
	forEach(t, func(t *testing.T, at func(string) notify.Notifier) {
		for _, c := range cases {
			var requests atomic.Int32
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				body, _ := io.ReadAll(r.Body)
				w.Header().Set("Date", now.Format(http.TimeFormat))
				w.Header().Set("Retry-After", c.retryAfter)
				w.WriteHeader(c.status)
				token := body[max(strings.LastIndex(string(body), "token="), 0):]
				_, _ = fmt.Fprintf(w, "the_reason\n\x1b %s %s %s %s", r.Host, r.URL, token, strings.Repeat("é", 500))
			})
			e := failure(t.Context(), t, at(url))
			if e.Final != c.final || e.RetryAfter != c.wait || !strings.Contains(e.Reason, "the_reason") || requests.Load() != 1 {
				t.Errorf("%+v: got %+v after %d requests", c, *e, requests.Load())
			}
		}
	})
}

func TestRedirectsAreRefused(t *testing.T) {
	forEach(t, func(t *testing.T, at func(string) notify.Notifier) {
		target := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
		for _, status := range []int{301, 302, 307} {
			url := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, target, status) })
			if e := failure(t.Context(), t, at(url)); !e.Final || !strings.Contains(e.Reason, "redirect") {
				t.Errorf("%d: got %+v", status, *e)
			}
		}
	})
}

func TestNetworkFailuresMayBeRetried(t *testing.T) {
	forEach(t, func(t *testing.T, at func(string) notify.Notifier) {
		silent := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		})
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		if e := failure(ctx, t, at(silent)); e.Final || !strings.Contains(e.Reason, "no answer in time") {
			t.Errorf("silence: got %+v", *e)
		}

		dropped := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		if e := failure(t.Context(), t, at(dropped)); e.Final {
			t.Errorf("dropped connection: got %+v", *e)
		}

		stopped := httptest.NewServer(nil)
		stopped.Close()
		if e := failure(t.Context(), t, at(stopped.URL)); e.Final || !strings.Contains(e.Reason, "refused") {
			t.Errorf("stopped server: got %+v", *e)
		}
	})
}

func TestAWebPageIsNotSlack(t *testing.T) {
	for _, body := range []string{"<html>Sign in</html>", "{}"} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) })
		for _, n := range []notify.Notifier{must(notify.NewSlackWebhook(url)), must(notify.NewSlackBot(secret, "alerts", url))} {
			if e := failure(t.Context(), t, n); !e.Final {
				t.Errorf("%s: got %+v", body, *e)
			}
		}
	}
}

func TestBadSettingsAreNotEchoed(t *testing.T) {
	for _, url := range []string{secret, "ftp://h/" + secret, "https:///" + secret, "https://h/%zz" + secret, "https://h/a " + secret} {
		_, hookErr := notify.NewWebhook(url)
		_, slackErr := notify.NewSlackWebhook(url)
		_, apiErr := notify.NewSlackBot("xoxb-1", "alerts", url)
		_, tokenErr := notify.NewSlackBot("Bearer "+url, "alerts", "")
		for _, err := range []error{hookErr, slackErr, apiErr, tokenErr} {
			if err == nil || strings.Contains(err.Error(), secret) {
				t.Errorf("%q: got %v", url, err)
			}
		}
	}
}

func TestWebhookSendsWhatIsDocumented(t *testing.T) {
	sample := must(os.ReadFile("testdata/webhook-v1.json"))
	if !strings.Contains(string(must(os.ReadFile("../docs/webhook.md"))), string(sample)) {
		t.Error("docs/webhook.md does not show testdata/webhook-v1.json")
	}
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var got, want map[string]any
		if err := errors.Join(json.NewDecoder(r.Body).Decode(&got), json.Unmarshal(sample, &want)); err != nil {
			t.Error(err)
		}
		if d := cmp.Diff(want, got); d != "" {
			t.Error(d)
		}
		if user, password, _ := r.BasicAuth(); user != "u" || password != secret || r.Header.Get("X-Schemalag-Delivery") != "7f3a9c" {
			t.Errorf("headers: %v", r.Header)
		}
		w.WriteHeader(http.StatusNoContent)
	})
	m := message(notify.Alert)
	m.Now = m.Now.In(time.FixedZone("", 3600))
	n := must(notify.NewWebhook(strings.Replace(url, "//", "//u:"+secret+"@", 1)))
	if _, err := n.Send(t.Context(), m, ""); err != nil {
		t.Fatal(err)
	}
}

func TestMessageSurvivesJSON(t *testing.T) {
	var got notify.Message
	if err := json.Unmarshal(must(json.Marshal(message(notify.Alert))), &got); err != nil {
		t.Fatal(err)
	}
	if d := cmp.Diff(message(notify.Alert), got); d != "" {
		t.Error(d)
	}
}
