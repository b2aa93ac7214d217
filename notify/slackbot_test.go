package notify_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/notify"
)

func startBot(t *testing.T) (*slackmock.Server, notify.Notifier) {
	t.Helper()
	mock := must(slackmock.Start())
	t.Cleanup(mock.Close)
	return mock, must(notify.NewSlackBot(mock.Token(), slackmock.Channel, mock.APIURL()))
}

// outline shows each post as its method, what it refers to, and whether the channel sees a reply.
func outline(mock *slackmock.Server) string {
	var lines []string
	for _, p := range mock.Posts() {
		switch {
		case p.Method == slackmock.Update:
			lines = append(lines, "update "+p.TS[16:])
		case p.Broadcast:
			lines = append(lines, "broadcast "+p.ThreadTS[16:])
		case p.ThreadTS != "":
			lines = append(lines, "reply "+p.ThreadTS[16:])
		default:
			lines = append(lines, "post")
		}
	}
	return strings.Join(lines, ", ")
}

func TestOneThreadAnIncident(t *testing.T) {
	mock, bot := startBot(t)
	var thread notify.Thread
	for _, kind := range []notify.Kind{notify.Alert, notify.Reminder, notify.Alert, notify.Resolved, notify.Alert} {
		thread = must(bot.Send(t.Context(), message(kind), thread))
	}
	if got, want := outline(mock), "post, reply 1, broadcast 1, update 1, reply 1, post"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	first, updated := mock.Posts()[0], mock.Posts()[3]
	if !strings.HasPrefix(updated.Text, "✅ Resolved") || !strings.HasSuffix(updated.Text, first.Text) {
		t.Errorf("the update does not keep what was said:\n%s", updated.Text)
	}
	if strings.Contains(string(thread), mock.Token()) {
		t.Error("the thread holds the token")
	}
}

func TestHalfAnEndingRepliesOnce(t *testing.T) {
	for _, method := range []string{"chat.update", "chat.postMessage"} {
		mock, direct := startBot(t)
		thread := must(direct.Send(t.Context(), message(notify.Alert), ""))
		proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(mock.APIURL())))
		var failed atomic.Bool
		bot := must(notify.NewSlackBot(mock.Token(), slackmock.Channel, serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/"+method && !failed.Swap(true) {
				_, _ = fmt.Fprint(w, `{"ok": false, "error": "internal_error"}`)
				return
			}
			proxy.ServeHTTP(w, r)
		})))
		if _, err := bot.Send(t.Context(), message(notify.Resolved), thread); err == nil {
			t.Fatalf("%s failed unnoticed", method)
		}
		must(bot.Send(t.Context(), message(notify.Resolved), thread))
		if got := outline(mock); strings.Count(got, "reply") != 1 || !strings.HasSuffix(got, "update 1, reply 1") {
			t.Errorf("after %s failed once: %s", method, got)
		}
	}
}

func TestALostThreadLosesNoMessage(t *testing.T) {
	stored := string(must(os.ReadFile("testdata/thread-v1.json")))
	for name, thread := range map[string]string{
		"garbled":         "{",
		"deleted":         strings.Replace(stored, "000001", "000009", 1),
		"another channel": strings.Replace(stored, "#alerts", "#old", 1),
		"a later version": strings.Replace(stored, `"version": 1`, `"version": 2`, 1),
	} {
		mock, bot := startBot(t)
		must(bot.Send(t.Context(), message(notify.Alert), ""))
		must(bot.Send(t.Context(), message(notify.Resolved), notify.Thread(thread)))
		if got := outline(mock); got != "post, post" {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestAStoredThreadStillWorks(t *testing.T) {
	mock, bot := startBot(t)
	must(bot.Send(t.Context(), message(notify.Alert), ""))
	must(bot.Send(t.Context(), message(notify.Resolved), notify.Thread(must(os.ReadFile("testdata/thread-v1.json")))))
	if got := mock.Posts()[1].Text; !strings.HasSuffix(got, "What was stored\n\nexample_sub") {
		t.Error(got)
	}
}

func TestRefusalsOfTheWebAPI(t *testing.T) {
	mock, _ := startBot(t)
	for code, n := range map[string]notify.Notifier{
		"invalid_auth":      must(notify.NewSlackBot(secret, slackmock.Channel, mock.APIURL())),
		"channel_not_found": must(notify.NewSlackBot(mock.Token(), "#other", mock.APIURL())),
	} {
		if e := failure(t.Context(), t, n); !e.Final || !strings.Contains(e.Reason, code) {
			t.Errorf("want %s, got %+v", code, *e)
		}
	}
}

func TestBotKeepsTheThreadUntilVerified(t *testing.T) {
	mock, bot := startBot(t)
	var thread notify.Thread
	for _, kind := range []notify.Kind{notify.Alert, notify.Contained, notify.Repaired, notify.Alert, notify.Repaired, notify.Progress, notify.Verified} {
		if thread = must(bot.Send(t.Context(), message(kind), thread)); (thread == "") != (kind == notify.Verified) {
			t.Fatalf("after %s, the thread is %q", kind, thread)
		}
	}
	posts := mock.Posts()
	var headings []string
	for _, post := range posts[1:] {
		if post.Method == slackmock.Update {
			headings = append(headings, strings.Fields(post.Text)[0])
		} else if post.ThreadTS != posts[0].TS {
			t.Errorf("outside the thread: %+v", post)
		}
	}
	if got := strings.Join(headings, " "); got != "🔧 🚨 🔧 ✅" {
		t.Errorf("the first message was headed %s", got)
	}
}
