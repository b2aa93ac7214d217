package meaning

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// meeting is one column of a cell: the reader's, and what the writer's version says of it.
type meeting struct {
	*player
	cell           *Cell
	writer, reader contract.Subject
	newerWriter    bool
	// doubts are about reading it. An example that is read settles them.
	doubts []string
	// unreadable and misread are set once the answer to that question is no.
	unreadable, misread bool
}

func (m *meeting) say(j *Judgement, r Reason) {
	r.Object, r.of = m.Promise(m.reader).Object, m.reader
	if j.add(r); r.Answer == No {
		m.unreadable, m.misread = m.unreadable || j == &m.cell.Readable, m.misread || j == &m.cell.Meaning
	}
}

func (m *meeting) cannotRead(format string, args ...any) {
	m.say(&m.cell.Readable, Reason{Answer: No, Text: fmt.Sprintf(format, args...)})
}

func (m *meeting) judge(ctx context.Context) {
	if m.writer.Column == nil {
		m.judgeAbsence()
		return
	}
	m.judgeStructure()
	m.judgePayload()
	m.judgeDeclarations()
	var played replayed
	if !m.unreadable {
		played = m.replay(ctx)
	}
	if played.read == 0 && !m.unreadable {
		for _, doubt := range m.doubts {
			m.say(&m.cell.Readable, Reason{Answer: Unknown, Text: doubt})
		}
	}
	if !m.unreadable && !m.misread {
		m.judgeRest(played)
	}
}

// judgeRest says whether a column means the same where nothing has shown that it does not.
func (m *meeting) judgeRest(played replayed) {
	differing := m.differingParts()
	switch {
	case played.failed != nil:
		m.say(&m.cell.Meaning, Reason{Answer: Unknown, Text: played.failed.message, setback: played.failed})
	case played.read > 0:
		m.say(&m.cell.Meaning, Reason{Answer: Yes, Played: true, Text: english.Plural(played.read, "example is", "examples are") + " understood as expected"})
	case len(differing) > 0:
		m.say(&m.cell.Meaning, Reason{Answer: Unknown, Text: fmt.Sprintf("the versions differ in %s, and no example of the reader's fits the writer", english.WordSeries(differing, "and"))})
	case played.alike > 0:
		m.say(&m.cell.Meaning, Reason{Answer: Yes, Text: "the writer states the stored values that the reader's examples do, which are for the consumer's build to play"})
	default:
		m.say(&m.cell.Meaning, Reason{Answer: Yes, Text: "both declare the same"})
	}
}

// replayed is what came of the reader's examples.
type replayed struct {
	// read counts those that the reader made a decision of, and alike those that
	// are for a reader which is elsewhere, and that both versions store alike.
	read, alike int
	// failed is the first setback that left one undecided.
	failed *setback
}

// replay has the writer's version store each of the reader's examples, and the reader decide about it.
func (m *meeting) replay(ctx context.Context) (played replayed) {
	if !hasReader(m.reader.Column) || len(m.reader.Column.Examples) == 0 {
		return played
	}
	sent, kept, failed := m.layouts(ctx, m.reader.Table)
	if failed != nil {
		return replayed{failed: failed}
	}
	inTable := kept.has(m.reader.Column.Name)
	// A version that is not in use yet is played with the types that it asks for.
	sent = sent.with(m.writer.Table, planned(m.writer.Contract))
	kept = kept.with(m.writer.Table, planned(m.writer.Contract)).with(m.reader.Table, false)
	reader, unread := m.player.reader(ctx, m.reader, kept)
	if unread == nil && reader.rewritten && !inTable {
		unread = &setback{at: reader.at, message: reader.title + " cannot be given a column that the table lacks", probe: "Add the column, or use a reader expression."}
	}
	for _, example := range m.reader.Column.Examples {
		values, failed := m.store(ctx, example, sent, reader)
		if failed == nil && (values == nil || example.Expect.Kind == "") {
			continue
		}
		var got reading
		stored := failed == nil
		if stored {
			if failed = unread; failed == nil {
				got, failed = m.read(ctx, reader, kept, values, example.Expect)
			}
		}
		lead := fmt.Sprintf("%s is stored as %s", describe(example), m.showRow(values, m.writer.Column))
		switch {
		case stored && failed != nil && failed.kind == broken:
			m.say(&m.cell.Readable, Reason{Answer: No, Played: true, Text: lead + ", on which " + failed.message})
			return played
		case stored && failed != nil && failed.kind == elsewhere && sameRow(values, rowOf(example.Stored)):
			played.alike++
		case failed != nil && played.failed == nil:
			played.failed = failed
		case failed == nil:
			if played.read++; !got.agrees {
				m.say(&m.cell.Meaning, Reason{Answer: No, Played: true, Text: fmt.Sprintf("%s, for which %s %s; expected %s",
					lead, reader.title, m.tell(got, m.reader.Column), spell(example.Expect))})
			}
		}
	}
	return played
}

