package diff

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// Impact is what a difference does to a link.
type Impact string

// The impacts, worst first.
const (
	Blocks     Impact = "blocks"     // the publisher refuses writes
	Halts      Impact = "halts"      // the subscription stops
	Diverges   Impact = "diverges"   // no error, but other data
	Breaks     Impact = "breaks"     // a consumer's contract is broken
	Open       Impact = "open"       // the evidence does not settle it
	Compatible Impact = "compatible" // harmless
)

var impacts = []Impact{Blocks, Halts, Diverges, Breaks, Open, Compatible}

// Worse reports whether i is worse than other.
func (i Impact) Worse(other Impact) bool {
	return slices.Index(impacts, i) < slices.Index(impacts, other)
}

// Trouble reports whether the impact is known and harmful.
func (i Impact) Trouble() bool { return i.Worse(Open) }

// Status says how a finding is known.
type Status string

// The statuses.
const (
	Predicted  Status = "predicted"  // it follows from the catalogs
	Reproduced Status = "reproduced" // a real transaction or the link's state shows it
)

// When says which writes set trouble off.
type When string

// The triggers of trouble, broadest first.
const (
	AnyWrite       When = "any_write"
	SomeOperations When = "some_operations"
	SomeValues     When = "some_values"
)

// ID names a finding. It is the same in every run for one link, rule and object.
type ID string

// Finding is one rule's judgement of one object. Its texts are built from
// catalogs and made-up examples, and hold no value of a real row.
type Finding struct {
	ID     ID       `json:"id"`
	Link   string   `json:"link"`
	Rule   RuleName `json:"rule"`
	Object Object   `json:"object"`
	Impact Impact   `json:"impact"`
	Status Status   `json:"status"`
	// When is set for trouble only.
	When    When   `json:"when,omitempty"`
	Message string `json:"message"`
	// Example is a write or a value that would set it off.
	Example string `json:"example,omitempty"`
	// Error is what PostgreSQL says when that happens.
	Error string `json:"error,omitempty"`
	// Probe is the smallest step that would settle an open finding.
	Probe string `json:"probe,omitempty"`
	// Cause is equal for a link's findings that one change explains.
	Cause    string     `json:"cause"`
	Evidence []Evidence `json:"evidence,omitempty"`
	// Transaction is the real one that shows a reproduced finding, if known.
	Transaction *Transaction `json:"transaction,omitempty"`
	// Repair is the suggested order of steps.
	Repair []Step `json:"repair,omitempty"`
	// Rerun is the write that must cross the link after the repair.
	Rerun string `json:"rerun,omitempty"`
	// Promise is set on a finding about a contract.
	Promise *Promise `json:"promise,omitempty"`
	// RenamedTo is the name that a promised object has now, or probably has, if not the contract's.
	RenamedTo Object `json:"renamed_to,omitzero"`
	// Reach is filled in by [Radius].
	Reach
}

// Projection is one of the three views of a link.
type Projection string

// The projections.
const (
	Writer      Projection = "writer"
	Reader      Projection = "reader"
	Environment Projection = "environment"
)

// Source is where an observation was made.
type Source string

// The sources of evidence.
const (
	PublisherCatalog  Source = "publisher catalog"
	SubscriberCatalog Source = "subscriber catalog"
	Stream            Source = "stream"
	// Backlog is a copy of the subscription's slot, and Statistics the servers' views of its workers.
	Backlog    Source = "backlog"
	Statistics Source = "statistics"
	// Rows is a comparison of both sides' rows.
	Rows Source = "rows"
)

// Evidence is one observation that a finding rests on.
type Evidence struct {
	Projection Projection `json:"projection"`
	Source     Source     `json:"source"`
	At         time.Time  `json:"at"`
	// LSN is a position in the log of the server that was observed.
	LSN  catalog.LSN `json:"lsn"`
	Fact string      `json:"fact"`
}

// Transaction is a transaction that the publisher has committed.
type Transaction struct {
	XID uint32 `json:"xid"`
	// LSN is where its commit record starts, which ALTER SUBSCRIPTION … SKIP takes.
	LSN         catalog.LSN `json:"lsn"`
	CommittedAt time.Time   `json:"committed_at"`
}

func newID(link string, rule RuleName, object Object) ID {
	sum := sha256.Sum256([]byte(strings.Join([]string{link, string(rule), object.String()}, "\x00")))
	return ID(hex.EncodeToString(sum[:6]))
}

// Order sorts findings for a reader: reproduced ones first, then the worst,
// then those that any write sets off.
func Order(a, b Finding) int {
	whens := []When{AnyWrite, SomeOperations, SomeValues, ""}
	return cmp.Or(
		-cmp.Compare(a.Status, b.Status),
		cmp.Compare(slices.Index(impacts, a.Impact), slices.Index(impacts, b.Impact)),
		cmp.Compare(slices.Index(whens, a.When), slices.Index(whens, b.When)),
		cmp.Compare(a.Link, b.Link),
		a.Object.compare(b.Object),
		cmp.Compare(a.Rule, b.Rule),
	)
}

// Verdict returns the worst impact among the findings.
func Verdict(findings []Finding) Impact {
	verdict := Compatible
	for i := range findings {
		if findings[i].Impact.Worse(verdict) {
			verdict = findings[i].Impact
		}
	}
	return verdict
}
