package catalog

import "slices"

// Subscription is a subscription of the snapshot's database. Its connection
// string is never read.
type Subscription struct {
	Name         string   `json:"name"`
	OID          OID      `json:"oid"`
	Owner        Role     `json:"owner"`
	Enabled      bool     `json:"enabled"`
	Slot         string   `json:"slot,omitempty"`
	Publications []string `json:"publications"`

	Binary         bool `json:"binary,omitempty"`
	DisableOnError bool `json:"disable_on_error,omitempty"`
	RunAsOwner     bool `json:"run_as_owner,omitempty"`
	TwoPhase       bool `json:"two_phase,omitempty"`
	// LocalOnly is set by origin = none.
	LocalOnly bool `json:"local_only,omitempty"`

	// Tables is sorted by name.
	Tables []SubscribedTable `json:"tables,omitempty"`
	// Receiving is set where the apply worker had heard from its publisher when
	// the snapshot was taken.
	Receiving bool `json:"receiving,omitempty"`
}

// Role is a role with the attributes that decide what it may apply.
type Role struct {
	Name      string `json:"name"`
	Superuser bool   `json:"superuser,omitempty"`
	BypassRLS bool   `json:"bypass_rls,omitempty"`
}

// SyncState is how far a table's initial copy has come.
type SyncState string

// The states of pg_subscription_rel, in their order.
const (
	SyncWaiting      SyncState = "waiting"
	SyncCopying      SyncState = "copying"
	SyncCopied       SyncState = "copied"
	SyncSynchronized SyncState = "synchronized"
	SyncReady        SyncState = "ready"
)

// SubscribedTable is a table that a subscription applies changes to.
type SubscribedTable struct {
	Name  Name      `json:"name"`
	State SyncState `json:"state"`
	// Denied is nil where the apply worker has every right that it needs.
	Denied *Denial `json:"denied,omitempty"`
}

// Denial is what the apply worker may not do to a table.
type Denial struct {
	// Role is the one that it writes as.
	Role string `json:"role"`
	// Schema is set where the subscription's owner may not use the table's schema,
	// and SetRole where it may not act as Role.
	Schema  bool `json:"schema,omitempty"`
	SetRole bool `json:"set_role,omitempty"`
	// Select and Writes are the privileges that Role lacks. A partitioned table's
	// own count only for TRUNCATE and the initial copy.
	Select bool       `json:"select,omitempty"`
	Writes Operations `json:"writes,omitzero"`
	// RowSecurity is set where the table's policies bind Role.
	RowSecurity bool `json:"row_security,omitempty"`
	// Partitions are those below the table on which Role lacks something.
	Partitions []PartitionDenial `json:"partitions,omitempty"`
	// Sequences are those of the table's defaults that Role may not advance.
	Sequences []SequenceDenial `json:"sequences,omitempty"`
}

// PartitionDenial is what the apply worker may not do to a partition that it
// routes rows to. Its fields mean what those of [Denial] do.
type PartitionDenial struct {
	Name        Name       `json:"name"`
	Select      bool       `json:"select,omitempty"`
	Writes      Operations `json:"writes,omitzero"`
	RowSecurity bool       `json:"row_security,omitempty"`
}

// SequenceDenial is a sequence that a column's default may not use.
type SequenceDenial struct {
	Column   string `json:"column"`
	Sequence Name   `json:"sequence"`
}

// Slot is a logical replication slot.
type Slot struct {
	Name   string `json:"name"`
	Active bool   `json:"active,omitempty"`
	// Confirmed is the position up to which the consumer has applied changes.
	Confirmed LSN `json:"confirmed,omitempty"`
	// Restart is the oldest position that the slot keeps in the log.
	Restart LSN `json:"restart,omitempty"`
	// Lost is set where the server has removed log that the slot needs.
	Lost bool `json:"lost,omitempty"`
}

// Table returns the subscription's entry for a table, or nil.
func (s *Subscription) Table(name Name) *SubscribedTable {
	i, ok := slices.BinarySearchFunc(s.Tables, name, func(t SubscribedTable, name Name) int { return t.Name.Compare(name) })
	if !ok {
		return nil
	}
	return &s.Tables[i]
}
