package notify

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/slack-go/slack"
)

// maxText is Slack's limit on one text. It is applied to bytes after escaping,
// which is within the limit however Slack counts characters.
const maxText = 3000

var escaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func escapedLen(s string) int { return len(escaper.Replace(s)) }

// clip shortens s, with an ellipsis, until it has at most limit bytes once it
// is escaped. Cutting before escaping cannot split an entity.
func clip(s string, limit int) string {
	if escapedLen(s) <= limit {
		return s
	}
	size := len("…")
	for i, r := range s {
		if size += escapedLen(string(r)); size > limit {
			return s[:i] + "…"
		}
	}
	return s
}

// printable spells out control characters and changes of writing direction,
// but keeps line breaks and tabs.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// oneLine makes a value of any content fit to stand in a line.
func oneLine(s string, limit int) string {
	return clip(strings.ReplaceAll(printable(strings.TrimSpace(s)), "\n", " "), limit)
}

// style is the mrkdwn that goes on both sides of a span.
type style string

const (
	plain     style = ""
	bold      style = "*"
	code      style = "`"
	codeBlock style = "```"
)

type span struct {
	style style
	text  string
}

// text is the content of one Slack text object.
type text []span

// add appends the parts that are not empty, with the separator before each
// unless it comes first.
func (t text) add(separator string, parts ...span) text {
	for _, part := range parts {
		if part.text == "" {
			continue
		}
		if len(t) > 0 {
			t = append(t, span{plain, separator})
		}
		t = append(t, part)
	}
	return t
}

// markup finds what mrkdwn might take for formatting or an emoji. An
// underscore inside a word is neither, nor are the colons of a time.
var markup = regexp.MustCompile("[*~`]|(^|[^a-zA-Z0-9])_|:[\\w+-]*[a-zA-Z+-][\\w+-]*:|(^|\\D):\\d+:")

// object returns the text for Slack. mrkdwn has no escape for its own marks,
// and the usual trick, invisible characters, would spoil SQL that is copied.
// So a text with such a mark in it gives up its styles and goes as plain text.
func (t text) object() *slack.TextBlockObject {
	var styled, bare strings.Builder
	safe := true
	for _, s := range t {
		escaped := escaper.Replace(s.text)
		styled.WriteString(string(s.style) + escaped + string(s.style))
		bare.WriteString(escaped)
		if s.style == code || s.style == codeBlock {
			safe = safe && !strings.Contains(s.text, "`")
		} else {
			safe = safe && !markup.MatchString(s.text)
		}
	}
	if safe {
		return slack.NewTextBlockObject(slack.MarkdownType, styled.String(), false, true)
	}
	return slack.NewTextBlockObject(slack.PlainTextType, bare.String(), false, false)
}

// size returns the bytes that the text takes with its styles.
func (t text) size() (n int) {
	for _, s := range t {
		n += escapedLen(s.text) + 2*len(s.style)
	}
	return n
}
