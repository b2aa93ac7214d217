package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// Sighting is a committed change that was seen to carry a table or columns which
// the subscriber lacked. It counts until the subscriber has them, or its slot
// has passed the transaction.
type Sighting struct {
	Table catalog.Name `json:"table"`
	// Columns are those that were lacking; for a table that was, all of them.
	Columns     []SightedColumn `json:"columns"`
	Transaction Transaction     `json:"transaction"`
}

// SightedColumn is a column as the stream described it.
type SightedColumn struct {
	Name string `json:"name"`
	// Type is as DDL spells it, or empty if the publisher no longer knows it.
	Type string `json:"type,omitempty"`
	Key  bool   `json:"key,omitempty"`
}

// sqlType falls back on text, which reads any value that is sent as text.
func (c SightedColumn) sqlType() string { return cmp.Or(c.Type, "text") }

// sightings turns predictions into reproduced findings, and adds those for
// tables and columns that the publisher no longer has.
func (c *comparison) sightings() {
	slot := c.Slot()
	for _, s := range c.Sightings {
		if slot == nil || slot.Confirmed > s.Transaction.LSN || !c.includes(s.Table) {
			continue
		}
		live := true
		switch to := c.sub.Table(s.Table); {
		case to == nil:
			c.reproduce(missingTable, tableObject(s.Table), s, func() Finding { return c.vanishedTable(s) })
		case !to.IsTable():
			c.reproduce(notATable, tableObject(s.Table), s, nil)
		default:
			live = c.sightedColumns(to, s)
		}
		if live {
			c.result.Live = append(c.result.Live, s)
		}
	}
}

func (c *comparison) sightedColumns(to *catalog.Table, s Sighting) (live bool) {
	for _, column := range s.Columns {
		object := columnObject(s.Table, column.Name)
		switch own := to.Column(column.Name); {
		case own == nil:
			c.reproduce(missingColumn, object, s, func() Finding { return c.vanishedColumn(to, column) })
		case own.Computed():
			c.reproduce(generatedOnSubscriber, object, s, nil)
		default:
			continue
		}
		live = true
	}
	return live
}

// reproduce marks a finding as shown by the sighting's transaction. If the
// catalogs gave no such finding, absent makes one.
func (c *comparison) reproduce(rule *Rule, object Object, s Sighting, absent func() Finding) {
	id := newID(c.key(), rule.Name, object)
	if c.found[id] == nil {
		f := Finding{When: AnyWrite, Message: fmt.Sprintf("A change that waits to be applied carries %s. %s", object, rule.Summary)}
		if absent != nil {
			f = absent()
		}
		c.report(rule, object, f)
	}
	f := &c.result.Findings[c.found[id].at]
	if f.Transaction != nil && f.Transaction.LSN <= s.Transaction.LSN {
		return
	}
	f.Status, f.Transaction = Reproduced, &s.Transaction
	f.Evidence = append(slices.DeleteFunc(f.Evidence, func(e Evidence) bool { return e.Source == Stream }), Evidence{
		Writer, Stream, s.Transaction.CommittedAt, s.Transaction.LSN, fmt.Sprintf("transaction %d carries %s", s.Transaction.XID, object),
	})
}

const replayed = "the transaction that waits; the subscriber retries it by itself"

func awaitBacklog(object Object) Step {
	return Step{Side: Subscriber, Action: Wait, Object: object, Note: "Wait until the subscriber has applied its backlog."}
}

func (c *comparison) vanishedColumn(to *catalog.Table, column SightedColumn) Finding {
	name, object := ident.Quote(column.Name), c.alterable(to, column.Name)
	return Finding{
		When: AnyWrite, Cause: "column " + object.String(), Error: missingColumnError(to.Name, column.Name), Rerun: replayed,
		Message: fmt.Sprintf("A change that waits to be applied carries %s (%s). The subscriber has no such column, "+
			"and the publisher no longer sends it.", name, cmp.Or(column.Type, "of a type that is gone")),
		Evidence: []Evidence{c.observed(Environment, fmt.Sprintf("%s has no column %s", to.Name, name))},
		Repair: []Step{
			{Side: Subscriber, Action: AddColumn, Object: object, Definition: column.sqlType()},
			awaitBacklog(object),
			{Side: Subscriber, Action: DropColumn, Object: object},
		},
	}
}

func (c *comparison) vanishedTable(s Sighting) Finding {
	object := tableObject(s.Table)
	columns := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		columns[i] = ident.Quote(column.Name) + " " + column.sqlType()
	}
	return Finding{
		When: AnyWrite, Cause: tableCause(s.Table), Error: missingTableError(s.Table), Rerun: replayed,
		Message: fmt.Sprintf("A change that waits to be applied is for %s. The subscriber has no such table, "+
			"and the publisher no longer sends it.", s.Table),
		Evidence: []Evidence{c.observed(Environment, "no table "+s.Table.String())},
		Repair: append(c.createSchema(s.Table.Schema),
			Step{
				Side: Subscriber, Action: CreateTable, Object: object, Definition: "(" + strings.Join(columns, ", ") + ")",
				Note: "It is not subscribed, so its changes are dropped.",
			},
			awaitBacklog(object),
			Step{Side: Subscriber, Action: DropTable, Object: object}),
	}
}
