package page

import (
	"slices"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/incident"
	"github.com/schemalag/schemalag/internal/record"
)

// fewColumns is how many columns that agree are listed.
const fewColumns = 10

// projection is one of the three that an incident shows side by side.
type projection struct {
	Name    diff.Projection
	Meaning string
	// Seen is nil where the side could not be read.
	Seen *incident.Projection
	// Says is what it has of the finding's object, and Marked is set where that is a side of the difference.
	Says   string
	Marked bool
	// Lines of the writer and of the environment are level with each other.
	Lines []line
	// Unlisted counts the columns that have no line.
	Unlisted int
}

// line is a column, or a setting of the reader.
type line struct {
	Name, Value string
	// Own is set for the finding's column.
	Own, Differs, Absent bool
}

// meeting has the projections that meet at each stage.
var meeting = map[record.Stage][]diff.Projection{
	record.Publish:   {diff.Writer},
	record.Subscribe: {diff.Writer, diff.Reader},
	record.Apply:     {diff.Writer, diff.Environment},
	record.Consume:   {diff.Reader, diff.Environment},
	record.Mapper:    {diff.Writer, diff.Reader},
}

func projections(rec record.Record, scene incident.Scene) []projection {
	b := rec.Boundary
	all := []projection{
		{Name: diff.Writer, Meaning: "what is sent", Seen: scene.Writer, Says: b.Writer},
		{Name: diff.Reader, Meaning: "what is consumed", Seen: scene.Reader, Says: b.Reader, Lines: readerLines(scene)},
		{Name: diff.Environment, Meaning: "what is there", Seen: scene.Environment, Says: b.Environment},
	}
	for i := range all {
		all[i].Marked = slices.Contains(meeting[b.Stage], all[i].Name)
	}
	compareColumns(&all[0], &all[2], rec.Object.Column)
	return all
}

func readerLines(scene incident.Scene) (lines []line) {
	for _, l := range []line{
		{Name: "subscription", Value: scene.Subscription}, {Name: "publication", Value: ident.List(scene.Publications)}, {Name: "slot", Value: scene.Slot},
	} {
		if l.Value != "" && scene.Reader != nil {
			lines = append(lines, l)
		}
	}
	return lines
}

// compareColumns lists the finding's own column, all that differ, and the first few of the rest.
func compareColumns(writer, environment *projection, own string) {
	var names []string
	for _, c := range slices.Concat(writer.columns(), environment.columns()) {
		if !slices.Contains(names, c.Name) {
			names = append(names, c.Name)
		}
	}
	agreeing := 0
	for _, name := range names {
		sent, sentKnown := writer.column(name, "not sent")
		there, thereKnown := environment.column(name, "not there")
		differs := sentKnown && thereKnown && sent.Value != there.Value
		if !differs && name != own {
			if agreeing++; agreeing > fewColumns {
				continue
			}
		}
		sent.Own, sent.Differs, there.Own, there.Differs = name == own, differs, name == own, differs
		writer.add(sent)
		environment.add(there)
	}
	for _, p := range []*projection{writer, environment} {
		if len(p.columns()) > 0 {
			listed := slices.DeleteFunc(slices.Clone(p.Lines), func(l line) bool { return l.Absent })
			p.Unlisted = len(p.columns()) + p.Seen.Omitted - len(listed)
		}
	}
}

func (p *projection) columns() []incident.Column {
	if p.Seen == nil {
		return nil
	}
	return p.Seen.Columns
}

// column returns a column's line, and whether the projection can tell if it has that column.
func (p *projection) column(name, absent string) (l line, known bool) {
	l.Name = ident.Quote(name)
	columns := p.columns()
	switch i := slices.IndexFunc(columns, func(c incident.Column) bool { return c.Name == name }); {
	case i >= 0 && columns[i].NotNull:
		l.Value = columns[i].Type + " NOT NULL"
	case i >= 0:
		l.Value = columns[i].Type
	case len(columns) == 0 || p.Seen.Omitted > 0:
		l.Value, l.Absent = "not recorded", true
		return l, false
	default:
		l.Value, l.Absent = absent, true
	}
	return l, true
}

func (p *projection) add(l line) {
	if len(p.columns()) > 0 {
		p.Lines = append(p.Lines, l)
	}
}
