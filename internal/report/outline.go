package report

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/diff"
)

// Outline is a document laid out as data, for a template. Its texts have their
// control characters spelled out, and still have to be escaped for the medium.
type Outline struct {
	Headline string
	Code     Code
	// Sections begin with one that has no title.
	Sections []Section
}

// Section is a part of a document.
type Section struct {
	Title string
	// Items begin with one that has no name, for the blocks that belong to no item.
	Items []Item
}

// Item is an entry, such as a finding.
type Item struct {
	// Tag is a word of ours, such as an impact, or empty.
	Tag, Name string
	Details   []string
	// Finding is set for an item that is one.
	Finding diff.ID
	Blocks  []Block
}

// Block is a paragraph with or without a label, a list, a table or steps.
type Block struct {
	Label, Text string
	List        []string
	Header      []string
	Rows        [][]string
	Steps       []Step
}

// Step has code to paste, a note or both.
type Step struct{ Who, Code, Note string }

// OutlineOf lays out a document with nothing folded.
func OutlineOf(d Document) Outline {
	p, o := d.page(), newOutliner()
	p.body(o, true)
	return Outline{plain(p.headline), p.code, o.sections}
}

// Standing is a link as the report has judged it.
type Standing struct {
	Link
	Code Code
	// Lead is the finding that speaks for the link. If none is active, it has an impact alone.
	Lead diff.Finding
	// Consequence is the rest of a sentence that begins with the link's name.
	Consequence             string
	Active, Acked, Harmless []diff.Finding
}

// Standings returns the report's links, the worst first.
func (r Report) Standings() []Standing {
	a := assess(r)
	standings := make([]Standing, len(a.links))
	for i, l := range a.links {
		standings[i] = Standing{l.Link, codeOf(l.lead()), l.lead(), strings.TrimPrefix(l.sentence(), l.title()+" "), l.active, l.acked, l.harmless}
	}
	return standings
}

// Headline is the report's first line, with links called by their names alone.
func (r Report) Headline() string {
	r.Links = slices.Clone(r.Links)
	for i := range r.Links {
		r.Links[i].Publisher, r.Links[i].Subscriber = Database{}, Database{}
	}
	return plain(assess(r).headline())
}

// Items lays out findings of one link, each cause with its repair. Without all, it folds those that are alike.
func (r Report) Items(findings []diff.Finding, all bool) []Item {
	o := newOutliner()
	assessment{Report: r}.findings(o, findings, all)
	return o.sections[0].Items[1:]
}

// Remarks returns what the report says of its links besides their findings.
func (r Report) Remarks() []string {
	a := assess(r)
	return slices.Concat(r.Notes, a.healthNotes(), a.coverageNotes(), a.reachNotes())
}

// outliner is the [writer] of an outline.
type outliner struct{ sections []Section }

func newOutliner() *outliner {
	o := &outliner{}
	o.section("")
	return o
}

// outlined says where to find what is folded, as an outline's reader has no flags.
func outlined(text string) string {
	if rest, folded := strings.CutSuffix(text, allHint); folded {
		text = rest + " (schemalag check --all shows them)"
	}
	return plain(text)
}

func allOutlined(texts []string) (kept []string) {
	for _, text := range texts {
		kept = append(kept, outlined(text))
	}
	return kept
}

func (o *outliner) section(title string) {
	o.sections = append(o.sections, Section{plain(title), []Item{{}}})
}

func (o *outliner) item(tag, name string, details ...string) {
	item := Item{Tag: tag, Name: plain(name)}
	for _, detail := range details {
		if id, ok := strings.CutPrefix(detail, "id "); ok {
			item.Finding = diff.ID(id)
		}
		if detail != "" {
			item.Details = append(item.Details, plain(detail))
		}
	}
	section := &o.sections[len(o.sections)-1]
	section.Items = append(section.Items, item)
}

func (o *outliner) add(b Block) {
	items := o.sections[len(o.sections)-1].Items
	item := &items[len(items)-1]
	item.Blocks = append(item.Blocks, b)
}

func (o *outliner) prose(label, text string) { o.add(Block{Label: label, Text: outlined(text)}) }

func (o *outliner) list(lines []string) { o.add(Block{List: allOutlined(lines)}) }

func (o *outliner) table(header []string, rows [][]string) {
	b := Block{Header: header}
	for _, row := range rows {
		b.Rows = append(b.Rows, allOutlined(row))
	}
	o.add(b)
}

func (o *outliner) script(language language, lines []string) {
	o.add(Block{Steps: []Step{{Code: strings.Join(scriptLines(language, lines), "\n")}}})
}

func (o *outliner) steps(steps []step) {
	var b Block
	for _, s := range steps {
		b.Steps = append(b.Steps, Step{plain(s.who), strings.Join(sqlLines(s.sql), "\n"), outlined(s.note)})
	}
	o.add(b)
}

func (o *outliner) footer(text string) {
	o.section("")
	o.prose("", text)
}
