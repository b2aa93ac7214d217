// Package doctor checks whether schemalag can do its work on a pair of
// databases, and says how to mend what is missing. It only reads, makes no
// slot, and takes no lock on a user's table. docs/privileges.md is its manual.
package doctor

import (
	"slices"

	"github.com/schemalag/schemalag/diff"
)

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Advice  Status = "advice"  // it works, and could be safer or tell more
	Problem Status = "problem" // something that is configured cannot work
	Unknown Status = "unknown" // it could not be found out
)

// Topic names a check.
type Topic string

// The topics.
const (
	Connection   Topic = "connection"
	Encryption   Topic = "encryption"
	Version      Topic = "version"
	Catalog      Topic = "catalog"
	Role         Topic = "role"
	Monitoring   Topic = "monitoring"
	WALLevel     Topic = "wal-level"
	WALLimit     Topic = "wal-limit"
	Stream       Topic = "stream"
	Pooler       Topic = "pooler"
	Room         Topic = "room"
	Origin       Topic = "origin"
	Rows         Topic = "rows"
	CommitTimes  Topic = "commit-times"
	Sides        Topic = "sides"
	Publication  Topic = "publication"
	Subscription Topic = "subscription"
)

// Check is the answer to one question about one side.
type Check struct {
	Side    diff.Side `json:"side"`
	Topic   Topic     `json:"topic"`
	Status  Status    `json:"status"`
	Message string    `json:"message"`
	// Fix is the SQL that mends it, with comments for what SQL cannot do.
	Fix []string `json:"fix,omitempty"`
	// Grants are the statements that give the role the right that it lacks.
	Grants []string `json:"grants,omitempty"`
}

// Result is what was found for one pair.
type Result struct {
	Pair string `json:"pair"`
	// Publisher and Subscriber are address/database, or empty if not given.
	Publisher  string  `json:"publisher,omitempty"`
	Subscriber string  `json:"subscriber,omitempty"`
	Checks     []Check `json:"checks"`
}

// Grants returns the statements that give one side's role all that it lacks,
// for a superuser to run in that side's database.
func (r Result) Grants(side diff.Side) []string {
	var grants []string
	for _, check := range r.Checks {
		for _, grant := range check.Grants {
			if check.Side == side && !slices.Contains(grants, grant) {
				grants = append(grants, grant)
			}
		}
	}
	return grants
}
