package backlog

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/replication"
)

// Cause is what a backlog says about where its subscription stops.
type Cause struct {
	Summary
	// Culprit is the transaction that it stops at, if it does stop: the first that
	// has a fault, or that would have left a trace had it been applied.
	Culprit *Transaction
	// Confirmed is for the caller to note that the subscription was seen to halt there.
	Confirmed bool
}

// SameCulprit reports whether two causes name one transaction and one suspect.
func (c Cause) SameCulprit(other Cause) bool {
	return c.Culprit != nil && other.Culprit != nil && c.Culprit.LSN == other.Culprit.LSN &&
		slices.EqualFunc(c.Culprit.Suspects, other.Culprit.Suspects, func(a, b Fault) bool { return a.Finding.ID == b.Finding.ID && a.Seal == b.Seal })
}

// finder picks the culprit from transactions that it sees in order.
type finder struct {
	originKnown bool
	// first is the first with a suspect, or else the very first.
	first, culprit *Transaction
}

func newFinder(source Source) finder {
	return finder{originKnown: !source.Reading.Subscriber.OriginHidden}
}

func (f *finder) see(tx *Transaction) {
	if f.culprit != nil {
		return
	}
	if f.first == nil || len(f.first.Suspects) == 0 && len(tx.Suspects) > 0 {
		f.first = tx
	}
	if len(tx.Faults) > 0 || f.originKnown && tx.Inserts {
		if f.culprit = tx; len(tx.Faults)+len(tx.Suspects) == 0 && len(f.first.Suspects) > 0 {
			f.culprit = f.first
		}
	}
}

func (f *finder) result(summary Summary) *Transaction {
	if f.culprit == nil && summary.Refusal == nil && (f.originKnown || summary.Transactions == 1) {
		return f.first
	}
	return f.culprit
}

// FindCause reads the backlog as far as the culprit. If it may not or cannot, it
// says so in the gaps; an error means that a server did not answer.
func FindCause(ctx context.Context, source Source) (Cause, error) {
	f := newFinder(source)
	summary, err := Scan(ctx, source, Options{Transaction: func(tx *Transaction) error {
		if f.see(tx); f.culprit != nil {
			return replication.ErrStop
		}
		return nil
	}})
	cause := Cause{Summary: summary, Culprit: f.result(summary)}
	if gap := Obstacle(source, err); gap != "" {
		cause.Gaps, err = []string{gap}, nil
	}
	if limited := summary.Ending == replication.EndAtTime || summary.Ending == replication.EndAtBytes; limited {
		cause.Gaps = append(cause.Gaps, "Only the beginning of the backlog was read; schemalag backlog can read on.")
	}
	return cause, err
}

// Obstacle explains an error that keeps the backlog from being read on servers
// that are well. It returns "" for any other.
func Obstacle(source Source, err error) string {
	switch {
	case errors.Is(err, replication.ErrNotAllowed):
		return fmt.Sprintf("The backlog, which would name the transaction and the cause, could not be read: %s. It takes a direct "+
			"connection and, on the publisher: ALTER ROLE %s REPLICATION;", err, ident.Quote(source.Replication.User))
	case errors.Is(err, replication.ErrNoRoom), errors.Is(err, replication.ErrBusy),
		errors.Is(err, replication.ErrNoSlot), errors.Is(err, replication.ErrSlotLost):
		return fmt.Sprintf("The backlog could not be read: %s.", err)
	}
	return ""
}

// Certain reports whether the cause needs no halt to confirm it.
func (c Cause) Certain() bool {
	return c.Refusal != nil || c.Culprit != nil && len(c.Culprit.Faults) > 0
}

// Passed reports whether the subscription has got past the culprit after all.
func (c Cause) Passed(now replication.Reading) bool {
	slot := now.Publisher.Slot
	return c.Culprit != nil && (now.Subscriber.Origin > c.Culprit.LSN || slot != nil && slot.Confirmed > c.Culprit.LSN)
}

// Sightings returns the culprit's faults. Once the subscription is known to be
// halted, and with no fault, a suspect is one too, unless there are others elsewhere.
func (c Cause) Sightings(halted bool) []diff.Sighting {
	if c.Culprit == nil {
		return nil
	}
	faults := c.Culprit.Faults
	if suspects := c.Culprit.Suspects; len(faults) == 0 && halted && len(suspects) > 0 &&
		!slices.ContainsFunc(suspects, func(f Fault) bool {
			return f.Finding.Object != suspects[0].Finding.Object && f.Finding.Cause != suspects[0].Finding.Cause
		}) {
		faults = suspects[:1]
	}
	sightings := make([]diff.Sighting, len(faults))
	for i, fault := range faults {
		sightings[i] = fault.Sighting
	}
	return sightings
}

// Tables returns those that the culprit changes.
func (c Cause) Tables() (names []catalog.Name) {
	if c.Culprit != nil {
		for _, t := range c.Culprit.Tables {
			names = append(names, t.Table)
		}
	}
	return names
}

// Into adds the cause to what else is known of a stall.
func (c Cause) Into(stall *diff.Stall) {
	stall.Gaps = append(stall.Gaps, c.Gaps...)
	if c.Culprit != nil {
		stall.Transaction, stall.Tables = new(TransactionOf(c.Culprit.Commit)), c.Tables()
	}
	if c.Refusal != nil && (c.Culprit == nil || !c.Culprit.Whole) {
		stall.Refusal = c.Refusal.Message
		if c.Refusal.Commit.LSN != 0 {
			stall.Transaction = new(TransactionOf(c.Refusal.Commit))
		}
	}
}
