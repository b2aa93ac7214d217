package incident

import (
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// tableLocked is the one rule whose findings are expected to pass by themselves.
const tableLocked diff.RuleName = "table-locked"

const (
	narrowerEncoding diff.RuleName = "narrower-encoding"
	// noStream is found by a daemon alone.
	noStream diff.RuleName = "no-stream"
)

// Severity is how bad a finding was at some time. Zero is below every finding.
type Severity struct {
	Impact diff.Impact `json:"impact"`
	Status diff.Status `json:"status"`
	When   diff.When   `json:"when,omitempty"`
}

func severity(f *diff.Finding) Severity { return Severity{f.Impact, f.Status, f.When} }

// describe returns the parts that are set: "halts, predicted, any_write".
func (s Severity) describe() string {
	return strings.TrimSuffix(string(s.Impact)+", "+string(s.Status)+", "+string(s.When), ", ")
}

func (s Severity) reproduced() bool { return s.Status == diff.Reproduced && s.Impact.Trouble() }

// exceeds reports whether s is worse than other in any one respect.
func (s Severity) exceeds(other Severity) bool {
	if s == other {
		return false
	}
	return other == Severity{} || s.Impact.Worse(other.Impact) ||
		!other.reproduced() && (s.reproduced() || s.When == diff.AnyWrite && other.When != diff.AnyWrite)
}

// join returns the worse of each part, so that a finding which swings between
// two severities exceeds the result only once.
func (s Severity) join(other Severity) Severity {
	if other == (Severity{}) {
		return s
	}
	if !s.reproduced() {
		s.Status = diff.Predicted
	}
	if other.reproduced() {
		s.Status = diff.Reproduced
	}
	if other.Impact.Worse(s.Impact) {
		s.Impact = other.Impact
	}
	if other.When == diff.AnyWrite {
		s.When = diff.AnyWrite
	}
	return s
}

func onTable(f *diff.Finding) bool { return f.Object.Schema != "" }

// ofRows reports whether only a comparison of rows makes the finding.
func ofRows(f *diff.Finding) bool {
	return f.Rule == "rows-differ" || f.Rule == "values-differ" || f.Rule == "rows-unchecked"
}

// rowsSeen returns when a comparison of rows showed the finding, if one did.
func rowsSeen(f *diff.Finding) time.Time {
	for _, e := range f.Evidence {
		if e.Source == diff.Rows && f.Promise == nil {
			return e.At
		}
	}
	return never
}

func passing(f *diff.Finding) bool { return f.Impact == diff.Open && f.Rule == tableLocked }

// mild reports whether a digest will do for the finding at first sight. An open
// one with no table is about the set-up, which someone has to correct, unless it
// only doubts that some text fits.
func mild(f *diff.Finding) bool {
	if f.Promise != nil {
		return false
	}
	if f.Impact == diff.Open {
		return onTable(f) && !passing(f) || f.Rule == narrowerEncoding
	}
	return f.Rule == unregistered || f.Status != diff.Reproduced && (f.When == diff.SomeValues || f.When == diff.SomeOperations)
}

// cause is equal for findings that belong in one thread.
type cause struct {
	audience
	name string
	// blind joins all the reasons for which a link cannot be judged.
	blind bool
}

func causeOf(in *Incident) cause {
	f := &in.Finding
	switch {
	case in.Blind:
		return cause{audience: audience{link: f.Link}, blind: true}
	case f.Cause == "":
		return cause{audience: audienceOf(in), name: string(f.ID)}
	}
	return cause{audience: audienceOf(in), name: f.Cause}
}
