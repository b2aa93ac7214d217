package notify

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
)

// These limits, in bytes or entries, keep a message to a few screens of a
// phone, and so well within Slack's 50 blocks.
const (
	maxWord     = 40
	maxName     = 200
	maxSentence = 500
	maxGroups   = 5
	maxObjects  = 8
	maxFacts    = 6
	maxSteps    = 10
	maxRepair   = 4000
)

// post is a message as Slack takes it.
type post struct {
	// Text is what a phone's notification shows.
	Text   string       `json:"text"`
	Blocks slack.Blocks `json:"blocks"`
}

func (p *post) section(t text) {
	if len(t) > 0 {
		p.Blocks.BlockSet = append(p.Blocks.BlockSet, slack.NewSectionBlock(t.object(), nil, nil))
	}
}

// smallPrint adds the text in small grey type.
func (p *post) smallPrint(t text) {
	if len(t) > 0 {
		p.Blocks.BlockSet = append(p.Blocks.BlockSet, slack.NewContextBlock("", t.object()))
	}
}

// webAddress matches one that cannot end Slack's <address|label> early.
var webAddress = regexp.MustCompile(`^https?://[^\s<>|\pC]+$`)

// link adds a link to the page. An address cannot be shortened, so one that does not fit is left out.
func (p *post) link(url string) {
	markup := "<" + escaper.Replace(url) + "|Open in schemalag>"
	if webAddress.MatchString(url) && len(markup) <= maxText {
		p.Blocks.BlockSet = append(p.Blocks.BlockSet, slack.NewContextBlock("", slack.NewTextBlockObject(slack.MarkdownType, markup, false, true)))
	}
}

// layOut answers a tired reader's questions in turn: what, where and since
// when, so what, and what next.
func layOut(m Message) post {
	p := heading(m)
	p.link(m.URL)
	p.items(m)
	p.section(facts(m.Facts))
	p.steps(m.Steps)
	if rerun := oneLine(m.Rerun, maxSentence); rerun != "" {
		p.section(text{{bold, "Then rerun:"}, {plain, " " + rerun}})
	}
	p.smallPrint(text{}.add("", span{plain, oneLine(m.Hint, maxSentence)}))
	return p
}

// endedBy returns p under the heading of the message that ends it, or says
// that it is repaired.
func (p post) endedBy(ending Message) post {
	ended := heading(ending)
	ended.Blocks.BlockSet = append(ended.Blocks.BlockSet, slack.NewDividerBlock())
	said := "The first message said:"
	if ending.Kind.Final() {
		said = "This is over. " + said
	}
	ended.smallPrint(text{{plain, said}})
	ended.Blocks.BlockSet = append(ended.Blocks.BlockSet, p.Blocks.BlockSet...)
	return ended
}

var titles = map[Kind]struct{ icon, label string }{
	Alert:     {"🚨", ""},
	Reminder:  {"⏰", "Reminder: "},
	Contained: {"🚧", "Contained, not repaired: "},
	Repaired:  {"🔧", "Repaired, not yet proven: "},
	Progress:  {"☑️", "Partly closed: "},
	Verified:  {"✅", "Verified: "},
	Resolved:  {"✅", "Resolved: "},
	Question:  {"❓", "Question: "},
	Digest:    {"📋", "Digest: "},
	Test:      {"🧪", "Test, not a real alert: "},
}

func heading(m Message) post {
	title := titles[m.Kind]
	headline := title.label + cmp.Or(oneLine(m.Headline, maxSentence), "schemalag")
	p := post{Text: escaper.Replace(strings.TrimSpace(title.icon + " " + headline))}
	p.section(text{}.add(" ", span{plain, title.icon}, span{bold, headline}))
	link, route := oneLine(m.Link, maxName), oneLine(m.Route, 2*maxName)
	if link == route {
		route = ""
	}
	p.smallPrint(text{}.add(" · ", span{plain, link}, span{plain, route}).add("\n", span{plain, age(m)}))
	return p
}

func age(m Message) string {
	const layout = "2 Jan 15:04 UTC"
	since := m.Since.UTC().Format(layout)
	switch lag, known := m.lag(); {
	case m.Since.IsZero():
		return ""
	case m.Kind == Progress:
		return "First seen " + since
	case known && m.Kind.over():
		return fmt.Sprintf("Lasted %s, until %s", roughly(lag), m.Now.UTC().Format(layout))
	case lag < time.Second || m.Daemon != "":
		return "First seen " + since
	default:
		return fmt.Sprintf("Lagging for %s, since %s", roughly(lag), since)
	}
}

