package status

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// stallLimit is longer than all that one turn of a loop may wait for.
const stallLimit = 15 * time.Minute

// Board has the pairs that this process watches. The zero value is ready, and it is safe for concurrent use.
type Board struct {
	mu    sync.Mutex
	pairs map[string]Pair
}

// Post replaces what is known of a pair. Its loop does so at every turn.
func (b *Board) Post(p Pair) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pairs == nil {
		b.pairs = map[string]Pair{}
	}
	b.pairs[p.Name] = p
}

// Remove takes off a pair that is no longer watched here.
func (b *Board) Remove(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.pairs, name)
}

// Pairs returns them all, by name.
func (b *Board) Pairs() []Pair {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.pairs), func(x, y Pair) int { return strings.Compare(x.Name, y.Name) })
}

// Stalled names the pairs whose loops have stopped turning, which only a restart mends.
func (b *Board) Stalled(now time.Time) (names []string) {
	for _, p := range b.Pairs() {
		if now.Sub(p.At) > stallLimit {
			names = append(names, p.Name)
		}
	}
	return names
}

// Self names this process among the daemons that share a state.
var Self = sync.OnceValue(func() string {
	host, _ := os.Hostname() // the name is only shown
	return fmt.Sprintf("%s (pid %d)", host, os.Getpid())
})
