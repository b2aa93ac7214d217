package monitor

import (
	"time"

	"github.com/schemalag/schemalag/catalog"
)

// A probe that has hashed a database's catalogs is followed by a rest, in which routine
// ones only glance. The rest lasts a multiple of the time that hashing takes.
const (
	restFactor, longestRest = 75, 30 * time.Second
	// A sign of DDL cuts the rest short, but only once in as long, or in longestHurry: temporary
	// tables give one too, and some servers can never rule DDL out. So does a judgement.
	longestHurry = 8 * time.Second
)

// pace keeps the probes of one database to a small share of its time.
type pace struct {
	// exactAt is when the last probe began that left no doubt. unsure is set if a later one did.
	exactAt time.Time
	unsure  bool

	// hurriedAt is when a sign of DDL last called for a hash, and forcedAt when a pair did.
	hashedAt, hurriedAt, forcedAt time.Time
	// took has the last two hashes. One slow one, as on a new connection, says little of the next.
	took [2]time.Duration
}

func (p *pace) cost() time.Duration { return min(p.took[0], p.took[1]) }

// due reports whether a routine probe that has seen writes is to hash now, and notes a sign of
// DDL that it heeds. A rest with less than slack to go is over, so that the nearest probe ends it.
func (p *pace) due(now time.Time, sign catalog.Sign, slack time.Duration) bool {
	end := now.Add(slack)
	if sign == catalog.Stirred && end.Sub(p.hurriedAt) >= shortRest(p.cost()) {
		p.hurriedAt = now
		return true
	}
	return end.Sub(p.hashedAt) >= min(restFactor*p.cost(), longestRest)
}

// rested returns from when a pair may again call for a probe that leaves no doubt.
func (p *pace) rested() time.Time { return p.forcedAt.Add(shortRest(p.cost())) }

// settle notes a probe that left no doubt, and how long it hashed, if it did.
func (p *pace) settle(began time.Time, took time.Duration) {
	if p.exactAt, p.unsure = began, false; took > 0 {
		p.hashedAt, p.took = began, [2]time.Duration{took, p.took[0]}
	}
}

// shortRest returns the least pause between two urgent looks that take so long.
func shortRest(took time.Duration) time.Duration { return min(restFactor*took, longestHurry) }
