package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	missingTable = define(Rule{
		Name: "missing-table", Impact: Halts,
		Summary: "A published table does not exist on the subscriber.",
		Explanation: "The apply worker looks a table up by schema and name before it asks whether the subscription " +
			"includes it. The first change to a new or renamed table therefore stops the subscription, refreshed or not.",
		Error:  `logical replication target relation "…" does not exist`,
		Remedy: "Create the table on the subscriber and refresh the subscription. If it was renamed, let older changes drain and rename it there too.",
	})
	notATable = define(Rule{
		Name: "not-a-table", Impact: Halts,
		Summary:     "The subscriber has a view or a foreign table under a published table's name.",
		Explanation: "Changes are applied to ordinary and partitioned tables only, even where a view is updatable.",
		Error:       `cannot use relation "…" as logical replication target`,
		Remedy:      "Put a table under that name on the subscriber, and refresh the subscription.",
	})
	tableNotSubscribed = define(Rule{
		Name: "table-not-subscribed", Impact: Diverges,
		Summary: "A published table exists on the subscriber, but is not part of the subscription.",
		Explanation: "The apply worker drops its changes without a word. A table is in this state until the subscription " +
			"is refreshed, and again after it is dropped and recreated on the subscriber.",
		Remedy: "Refresh the subscription. That copies all rows, so the subscriber's table should be empty.",
	})
	tableNotPublished = define(Rule{
		Name: "table-not-published", Impact: Diverges,
		Summary: "The subscription expects a table that its publications no longer send.",
		Explanation: "A publication holds a table by identity, not by name. A table that is swapped for a rebuilt one, " +
			"detached, made unlogged or taken out still looks subscribed, and receives nothing.",
		Remedy: "Publish it again and copy the rows that were missed. If it was meant to go, refresh the subscription.",
	})
	extraTable = define(Rule{
		Name: "extra-table", Impact: Compatible,
		Summary:     "Only the subscriber has the table.",
		Explanation: "No change is sent for it, so replication never touches it.",
	})
	tableSyncing = define(Rule{
		Name: "table-syncing", Impact: Compatible,
		Summary:     "A table's initial copy has not finished.",
		Explanation: "Its rows are incomplete until then. It is judged like any other table, as the copy meets the same columns and constraints.",
	})
)

func tableCause(table catalog.Name) string { return "table " + table.String() }

func (p *path) sentFact() string {
	return fmt.Sprintf("%s sends %s (%s)", ident.List(p.from.publications()), p.from.Name, p.from.operations)
}

// refresh returns the step that makes the subscription take in new tables.
func (c *comparison) refresh(note string) []Step {
	if c.Reader == nil {
		return nil
	}
	return []Step{{Side: Subscriber, Action: RefreshSubscription, Object: Object{Name: c.Reader.Name}, Note: note}}
}

// table reports whether the subscriber has a table to apply changes to.
func (p *path) table() bool {
	if p.to != nil && p.to.IsTable() {
		return true
	}
	name, object := p.from.Name, tableObject(p.from.Name)
	f := Finding{When: AnyWrite, Cause: tableCause(name), Rerun: p.rewrite("")}
	if p.to != nil {
		f.Message = fmt.Sprintf("The publisher sends %s. On the subscriber that is a %s.", name, p.to.Kind)
		f.Error = fmt.Sprintf(`cannot use relation "%s.%s" as logical replication target`, name.Schema, name.Name)
		f.Evidence = p.between(p.sentFact(), fmt.Sprintf("%s is a %s", name, p.to.Kind))
		f.Repair = append([]Step{{
			Side: Subscriber, Action: Decide, Object: object, Note: fmt.Sprintf("Move the %s away, and put a table under its name.", p.to.Kind),
		}}, p.refresh("")...)
		p.report(notATable, object, f)
		return false
	}
	f.Message = fmt.Sprintf("The publisher sends %s. The subscriber has no such table.", name)
	f.Error, f.Evidence = missingTableError(name), p.between(p.sentFact(), "no table "+name.String())
	if old := p.formerTable(); old != nil {
		f.Message += fmt.Sprintf(" It has the same table under the name %s.", old.Name)
		f.Repair = p.renameTable(old.Name, name)
	} else {
		f.Repair = append(p.createTable(p.from), p.refresh("This copies the table's rows.")...)
	}
	p.report(missingTable, object, f)
	return false
}