func sameRow(a, b row) bool {
	return maps.EqualFunc(a, b, func(x, y datum) bool { return sameValue(x.Value, y.Value) })
}

// store returns the row that the writer's version makes of a fact, or nil if it does not know how.
// What that version states goes before its writers, whose functions may have changed since.
func (m *meeting) store(ctx context.Context, example contract.Example, l layout, reader *reader) (row, *setback) {
	fact, ok := m.factFor(example)
	if !ok {
		return nil, nil
	}
	values := rowOf(fact.Stored)
	wanted := func(column string) bool {
		return values[column].Kind == "" && (column == m.writer.Column.Name || reader.needs(column))
	}
	for _, w := range m.write(ctx, m.writer, l, fact, wanted) {
		if w.failed != nil {
			return nil, w.failed
		}
		values[w.column] = w.datum
	}
	if _, ok := values[m.writer.Column.Name]; !ok {
		return nil, nil
	}
	return values, nil
}

// factFor returns one of the reader's examples in the terms of the writer's version: its own
// example with that input, or else the input itself if its writer takes it, or else its example of that name.
func (m *meeting) factFor(example contract.Example) (contract.Example, bool) {
	own, input := m.writer.Column, rowOf(example.Input)
	if own == m.reader.Column {
		return example, true
	}
	if i := slices.IndexFunc(own.Examples, func(e contract.Example) bool { return len(input) > 0 && sameRow(rowOf(e.Input), input) }); i >= 0 {
		return own.Examples[i], true
	}
	_, asItIs := input[own.Name]
	if own.Writer == nil && asItIs && len(example.Stored) == 0 || own.Writer != nil && len(input) > 0 && accepts(m.writer.Table, own.Writer, input) {
		// Stated values that only set the scene, such as a key to join on, hold in any version.
		example.Stored = slices.DeleteFunc(slices.Clone(example.Stored), func(f contract.Field) bool {
			c := columnOf(m.writer.Table, f.Name)
			return c != nil && c.Writer != nil && accepts(m.writer.Table, c.Writer, input) || c == nil && columnOf(m.reader.Table, f.Name) != nil
		})
		return example, true
	}
	i := slices.IndexFunc(own.Examples, func(e contract.Example) bool {
		// Other values for the same inputs are another fact, whatever it is called.
		return e.Name != "" && strings.EqualFold(e.Name, example.Name) && (len(input) == 0 || !slices.Equal(names(e.Input), names(example.Input)))
	})
	if i < 0 {
		return contract.Example{}, false
	}
	return own.Examples[i], true
}

func names(fields []contract.Field) []string { return slices.Sorted(maps.Keys(rowOf(fields))) }

// judgeAbsence is for a column of which the writer's version says nothing. A contract need not list every column, so the table has a say.
func (m *meeting) judgeAbsence() {
	c, actual := m.reader.Column, m.actualColumn()
	switch filled := actual != nil && (actual.NotNull || !c.Required); {
	case m.newerWriter && filled && !planned(m.writer.Contract):
		m.say(&m.cell.Readable, Reason{Answer: Yes, Text: "the table still has the column"})
		m.say(&m.cell.Meaning, Reason{Answer: Unknown, Text: "the writer no longer promises anything about it"})
	case m.newerWriter:
		m.cannotRead("the writer no longer has %s", ident.Quote(c.Name))
	case !c.Required:
		m.say(&m.cell.Readable, Reason{Answer: Yes, Text: "the column is new, and may be NULL"})
	case filled:
		m.say(&m.cell.Readable, Reason{Answer: Yes, Text: "the promise is new, and the table has the column NOT NULL"})
	default:
		m.cannotRead("the reader requires %s, which the writer does not have", ident.Quote(c.Name))
	}
}

func (m *meeting) actualColumn() *catalog.Column {
	if m.writing == "" {
		return nil
	}
	if table := m.Snapshot(m.writing).Table(m.Find(m.reader.Table.Name)); table != nil {
		return table.Column(m.reader.Column.Name)
	}
	return nil
}
