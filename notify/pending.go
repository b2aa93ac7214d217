package notify

import "errors"

// NewSlackWebhook returns a notifier for a Slack incoming webhook.
func NewSlackWebhook(url string) (Notifier, error) { return nil, errors.ErrUnsupported }

// NewSlackBot returns a notifier that posts with a bot token. An empty apiURL means Slack's own.
func NewSlackBot(token, channel, apiURL string) (Notifier, error) { return nil, errors.ErrUnsupported }

// NewWebhook returns a notifier that posts JSON.
func NewWebhook(url string) (Notifier, error) { return nil, errors.ErrUnsupported }
