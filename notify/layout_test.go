package notify_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/notify"
)

var update = flag.Bool("update", false, "rewrite testdata/slack.txt")

func posted(t *testing.T, m notify.Message) slackmock.Post {
	t.Helper()
	mock := must(slackmock.Start())
	defer mock.Close()
	must(must(notify.NewSlackWebhook(mock.WebhookURL())).Send(t.Context(), m, ""))
	return must(mock.Next(t.Context()))
}

func TestHowMessagesRead(t *testing.T) {
	reminder := message(notify.Reminder)
	reminder.Since = now.Add(-250 * time.Minute)
	reminder.Steps = append(reminder.Steps, notify.Step{Side: "then", Note: "Run schemalag verify."})
	resolved := message(notify.Resolved)
	resolved.Headline, resolved.Facts, resolved.Steps, resolved.Hint = "public.orders matches again", nil, nil, ""
	repaired, verified := resolved, resolved
	repaired.Kind, verified.Kind, verified.Rerun = notify.Repaired, notify.Verified, ""
	verified.Headline = "the repair of public.orders holds (row matches)"
	digest := notify.Message{Kind: notify.Digest, Link: "example_sub", Headline: "119 findings at first sight", Since: now, Now: now}
	for i := range 119 {
		item := notify.Item{ID: fmt.Sprint("id", i), Object: fmt.Sprint("public.t", i), Rule: "no-replica-identity",
			Impact: "blocks", Status: "predicted", Consequence: "The publisher will refuse UPDATE and DELETE."}
		if i >= 114 {
			item.Rule = fmt.Sprint("other-rule-", i)
		}
		digest.Items = append(digest.Items, item)
	}
	var all strings.Builder
	for _, m := range []notify.Message{notify.Sample(now), reminder, repaired, verified, resolved, digest} {
		fmt.Fprintf(&all, "==== %s\n%s\n", m.Kind, posted(t, m).Text)
	}
	got := all.String()
	if *update {
		if err := os.WriteFile("testdata/slack.txt", []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if d := cmp.Diff(string(must(os.ReadFile("testdata/slack.txt"))), got); d != "" {
		t.Error(d)
	}
}

func filled(value func() string, entries int) notify.Message {
	m := notify.Message{Kind: notify.Alert, Link: value(), Route: value(), Headline: value(), Rerun: value(), Hint: value()}
	for range entries {
		m.Items = append(m.Items, notify.Item{ID: value(), Object: value(), Rule: value(), Impact: value(), Status: value(), Consequence: value()})
		m.Facts = append(m.Facts, notify.Fact{Label: value(), Value: value()})
		m.Steps = append(m.Steps, notify.Step{Side: value(), SQL: value(), Note: value()})
	}
	return m
}

func TestNamesStayText(t *testing.T) {
	for _, name := range []string{"<!channel>", "<@U1|x>", "a&amp;b", "*x*", "_x_", "~x~", "a`b`c", "```x```", ":fire:", "@here"} {
		post := posted(t, filled(func() string { return name }, 1))
		// The route repeats the link, and the impact is in capitals.
		if got := strings.Count(strings.ToLower(post.Text), strings.ToLower(name)); got != 15 {
			t.Errorf("%q shows %d times, not 15:\n%s", name, got, post.Text)
		}
		checkEscaped(t, post)
	}
	if got := posted(t, filled(func() string { return "a\u202eb\x1b" }, 1)).Text; strings.ContainsAny(got, "\u202e\x1b") {
		t.Errorf("control characters pass: %q", got)
	}
}

var entity = regexp.MustCompile(`&(amp|lt|gt);`)

func checkEscaped(t rapid.TB, post slackmock.Post) {
	type object struct {
		Type, Text string
		Verbatim   bool
	}
	var blocks []struct {
		Text     object
		Elements []object
	}
	if err := json.Unmarshal([]byte(post.Blocks), &blocks); err != nil {
		t.Fatal(err)
	}
	objects := []object{{Text: post.Fallback}}
	for _, b := range blocks {
		objects = append(append(objects, b.Text), b.Elements...)
	}
	for _, o := range objects {
		if strings.ContainsAny(entity.ReplaceAllString(o.Text, ""), "<>&\ufffd") || o.Type == "mrkdwn" && !o.Verbatim {
			t.Errorf("not safe: %+v", o)
		}
	}
}

func TestAnyMessageFits(t *testing.T) {
	if f := flag.Lookup("rapid.seed"); f.Value.String() == "0" {
		_ = f.Value.Set("1")
	}
	mock, bot := startBot(t)
	pieces := rapid.SampledFrom([]string{"", " ", "a", "&", "<é>", "🐘", "`", "*", "\n", "\x00"})
	repeats := rapid.SampledFrom([]int{1, 1, 7, 100, 590, 1400, 3000})
	rapid.Check(t, func(t *rapid.T) {
		m := filled(func() string {
			return strings.Repeat(pieces.Draw(t, "piece"), repeats.Draw(t, "repeat"))
		}, rapid.SampledFrom([]int{0, 1, 5, 12, 60}).Draw(t, "entries"))
		thread, err := bot.Send(t.Context(), m, "")
		if err != nil {
			t.Fatal(err)
		}
		m.Kind = notify.Resolved
		if _, err := bot.Send(t.Context(), m, thread); err != nil {
			t.Fatal(err)
		}
		posts := mock.Posts()
		for _, post := range posts[len(posts)-3:] {
			checkEscaped(t, post)
		}
		if method := posts[len(posts)-2].Method; method != slackmock.Update {
			t.Errorf("the update was refused")
		}
	})
}

func TestSQLIsWholeOrAbsent(t *testing.T) {
	m := message(notify.Alert)
	m.Steps = []notify.Step{{SQL: "DELETE FROM t WHERE id IN (" + strings.Repeat("1,", 2000) + "2);"}}
	for range 30 {
		m.Steps = append(m.Steps, notify.Step{SQL: "SELECT 1;"})
	}
	got := posted(t, m).Text
	if strings.Contains(got, "DELETE") || !strings.Contains(got, "too long") || !strings.Contains(got, "and 21 more steps") {
		t.Error(got)
	}
}
