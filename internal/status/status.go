// Package status is what a daemon knows of its links right now, as plain data
// for the page, the metrics and the other daemons.
package status

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/report"
)

// staleAfter is longer than the pause between two writes of a status to the
// store and the slowest snapshot together.
const staleAfter = 3 * time.Minute

// Pair is the latest result for two databases. It holds no secret and no value
// of a row, and is never changed once it is on a [Board].
type Pair struct {
	Name string `json:"name"`
	// Daemon names the process that watches it.
	Daemon string `json:"daemon"`
	// At is when this was last known to be current, and CheckedAt when both sides last answered.
	At        time.Time `json:"at"`
	CheckedAt time.Time `json:"checked_at,omitzero"`
	// Links is empty until the first check has ended.
	Links []Link   `json:"links,omitempty"`
	Notes []string `json:"notes,omitempty"`
	// Since says of each finding that is trouble since when it has stood.
	Since map[diff.ID]time.Time `json:"since,omitempty"`
	// Unsaved is set while something of it cannot be stored, as on a full disk.
	Unsaved bool `json:"-"`
}

// Stale reports whether no daemon has vouched for it lately, so that its links
// may have changed in any way.
func (p Pair) Stale(now time.Time) bool { return now.Sub(p.At) > staleAfter }

// Link is one link of a pair.
type Link struct {
	// Link has the findings too, but leaves them out of its JSON.
	report.Link
	Findings []diff.Finding `json:"findings,omitempty"`
	// From and To are equal for one database, however it was reached, and so show how links chain.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// TableStates counts the subscription's tables.
	TableStates map[catalog.SyncState]int `json:"table_states,omitempty"`
	// ApplyErrors and SyncErrors are nil where the subscriber counts none.
	ApplyErrors *int64 `json:"apply_errors,omitempty"`
	SyncErrors  *int64 `json:"sync_errors,omitempty"`
	// Streaming is set while we read its stream, and OwnWAL is what our slot for that retains.
	Streaming bool  `json:"streaming,omitempty"`
	OwnWAL    int64 `json:"own_wal_bytes,omitempty"`
}

// Sample is the WAL that is retained for a link at one time, in bytes.
type Sample struct {
	At time.Time `json:"at"`
	// Theirs is the subscription's slot, and Ours the watcher's.
	Theirs int64 `json:"theirs"`
	Ours   int64 `json:"ours"`
}
