package peek

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// maxRemembered bounds how many rows of a backlog are played in memory.
const maxRemembered = 200_000

// played is what earlier changes have done to one index. Keys and rows are
// named by their text on the subscriber.
type played struct {
	// gone has the subscriber's rows that were updated or deleted.
	gone map[string]bool
	// keys has the rows that were written, with the key of each that is known to
	// have one. holders has those keys.
	keys    map[string]string
	holders map[string]bool
	emptied bool
	// identity has the columns that name a row, once named is set.
	identity []string
	named    bool
	// lost is set once a change was missed.
	lost bool
}

// lookup is what the subscriber says about one change.
type lookup struct {
	// key is nil for a row that the index does not cover.
	key         *string
	row, oldRow string
	// found is the subscriber's row that an UPDATE or DELETE is for, if it was seen.
	found *string
	// holders are the subscriber's rows whose keys conflict with the new one.
	holders []string
}

func (p *played) nameRowsBy(identity []string) {
	p.lost = p.lost || p.named && !slices.Equal(p.identity, identity)
	p.identity, p.named = identity, true
}

// play reports whether a change conflicts.
func (p *played) play(operation catalog.Operation, l lookup) bool {
	switch operation {
	case catalog.Truncate:
		clear(p.holders)
		clear(p.keys)
		p.emptied = true
		return false
	case catalog.Update, catalog.Delete:
		// The apply worker passes over an UPDATE whose row it does not find.
		if existed := p.remove(l); !existed || operation == catalog.Delete {
			return false
		}
	case catalog.Insert:
	}
	if l.key == nil {
		p.keys[l.row] = ""
		return false
	}
	if p.holders[*l.key] || slices.ContainsFunc(l.holders, p.stands) {
		return true
	}
	p.holders[*l.key], p.keys[l.row] = true, *l.key
	return false
}

// stands reports whether a row of the subscriber is still as it was.
func (p *played) stands(row string) bool { return !p.emptied && !p.gone[row] }

func (p *played) remove(l lookup) (existed bool) {
	key, existed := p.keys[l.oldRow]
	delete(p.holders, key)
	delete(p.keys, l.oldRow)
	if l.found != nil {
		existed = existed || p.stands(*l.found)
		p.gone[*l.found] = true
	}
	p.gone[l.oldRow] = true
	return existed
}

// trim bounds the memory. Forgetting a written row can only hide a conflict,
// but forgetting a removed one would make one up.
func (p *played) trim() {
	if len(p.keys) > maxRemembered {
		clear(p.keys)
		clear(p.holders)
	}
	p.lost = p.lost || len(p.gone) > maxRemembered
}
