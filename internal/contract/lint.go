package contract

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/ident"
)

// Part is what a [Gap] is about.
type Part string

// The seven parts of a column's promise.
const (
	DefinitionPart     Part = "definition"
	UnitPart           Part = "unit"
	EventPart          Part = "lifecycle-event"
	NullPart           Part = "null-meaning"
	ExamplesPart       Part = "examples"
	InterpretationPart Part = "interpretation"
	OwnerPart          Part = "owner"
)

// What else lint speaks of.
const (
	HistoryPart Part = "historical-rows"
	// UnreadPart is one of [Contract.Doubts].
	UnreadPart Part = "not-read"
	// ForeignPart and SuspectPart are only ever notes.
	ForeignPart Part = "not-run"
	SuspectPart Part = "no-promise"
)

// Gap is something that a contract leaves unsaid.
type Gap struct {
	Place
	Contract *Contract
	// Object is the table or column as SQL, or empty for the contract itself.
	Object  string
	Part    Part
	Message string
}

// Linted is what [Lint] has found.
type Linted struct {
	Contracts int
	// Promising counts the columns that were held to the seven parts, and Structural the others.
	Promising, Structural int
	// Gaps are missing parts. Notes decide nothing.
	Gaps, Notes []Gap
}

// markers are the properties by which a column begins to promise a meaning. A writer
// is not one, since it may only serve the examples of another column.
var markers = []string{"unit", "currency", "scale", "lifecycleEvent", "nullMeans", "reader", "readerView", "examples", "criticalDataElement"}

func (c *Column) promises() bool { return c.statedAt(markers...) != Place{} }

// statedAt returns the line of the first of the properties that the column has, or zero.
func (c *Column) statedAt(properties ...string) (at Place) {
	for _, name := range properties {
		at = cmp.Or(at, c.stated[name])
	}
	return at
}

// Lint names what the contracts leave unsaid. A column is held to the seven parts once it
// promises any meaning. In a contract where none does, its [Table.Suspects] are.
// With every set, all columns are. A retired version needs only its history.
func Lint(contracts []*Contract, every bool) Linted {
	all := Linted{Contracts: len(contracts)}
	versions := map[string]int{}
	for _, c := range contracts {
		versions[c.ID]++
	}
	for _, c := range contracts {
		l := linter{Linted: &all, contract: c}
		for _, doubt := range c.Doubts {
			l.gap(doubt.Place, UnreadPart, "%s", doubt.Message)
		}
		if versions[c.ID] > 1 && c.History == "" {
			l.gap(c.Place, HistoryPart, "there are %d versions; say in the custom property historicalRows what the rows of this one mean", versions[c.ID])
		}
		if c.Status != Retired {
			l.tables(every)
		}
	}
	return all
}

// linter speaks of one object of one contract.
type linter struct {
	*Linted
	contract *Contract
	object   string
}

func (l linter) gap(at Place, part Part, format string, args ...any) {
	l.Gaps = append(l.Gaps, Gap{at, l.contract, l.object, part, fmt.Sprintf(format, args...)})
}

func (l linter) note(at Place, part Part, message string) {
	l.Notes = append(l.Notes, Gap{at, l.contract, l.object, part, message})
}

func (l linter) tables(every bool) {
	promises, owned := false, l.contract.Owner.Name != ""
	for _, t := range l.contract.Tables {
		promises = promises || slices.ContainsFunc(t.Columns, (*Column).promises)
		owned = owned || t.Owner.Name != "" || slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.Owner.Name != "" })
	}
	if !owned {
		l.gap(l.contract.Place, OwnerPart, "the contract has no owner; give team a name, or a member whose role is owner")
	}
	for _, t := range l.contract.Tables {
		l.object = t.Name.String()
		l.rules(t.Rules)
		suspects := map[*Column]string{}
		for _, s := range t.Suspects() {
			suspects[s.Column] = s.Reason
		}
		for _, c := range t.Columns {
			l.object = ident.Join(t.Name.Schema, t.Name.Name, c.Name)
			l.rules(c.Rules)
			if every || c.promises() || !promises && suspects[c] != "" {
				l.Promising++
				l.parts(t, c)
			} else if l.Structural++; suspects[c] != "" {
				l.note(c.Place, SuspectPart, "promises no meaning ("+suspects[c]+")")
			}
		}
	}
}

func (l linter) rules(rules []Rule) {
	for _, rule := range rules {
		if rule.Metric == Foreign && !slices.ContainsFunc(l.contract.Doubts, func(d Fault) bool { return d.Place == rule.Place }) {
			l.note(rule.Place, ForeignPart, "is not checked: "+rule.Why)
		}
	}
}

func (l linter) parts(t *Table, c *Column) {
	at := func(properties ...string) Place { return cmp.Or(c.statedAt(properties...), c.Place) }
	if c.Definition == "" {
		l.gap(c.Place, DefinitionPart, "no definition; say in description what the value is")
	}
	switch measures := c.numeric() || c.Logical == "" || c.statedAt("unit", "currency", "scale") != (Place{}); {
	case c.Currency != "" && c.Scale == nil:
		l.gap(at("scale", "currency"), UnitPart, "a currency, but no scale; set scale to 2 for cents, or 0 for whole units")
	case measures && c.Unit == "" && c.Currency == "":
		l.gap(at("unit", "currency", "scale"), UnitPart, "no unit; set unit, which may be none, or currency and scale")
	}
	if c.Event == "" {
		l.gap(at("lifecycleEvent"), EventPart, "no lifecycle event; set lifecycleEvent to the moment that the value marks")
	}
	if c.NullMeans == "" {
		l.gap(at("nullMeans"), NullPart, "NULL is not explained; set nullMeans")
	}
	if len(c.Examples) == 0 {
		l.gap(at("examples"), ExamplesPart, "no example inputs; add examples, each with an input or a stored value")
		l.gap(at("examples"), InterpretationPart, "no expected interpretation; give each example an expect, and the column a reader")
	} else if c.Reader == nil && c.ReaderView == nil {
		l.gap(at("reader", "readerView", "examples"), InterpretationPart, "nothing interprets the examples; set reader or readerView")
	}
	for _, example := range c.Examples {
		l.example(t, c, example)
	}
	if c.Owner.Name == "" {
		l.gap(at("owner"), OwnerPart, "no owner; set owner here or on the table, or name the contract's team")
	}
}
