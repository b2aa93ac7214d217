package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// Sighting is a committed change that the subscriber cannot apply as it should.
// It counts until the subscriber is repaired, or its slot has passed the
// transaction.
type Sighting struct {
	Table catalog.Name `json:"table"`
	// Columns are those that the subscriber lacked; if it lacked the table, all
	// of them. They are not set where Finding is.
	Columns []SightedColumn `json:"columns,omitempty"`
	// OID is the table's on the publisher, and Unsent has the subscriber's columns
	// that the change lacked. They are set for a change in the backlog, and tell
	// what it was meant for if there has been a rename since.
	OID         catalog.OID `json:"oid,omitempty"`
	Unsent      []string    `json:"unsent,omitempty"`
	Transaction Transaction `json:"transaction"`
	// Source is where it was seen. The default is the stream.
	Source Source `json:"source,omitempty"`

	// Finding is what the change sets off, and Seal stands for the subscriber's
	// table as it then was. See [Risk.Sighting].
	Finding *Finding `json:"finding,omitempty"`
	Seal    string   `json:"seal,omitempty"`
}

// Sighting records that a change of that transaction had the fault.
func (r *Risk) Sighting(fault Fault, tx Transaction, source Source) Sighting {
	f := r.Finding
	f.Error = cmp.Or(fault.Error, f.Error)
	if !f.Impact.Trouble() {
		f.Impact, f.When, f.Rerun, f.Probe = Halts, SomeValues, replayed, ""
		if len(f.Repair) == 0 {
			f.Repair = []Step{{Side: Subscriber, Action: Decide, Object: f.Object, Note: r.Finding.Probe}}
		}
	}
	if fault.Proof == Suspected {
		f.Probe = "The subscriber's log has the error itself."
	}
	return Sighting{Table: r.Table, Transaction: tx, Source: source, Finding: &f, Seal: r.seal}
}

// Lacks returns the sighting of a change in that shape, if the subscriber lacks
// its table or a column. Its columns' types are left for the caller to name.
func (l Link) Lacks(shape *catalog.Shape, tx Transaction) (Sighting, bool) {
	s := Sighting{Table: shape.Table, Transaction: tx, Source: Backlog, OID: shape.OID}
	to := l.Subscriber.Table(shape.Table)
	for i := 0; to != nil && i < len(to.Columns); i++ {
		if own := &to.Columns[i]; !own.Computed() && !slices.ContainsFunc(shape.Columns, func(c catalog.ShapeColumn) bool { return c.Name == own.Name }) {
			s.Unsent = append(s.Unsent, own.Name)
		}
	}
	for _, c := range shape.Columns {
		if to == nil || to.Column(c.Name) == nil || to.Column(c.Name).Computed() {
			s.Columns = append(s.Columns, SightedColumn{Name: c.Name, Key: c.Key})
		}
	}
	return s, to == nil || !to.IsTable() || s.Columns != nil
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
		// A changed value stays changed when the slot has passed it.
		lasting := s.Finding != nil && s.Finding.Impact == Diverges
		if slot == nil || slot.Confirmed > s.Transaction.LSN && !lasting || s.Source != Backlog && !c.includes(s.Table) {
			continue
		}
		live := true
		switch to := c.sub.Table(s.Table); {
		case s.Finding != nil:
			live = to != nil && c.sightedFault(to, s)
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

func (c *comparison) sightedFault(to *catalog.Table, s Sighting) (live bool) {
	f := *s.Finding
	switch predicted := c.found[f.ID] != nil; {
	case c.seal(to) != s.Seal && (!predicted || f.Impact == Halts):
		return false
	case !predicted && f.Rule != rowConflict.Name:
		if f.Impact == Diverges && !slices.ContainsFunc(c.result.Risks, func(r *Risk) bool { return r.Finding.ID == f.ID }) {
			return false
		}
		if f.Example = ""; f.Impact == Halts {
			f.Message = c.unpredicted(f)
		}
		c.add(f)
	case !predicted:
		c.add(f)
	}
	shown := &c.result.Findings[c.found[f.ID].at]
	if shown.Impact == Open {
		*shown = f
	}
	shown.Error, shown.Probe = cmp.Or(f.Error, shown.Error), f.Probe
	c.mark(shown, s)
	return true
}

// unpredicted words a finding that only a real change has shown.
func (c *comparison) unpredicted(f Finding) string {
	if slices.ContainsFunc(c.result.Risks, func(r *Risk) bool { return r.Finding.ID == f.ID }) {
		return "A change that waits to be applied settles this. " + f.Message
	}
	return fmt.Sprintf("The catalogs no longer show it, but a change that waits to be applied was made when this held: %s", f.Message)
}

// reproduce marks a finding as shown by the sighting's transaction. If the
// catalogs gave no such finding, absent makes one.
func (c *comparison) reproduce(rule *Rule, object Object, s Sighting, absent func() Finding) {
	id := newID(c.key(), rule.Name, object)
	if c.found[id] == nil {
		f := Finding{
			When: AnyWrite, Message: fmt.Sprintf("A change that waits to be applied carries %s. %s", object, rule.Summary), Rerun: replayed,
			Repair: []Step{{Side: Subscriber, Action: Decide, Object: object, Note: rule.Remedy}},
		}
		if absent != nil {
			f = absent()
		}
		c.report(rule, object, f)
	}
	c.mark(&c.result.Findings[c.found[id].at], s)
}

// mark keeps the earliest transaction, which is the one that a subscription stops at.
func (c *comparison) mark(f *Finding, s Sighting) {
	if f.Transaction != nil && f.Transaction.LSN <= s.Transaction.LSN {
		return
	}
	f.Status, f.Transaction = Reproduced, &s.Transaction
	f.Evidence = append(slices.DeleteFunc(slices.Clone(f.Evidence), func(e Evidence) bool { return e.Source == Stream || e.Source == Backlog }), Evidence{
		Writer, cmp.Or(s.Source, Stream), s.Transaction.CommittedAt, s.Transaction.LSN, fmt.Sprintf("transaction %d changes %s", s.Transaction.XID, s.Table),
	})
	if f.Impact == Halts {
		f.Rerun = replayed
	}
}

const replayed = "the transaction that waits; the subscriber retries it by itself"
