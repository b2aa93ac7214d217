package audit

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
)

// Structure holds the snapshots to the contracts, and each mapper to the keys that
// they declare. It does no I/O. It needs the text of the CHECKs on promised columns.
func Structure(site contract.Site, contracts []*contract.Contract) contract.Result {
	l := &ledger{survey: newSurvey(site)}
	for _, c := range contract.Checked(contracts) {
		for _, t := range c.Tables {
			l.table(contract.Subject{Contract: c, Table: t}, contracts)
		}
	}
	return l.result
}

// fault is what is wrong on one side. Its fact completes "On the publisher, …".
type fault struct {
	rule         diff.RuleName
	fact, repair string
	// now is the new name of what was renamed.
	now diff.Object
}

// judge asks each side about one promise, and makes one finding of two sides with the same fault.
func (l *ledger) judge(of contract.Subject, sides []diff.Side, promised string, ask func(diff.Side) fault) {
	before := len(l.result.Findings)
	faults := make([]fault, len(sides))
	for i, side := range sides {
		faults[i] = ask(side)
	}
	both := len(faults) == 2 && faults[0] == faults[1]
	for i, f := range faults {
		if f.rule == "" || both && i > 0 {
			continue
		}
		where, seen := "the "+string(sides[i]), []diff.Evidence{l.inCatalog(sides[i], f.fact)}
		if both {
			where, seen = "both sides", append(seen, l.inCatalog(sides[1], f.fact))
		}
		l.broken(of, breach{
			rule: f.rule, message: fmt.Sprintf("The contract promises %s. On %s, %s.", promised, where, f.fact),
			promised: "the contract promises " + promised, seen: seen, renamedTo: f.now,
			side: sides[i], repair: []string{fmt.Sprintf("%s, on %s.", f.repair, where), l.askOwner(of, "that says so")},
		})
	}
	if len(l.result.Findings) == before {
		l.result.Held++
	}
}

func (l *ledger) table(of contract.Subject, contracts []*contract.Contract) {
	name := l.Find(of.Table.Name)
	var sides []diff.Side
	l.judge(of, l.Sides(), "the table "+name.String(), func(side diff.Side) fault {
		switch t := l.relation(side, name); {
		case t == nil && l.expects(side, name):
			return l.lostTable(side, of.Table)
		case t == nil:
			l.note("%s is not replicated, and the %s does not have it.", name, side)
		case t.IsTable():
			sides = append(sides, side)
		default:
			l.note("%s is a %s on the %s. Its columns are checked when its rows are.", name, t.Kind, side)
		}
		return fault{}
	})
	for _, of.Column = range of.Table.Columns {
		if sides != nil {
			l.column(of, sides, func(side diff.Side) *catalog.Table { return l.relation(side, name) })
		}
		l.declaredMapper(of, contracts)
	}
}

// column judges a column on the sides that have its table, which tableOn returns.
func (l *ledger) column(of contract.Subject, sides []diff.Side, tableOn func(diff.Side) *catalog.Table) {
	promise, name := of.Column, ident.Quote(of.Column.Name)
	l.judge(of, sides, "the column "+name, func(side diff.Side) fault {
		t := tableOn(side)
		switch c := t.Column(promise.Name); {
		case c == nil && side == diff.Publisher && l.local(t.Name, promise.Name):
			l.note("%s.%s is not on the publisher. The subscriber fills it itself.", t.Name, name)
		case side == diff.Subscriber && l.starved(t, promise.Name):
			return fault{rule: "contract-gone", fact: "its values do not arrive: the publication leaves it out", repair: "Have " + name + " published, and fill it in the rows that have arrived"}
		case c == nil:
			return l.lostColumn(side, of.Table, t, promise)
		}
		return fault{}
	})
	sides = slices.DeleteFunc(slices.Clone(sides), func(side diff.Side) bool { return tableOn(side).Column(promise.Name) == nil })
	if len(sides) == 0 {
		return
	}
	l.columnType(of, sides, tableOn)
	if promise.Required && tableOn(sides[0]).IsTable() {
		l.required(of, sides)
	}
}

// starved reports whether the publisher has a column that reaches the subscriber's table in no way.
func (s *survey) starved(to *catalog.Table, column string) bool {
	from, c := s.relation(diff.Publisher, to.Name), to.Column(column)
	if from == nil || from.Column(column) == nil || !to.IsTable() || !s.withheld(to.Name, column) {
		return false
	}
	return c == nil || !c.Computed() && !triggered(to)
}
