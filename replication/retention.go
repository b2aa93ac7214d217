package replication

import (
	"math"
	"slices"
	"time"
)

// Growth is measured against the oldest of so many marks, which are so far apart.
const (
	growthMarks  = 60
	markInterval = 5 * time.Second
)

// retention follows how much WAL a slot holds back.
type retention struct {
	marks []mark // oldest first
}

type mark struct {
	at       time.Time
	retained int64
}

func (t *retention) judge(r *Reading, h *Health) {
	slot := r.Publisher.Slot
	if slot == nil || slot.Lost || slot.Restart == 0 {
		t.marks = nil
		return
	}
	h.Retained = distance(slot.Restart, r.Publisher.Flushed)
	t.marks = slices.DeleteFunc(t.marks, func(m mark) bool {
		age := r.At.Sub(m.at)
		return age < 0 || age > growthMarks*markInterval
	})
	if len(t.marks) == 0 || r.At.Sub(t.marks[len(t.marks)-1].at) >= markInterval {
		t.marks = append(t.marks, mark{r.At, h.Retained})
	}
	if h.GrowthSpan = r.At.Sub(t.marks[0].at); h.GrowthSpan > 0 {
		h.Growth = float64(h.Retained-t.marks[0].retained) / h.GrowthSpan.Seconds()
	}

	h.RunsOut = r.Publisher.MaxSlotWAL >= 0 && (slot.SafeWAL <= 0 || h.Growth > 0)
	if h.RunsOut && slot.SafeWAL > 0 {
		const longest = math.MaxInt64 / 2 // nanoseconds
		h.TimeLeft = time.Duration(min(float64(slot.SafeWAL)/h.Growth*float64(time.Second), longest))
	}
}
