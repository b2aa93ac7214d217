package incident

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// daemonLag is how far a daemon's view may be behind a command's.
const daemonLag = time.Minute

// Containment is something that a person has done to limit the harm.
type Containment struct {
	At   time.Time `json:"at"`
	By   string    `json:"by"`
	Note string    `json:"note"`
}

// How is a way in which an incident is closed.
type How string

// The ways to close an incident. Containment is none.
const (
	Proven  How = "proven"  // by a passing [Proof]
	ByHand  How = "by-hand" // by a person, with a reason
	Undone  How = "undone"  // the writer's change was taken back before any row crossed
	Settled How = "settled" // it was only a doubt, or its link was only planned
)

// Closure says how an incident was closed.
type Closure struct {
	How    How       `json:"how"`
	At     time.Time `json:"at"`
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason"`
}

// Worst returns the finding as it best showed the harm.
func (in *Incident) Worst() *diff.Finding {
	if in.Trouble != nil {
		return in.Trouble
	}
	return &in.Finding
}

// revise takes in a changed finding, and keeps the old one if that showed more.
func (in *Incident) revise(f *diff.Finding) {
	worst := *in.Worst()
	in.Finding, in.Trouble = *f, nil
	if worst.Impact.Trouble() && !f.Impact.Trouble() || severity(&worst).reproduced() && !severity(f).reproduced() ||
		worst.Transaction != nil && !sameTransaction(worst.Transaction, f.Transaction) {
		in.Trouble = &worst
	}
}

func sameTransaction(a, b *diff.Transaction) bool {
	return a == b || a != nil && b != nil && a.LSN == b.LSN
}

// stands reports whether the incident waits for a repair, as far as the ledger knows.
func (in *Incident) stands() bool { return in.Ended.IsZero() && in.State != Closed }

func (in *Incident) muted() bool { return in.Acked || in.State == Closed }

// Alarming reports whether someone still has to act: the finding stands and is not accepted, or rows were lost.
func (in *Incident) Alarming() bool {
	return in.stands() && !in.muted() || in.Lost() && !in.State.Final()
}

// Lost reports whether the oracle has found that rows never arrived.
func (in *Incident) Lost() bool { return in.Proof != nil && in.Proof.Lost != "" }

// Contain records a containment. Like the methods below, it returns the events
// that it causes, and none if nothing has changed.
func (in *Incident) Contain(c Containment) ([]Event, error) {
	if in.State != Open && in.State != Contained {
		return nil, fmt.Errorf("incident %s is %s, so there is nothing to contain", in.ID, in.State)
	}
	in.State, in.Containments = Contained, append(slices.Clip(in.Containments), c)
	return []Event{{in.ID, c.At, Containing, c.By + ": " + c.Note}}, nil
}

// Close closes the incident on a person's word, or as undone.
func (in *Incident) Close(c Closure) ([]Event, error) {
	switch {
	case c.How != ByHand && c.How != Undone || c.Reason == "":
		return nil, errors.New("without a proof, only a reason closes an incident")
	case in.State.Final() && c.How == Undone:
		return nil, nil
	case in.State.Final():
		return nil, fmt.Errorf("incident %s is %s already", in.ID, in.State)
	}
	return []Event{in.close(c)}, nil
}

// Prove records the oracle's answer, and closes the incident if that passes. The
// same answer again is no change, and neither is any once the incident is final.
func (in *Incident) Prove(p Proof) []Event {
	old := in.Proof
	if in.State.Final() || old != nil && old.Grade == p.Grade && old.Lost == p.Lost && old.Detail == p.Detail {
		return nil
	}
	in.Proof = &p
	events := []Event{{in.ID, p.At, Judged, p.Grade.Words() + ": " + p.Detail}}
	if p.Grade.Passes() {
		events = append(events, in.close(Closure{How: Proven, At: p.At, Reason: p.Grade.Words()}))
	}
	return events
}

func (in *Incident) close(c Closure) Event {
	in.State, in.Closure = Closed, &c
	note := c.Reason
	if c.How == ByHand {
		note = c.By + ": " + c.Reason
	} else if in.RepairedAt.IsZero() {
		in.RepairedAt = c.At
	}
	return Event{in.ID, c.At, Closing, note}
}

// unproven returns each finding's latest incident that has ended and is not final.
func (r *round) unproven() map[diff.ID]*Incident {
	found := map[diff.ID]*Incident{}
	for _, in := range r.ledger.ended {
		if other := found[in.Finding.ID]; in.State == Repaired && (other == nil || in.Since.After(other.Since)) {
			found[in.Finding.ID] = in
		}
	}
	return found
}

// resumes reports whether a finding that is back belongs to this repaired
// incident. One that still has to account for another transaction stays as it is.
func (in *Incident) resumes(f *diff.Finding) bool {
	failed := in.Worst().Transaction
	return !in.Lost() && (failed == nil || sameTransaction(failed, f.Transaction))
}

// outlasts reports whether a reported finding belies its incident's repair or closure.
func (r *round) outlasts(in *Incident, f *diff.Finding) bool {
	switch seen := rowsSeen(f); {
	case in.State != Repaired && in.State != Closed:
		return false
	case severity(f).exceeds(severity(in.Worst())):
		return true
	case in.RepairedAt.IsZero(): // a person has closed it as it stands
		return false
	case !seen.IsZero():
		return seen.After(in.RepairedAt)
	}
	return r.command || r.now.Sub(in.RepairedAt) >= daemonLag || f.Transaction != nil && !sameTransaction(f.Transaction, in.Finding.Transaction)
}

func (r *round) reopen(in *Incident) *Incident {
	in = r.edit(in)
	if !in.Ended.IsZero() || in.State == Closed {
		in.Told, in.Pending, in.Baseline, in.Acked, in.Returned = Severity{}, never, false, false, r.now
	}
	if !in.Ended.IsZero() && r.command {
		in.Noted = r.now
	}
	if !r.open(in.Thread) {
		in.Thread = ""
	}
	if !in.Lost() {
		in.Proof = nil
	}
	in.State, in.Ended, in.RepairedAt, in.Closure = Open, never, never, nil
	r.event(in, Returned, "the finding is there again")
	return in
}
