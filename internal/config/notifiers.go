package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/notify"
)

func (l *loader) notifiers(file, env layer) map[string]notify.Notifier {
	notifiers := map[string]notify.Notifier{}
	if slack := l.slack(file, env); slack != nil {
		notifiers["slack"] = l.routed(slack, file.slackRoutes)
	}
	if url := last(file.webhook, env.webhook); url.isSet() {
		webhook, err := notify.NewWebhook(l.reveal(url))
		l.fail(url.origin(), err)
		notifiers["webhook"] = webhook
	} else if file.webhookOrigin != "" {
		l.fail(file.webhookOrigin, errors.New("nothing would be sent; set url, url_file or SCHEMALAG_WEBHOOK"))
	}
	if alertmanager := l.alertmanager(file, env); alertmanager != nil {
		notifiers["alertmanager"] = alertmanager
	}
	return notifiers
}

// alertmanager takes a list, or a variable or a file with white space between the URLs.
func (l *loader) alertmanager(file, env layer) notify.Notifier {
	for _, url := range file.alertmanagers {
		file.alertmanager.value = setting{text: file.alertmanager.value.text + " " + url.text, origin: url.origin}
	}
	urls := last(file.alertmanager, env.alertmanager)
	if !urls.isSet() {
		if file.alertmanagerOrigin != "" {
			l.fail(file.alertmanagerOrigin, errors.New("nothing would be sent; set url, url_file or SCHEMALAG_ALERTMANAGER"))
		}
		return nil
	}
	n, err := notify.NewAlertmanager(strings.Fields(l.reveal(urls))...)
	l.fail(urls.origin(), err)
	return n
}

// slack lets a webhook or a token in the environment replace either in the file.
func (l *loader) slack(file, env layer) notify.Notifier {
	source := file
	if env.slackWebhook.isSet() || env.slackToken.isSet() {
		source = env
	}
	webhook, token, channel := source.slackWebhook, source.slackToken, last(file.slackChannel, env.slackChannel)
	switch {
	case webhook.isSet() && token.isSet():
		l.fail(token.origin(), fmt.Errorf("give this or %s, not both", webhook.origin()))
	case webhook.isSet() && source.slackChannel.isSet():
		l.fail(source.slackChannel.origin, errors.New("a Slack webhook always posts to its own channel; a channel goes with a token"))
	case webhook.isSet():
		n, err := notify.NewSlackWebhook(l.reveal(webhook))
		l.fail(webhook.origin(), err)
		return n
	case token.isSet() && !channel.isSet():
		l.fail(token.origin(), errors.New(`a Slack token needs a channel: set SCHEMALAG_SLACK_CHANNEL, or channel: "#name" with its quotes`))
	case token.isSet():
		return l.slackBot(token, channel, file.slackAPI)
	case channel.isSet():
		l.fail(channel.origin, errors.New("a Slack channel needs a token: set SCHEMALAG_SLACK_TOKEN, token or token_file"))
	case file.slackOrigin != "":
		l.fail(file.slackOrigin, errors.New("nothing would be sent; set a webhook, or a token and a channel"))
	}
	return nil
}

// slackBot adds one setting at a time, so that an error names the one at fault.
func (l *loader) slackBot(token secret, channel, api setting) notify.Notifier {
	text := l.reveal(token)
	_, err := notify.NewSlackBot(text, "any", "")
	l.fail(token.origin(), err)
	_, err = notify.NewSlackBot(text, l.public(channel), "")
	l.fail(channel.origin, err)
	n, err := notify.NewSlackBot(text, channel.text, api.text)
	l.fail(api.origin, err)
	return n
}

// route is the incoming webhook of an owner's channel.
type route struct {
	origin  string
	channel setting
	webhook secret
}

func (l *loader) routed(slack notify.Notifier, routes []route) notify.Notifier {
	if len(routes) == 0 {
		return slack
	}
	channels := map[string]notify.Notifier{}
	for _, r := range routes {
		switch name := l.public(r.channel); {
		case name == "" || !r.webhook.isSet():
			l.fail(r.origin, errors.New(`each entry needs a channel ("#name", with its quotes), and a webhook or webhook_file`))
		case channels[name] != nil:
			l.fail(r.channel.origin, fmt.Errorf("%q is listed twice", name))
		default:
			var err error
			channels[name], err = notify.NewSlackWebhook(l.reveal(r.webhook))
			l.fail(r.webhook.origin(), err)
		}
	}
	return notify.Routed(slack, channels)
}
