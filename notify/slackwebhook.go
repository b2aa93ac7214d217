package notify

import (
	"context"
	"strings"

	"github.com/slack-go/slack"
)

// NewSlackWebhook returns a notifier for a Slack incoming webhook. A webhook
// cannot thread or update, so every message stands alone in its channel.
func NewSlackWebhook(url string) (Notifier, error) {
	d, err := newDestination("Slack webhook", url)
	if err != nil {
		return nil, err
	}
	// A mistyped URL can lead to a web page, with status 200.
	d.check = func(body string) bool {
		body = strings.TrimSpace(body)
		return body == "ok" || body == ""
	}
	return d.notifier(func(ctx context.Context, m Message, _ Thread) (Thread, error) {
		p := layOut(m)
		return "", slack.PostWebhookCustomHTTPContext(ctx, url, d.client(), &slack.WebhookMessage{
			Text: p.Text, Blocks: &p.Blocks, Parse: "none", UnfurlLinks: new(false), UnfurlMedia: new(false),
		})
	}), nil
}
