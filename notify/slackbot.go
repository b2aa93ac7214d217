package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/slack-go/slack"
)

const threadVersion = 1

var (
	tokenForm   = regexp.MustCompile(`^[\w.-]+$`)
	channelForm = regexp.MustCompile(`^[^\s"'“”‘’,]+$`)
)

// NewSlackBot returns a notifier that posts to a channel, given by name or ID,
// with a bot token that has the chat:write scope. An empty apiURL means
// Slack's own.
//
// The first message about some trouble starts a thread. Reminders reply in it;
// so does a further alert, which shows in the channel too. A repair and the
// ending reply, and put their heading over the first message. The ending returns
// an empty thread.
//
// A message with a Channel goes there, or to the default if Slack refuses that.
func NewSlackBot(token, channel, apiURL string) (Notifier, error) {
	if !tokenForm.MatchString(token) {
		return nil, errors.New("the Slack token should be one word such as xoxb-…, with no spaces or quotes")
	}
	if !channelForm.MatchString(channel) {
		return nil, errors.New("the Slack channel should be one name or ID, such as #alerts or C0123456789")
	}
	apiURL = strings.TrimSuffix(cmp.Or(apiURL, slack.APIURL), "/") + "/"
	d, err := newDestination("Slack API", apiURL, token)
	if err != nil {
		return nil, err
	}
	// slack-go takes any JSON object with no "error" for a success.
	d.check = func(body string) bool {
		var reply slack.SlackResponse
		return json.Unmarshal([]byte(body), &reply) == nil && (reply.Ok || reply.Error != "")
	}
	b := bot{slack.New(token, slack.OptionHTTPClient(d.client()), slack.OptionAPIURL(apiURL)), channel}
	return d.notifier(b.send), nil
}

type bot struct {
	api     *slack.Client
	channel string
}

// conversation is the content of a [Thread].
type conversation struct {
	Version int `json:"version"`
	// Channel is as it was asked for. chat.update takes only ChannelID.
	Channel   string `json:"channel"`
	ChannelID string `json:"channel_id"`
	TS        string `json:"ts"`
	// First is kept because chat.update replaces a message, and reading one
	// back would need another scope.
	First post `json:"first"`
	// Repaired is set while the first message has that heading over it.
	Repaired bool `json:"repaired,omitempty"`
}

func (c conversation) thread() (Thread, error) {
	text, err := json.Marshal(c)
	return Thread(text), err
}

// headedBy returns the first message as it should read after m, if that is a change.
func (c conversation) headedBy(m Message) (first post, changed bool) {
	if m.Kind.Final() || m.Kind == Repaired {
		return c.First.endedBy(m), true
	}
	return c.First, c.Repaired && m.Kind == Alert
}

func (b bot) send(ctx context.Context, m Message, thread Thread) (Thread, error) {
	// A thread that cannot be continued costs the threading, never the message.
	var c conversation
	if json.Unmarshal([]byte(thread), &c) != nil || c.Version != threadVersion || c.Channel != b.channelOf(m) ||
		m.Kind == Digest || m.Kind == Question || m.Kind == Test {
		return b.start(ctx, m)
	}
	if first, changed := c.headedBy(m); changed {
		// The update goes first because it can be repeated unseen, so a retry
		// after half of the work does not reply twice.
		_, _, _, err := b.api.UpdateMessageContext(ctx, c.ChannelID, c.TS, first.options())
		if failure, ok := errors.AsType[*Error](refusal(err)); err != nil && (!ok || !failure.Final) {
			return "", refusal(err)
		}
		c.Repaired = m.Kind == Repaired
		if thread, err = c.thread(); err != nil {
			return "", err
		}
	}
	if m.Kind.Final() {
		thread = ""
	}
	options := []slack.MsgOption{layOut(m).options(), slack.MsgOptionTS(c.TS)}
	if m.Kind == Alert {
		options = append(options, slack.MsgOptionBroadcast())
	}
	_, _, err := b.api.PostMessageContext(ctx, c.ChannelID, options...)
	switch errorCode(err) {
	case "thread_not_found", "message_not_found", "invalid_thread_ts", "cannot_reply_to_message",
		"restricted_action_thread_locked", "restricted_action_non_threadable_channel", "channel_not_found":
		return b.start(ctx, m)
	}
	return thread, refusal(err)
}

func (b bot) channelOf(m Message) string { return cmp.Or(m.Channel, b.channel) }

func (b bot) start(ctx context.Context, m Message) (Thread, error) {
	p, channel := layOut(m), b.channelOf(m)
	channelID, ts, err := b.api.PostMessageContext(ctx, channel, p.options())
	if refused, ok := errors.AsType[*Error](refusal(err)); ok && refused.Final && channel != b.channel {
		p = layOut(m.redirected(errorCode(err)))
		channelID, ts, err = b.api.PostMessageContext(ctx, b.channel, p.options())
	}
	if err != nil || m.Kind.Final() || m.Kind == Test {
		return "", refusal(err)
	}
	return conversation{Version: threadVersion, Channel: channel, ChannelID: channelID, TS: ts, First: p}.thread()
}

func (p post) options() slack.MsgOption {
	return slack.MsgOptionCompose(
		slack.MsgOptionText(p.Text, false), slack.MsgOptionBlocks(p.Blocks.BlockSet...),
		slack.MsgOptionParse(false), slack.MsgOptionDisableMarkdown(),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	)
}

func errorCode(err error) string {
	response, _ := errors.AsType[slack.SlackErrorResponse](err)
	return response.Err
}

// refusal turns an error code of the Web API into an [*Error], and leaves other errors alone.
func refusal(err error) error {
	switch code := errorCode(err); code {
	case "":
		return err
	case "ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable",
		"request_timeout", "team_added_to_org", "org_login_required":
		return &Error{Reason: code}
	case "not_in_channel", "channel_not_found":
		return &Error{Reason: code + "; check the channel, and invite the app to it", Final: true}
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive":
		return &Error{Reason: code + "; check the bot token", Final: true}
	case "missing_scope":
		return &Error{Reason: code + "; the app needs chat:write", Final: true}
	default:
		return &Error{Reason: code, Final: true}
	}
}
