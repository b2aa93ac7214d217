package replication

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// State is what a subscription is doing.
type State string

// The states.
const (
	// Undecided needs more readings. [Health.Suspect] says whether it looks bad.
	Undecided State = "undecided"
	// Idle has applied all that there is.
	Idle State = "idle"
	// Flowing is behind, and advancing.
	Flowing State = "flowing"
	// Slow has a worker that lives on, but is behind and not advancing: it is in
	// a large transaction, or waits for a lock.
	Slow State = "slow"
	// Disabled was turned off, by a person or by disable_on_error.
	Disabled State = "disabled"
	// Halted has a worker that keeps dying, with no progress.
	Halted State = "halted"
	// CannotConnect has no worker that gets as far as the slot: the publisher
	// refuses it or is out of its reach, the slot is in other hands, or the
	// subscriber has no worker to spare.
	CannotConnect State = "cannot-connect"
	// SlotMissing is enabled, but the publisher has no such slot.
	SlotMissing State = "slot-missing"
	// SlotLost has a slot that the publisher has invalidated.
	SlotLost State = "slot-lost"
)

// Health is what the readings so far say of a subscription.
type Health struct {
	State State
	// Since is the time of the first reading in this state. For Halted and
	// CannotConnect, it is that of the first sign of the trouble.
	Since time.Time
	// Suspect is set with Undecided if no worker lives, or a new one.
	Suspect bool
	// MayNotConnect is set with Halted if nothing tells that from CannotConnect,
	// which happens only with a subscriber on 14 and a publisher before 17.
	MayNotConnect bool

	// FailingSyncs holds the tables whose initial sync keeps failing, and
	// SuspectSyncs those for which that is not yet known. Tables that are being
	// copied or wait their turn are in neither.
	FailingSyncs, SuspectSyncs []catalog.Name

	// OriginAhead is set while the subscriber is past the end of the publisher's
	// log, as after a failover that lost WAL. It will skip what commits until the
	// log has caught up, and from then on nothing shows it.
	OriginAhead bool

	// Behind is how many bytes of WAL are not known to be applied, and Retained
	// how many the slot holds back.
	Behind, Retained int64
	// Growth is by how many bytes a second Retained grew in the last GrowthSpan,
	// which is at most about five minutes, and 0 after a single reading.
	Growth     float64
	GrowthSpan time.Duration
	// TimeLeft is how long the slot is safe from max_slot_wal_keep_size at that
	// rate. It counts only if RunsOut is set: there is a limit, and Retained
	// grows or is past it.
	TimeLeft time.Duration
	RunsOut  bool

	// Reading is the latest.
	Reading Reading
}

// Decided reports whether the state and all table syncs are judged.
func (h Health) Decided() bool { return h.State != Undecided && len(h.SuspectSyncs) == 0 }
