package notify_test

import (
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/slackmock"
	"github.com/schemalag/schemalag/notify"
)

func addressed(kind notify.Kind, channel string) notify.Message {
	m := message(kind)
	m.Channel = channel
	return m
}

func TestBotKeepsAThreadInTheOwnersChannel(t *testing.T) {
	for asked, want := range map[string]string{slackmock.OwnersChannel: slackmock.OwnersChannel, "#nowhere": slackmock.Channel} {
		mock, bot := startBot(t)
		var thread notify.Thread
		for _, kind := range []notify.Kind{notify.Alert, notify.Reminder, notify.Resolved} {
			thread = must(bot.Send(t.Context(), addressed(kind, asked), thread))
		}
		if got := outline(mock); got != "post, reply 1, update 1, reply 1" {
			t.Errorf("%s: got %s", asked, got)
		}
		for _, post := range mock.Posts() {
			if post.Channel != want {
				t.Errorf("%s: a post went to %s", asked, post.Channel)
			}
		}
		if first := mock.Posts()[0].Text; strings.Contains(first, "Not delivered to "+asked) != (asked != want) {
			t.Errorf("%s: got %s", asked, first)
		}
	}
}

func TestWebhooksAreRoutedByChannel(t *testing.T) {
	general, _ := startBot(t)
	owners, _ := startBot(t)
	routed := notify.Routed(must(notify.NewSlackWebhook(general.WebhookURL())), map[string]notify.Notifier{
		"Payments": must(notify.NewSlackWebhook(owners.WebhookURL())),
		"#revoked": must(notify.NewSlackWebhook(owners.WebhookURL() + "x")),
	})
	for _, channel := range []string{"#payments", "", "#other", "#revoked"} {
		must(routed.Send(t.Context(), addressed(notify.Alert, channel), ""))
	}
	if posts := general.Posts(); len(owners.Posts()) != 1 || len(posts) != 3 || !strings.Contains(posts[2].Text, "Not delivered to #revoked") {
		t.Errorf("the owners got %d, and the rest %v", len(owners.Posts()), posts)
	}
	owners.SetDown(true)
	if _, err := routed.Send(t.Context(), addressed(notify.Alert, "#payments"), ""); err == nil || len(general.Posts()) != 3 {
		t.Errorf("a passing failure must be tried again in the same channel, got %v", err)
	}
}
