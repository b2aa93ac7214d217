package contract

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/spelling"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// example names what keeps an example from running.
func (l linter) example(t *Table, c *Column, e Example) {
	name := "the example"
	if e.Name != "" {
		name = fmt.Sprintf("the example %q", e.Name)
	}
	if e.Expect.Kind == "" {
		l.gap(e.Place, InterpretationPart, "%s has no expect", name)
	}
	// A column with no writer takes the input of its own name.
	if stored := hasField(e.Stored, c.Name); c.Writer == nil && !stored && !hasField(e.Input, c.Name) {
		l.gap(e.Place, ExamplesPart, "%s cannot run: the column has no writer, and the example no stored value for it", name)
	} else if c.Writer != nil && (len(e.Input) > 0 || !stored) {
		l.inputs(t, c, e, name)
	}
}

// inputs compares an example's input with the names that are asked for.
func (l linter) inputs(t *Table, c *Column, e Example, name string) {
	used := t.inputNames(c)
	for _, field := range e.Input {
		switch near := spelling.Nearest(field.Name, used); {
		case slices.Contains(used, field.Name):
		case near != "":
			l.gap(e.Place, ExamplesPart, "%s has the input %q, which no writer uses; did you mean %q?", name, field.Name, near)
		case c.ReaderView == nil: // a view may read any column
			l.gap(e.Place, ExamplesPart, "%s has the input %q, which no writer uses", name, field.Name)
		}
	}
	// In a writer that reads a table, a name may be a column of that.
	for _, needed := range c.Writer.Columns {
		if len(c.Writer.Relations) == 0 && needed != sqlparse.WholeRow && !hasField(e.Input, needed) {
			l.gap(e.Place, ExamplesPart, "%s cannot run: the writer uses %q, which its input has not got", name, needed)
		}
	}
}

// inputNames returns what the writers use, and the columns that an input can fill without one.
func (t *Table) inputNames(of *Column) []string {
	var columns, written []string
	if of.Reader != nil {
		columns = slices.Clone(of.Reader.Columns)
	}
	for _, c := range t.Columns {
		if c.Writer == nil {
			columns = append(columns, c.Name)
		} else {
			columns = slices.DeleteFunc(columns, func(name string) bool { return name == c.Name })
			written = append(written, c.Writer.Columns...)
		}
	}
	return append(written, columns...)
}

func hasField(fields []Field, name string) bool {
	return slices.ContainsFunc(fields, func(f Field) bool { return f.Name == name })
}