func roughly(d time.Duration) string {
	hours, minutes := int(d.Hours()), int(d.Minutes())%60
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", int(d.Seconds()))
	case hours == 0:
		return fmt.Sprintf("%d min", minutes)
	case hours < 48:
		return strings.TrimSuffix(fmt.Sprintf("%d h %d min", hours, minutes), " 0 min")
	}
	return fmt.Sprintf("%d days", hours/24)
}

// items shows a few findings one by one, and many grouped by what they share.
func (p *post) items(m Message) {
	var groups [][]Item
	shown := 0
	for _, item := range m.Items {
		i := slices.IndexFunc(groups, func(g []Item) bool {
			return g[0].Rule == item.Rule && g[0].Impact == item.Impact && g[0].Status == item.Status
		})
		switch {
		case i >= 0 && len(m.Items) > maxGroups:
			groups[i] = append(groups[i], item)
		case len(groups) < maxGroups:
			groups = append(groups, []Item{item})
		default:
			continue
		}
		shown++
	}
	for _, g := range groups {
		p.section(group(g, m.Kind.over()))
	}
	p.section(text{}.add("", more(len(m.Items)-shown, " finding")))
}

func group(items []Item, ended bool) text {
	first := items[0]
	word := func(s string) span { return span{plain, oneLine(s, maxWord)} }
	impact := span{bold, oneLine(strings.ToUpper(first.Impact), maxWord)}
	consequence := span{plain, oneLine(first.Consequence, maxSentence)}
	details := text{}.add(" · ", word(first.Rule), word(first.Status))
	if ended {
		// Neither is true any longer.
		impact, consequence = span{}, span{}
		details = text{}.add("", word(first.Rule))
	}
	if len(items) == 1 {
		t := text{}.add(" ", impact, span{code, oneLine(first.Object, maxName)}).add("\n", consequence)
		return t.line(details.add(" · ", word(first.ID)))
	}
	t := text{}.add(" ", impact, span{plain, fmt.Sprintf("%d findings", len(items))})
	listed := 0
	for ; listed < min(len(items), maxObjects) && t.size() < maxSentence; listed++ {
		t = t.add("\n", span{code, oneLine(items[listed].Object, maxName)})
	}
	if consequence.text != "" {
		consequence.text = "For the first of these: " + consequence.text
	}
	return t.add("\n", more(len(items)-listed, ""), consequence).line(details)
}

// line appends next as a line of its own.
func (t text) line(next text) text {
	if len(next) == 0 {
		return t
	}
	return append(t.add("\n", next[0]), next[1:]...)
}

// more is empty if n is 0. The noun, if any, starts with a space.
func more(n int, noun string) span {
	if n <= 0 {
		return span{}
	}
	if n > 1 && noun != "" {
		noun += "s"
	}
	return span{plain, fmt.Sprintf("and %d more%s", n, noun)}
}

func facts(list []Fact) text {
	var t text
	for _, f := range list[:min(len(list), maxFacts)] {
		t = t.line(text{}.add(" ", span{bold, oneLine(f.Label, maxWord) + ":"}, span{plain, oneLine(f.Value, maxName)}))
	}
	return t.add("\n", more(len(list)-maxFacts, ""))
}

// steps shows the start of the repair, as far as it fits, with no gap.
func (p *post) steps(steps []Step) {
	if len(steps) > 1 {
		p.section(text{{bold, "Repair, in this order"}})
	}
	room := maxRepair
	for i, s := range steps {
		number := fmt.Sprintf("%d.", i+1)
		if len(steps) == 1 {
			number = "Repair"
		}
		t := step(number, s)
		if room -= t.size(); room < 0 || i == maxSteps {
			p.section(text{more(len(steps)-i, " step")})
			return
		}
		p.section(t)
	}
}

func step(label string, s Step) text {
	if side := oneLine(s.Side, maxWord); side == "publisher" || side == "subscriber" {
		label += " on the " + side
	} else if side != "" {
		label += " " + side
	}
	t := text{{bold, label}}.add("\n", span{plain, oneLine(s.Note, maxSentence)})
	whole := slices.Clone(t).add("\n", span{codeBlock, printable(strings.TrimSpace(s.SQL))})
	if whole.size() > maxText {
		// Part of a statement could run, and do something else.
		return t.add("\n", span{plain, "The SQL is too long for Slack; schemalag check prints it."})
	}
	return whole
}
