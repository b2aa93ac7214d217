package incident

import (
	"strings"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// Grade is how well the rerun oracle knows that a repair worked.
type Grade string

// The grades, best first.
const (
	ProvenByOrigin Grade = "proven-by-origin" // the row reads back right, and that very transaction wrote it
	RowMatches     Grade = "row-matches"      // the row reads back right
	RehearsedOnly  Grade = "rehearsed-only"   // the mutation crossed on a twin
	NotExercised   Grade = "not-exercised"    // no write has tried the repair yet
	Failed         Grade = "failed"           // it is not repaired, or the mutation was lost
)

// Passes reports whether the grade closes an incident.
func (g Grade) Passes() bool { return g == ProvenByOrigin || g == RowMatches }

// Words returns the grade as a person reads it.
func (g Grade) Words() string {
	switch g {
	case ProvenByOrigin:
		return "proven by commit origin"
	case NotExercised:
		return "not exercised yet"
	}
	return strings.ReplaceAll(string(g), "-", " ")
}

// Proof is the oracle's answer for one incident. It holds no value of a row.
type Proof struct {
	Grade Grade     `json:"grade"`
	At    time.Time `json:"at"`
	// Detail says what was read back, or what is still awaited.
	Detail string `json:"detail"`
	// Transaction is the mutation that was followed, if there is one.
	Transaction *diff.Transaction `json:"transaction,omitempty"`
	// Lost says what never arrived, as after a SKIP.
	Lost string `json:"lost,omitempty"`
}
