package diff

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/internal/ident"
)

var (
	missingPublication = define(Rule{
		Name: "missing-publication", Impact: Halts,
		Summary: "The subscription names a publication that does not exist.",
		Explanation: "Up to PostgreSQL 17 the walsender fails on the next change to any table. It looks the publication " +
			"up as of that change, so creating it again does not get the stream past it. From 18 on the publication " +
			"is skipped with a warning, and its tables silently diverge.",
		Error:  `publication "…" does not exist`,
		Remedy: "Create the publication again, or take it off the subscription. Then compare or copy its tables' rows.",
	})
	subscriptionDisabled = define(Rule{
		Name: "subscription-disabled", Impact: Halts,
		Summary: "The subscription is disabled.",
		Explanation: "Nothing is applied, and its slot keeps all WAL on the publisher. Either someone disabled it, " +
			"or it met an error and has disable_on_error set.",
		Remedy: "Repair whatever else is reported, then enable it.",
	})
	missingSlot = define(Rule{
		Name: "missing-slot", Impact: Halts,
		Summary: "The subscription's slot is gone from the publisher, or has lost WAL that it needs.",
		Explanation: "A slot is lost when it falls behind by more than max_slot_wal_keep_size, and is missing after it " +
			"was dropped or after a failover to a server that did not have it. The changes that it held cannot be sent any more.",
		Error:  `replication slot "…" does not exist`,
		Remedy: "Create the slot again, and copy or compare every table: a new slot starts from now.",
	})
	walLevel = define(Rule{
		Name: "wal-level", Impact: Halts,
		Summary:     "The publisher's wal_level is not logical.",
		Explanation: "Publications can be created, but no slot can decode them.",
		Error:       `logical decoding requires "wal_level" >= "logical"`,
		Remedy:      "Set wal_level = logical, and restart the publisher.",
	})
	cannotPrepare = define(Rule{
		Name: "cannot-prepare", Impact: Halts,
		Summary:     "The subscription has two_phase set, and the subscriber allows no prepared transactions.",
		Explanation: "A transaction that is prepared on the publisher is then prepared on the subscriber too, whichever tables it changes.",
		Error:       "prepared transactions are disabled",
		Remedy:      "Raise max_prepared_transactions on the subscriber to the publisher's, and restart it.",
	})
	subscribedTwice = define(Rule{
		Name: "subscribed-twice", Impact: Halts,
		Summary: "Two subscriptions bring the same rows from the publisher into one table.",
		Explanation: "Each applies every INSERT, so the slower one meets the other's row and stops. " +
			"A table with no unique index gets each row twice instead, and diverges.",
		Error:  `duplicate key value violates unique constraint "…"`,
		Remedy: "Take the table out of one subscription's publications, and refresh that subscription.",
	})
	nothingChecked = define(Rule{
		Name: "nothing-checked", Impact: Open,
		Summary:     "The include and exclude patterns leave no published table.",
		Explanation: "The link sends tables, and none of them was judged.",
		Remedy:      "Correct the patterns.",
	})
)

// subscription judges what concerns the link as a whole.
func (c *comparison) subscription() {
	for _, name := range c.Sends() {
		if c.pub.Publication(name) == nil {
			c.missingPublication(name)
		}
	}
	self := Object{Name: c.Title()}
	if c.result.Tables == 0 && slices.ContainsFunc(c.sent, func(t *sentTable) bool { return !c.includes(t.Name) }) {
		c.report(nothingChecked, self, Finding{
			Message: fmt.Sprintf("The include and exclude patterns leave none of the %d published tables.", len(c.sent)),
			Probe:   nothingChecked.Remedy,
		})
	}
	if level := c.pub.Server.WALLevel; level != "logical" {
		c.report(walLevel, self, Finding{
			When: AnyWrite, Message: fmt.Sprintf("The publisher has wal_level = %s, so it cannot send changes.", level),
			Error: walLevel.Error, Evidence: []Evidence{c.observed(Writer, "wal_level = "+level)},
			Repair: []Step{{Side: Publisher, Action: Decide, Object: self, Note: walLevel.Remedy}}, Rerun: anyWrite,
		})
	}
	if c.Reader == nil {
		return
	}
	if !c.Reader.Enabled {
		message := "The subscription is disabled, so the publisher keeps its WAL."
		if c.Reader.DisableOnError {
			message += " It has disable_on_error set, so an error may have done that."
		}
		c.report(subscriptionDisabled, self, Finding{
			Status: Reproduced, When: AnyWrite, Message: message, Rerun: anyWrite,
			Evidence: []Evidence{c.observed(Reader, "the subscription is disabled")},
			Repair:   []Step{{Side: Subscriber, Action: EnableSubscription, Object: self}},
		})
	}
	if c.Reader.TwoPhase && c.pub.Server.Prepares && !c.sub.Server.Prepares {
		c.report(cannotPrepare, self, Finding{
			When: SomeOperations, Example: "PREPARE TRANSACTION", Error: cannotPrepare.Error, Rerun: "prepare and commit a transaction",
			Message:  "The subscription has two_phase set, but the subscriber has max_prepared_transactions = 0.",
			Evidence: c.between("transactions can be prepared", "max_prepared_transactions = 0"),
			Repair:   []Step{{Side: Subscriber, Action: Decide, Object: self, Note: cannotPrepare.Remedy}},
		})
	}
	c.slot(self)
}

