package notify

import (
	"strings"
	"testing"

	"github.com/slack-go/slack"
)

func TestTheLinkToThePage(t *testing.T) {
	for url, want := range map[string]string{
		"https://example.com/link?name=a_b&pair=c":            "<https://example.com/link?name=a_b&amp;pair=c|Open in schemalag>",
		"https://example.com/a|b> <!channel>":                 "",
		"https://example.com/" + strings.Repeat("x", maxText): "",
		"javascript:alert(1)":                                 "",
		"":                                                    "",
	} {
		var got strings.Builder
		for _, block := range layOut(Message{URL: url}).Blocks.BlockSet {
			if context, ok := block.(*slack.ContextBlock); ok {
				got.WriteString(context.ContextElements.Elements[0].(*slack.TextBlockObject).Text)
			}
		}
		if got.String() != want {
			t.Errorf("%.60q gives %q, want %q", url, &got, want)
		}
	}
}
