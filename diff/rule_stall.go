package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

var (
	rowConflict = define(Rule{
		Name: "row-conflict", Impact: Halts,
		Summary: "A row on the subscriber holds a key that the publisher has sent.",
		Explanation: "The schemas agree. The row was written on the subscriber, as by a migration that ran on both sides, " +
			"or stayed behind when a DELETE or TRUNCATE was not replicated.",
		Error:  `duplicate key value violates unique constraint "…"`,
		Remedy: "Delete or change the subscriber's row. To keep it, save the transaction with backlog --rescue and skip it.",
	})
	publisherError = define(Rule{
		Name: "publisher-error", Impact: Halts,
		Summary: "The publisher fails while it decodes the subscription's backlog.",
		Explanation: "It decodes each change with the publications as they were then, so mending them afterwards does " +
			"not help. A row filter that raises an error has the same effect.",
		Error:  "could not receive data from WAL stream: …",
		Remedy: "Point the subscription at a publication that was sound at the time, or subscribe anew and copy the tables.",
	})
	unexplainedHalt = define(Rule{
		Name: "unexplained-halt", Impact: Halts,
		Summary:     "The apply worker keeps dying, and the cause was not found.",
		Explanation: "Either the backlog could not be read, or nothing in it is known to fail. No view has the worker's error.",
		Remedy:      "Grant the rights that the finding names, or read the subscriber's log.",
	})
	notConnecting = define(Rule{
		Name: "not-connecting", Impact: Halts,
		Summary: "The subscription is enabled, and no worker reaches its slot.",
		Explanation: "The publisher refuses the connection or is out of the subscriber's reach, the slot is in other " +
			"hands, or the subscriber has no logical replication worker to spare. This is not a matter of schemas.",
		Error:  "could not connect to the publisher: …",
		Remedy: "Check the subscription's connection string, pg_hba.conf and max_logical_replication_workers.",
	})
	syncFailing = define(Rule{
		Name: "sync-failing", Impact: Halts,
		Summary: "A table's initial copy fails again and again.",
		Explanation: "The other tables go on, and the subscription looks healthy. Most often the subscriber's table " +
			"holds some of the rows already. Each attempt leaves dead rows, and holds a slot on the publisher.",
		Error:  `duplicate key value violates unique constraint "…"`,
		Remedy: "Repair the table's other findings, or empty it on the subscriber. The copy is tried again by itself.",
	})
	copyIntoRows = define(Rule{
		Name: "copy-into-rows", Impact: Open,
		Summary: "A table's initial copy goes into a table that holds rows already.",
		Explanation: "The copy does not empty the table first. If it meets the same rows, it fails on their keys and " +
			"starts again, which can take long to show, or without a key it doubles them.",
		Error:  `duplicate key value violates unique constraint "…"`,
		Remedy: "Empty the table on the subscriber, unless its rows are from elsewhere.",
	})
	lostChanges = define(Rule{
		Name: "lost-changes", Impact: Diverges,
		Summary: "The subscription runs, but not from where it left off.",
		Explanation: "Its slot was made anew, and lacks the changes in between. Or the publisher failed over to a server " +
			"that was behind, so the subscriber has rows that are gone, and skips new ones until the log has caught up.",
		Remedy: "Compare or copy every table. Then acknowledge the finding.",
	})
	unsettled = define(Rule{
		Name: "unsettled", Impact: Open,
		Summary:     "It could not be told whether the subscription is running.",
		Explanation: "Its worker was neither seen to advance nor to fail in the time allowed, or its statistics could not be read.",
		Remedy:      "Check again.",
	})
)

// StallKind says how a subscription as a whole is stuck.
type StallKind string

// The kinds of stall. The zero value means that changes are being applied.
const (
	Crashing     StallKind = "crashing"
	Disconnected StallKind = "disconnected"
	Undecided    StallKind = "undecided"
	// Elsewhere is a subscription that seems to read from another server. Gaps says why.
	Elsewhere StallKind = "elsewhere"
)

