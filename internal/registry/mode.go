package registry

import (
	"fmt"
	"slices"
	"strings"
)

// Mode says which versions a new one has to work with, and in which direction.
type Mode string

// The modes. A transitive one takes in all earlier versions, and the others the last.
const (
	// Backward: a subscriber on the new version applies what an earlier one sends.
	Backward           Mode = "BACKWARD"
	BackwardTransitive Mode = "BACKWARD_TRANSITIVE"
	// Forward: a subscriber on an earlier version applies what the new one sends.
	Forward           Mode = "FORWARD"
	ForwardTransitive Mode = "FORWARD_TRANSITIVE"
	Full              Mode = "FULL"
	FullTransitive    Mode = "FULL_TRANSITIVE"
	// None promises nothing, which only a subject that no other team reads may do.
	None Mode = "NONE"
)

// Modes lists every mode.
var Modes = []Mode{Backward, BackwardTransitive, Forward, ForwardTransitive, Full, FullTransitive, None}

// UnmarshalText reads a mode in any letter case, also with a hyphen or a space.
func (m *Mode) UnmarshalText(text []byte) error {
	mode := Mode(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToUpper(string(text))))
	if !slices.Contains(Modes, mode) {
		return fmt.Errorf("there is no mode %q; expected BACKWARD, FORWARD or FULL, each also with _TRANSITIVE, or NONE", text)
	}
	*m = mode
	return nil
}

func (m Mode) transitive() bool { return strings.HasSuffix(string(m), "_TRANSITIVE") }

// needs reports whether a new version has to work in that direction.
func (m Mode) needs(d Direction) bool {
	base := Mode(strings.TrimSuffix(string(m), "_TRANSITIVE"))
	switch d {
	case OldToNew:
		return base == Backward || base == Full
	case NewToOld:
		return base == Forward || base == Full
	}
	return m != None
}

// First says who may take up a new version first.
type First string

// The orders of upgrade.
const (
	Subscribers First = "subscribers"
	Publisher   First = "publisher"
	Either      First = "either"
	Neither     First = "neither"
)

// First returns the order of upgrade that the mode promises.
func (m Mode) First() First { return firstOf(m.needs(OldToNew), m.needs(NewToOld)) }

func firstOf(backward, forward bool) First {
	switch {
	case backward && forward:
		return Either
	case backward:
		return Subscribers
	case forward:
		return Publisher
	}
	return Neither
}

// Words returns the order as part of a sentence.
func (f First) Words() string {
	return map[First]string{
		Subscribers: "upgrade the subscribers first", Publisher: "upgrade the publisher first",
		Either: "either side may upgrade first", Neither: "no order of upgrade is known to be safe",
	}[f]
}