func missingTableError(name catalog.Name) string {
	return fmt.Sprintf(`logical replication target relation "%s.%s" does not exist`, name.Schema, name.Name)
}

func copied(t *catalog.SubscribedTable) bool {
	return t.State == catalog.SyncReady || t.State == catalog.SyncSynchronized
}

// isSubscribed reports whether the apply worker goes on to apply the change.
func (p *path) isSubscribed() bool {
	name, object := p.from.Name, tableObject(p.from.Name)
	switch t := p.subscribed[name]; {
	case p.Reader == nil || t != nil && copied(t):
	case t != nil:
		p.harmless(tableSyncing, object, fmt.Sprintf("The initial copy of %s has not finished: its state is %s.", name, t.State))
	default:
		p.report(tableNotSubscribed, object, Finding{
			When: AnyWrite, Cause: tableCause(name), Rerun: p.rewrite(""),
			Message:  fmt.Sprintf("Both sides have %s, but the subscription does not include it. Its changes are dropped without an error.", name),
			Evidence: []Evidence{p.observed(Writer, p.sentFact()), p.observed(Reader, name.String()+" is not in the subscription")},
			Repair:   p.refresh("This copies all of the table's rows, so empty it on the subscriber first if it has any."),
		})
		return false
	}
	return true
}

// unsentTables judges the subscriber's tables that nothing is sent to.
func (c *comparison) unsentTables() {
	allThere := !slices.ContainsFunc(c.Sends(), func(name string) bool { return c.pub.Publication(name) == nil })
	sent := c.sent // sorted alike
	for _, to := range c.sub.Tables {
		for len(sent) > 0 && sent[0].Name.Compare(to.Name) < 0 {
			sent = sent[1:]
		}
		if !to.IsTable() || !c.includes(to.Name) || len(sent) > 0 && sent[0].Name == to.Name {
			continue
		}
		from := c.pub.Table(to.Name)
		_, subscribed := c.subscribed[to.Name]
		switch {
		case from == nil && subscribed:
			c.harmless(extraTable, tableObject(to.Name), fmt.Sprintf("The publisher no longer has %s. The subscriber keeps its rows.", to.Name))
		case from == nil && to.PartitionOf.IsZero():
			c.harmless(extraTable, tableObject(to.Name), fmt.Sprintf("Only the subscriber has %s.", to.Name))
		case subscribed && allThere && !c.sentUnderAnotherName(from):
			c.notPublished(from)
		case subscribed && from.Kind == catalog.PartitionedTable && from.PartitionOf.IsZero() && len(c.pub.leaves(from)) > 0 && allThere &&
			to.Kind == catalog.OrdinaryTable && len(c.sub.heirs[to.Name]) == 0:
			c.sentInParts(from)
		case subscribed:
			c.bypassed(from, to)
		}
	}
}

// sentUnderAnotherName reports whether the table's rows go out as those of an
// ancestor or of its partitions, which have findings of their own if need be.
func (c *comparison) sentUnderAnotherName(t *catalog.Table) bool {
	for at := c.pub.parent(t); at != nil; at = c.pub.parent(at) {
		if c.sentAs(at.Name) != nil {
			return true
		}
	}
	return !slices.ContainsFunc(c.pub.leaves(t), func(leaf *catalog.Table) bool { return c.sentAs(leaf.Name) == nil })
}

