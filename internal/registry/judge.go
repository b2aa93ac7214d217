package registry

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
)

// Subject is one published table with its versions.
type Subject struct {
	Name catalog.Name
	Settings
	// Versions are numbered from 1, with no gap.
	Versions []*Version
}

// Latest returns the last version, or nil.
func (s *Subject) Latest() *Version {
	if len(s.Versions) == 0 {
		return nil
	}
	return s.Versions[len(s.Versions)-1]
}

// Direction says which version sends and which applies.
type Direction string

// The directions.
const (
	OldToNew Direction = "backward"
	NewToOld Direction = "forward"
	// NewToNew is the link once both sides have upgraded.
	NewToNew Direction = "itself"
)

// Conflict is a finding of a link between two versions.
type Conflict struct {
	Direction Direction `json:"direction"`
	// Against is the number of the earlier version.
	Against int           `json:"against"`
	Rule    diff.RuleName `json:"rule"`
	Object  diff.Object   `json:"object"`
	Impact  diff.Impact   `json:"impact"`
	Message string        `json:"message"`
	Example string        `json:"example,omitempty"`
	Error   string        `json:"error,omitempty"`
}

// Setting says which version each side is on.
func (c Conflict) Setting() string {
	switch c.Direction {
	case OldToNew:
		return fmt.Sprintf("publisher on version %d, subscriber on the new one", c.Against)
	case NewToOld:
		return fmt.Sprintf("publisher on the new version, subscriber on version %d", c.Against)
	}
	return "both sides on the new version"
}

// Change says how a version stands to the subject's last.
type Change string

// The changes.
const (
	Unchanged Change = "unchanged"
	New       Change = "new"
	Changed   Change = "changed"
	Removed   Change = "gone"
	// Unknown is for a table that could not be read.
	Unknown Change = "unknown"
)

// Verdict is the judgement of one version.
type Verdict struct {
	Subject catalog.Name `json:"subject"`
	Settings
	Change Change `json:"change"`
	// Number is the one that the version has, or would get.
	Number int `json:"number"`
	// Changes says in words what differs from the last version.
	Changes []string `json:"changes,omitempty"`
	// Impact is the worst among the conflicts, and breaks for NONE without the mark.
	Impact     diff.Impact `json:"verdict"`
	Compatible bool        `json:"is_compatible"`
	// First is who may upgrade first, whatever the mode. It is empty if nothing changes.
	First First `json:"upgrade_first,omitempty"`
	// Conflicts are those that break the mode, worst first.
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Reason is a cause of refusal that is no conflict.
	Reason string `json:"reason,omitempty"`
	// Notes are flaws of a first version, which nothing is refused for.
	Notes []string `json:"notes,omitempty"`

	Version *Version `json:"-"`
}

// Messages returns each reason for a refusal as one line.
func (v Verdict) Messages() (messages []string) {
	if v.Reason != "" {
		messages = append(messages, v.Reason)
	}
	for _, c := range v.Conflicts {
		messages = append(messages, fmt.Sprintf("%s %s (%s): %s", c.Impact, c.Object, c.Setting(), c.Message))
	}
	return messages
}

// Judge says whether next may follow the subject's versions. It does no I/O and
// changes nothing. What cannot be told is open, and not compatible.
func (s *Subject) Judge(next *Version) (v Verdict) {
	v = Verdict{Subject: s.Name, Settings: s.Settings, Change: Changed, Number: len(s.Versions) + 1, Impact: diff.Compatible, Version: next}
	v.Mode = cmp.Or(v.Mode, Backward)
	defer func() {
		if r := recover(); r != nil {
			v.Impact, v.Reason = diff.Open, fmt.Sprintf("The version could not be judged: internal error: %v", r)
		}
		v.Compatible = v.Impact == diff.Compatible
	}()
	switch last := s.Latest(); {
	case next.Subject != s.Name:
		v.Impact, v.Reason = diff.Open, fmt.Sprintf("This is a version of %s, not of %s.", next.Subject, s.Name)
		return v
	case last == nil:
		v.Change = New
		for _, f := range own(next) {
			v.Notes = append(v.Notes, f.Message)
		}
	case last.Same(next):
		v.Change, v.Number = Unchanged, len(s.Versions)
	default:
		if v.Changes = Changes(last, next); next.Gone {
			v.Change = Removed
		}
		v.weigh(s.conflicts(next, v.Mode.transitive()))
	}
	if v.Mode == None && !v.Unshared {
		v.Impact = diff.Breaks
		v.Reason = "Mode NONE promises readers nothing, and the subject is not marked as read by no other team."
	}
	return v
}

// weigh keeps the conflicts that the mode does not allow.
func (v *Verdict) weigh(all []Conflict) {
	works := func(d Direction) bool {
		return !slices.ContainsFunc(all, func(c Conflict) bool { return c.Direction == d || c.Direction == NewToNew })
	}
	v.First = firstOf(works(OldToNew), works(NewToOld))
	for _, c := range all {
		// One flaw can show against many versions, and in several directions.
		if v.Mode.needs(c.Direction) && !slices.ContainsFunc(v.Conflicts, func(told Conflict) bool {
			return told.Object == c.Object && told.Message == c.Message
		}) {
			if v.Conflicts = append(v.Conflicts, c); c.Impact.Worse(v.Impact) {
				v.Impact = c.Impact
			}
		}
	}
}

// conflicts plays next against the last version that is not gone, or against all.
// A flaw that the earlier version has by itself is not held against the new one.
func (s *Subject) conflicts(next *Version, all bool) (conflicts []Conflict) {
	played := 0
	for i, old := range slices.Backward(s.Versions) {
		if old.Gone || played > 0 && !all {
			continue
		}
		known := own(old)
		note := func(d Direction, findings []diff.Finding) {
			for _, f := range findings {
				if !slices.ContainsFunc(known, func(k diff.Finding) bool {
					return k.ID == f.ID && k.Impact == f.Impact && k.Message == f.Message
				}) {
					conflicts = append(conflicts, Conflict{d, i + 1, f.Rule, f.Object, f.Impact, f.Message, f.Example, f.Error})
				}
			}
		}
		if played++; played == 1 {
			note(NewToNew, own(next))
		}
		note(OldToNew, play(old, next))
		forward := play(next, old)
		note(NewToOld, append(forward, madeUp(old, next, forward)...))
	}
	slices.SortStableFunc(conflicts, func(a, b Conflict) int {
		return diff.Order(diff.Finding{Impact: a.Impact}, diff.Finding{Impact: b.Impact})
	})
	return conflicts
}

// own returns the flaws of a version by itself, such as having no key.
func own(v *Version) []diff.Finding {
	if v.Gone {
		return nil
	}
	return play(v, v)
}
