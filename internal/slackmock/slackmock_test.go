package slackmock_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/slackmock"
)

func start(t *testing.T) *slackmock.Server {
	t.Helper()
	s, err := slackmock.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// post returns the status, Retry-After and body of the answer.
func post(t *testing.T, url, token, body string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	answer, _ := io.ReadAll(resp.Body)
	return strings.Join(strings.Fields(fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("Retry-After"), " ", string(answer))), " ")
}

func TestAnswers(t *testing.T) {
	s := start(t)
	hook, send, edit := s.WebhookURL(), s.APIURL()+"chat.postMessage", s.APIURL()+"chat.update"
	section := func(n int) string {
		return `{"blocks":[{"type":"section","text":{"type":"mrkdwn","text":"` + strings.Repeat("é", n) + `"}}]}`
	}
	refused := func(code string) string { return `200 {"ok":false,"error":"` + code + `"}` }
	const accepted = `200 {"ok":true,"channel":"C0ALERTS01","ts":"1700000000.000002"}`
	for _, c := range []struct{ url, token, body, want string }{
		{hook, "", section(3000), "200 ok"},
		{hook, "", section(3001), "400 invalid_blocks"},
		{hook, "", section(0), "400 invalid_blocks"},
		{hook, "", `{"blocks":[` + strings.Repeat(`{"type":"divider"},`, 50) + `{"type":"divider"}]}`, "400 invalid_blocks"},
		{hook, "", `{}`, "400 no_text"},
		{hook, "", `{`, "400 invalid_payload"},
		{hook + "x", "", `{"text":"a"}`, "404 no_service"},
		{send, "", `{"channel":"#alerts","text":"a"}`, refused("not_authed")},
		{send, "xoxb-wrong", `{"channel":"#alerts","text":"a"}`, refused("invalid_auth")},
		{send, s.Token(), `{"channel":"#other","text":"a"}`, refused("channel_not_found")},
		{send, s.Token(), `{"channel":"#alerts","text":"a","thread_ts":"1.2"}`, refused("thread_not_found")},
		{send, s.Token(), `{"channel":"#alerts","text":"a"}`, accepted},
		{edit, s.Token(), `{"channel":"#alerts","text":"b","ts":"1700000000.000002"}`, refused("channel_not_found")},
		{edit, s.Token(), `{"channel":"C0ALERTS01","text":"b","ts":"1.2"}`, refused("message_not_found")},
		{edit, s.Token(), `{"channel":"C0ALERTS01","text":"b","ts":"1700000000.000002"}`, accepted},
	} {
		if got := post(t, c.url, c.token, c.body); got != c.want {
			t.Errorf("%.70s: got %s, want %s", c.body, got, c.want)
		}
	}
	if got := len(s.Posts()); got != 3 {
		t.Errorf("%d posts were recorded, want 3", got)
	}
}

func TestFaultsAndWaiting(t *testing.T) {
	s := start(t)
	send := func(want string) {
		t.Helper()
		if got := post(t, s.WebhookURL(), "", "{\"text\":\"*a* `b*c*` &lt;d&gt;\"}"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	waited := make(chan slackmock.Post, 1)
	go func() {
		p, _ := s.Next(t.Context())
		waited <- p
	}()
	s.SetDown(true)
	send("503 service_unavailable")
	s.SetDown(false)
	s.RateLimit(1, 3*time.Second)
	send("429 3 rate_limited")
	send("200 ok")
	if p := <-waited; p.Text != "a b*c* <d>" || s.Requests() != 3 {
		t.Errorf("got %+v after %d requests", p, s.Requests())
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Next(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Next with nothing new: %v", err)
	}
}
