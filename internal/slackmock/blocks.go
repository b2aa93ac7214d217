package slackmock

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Block Kit's limits, in blocks, elements and characters.
const (
	maxBlocks   = 50
	maxElements = 10
	maxHeader   = 150
	maxText     = 3000
	maxField    = 2000
)

type block struct {
	Type     string       `json:"type"`
	Text     *textObject  `json:"text"`
	Fields   []textObject `json:"fields"`
	Elements []textObject `json:"elements"`
}

type textObject struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji"`
	Verbatim *bool  `json:"verbatim"`
}

// readable returns a message as a person sees it, or else Slack's error code.
func readable(fallback string, rawBlocks json.RawMessage) (text, refusal string) {
	var blocks []block
	if len(rawBlocks) > 0 && json.Unmarshal(rawBlocks, &blocks) != nil {
		return "", "invalid_blocks_format"
	}
	switch {
	case len(blocks) == 0 && fallback == "":
		return "", "no_text"
	case len(blocks) == 0:
		return textObject{Type: "mrkdwn", Text: fallback}.plain(), ""
	case len(blocks) > maxBlocks:
		return "", "invalid_blocks"
	}
	var paragraphs []string
	for _, b := range blocks {
		if !b.valid() {
			return "", "invalid_blocks"
		}
		if b.Type != "divider" {
			paragraphs = append(paragraphs, b.plain())
		}
	}
	return strings.Join(paragraphs, "\n\n"), ""
}

func (b block) valid() bool {
	switch b.Type {
	case "divider":
		return true
	case "header":
		return b.Text != nil && b.Text.Type == "plain_text" && b.Text.valid(maxHeader)
	case "section":
		if b.Text == nil {
			return len(b.Fields) > 0 && allValid(b.Fields, maxField)
		}
		return b.Text.valid(maxText) && allValid(b.Fields, maxField)
	case "context":
		return len(b.Elements) > 0 && allValid(b.Elements, maxText)
	}
	return false
}

func allValid(texts []textObject, limit int) bool {
	for _, t := range texts {
		if !t.valid(limit) {
			return false
		}
	}
	return len(texts) <= maxElements
}

func (t textObject) valid(limit int) bool {
	known := t.Type == "plain_text" && t.Verbatim == nil || t.Type == "mrkdwn" && t.Emoji == nil
	return known && t.Text != "" && utf8.RuneCountInString(t.Text) <= limit
}

func (b block) plain() string {
	var lines []string
	if b.Text != nil {
		lines = append(lines, b.Text.plain())
	}
	for _, t := range append(b.Fields, b.Elements...) {
		lines = append(lines, t.plain())
	}
	return strings.Join(lines, "\n")
}

var (
	// markup finds a code block, inline code, bold text, or a <link|label>.
	markup   = regexp.MustCompile("(?s:```\n?(.*?)\n?```)|`([^`\n]+)`|\\*([^*\n]+)\\*|<[^>|]*\\|([^>]*)>")
	entities = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
)

func (t textObject) plain() string {
	if t.Type == "plain_text" {
		return entities.Replace(t.Text)
	}
	return entities.Replace(markup.ReplaceAllString(t.Text, "$1$2$3$4"))
}
