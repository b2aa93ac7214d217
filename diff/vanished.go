package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// This file judges columns and tables that only the backlog still has. The
// subscriber gets them for as long as it takes to apply it.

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
		Repair: slices.Concat(
			[]Step{{Side: Subscriber, Action: AddColumn, Object: object, Definition: column.sqlType()}, awaitBacklog(object)},
			c.successorColumns(to), []Step{{Side: Subscriber, Action: DropColumn, Object: object}}),
	}
}

func (c *comparison) vanishedTable(s Sighting) Finding {
	object := tableObject(s.Table)
	columns := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		columns[i] = ident.Quote(column.Name) + " " + column.sqlType()
	}
	schema, removal := c.createSchema(s.Table.Schema), []Step{{Side: Subscriber, Action: DropTable, Object: object}}
	if schema != nil && !slices.Contains(c.pub.Schemas, s.Table.Schema) {
		removal = append(removal, Step{Side: Subscriber, Action: DropSchema, Object: schema[0].Object})
	}
	return Finding{
		When: AnyWrite, Cause: tableCause(s.Table), Error: missingTableError(s.Table), Rerun: replayed,
		Message: fmt.Sprintf("A change that waits to be applied is for %s. The subscriber has no such table, "+
			"and the publisher no longer sends it.", s.Table),
		Evidence: []Evidence{c.observed(Environment, "no table "+s.Table.String())},
		Repair: slices.Concat(schema, []Step{{
			Side: Subscriber, Action: CreateTable, Object: object, Definition: "(" + strings.Join(columns, ", ") + ")",
			Note: "It is not subscribed, so its changes are dropped.",
		}, awaitBacklog(object)}, c.successorTable(s.Table), removal),
	}
}

// successorColumns backfills the columns that a vanished one may have been renamed to.
func (c *comparison) successorColumns(to *catalog.Table) []Step {
	var steps []Step
	for _, s := range c.Sightings {
		for _, name := range s.Unsent {
			if from := c.sentAs(to.Name); s.Table == to.Name && from != nil && from.sends(from.Column(name)) {
				steps = append(steps, Step{
					Side: Subscriber, Action: Backfill, Object: c.alterable(to, name),
					Note: fmt.Sprintf("Copy %s from the publisher: the changes that waited did not carry it under that name.", ident.Quote(name)),
				})
			}
		}
	}
	return unique(steps)
}

// successorTable backfills the table that a vanished one has been renamed to.
func (c *comparison) successorTable(old catalog.Name) []Step {
	for _, from := range c.sent {
		if slices.ContainsFunc(c.Sightings, func(s Sighting) bool { return s.Table == old && s.OID == from.OID }) {
			return []Step{{
				Side: Subscriber, Action: Backfill, Object: tableObject(from.Name),
				Note: fmt.Sprintf("The table is now called %s. Copy the rows that changed under the old name.", from.Name),
			}}
		}
	}
	return nil
}
