package diff

import (
	"fmt"

	"github.com/schemalag/schemalag/catalog"
)

var (
	unregisteredTable = define(Rule{
		Name: "unregistered-table", Impact: Breaks,
		Summary: "A published table matches no version in the registry.",
		Explanation: "Readers rely on the versions that were registered, and nobody has judged this one against them. " +
			"Replication may well go on: the other rules say what it does to this subscriber.",
		Remedy: "Run schemalag registry add and commit the result, or undo the change. The finding ends with either, and needs no rerun.",
	})
	unreadableRegistry = define(Rule{
		Name: "unreadable-registry", Impact: Open,
		Summary:     "The registry is missing or damaged.",
		Explanation: "Whether the published tables match registered versions is not known. Subjects that can be read are still compared.",
		Remedy:      "Mend the file that is named. schemalag registry list shows every fault.",
	})
	_ = define(Rule{
		Name: "required-column-dropped", Impact: Diverges,
		Summary: "A new version no longer sends a column that an earlier one requires.",
		Explanation: "A subscriber on the earlier version fills the column with its default, so nothing stops, and its readers " +
			"take made-up values for real ones. Only the registry reports this: it knows that the column used to be sent.",
		Remedy: "Register a version in which the column may be NULL, and drop it once every subscriber has that.",
	})
)

// Unregistered returns the finding for a published table that is not as the registry has it.
func (l Link) Unregistered(table catalog.Name, message string) Finding {
	return l.ofRegistry(unregisteredTable, tableObject(table), Finding{
		When: AnyWrite, Message: message, Cause: "registry",
		Repair: []Step{{
			Side: Publisher, Action: Decide, Object: Object{Name: "registry"},
			Note: "Run schemalag registry add and commit the result, or undo the change.",
		}},
	})
}

// UnreadableRegistry returns the finding for a registry that could not be read, or not all of it.
func (l Link) UnreadableRegistry(reason string) Finding {
	return l.ofRegistry(unreadableRegistry, Object{Name: "registry"}, Finding{
		Message: "The registry could not be read: " + reason, Probe: unreadableRegistry.Remedy,
	})
}

// LockedOut returns the finding for a table that a lock has kept from being compared with the registry.
func (l Link) LockedOut(table catalog.Name) Finding {
	return l.ofRegistry(tableLocked, tableObject(table), Finding{
		Message: fmt.Sprintf("%s was locked, so it could not be compared with the registry.", table),
		Cause:   "lock on " + table.String(), Probe: tableLocked.Remedy,
	})
}

func (l Link) ofRegistry(rule *Rule, object Object, f Finding) Finding {
	return (&comparison{Link: l}).complete(rule, object, f)
}