// Stall is what watching a subscription and reading its backlog have shown,
// beside sightings.
type Stall struct {
	Kind StallKind
	At   time.Time
	// Transaction is the one that it stops at, if known, and Tables those it changes.
	Transaction *Transaction
	Tables      []catalog.Name
	// Refusal is the publisher's error in decoding the backlog.
	Refusal string
	// Gaps say what could not be looked at, and which right would allow it.
	Gaps []string
	// Syncs are the tables whose copy keeps failing, with whether they hold rows.
	Syncs map[catalog.Name]bool
	// Filled are the tables that hold rows while their copy is not yet known to fail.
	Filled []catalog.Name
	// Loss says how changes are known to have been lost, if they are.
	Loss string
}

// Conflict returns the sighting of a row that an index of the subscriber's table
// refuses because of another. findings are the link's.
func (l Link) Conflict(findings []Finding, table catalog.Name, x *catalog.Index, tx Transaction) Sighting {
	c := newComparison(l)
	f := c.complete(rowConflict, tableObject(table), Finding{
		When: SomeValues, Rerun: replayed,
		Message: fmt.Sprintf("A row that is sent to %s conflicts under %s with one that the subscriber has. The publisher has no such pair of rows.",
			table, describeIndex(x)),
		Evidence: []Evidence{c.observed(Environment, "a row holds the key in "+ident.Quote(x.Name))},
		Repair: []Step{{
			Side: Subscriber, Action: DeleteConflicts, Object: tableObject(table),
			Note: "Delete or change the subscriber's row: schemalag backlog --show-values shows the one that is sent.",
		}, {
			Side: Subscriber, Action: Backfill, Object: tableObject(table), Note: "Compare the rows: what left that row behind may have left others.",
		}},
	})
	if i := slices.IndexFunc(findings, func(own Finding) bool {
		return (own.Rule == stricterUnique.Name || own.Rule == unknownConstraint.Name) && own.Object.Table() == table &&
			strings.Contains(own.Message, " "+ident.Quote(x.Name)+" (")
	}); i >= 0 {
		f = findings[i]
	}
	risk := Risk{Table: table, Finding: f, seal: c.seal(c.sub.Table(table))}
	return risk.Sighting(Fault{Certain, c.conflictError(c.sub.Table(table), x)}, tx, Backlog)
}

func (c *comparison) stall() {
	s := c.Stall
	if s == nil || c.Reader == nil {
		return
	}
	self := Object{Name: c.Title()}
	report := func(rule *Rule, object Object, fact, message string) *Finding {
		f := c.report(rule, object, Finding{
			Status: Reproduced, When: AnyWrite, Message: message, Rerun: anyWrite, Probe: strings.Join(s.Gaps, " "),
			Evidence: []Evidence{{Reader, Statistics, s.At, c.sub.LSN, fact}},
			Repair:   []Step{{Side: Subscriber, Action: Decide, Object: object, Note: rule.Remedy}},
		})
		return &c.result.Findings[c.found[f.ID].at]
	}
	if s.Refusal != "" && !c.refusalPredicted() {
		f := report(publisherError, self, "the publisher raises an error", "The publisher cannot decode the subscription's backlog: "+s.Refusal+".")
		f.Error, f.Transaction, f.Repair[0].Side = s.Refusal, s.Transaction, Publisher
	}
	switch {
	case s.Kind == Elsewhere:
		c.report(unmatchedSubscription, self, Finding{
			Message: fmt.Sprintf("The subscription seems not to read from %s. %s It was compared with this server all the same.", c.pub.Server, strings.Join(s.Gaps, " ")),
			Probe:   unmatchedSubscription.Remedy,
		})
	case s.Kind == "" || c.explained():
	case s.Kind == Undecided:
		c.report(unsettled, self, Finding{Message: strings.Join(append([]string{unsettled.Summary}, s.Gaps...), " "), Probe: unsettled.Remedy})
	case s.Kind == Disconnected:
		report(notConnecting, self, "no worker reaches the slot", "The subscription is enabled, but no worker of it reaches the publisher's slot.")
	default:
		object := self
		if len(s.Tables) == 1 {
			object = tableObject(s.Tables[0])
		}
		f := report(unexplainedHalt, object, "the apply worker keeps dying", c.unexplained())
		f.Transaction, f.Rerun, f.Probe = s.Transaction, replayed, cmp.Or(f.Probe, "The subscriber's log has the error.")
	}
	for _, t := range c.Reader.Tables {
		if filled, failing := s.Syncs[t.Name]; failing {
			f := report(syncFailing, tableObject(t.Name), "its sync worker keeps dying", c.syncFailure(t.Name, filled))
			f.Cause, f.Probe, f.Rerun = tableCause(t.Name), "", fmt.Sprintf("the copy of %s; the subscriber retries it by itself", t.Name)
			if filled {
				f.Repair[0].Action = EmptyTable
			}
		}
	}
	for _, name := range s.Filled {
		if c.includes(name) {
			c.report(copyIntoRows, tableObject(name), Finding{
				Cause: tableCause(name), Probe: copyIntoRows.Remedy,
				Message:  fmt.Sprintf("%s is being copied, and holds rows already. If they are the publisher's, the copy fails or doubles them.", name),
				Evidence: []Evidence{{Reader, Statistics, s.At, c.sub.LSN, "the copy has not finished"}},
			})
		}
	}
	if s.Loss != "" {
		report(lostChanges, self, s.Loss, s.Loss).Probe = ""
	}
}