// bypassed judges a subscribed table whose rows now go out as an ancestor's, and
// so reach it only if it lies below that ancestor on the subscriber too.
func (c *comparison) bypassed(from, to *catalog.Table) {
	for at := c.pub.parent(from); at != nil; at = c.pub.parent(at) {
		if c.sentAs(at.Name) == nil || c.subscribed[at.Name] == nil {
			continue
		}
		for own := to; own != nil; own = c.sub.parent(own) {
			if own.Name == at.Name {
				return
			}
		}
		object := tableObject(to.Name)
		c.report(tableNotPublished, object, Finding{
			When: AnyWrite, Cause: tableCause(to.Name), Rerun: fmt.Sprintf("INSERT a row into %s", to.Name),
			Message:  fmt.Sprintf("The rows of %s are sent as those of %s. On the subscriber it is no partition of that, and receives nothing.", to.Name, at.Name),
			Evidence: c.between(fmt.Sprintf("%s is a partition of %s", to.Name, at.Name), "it is not"),
			Repair: slices.Concat([]Step{attach(from)}, c.refresh(""), []Step{{
				Side: Subscriber, Action: Backfill, Object: tableObject(at.Name), Note: "Copy the rows that it has missed.",
			}}),
		})
		return
	}
}

// sentInParts judges a plain table of the subscriber whose rows now go out as those of partitions.
func (c *comparison) sentInParts(t *catalog.Table) {
	object := tableObject(t.Name)
	step := Step{Side: Publisher, Action: SetPublication, Object: Object{Name: c.Sends()[0]}, Definition: "publish_via_partition_root = true"}
	if len(c.Sends()) > 1 || len(c.pub.Slots) > 1 || slices.ContainsFunc(c.pub.Tables, func(other *catalog.Table) bool {
		return other != t && other.Kind == catalog.PartitionedTable && other.PartitionOf.IsZero()
	}) { // it would change what is sent of other tables, or to other readers
		step = Step{Side: Publisher, Action: Decide, Object: object, Note: "Publish it with publish_via_partition_root, or partition the subscriber's table alike."}
	}
	c.report(tableNotPublished, object, Finding{
		When: AnyWrite, Cause: tableCause(t.Name), Rerun: fmt.Sprintf("INSERT a row into %s", t.Name),
		Message:  fmt.Sprintf("The rows of %s are sent as those of its partitions. On the subscriber it is a plain table, and receives nothing.", t.Name),
		Evidence: c.between(fmt.Sprintf("%s is partitioned", t.Name), "it is not"),
		Repair:   []Step{step, {Side: Subscriber, Action: Backfill, Object: object, Note: "Copy the rows that it has missed."}},
	})
}

func (c *comparison) notPublished(t *catalog.Table) {
	object := tableObject(t.Name)
	f := Finding{
		When: AnyWrite, Cause: tableCause(t.Name), Rerun: fmt.Sprintf("INSERT a row into %s", t.Name),
		Message: fmt.Sprintf("The subscription includes %s, but no publication of it sends that table any more. "+
			"Its changes stay on the publisher.", t.Name),
		Evidence: []Evidence{
			c.observed(Writer, fmt.Sprintf("%s is not in %s", t.Name, ident.List(c.Sends()))),
			c.observed(Reader, t.Name.String()+" is in the subscription"),
		},
	}
	publish := Step{
		Side: Publisher, Action: Publish, Object: object, Name: c.Sends()[0],
		Note: "If the table was meant to leave, refresh the subscription instead.",
	}
	if t.Unlogged {
		publish.Action, publish.Name = SetLogged, ""
	} else if !t.IsTable() {
		publish.Action, publish.Name = Decide, ""
		publish.Note = "Only a logged table can be published: make it one again, or refresh the subscription to let it go."
	}
	f.Repair = []Step{publish, {
		Side: Subscriber, Action: Backfill, Object: object, Note: "Copy the rows that changed while the table was not published.",
	}}
	c.report(tableNotPublished, object, f)
}
