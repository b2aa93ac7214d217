package backlog

import (
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/replication"
)

// Listing is what waits for one subscription.
type Listing struct {
	// Ending is empty if the backlog could not be read, or the publisher failed to decode it.
	Ending replication.Ending `json:"ending,omitempty"`
	// Unread is the WAL that the reading did not get to.
	Unread int64 `json:"unread_bytes"`
	// Stop is the transaction that the subscription stops at, if it is known to.
	Stop   *Entry `json:"stop,omitempty"`
	Totals Totals `json:"totals"`
	// Transactions are the first of each verdict, in commit order.
	Transactions []Entry `json:"transactions"`
	// Refusal is the publisher's error in decoding.
	Refusal string   `json:"refusal,omitempty"`
	Gaps    []string `json:"gaps,omitempty"`
	Rescued *Rescued `json:"rescue,omitempty"`
}

// Totals count all that was read, listed or not.
type Totals struct {
	Transactions int            `json:"transactions"`
	Refused      int            `json:"refused"`
	Suspected    int            `json:"suspected"`
	Changes      int            `json:"changes"`
	Tables       []TableChanges `json:"tables"`
}

// Verdict is what will become of a transaction.
type Verdict string

// The verdicts.
const (
	Refused   Verdict = "refused"   // it cannot be applied
	Suspected Verdict = "suspected" // it may fail, or be where a halted subscription stops
	Clear     Verdict = "clear"     // nothing in it is known to fail
)

// Entry is one transaction of a listing.
type Entry struct {
	diff.Transaction
	EndLSN catalog.LSN `json:"end_lsn,omitzero"`
	// Prepared is the name under which it was prepared, for a two_phase subscription.
	Prepared *string `json:"prepared,omitempty"`
	// Partial is set if the reading ended within it.
	Partial bool           `json:"partial,omitempty"`
	Verdict Verdict        `json:"verdict"`
	Changes int            `json:"changes"`
	Tables  []TableChanges `json:"tables"`
	Reasons []Reason       `json:"reasons,omitempty"`
	// Skip has the statements that drop it. They are given only once it is saved.
	Skip []string `json:"skip,omitempty"`
	// Values are the first changes at fault, if they were asked for.
	Values []Record `json:"values,omitempty"`
}

// Reason is why a transaction is refused or suspected.
type Reason struct {
	ID     diff.ID       `json:"id"`
	Rule   diff.RuleName `json:"rule"`
	Object diff.Object   `json:"object"`
	Index  string        `json:"index,omitempty"`
	Error  string        `json:"error,omitempty"`
	// Changes counts those at fault. For a suspicion it is 1: only the first is noted.
	Changes int `json:"changes"`

	at ChangeSet
}

func (t *Totals) add(entry Entry) {
	t.Transactions++
	t.Changes += entry.Changes
	switch entry.Verdict {
	case Refused:
		t.Refused++
	case Suspected:
		t.Suspected++
	case Clear:
	}
	for _, table := range entry.Tables {
		i, known := slices.BinarySearchFunc(t.Tables, table.Table, func(own TableChanges, name catalog.Name) int { return own.Table.Compare(name) })
		if !known {
			t.Tables = slices.Insert(t.Tables, i, TableChanges{table.Table, map[catalog.Operation]int{}})
		}
		for operation, n := range table.Counts {
			t.Tables[i].Counts[operation] += n
		}
	}
}

// skip returns the statements that make a subscription drop a transaction. SKIP
// came with PostgreSQL 15, and needs the publisher to send the transaction.
func skip(link diff.Link, tx replication.Commit, sent bool) []string {
	alter := "ALTER SUBSCRIPTION " + ident.Quote(link.Reader.Name)
	if sent && link.Subscriber.Server.Major() >= 15 {
		return []string{fmt.Sprintf("%s SKIP (lsn = '%s');", alter, tx.LSN)}
	}
	return []string{
		alter + " DISABLE;",
		fmt.Sprintf("SELECT pg_catalog.pg_replication_origin_advance('pg_%d', '%s');", link.Reader.OID, tx.EndLSN),
		alter + " ENABLE;",
	}
}