// refusalPredicted marks the finding that foretold the publisher's error, if one did.
func (c *comparison) refusalPredicted() bool {
	// The error of a row filter does not name its table.
	filters := slices.DeleteFunc(slices.Clone(c.result.Findings), func(f Finding) bool { return f.Rule != failingFilter.Name })
	byFilter := len(filters) == 1 && !strings.Contains(c.Stall.Refusal, "publication") && !strings.Contains(c.Stall.Refusal, "encoding")
	for i := range c.result.Findings {
		if f := &c.result.Findings[i]; f.Impact == Halts && f.Error == c.Stall.Refusal || byFilter && f.ID == filters[0].ID {
			f.Error = c.Stall.Refusal
			f.Status, f.Transaction = Reproduced, cmp.Or(f.Transaction, c.Stall.Transaction)
			f.Evidence = append(slices.Clip(f.Evidence), Evidence{Writer, Backlog, c.Stall.At, c.pub.LSN, "decoding fails with this error"})
			return true
		}
	}
	return false
}

// explained reports whether some finding says why nothing is applied.
func (c *comparison) explained() bool {
	return slices.ContainsFunc(c.result.Findings, func(f Finding) bool {
		return f.Impact == Halts && (f.Status == Reproduced || f.Rule == missingSlot.Name)
	})
}

func (c *comparison) unexplained() string {
	message := "The apply worker keeps dying."
	if tx := c.Stall.Transaction; tx != nil {
		names := make([]string, len(c.Stall.Tables))
		for i, name := range c.Stall.Tables {
			names[i] = name.String()
		}
		message = fmt.Sprintf("The apply worker keeps dying. The first transaction that waits changes %s, and nothing in it is known to fail.", few(names))
	}
	var likely []string
	for _, f := range c.result.Findings {
		if f.Impact == Halts && (c.Stall.Transaction == nil || slices.Contains(c.Stall.Tables, f.Object.Table())) {
			likely = append(likely, fmt.Sprintf("%s on %s", f.Rule, f.Object))
		}
	}
	if likely != nil {
		message += fmt.Sprintf(" The likely cause is %s.", few(likely))
	}
	return message
}

func (c *comparison) syncFailure(table catalog.Name, filled bool) string {
	message := fmt.Sprintf("The initial copy of %s fails again and again, so the table receives nothing.", table)
	if i := slices.IndexFunc(c.result.Findings, func(f Finding) bool { return f.Impact == Halts && f.Object.Table() == table }); i >= 0 {
		message += fmt.Sprintf(" The likely cause is %s on %s.", c.result.Findings[i].Rule, c.result.Findings[i].Object)
	} else if filled {
		message += " The subscriber's table holds rows already, with which the copied ones most likely conflict."
	}
	return message
}

// few lists the first of many.
func few(items []string) string {
	if len(items) > maxMerged {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:maxMerged], ", "), len(items)-maxMerged)
	}
	return strings.Join(items, ", ")
}
