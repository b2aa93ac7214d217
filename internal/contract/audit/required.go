package audit

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
	"github.com/schemalag/schemalag/internal/values"
)

// required judges whether new rows can have NULL in a column. Older ones are for [Rows].
func (l *ledger) required(of contract.Subject, sides []diff.Side) {
	table, name := l.Find(of.Table.Name), ident.Quote(of.Column.Name)
	l.judge(of, sides, "that "+name+" is never NULL", func(side diff.Side) fault {
		t := l.relation(side, table)
		// Where the values come from the publisher, it decides, and is the side to mend.
		if side == diff.Subscriber && len(sides) == 2 && l.sending(table) != nil && !t.Column(of.Column.Name).Computed() &&
			(!l.withheld(table, of.Column.Name) || l.starved(t, of.Column.Name)) {
			return fault{}
		}
		switch refusesNull(l.Snapshot(side), t, of.Column.Name) {
		case logic.Broken:
			return fault{rule: "contract-required", fact: "no constraint keeps NULL out", repair: "Fill the rows that have NULL in " + name + " and set it NOT NULL"}
		case logic.Unknown:
			l.add(l.Unchecked(of, contract.Place{},
				fmt.Sprintf("On the %s, %s has no NOT NULL, and it could not be told whether a CHECK or its formula keeps NULL out.", side, name),
				"Set the column NOT NULL."))
		}
		return fault{}
	})
}

// refusesNull decides whether the constraints keep NULL out of a column's new rows.
func refusesNull(snap *catalog.Snapshot, t *catalog.Table, column string) logic.Verdict {
	if t.Column(column).NotNull {
		return logic.Implied
	}
	row := &logic.Row{Publisher: snap}
	for _, c := range t.Columns {
		domains := values.Of(snap, c.Type).Domains()
		notNull := c.NotNull || slices.ContainsFunc(domains, func(d *catalog.Type) bool { return d.NotNull })
		row.Columns = append(row.Columns, logic.Column{Name: c.Name, Type: c.Type, NotNull: notNull})
		if c.Name != column {
			continue
		}
		for _, d := range domains {
			for _, check := range d.Checks {
				row.Checks = append(row.Checks, logic.Of(check.Expr).Bind(column))
			}
		}
		if c.Computed() {
			row.Holds = append(row.Holds, logic.Computed(column, logic.Of(c.Default)))
		}
	}
	for _, check := range t.Checks {
		if !check.NotEnforced && slices.Contains(check.Expr.Columns, column) {
			row.Checks = append(row.Checks, logic.Of(check.Expr))
		}
	}
	return row.Implies(logic.NotNull(column)).Verdict
}

// hasNoNull reports whether the catalog vouches for every row, old ones included.
func hasNoNull(t *catalog.Table, column string) bool {
	c := t.Column(column)
	return t.IsTable() && c.NotNull && !c.NotValid
}

// hasNoDuplicate reports whether an index makes the columns unique together.
func hasNoDuplicate(t *catalog.Table, columns []string) bool {
	return slices.ContainsFunc(t.Indexes, func(i catalog.Index) bool {
		return i.Unique && covers(i) && !slices.ContainsFunc(keyColumns(i), func(key string) bool { return !slices.Contains(columns, key) })
	})
}
