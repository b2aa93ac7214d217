package summary

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/schemalag/schemalag/replication"
)

// Health is how a subscription is doing, and what that costs its publisher.
type Health struct {
	State replication.State `json:"state"`
	// Behind is the WAL that is not applied yet, and Retained what the slot keeps.
	Behind   int64 `json:"behind_bytes"`
	Retained int64 `json:"retained_bytes"`
	// Growth is that of Retained. It is nil until that was watched for a second.
	Growth *int64 `json:"growth_bytes_per_second,omitempty"`
	// Limit is max_slot_wal_keep_size, or nil for none.
	Limit *int64 `json:"limit_bytes,omitempty"`
	// SecondsLeft is nil unless the slot will be lost at this rate.
	SecondsLeft *int64 `json:"seconds_left,omitempty"`
}

// HealthOf keeps what is worth telling.
func HealthOf(h replication.Health) *Health {
	health := &Health{State: h.State, Behind: h.Behind, Retained: h.Retained}
	if limit := h.Reading.Publisher.MaxSlotWAL; limit >= 0 {
		health.Limit = &limit
	}
	if h.GrowthSpan >= time.Second {
		health.Growth = new(int64(h.Growth))
	}
	if h.RunsOut && (health.Growth != nil || h.TimeLeft == 0) {
		health.SecondsLeft = new(int64(h.TimeLeft.Seconds()))
	}
	return health
}

// WAL says how much the slot retains, how that grows, and where it ends.
func (h Health) WAL() string {
	text := size(h.Retained)
	switch {
	case h.Growth == nil:
	case *h.Growth > 0:
		text += fmt.Sprintf(", growing by %s a second", size(*h.Growth))
	default:
		text += ", not growing"
	}
	switch {
	case h.Limit == nil:
		return text + "; nothing limits it but the publisher's disk"
	case h.SecondsLeft == nil:
		return fmt.Sprintf("%s; max_slot_wal_keep_size is %s", text, size(*h.Limit))
	case *h.SecondsLeft == 0:
		return fmt.Sprintf("%s; that is past max_slot_wal_keep_size (%s), so the next checkpoint can end the slot", text, size(*h.Limit))
	}
	var now time.Time
	left := humanize.RelTime(now, now.Add(time.Duration(*h.SecondsLeft)*time.Second), "left", "")
	return fmt.Sprintf("%s; %s until max_slot_wal_keep_size (%s)", text, left, size(*h.Limit))
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