// overlap judges a table that another subscription fills from the same publisher.
func (p *path) overlap() {
	if p.Slot() == nil || !p.from.operations.Insert {
		return
	}
	for _, other := range p.sub.Subscriptions {
		if other == p.Reader || !other.Enabled || other.Slot == p.Reader.Slot || p.pub.Slot(other.Slot) == nil {
			continue
		}
		if other.Table(p.to.Name) == nil || !slices.ContainsFunc(other.Publications, p.insertsToo) {
			continue
		}
		name, object := ident.Quote(other.Name), tableObject(p.from.Name)
		f := Finding{
			When: AnyWrite, Cause: tableCause(p.from.Name), Example: "any INSERT", Rerun: p.rewrite(""),
			Message:  fmt.Sprintf("Subscription %s brings the same rows of %s from this publisher, so each is inserted twice.", name, p.from.Name),
			Evidence: []Evidence{p.observed(Writer, p.sentFact()), p.observed(Reader, fmt.Sprintf("%s is in %s too", p.to.Name, name))},
			Repair:   []Step{{Side: Subscriber, Action: Decide, Object: object, Note: subscribedTwice.Remedy}},
		}
		if key := findIndex(p.to, enforces); key != nil {
			f.Error = p.conflictError(p.to, key)
		} else {
			f.Impact = Diverges
		}
		p.report(subscribedTwice, object, f)
	}
}

// insertsToo reports whether a publication is sure to send some of the same new rows.
func (p *path) insertsToo(name string) bool {
	publication := p.pub.Publication(name)
	if publication == nil || !publication.Operations.Insert {
		return false
	}
	m, ok := p.pub.member(publication, p.from.Table)
	own := p.from.filters()
	return ok && (m.whole || m.filter() == nil || own == nil || slices.ContainsFunc(own, m.filter().Same))
}

const anyWrite = "write a row to any published table"

func (c *comparison) missingPublication(name string) {
	object := Object{Name: name}
	f := Finding{
		When: AnyWrite, Error: fmt.Sprintf(`publication "%s" does not exist`, name), Rerun: anyWrite,
		Message: fmt.Sprintf("The publisher has no publication %s. Its walsender fails on the next change to any table.", object),
		Evidence: []Evidence{
			c.observed(Writer, fmt.Sprintf("no publication %s", object)),
			c.observed(Reader, "reads "+ident.List(c.Sends())),
		},
		Repair: []Step{
			{Side: Publisher, Action: Decide, Object: object, Note: "Create the publication again, or take it off the subscription."},
			{Side: Subscriber, Action: Backfill, Object: object, Note: "Copy its tables again if any were written while it was gone."},
		},
	}
	switch {
	case c.Reader == nil:
		f = Finding{
			Impact: Open, Message: fmt.Sprintf("The publisher has no publication %s, so what it would send is unknown.", object),
			Probe: "Create the publication, or correct its name.",
		}
	case c.pub.Server.Major() >= 18:
		f.Impact, f.Error = Diverges, ""
		f.Message = fmt.Sprintf("The publisher has no publication %s, and skips it. Changes to its tables are never sent.", object)
	}
	c.report(missingPublication, object, f)
}

func (c *comparison) slot(self Object) {
	slot, name := c.Slot(), ident.Quote(c.Reader.Slot)
	f := Finding{
		Status: Reproduced, When: AnyWrite, Rerun: anyWrite,
		Repair: []Step{
			{Side: Publisher, Action: Decide, Object: self, Note: fmt.Sprintf("Create slot %s again, with plugin pgoutput.", name)},
			{Side: Subscriber, Action: Backfill, Object: self, Note: "Copy or compare every table: a new slot lacks the changes in between."},
		},
	}
	known := c.Known[c.Reader.Name]
	switch {
	case slot != nil && !slot.Lost || c.Reader.Slot == "":
		return
	case slot != nil:
		f.Message = fmt.Sprintf("The publisher has removed WAL that slot %s needs. The subscription cannot go on from where it was.", name)
		f.Error = fmt.Sprintf(`can no longer get changes from replication slot "%s"`, slot.Name)
	case c.Reader.Receiving || c.pub.Server.Standby:
		c.report(unmatchedSubscription, self, Finding{
			Message: fmt.Sprintf("%s has no slot %s, so the subscription seems to read from another server. "+
				"It was compared with this one all the same.", c.pub.Server, name),
			Probe: unmatchedSubscription.Remedy,
		})
		return
	default:
		f.Message = fmt.Sprintf("The subscription is not receiving, and %s has no slot %s.", c.pub.Server, name)
		f.Error = fmt.Sprintf(`replication slot "%s" does not exist`, c.Reader.Slot)
		if known == "" || known != c.pub.Server.SystemID {
			f.Status = Predicted
			f.Message += " If this is its publisher, it cannot start."
		}
	}
	f.Evidence = []Evidence{c.observed(Writer, "no usable slot "+name), c.observed(Reader, "reads slot "+name)}
	c.report(missingSlot, self, f)
}
