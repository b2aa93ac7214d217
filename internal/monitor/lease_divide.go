package monitor

import (
	"maps"
	"slices"

	"github.com/schemalag/schemalag/internal/store"
)

// divide gives each pair that is offered to one daemon that offers it. It changes
// little of the division before, and nothing of one that it has made itself.
//
// Pairs with one publisher share its snapshot and its stream, so they move
// together. They are parted only where one daemon would otherwise have more than
// twice the pairs of another, plus one.
func divide(r store.Roster) store.Division {
	d := divider{offers: r.Offers, shares: make([]share, len(r.Offers))}
	placed := map[string]bool{}
	for i, offer := range r.Offers {
		d.shares[i] = share{}
		for _, pair := range slices.Sorted(maps.Keys(offer.Pairs)) {
			if r.Division[pair] == offer.Daemon {
				d.give(i, pair)
				placed[pair] = true
			}
		}
	}
	for _, offer := range r.Offers {
		for _, pair := range slices.Sorted(maps.Keys(offer.Pairs)) {
			if !placed[pair] {
				d.give(d.bestFor(pair), pair)
				placed[pair] = true
			}
		}
	}
	// Each move evens the loads out, or joins pairs and leaves them as even, so this ends.
	for d.move(wholePart) || d.move(halfTheGap) {
		continue
	}
	next := store.Division{}
	for i, s := range d.shares {
		for _, pairs := range s {
			for _, pair := range pairs {
				next[pair] = r.Offers[i].Daemon
			}
		}
	}
	return next
}

// share is one daemon's pairs, by publisher.
type share map[string][]string

func (s share) load() (n int) {
	for _, pairs := range s {
		n += len(pairs)
	}
	return n
}

// divider has a share for each offer, at the same index.
type divider struct {
	offers []store.Offer
	shares []share
}

func (d divider) give(to int, pair string) {
	publisher := d.offers[to].Pairs[pair]
	d.shares[to][publisher] = append(d.shares[to][publisher], pair)
}

// bestFor prefers a daemon that has the pair's publisher, and then the least busy.
func (d divider) bestFor(pair string) int {
	best, bestHasIt := -1, false
	for i, offer := range d.offers {
		publisher, offered := offer.Pairs[pair]
		hasIt := len(d.shares[i][publisher]) > 0
		if offered && (best < 0 || hasIt && !bestHasIt || hasIt == bestHasIt && d.shares[i].load() < d.shares[best].load()) {
			best, bestHasIt = i, hasIt
		}
	}
	return best
}

// option is a part of one daemon's share that another could take.
type option struct {
	// from and to are their loads.
	from, to int
	// movable of the part's size pairs are in the taker's config, and joins is set if it has their publisher.
	size, movable int
	joins         bool
}

func wholePart(o option) int {
	if o.movable == o.size && (o.to+o.size < o.from || o.joins && o.to+o.size == o.from) {
		return o.size
	}
	return 0
}

func halfTheGap(o option) int {
	if o.from > 2*o.to+1 {
		return min(o.movable, (o.from-o.to)/2)
	}
	return 0
}

// move makes the move that evens the loads out most, of those for which the rule gives a number of pairs.
func (d divider) move(rule func(option) int) bool {
	var best func()
	bestGain := -1
	for _, giver := range d.shares {
		load, publishers := giver.load(), slices.Sorted(maps.Keys(giver))
		for to, taker := range d.shares {
			takerLoad := taker.load()
			for _, publisher := range publishers {
				movable := slices.DeleteFunc(slices.Clone(giver[publisher]), func(pair string) bool {
					_, offered := d.offers[to].Pairs[pair]
					return !offered
				})
				if len(movable) == 0 {
					continue
				}
				// Daemons can disagree on a pair's publisher while their configs change.
				joins := len(taker[publisher]) > 0 && !slices.ContainsFunc(movable, func(pair string) bool { return d.offers[to].Pairs[pair] != publisher })
				n := rule(option{load, takerLoad, len(giver[publisher]), len(movable), joins})
				if gain := n * (load - takerLoad - n); n > 0 && gain > bestGain {
					bestGain, best = gain, func() {
						for _, pair := range movable[:n] {
							giver[publisher] = slices.DeleteFunc(giver[publisher], func(own string) bool { return own == pair })
							d.give(to, pair)
						}
					}
				}
			}
		}
	}
	if best != nil {
		best()
	}
	return best != nil
}
