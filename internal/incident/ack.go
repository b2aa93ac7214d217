package incident

import (
	"time"

	"github.com/schemalag/schemalag/diff"
)

// Ack is a person's acceptance of a finding as it then was.
type Ack struct {
	Finding diff.ID       `json:"finding"`
	Link    string        `json:"link"`
	Rule    diff.RuleName `json:"rule"`
	Object  diff.Object   `json:"object"`
	Severity
	Reason string    `json:"reason"`
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	// Expires is zero for never.
	Expires time.Time `json:"expires,omitzero"`
}

// NewAck returns an ack of the finding.
func NewAck(f diff.Finding, reason, by string, now, expires time.Time) Ack {
	return Ack{f.ID, f.Link, f.Rule, f.Object, severity(&f), reason, by, now, expires}
}

// Expired reports whether the ack's time is up.
func (a Ack) Expired(now time.Time) bool { return !a.Expires.IsZero() && !now.Before(a.Expires) }

// Acks are acks by their finding. A nil map has none.
type Acks map[diff.ID]Ack

// Holds reports whether the finding is acked: there is an ack of it that has
// not expired, and the finding has not since been reproduced or become worse.
func (a Acks) Holds(f diff.Finding, now time.Time) bool {
	ack, ok := a[f.ID]
	return ok && !ack.Expired(now) && !severity(&f).exceeds(ack.Severity)
}
