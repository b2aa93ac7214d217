package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// phase says when DDL comes, as seen from its fault.
type phase string

const (
	before phase = "before"
	during phase = "during"
	after  phase = "after"
)

// injection is DDL on a table that no other touches, so that a message can be traced to it.
type injection struct {
	*ddl
	table string
	phase phase
	// written says that rows follow at once. After harmful DDL, they halt the subscription.
	written bool
	// done is set once it has run.
	done bool
}

func (in *injection) harmful() bool { return in.rule != "" }

func (in *injection) String() string {
	return fmt.Sprintf("%s (%s, %s the fault)", in.table, in.name, in.phase)
}

// episode is one fault with the DDL around it.
type episode struct {
	*fault
	number     int
	injections []*injection
	// lead is the time between the first DDL and the fault, so that the fault finds the daemon
	// anywhere in its work. hold is how long the fault goes on once it has shown its effect.
	lead, hold time.Duration
	// sides are those that a fault of the network strikes.
	sides []side
}

func (e *episode) String() string { return fmt.Sprintf("episode %d (%s)", e.number, e.name) }

func (e *episode) churnTable() string { return fmt.Sprint("churn_", e.number) }

// plan draws a whole run from its seed. All kills come first, which leaves one
// process to be measured across the other faults.
func plan(opts options, keepsSlots bool) []*episode {
	random := rand.New(rand.NewPCG(opts.seed, 0))
	var kills, others []*fault
	for range opts.rounds {
		for _, i := range random.Perm(len(opts.faults)) {
			if f := opts.faults[i]; f.endsProcess {
				kills = append(kills, f)
			} else {
				others = append(others, f)
			}
		}
	}
	var episodes []*episode
	for i, f := range slices.Concat(kills, others) {
		e := &episode{
			fault: f, number: i + 1,
			lead:  time.Duration(random.Int64N(int64(3 * time.Second))),
			hold:  time.Duration(random.Int64N(int64(6 * time.Second))),
			sides: pick(random, [][]side{{publisher}, {subscriber}, {publisher, subscriber}}),
		}
		for _, when := range []phase{before, during, after} {
			harm := &injection{ddl: pick(random, e.possible(harmful, when)), table: fmt.Sprintf("harmful_%d_%s", e.number, when), phase: when}
			// What a halted subscription has waiting would be lost with its slot.
			harm.written = random.IntN(2) == 0 && (keepsSlots || !f.movesPublisher || when == after)
			calm := &injection{ddl: pick(random, e.possible(harmless, when)), table: fmt.Sprintf("harmless_%d_%s", e.number, when), phase: when, written: true}
			e.injections = append(e.injections, calm, harm)
		}
		episodes = append(episodes, e)
	}
	return episodes
}

// possible leaves out the DDL for which there is no publisher at that time.
func (e *episode) possible(all []*ddl, when phase) []*ddl {
	return slices.DeleteFunc(slices.Clone(all), func(d *ddl) bool { return when == during && e.stopsPublisher && d.needsPublisher() })
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// tables names all that the episodes need.
func tables(episodes []*episode) []string {
	var names []string
	for _, e := range episodes {
		names = append(names, e.churnTable())
		for _, in := range e.injections {
			names = append(names, in.table)
		}
	}
	return names
}
