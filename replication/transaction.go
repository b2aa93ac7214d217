package replication

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// transaction holds what must wait for a commit.
type transaction struct {
	xid uint32
	// suspects is in the order of their first change, and has one entry a subject.
	suspects []suspect
	position map[subject]int // in suspects
	// tables holds the Relation messages of a streamed transaction, which count
	// for others only once it commits. It is nil for any other transaction.
	tables map[catalog.OID]*table
}

// subject is a key that a table's inspector returned, or with none, the table
// itself, under one watch list.
type subject struct {
	list  int
	table *table
	key   string
}

// suspect is a change that has something to report.
type suspect struct {
	subject
	operation catalog.Operation
	xid       uint32 // of its subtransaction
}

// add remembers s, unless a change that outlives it stands for the same subject.
//
// Subtransactions nest, and take their XIDs from the outside in, so a rollback
// undoes exactly the XIDs from its own on. Whenever any change to a subject
// survives, then, the one with the oldest XID does.
func (t *transaction) add(s suspect) {
	if i, found := t.position[s.subject]; found {
		if precedes(s.xid, t.suspects[i].xid) {
			t.suspects[i] = s
		}
		return
	}
	if len(t.suspects) >= maxObjects {
		return
	}
	if t.position == nil {
		t.position = map[subject]int{}
	}
	t.position[s.subject] = len(t.suspects)
	t.suspects = append(t.suspects, s)
}

// rollBack forgets a subtransaction and those inside it.
func (t *transaction) rollBack(subXID uint32) {
	clear(t.tables) // the publisher describes them again
	before := len(t.suspects)
	t.suspects = slices.DeleteFunc(t.suspects, func(s suspect) bool { return !precedes(s.xid, subXID) })
	if len(t.suspects) < before {
		clear(t.position)
		for i, s := range t.suspects {
			t.position[s.subject] = i
		}
	}
}

// precedes orders XIDs, which wrap around.
func precedes(a, b uint32) bool { return a-b >= 1<<31 }
