package outbox

import (
	"maps"
	"slices"

	"github.com/schemalag/schemalag/internal/store"
)

// refusals has the messages that met a final error, by their delivery's ID.
//
// Such an error does not say whether the fault lies with the message or the
// set-up. So the message steps aside, and gets another try whenever that can
// tell: before a newer one of its thread, and once after another has arrived.
type refusals map[int64]*refusal

type refusal struct {
	// newest is the last message that was queued when this one was refused.
	newest int64
	// again is set while it has its one try after a success, and spent from then on.
	again, spent bool
}

// next picks from the pending messages, which are in order.
func (r refusals) next(pending []store.Delivery) (store.Delivery, bool) {
	maps.DeleteFunc(r, func(id int64, _ *refusal) bool {
		_, waits := slices.BinarySearchFunc(pending, id, func(d store.Delivery, id int64) int { return int(d.ID - id) })
		return !waits
	})
	i := slices.IndexFunc(pending, func(d store.Delivery) bool { return r[d.ID] == nil || r[d.ID].again })
	if i < 0 {
		return store.Delivery{}, false
	}
	for _, earlier := range pending[:i] {
		if precedes(earlier, pending[i]) && r[earlier.ID].newest < pending[i].ID {
			return earlier, true
		}
	}
	return pending[i], true
}

func (r refusals) add(d store.Delivery, pending []store.Delivery) {
	r[d.ID] = &refusal{newest: pending[len(pending)-1].ID, spent: r[d.ID] != nil && r[d.ID].spent}
}

// overtaken notes that a message has arrived, and returns how many of its own
// thread it has left behind.
func (r refusals) overtaken(arrived store.Delivery, pending []store.Delivery) (n int) {
	for _, d := range pending {
		switch refusal := r[d.ID]; {
		case precedes(d, arrived):
			n++
		case refusal != nil && !refusal.spent:
			refusal.again, refusal.spent = true, true
		}
	}
	return n
}

func precedes(a, b store.Delivery) bool { return a.Thread != "" && a.Thread == b.Thread && a.ID < b.ID }
