package replication

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// Reading is a subscription and its slot at one moment.
type Reading struct {
	// At is by this process's clock.
	At         time.Time
	Publisher  PublisherReading
	Subscriber SubscriberReading
}

// PublisherReading is the publisher's part of a [Reading]. It is taken after
// the subscriber's, so no sound position there is past the end of its log.
type PublisherReading struct {
	// Started is when the server started, by its own clock.
	Started time.Time
	// Flushed is how far the log can be sent: on a standby, how far it is replayed.
	Flushed catalog.LSN
	// Inserted is how far the log goes, flushed or not. It is 0 on a standby.
	Inserted catalog.LSN
	// Timeline is 0 on a standby.
	Timeline uint32
	// MaxSlotWAL is max_slot_wal_keep_size in bytes, or -1 for no limit.
	MaxSlotWAL int64
	// Slot is nil if the database has no logical slot of that name.
	Slot *SlotReading
}

// SlotReading is a subscription's slot.
type SlotReading struct {
	catalog.Slot
	// WALStatus is reserved, extended, unreserved or lost.
	WALStatus string
	// LostBecause is PostgreSQL's invalidation_reason, from 17 on.
	LostBecause string
	// SafeWAL is how many bytes can be written before the slot may be lost. It
	// means nothing if there is no limit or the slot is lost, and can be negative.
	SafeWAL int64
	// TwoPhase is set if prepared transactions are sent at PREPARE.
	TwoPhase bool
	// Failover and Synced are false before 17.
	Failover, Synced bool
	// Released is when the slot was last let go, from 17 on, and zero while it is active.
	Released time.Time
	// Decoded counts the transactions decoded from it, again at each attempt.
	Decoded int64
	// Reset is when that count was last reset by hand, or zero.
	Reset time.Time
}

// SubscriberReading is the subscriber's part of a [Reading].
type SubscriberReading struct {
	// Started is when the server started, by its own clock.
	Started time.Time
	Enabled bool
	// Worker is the leader apply worker, and zero if none runs.
	Worker WorkerReading
	// Syncs holds the tables that are not ready, sorted by name.
	Syncs []SyncReading
	// SyncRoom is how many more table sync workers could start now.
	SyncRoom int
	// Counted is set from 15 on, where errors are counted.
	Counted                 bool
	ApplyErrors, SyncErrors int64
	// Conflicts holds the counts that are not 0, from 18 on, under names such as
	// insert_exists and update_missing.
	Conflicts map[string]int64
	// RetryInterval is wal_retrieve_retry_interval.
	RetryInterval time.Duration
	// Origin is where the last applied commit ends in the publisher's log, or 0.
	Origin catalog.LSN
	// OriginHidden is set if the role may not read that, for lack of EXECUTE on
	// pg_catalog.pg_show_replication_origin_status().
	OriginHidden bool
}

// WorkerReading is an apply worker.
type WorkerReading struct {
	PID int
	// Received is the last position that it has heard of, and Acknowledged the
	// last at which it had nothing left over. Both are 0 until it is connected.
	Received, Acknowledged catalog.LSN
	// XID is its open transaction on the subscriber, or 0.
	XID uint32
	// Blockers holds the processes whose locks it waits for, with 0 for a
	// prepared transaction.
	Blockers []int
}

// SyncReading is a table whose initial sync has not finished.
type SyncReading struct {
	catalog.SubscribedTable
	// PID is its sync worker, or 0.
	PID int
}

// End returns the end of the log. An origin that was advanced by hand may be past
// what is flushed, and has lost nothing by that.
func (r *PublisherReading) End() catalog.LSN { return max(r.Flushed, r.Inserted) }
