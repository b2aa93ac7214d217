package diff

import (
	"fmt"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

// Reach is the blast radius of a change to an object.
type Reach struct {
	// Dependents has the contracts first, and then the nearest views and functions.
	Dependents []Dependent `json:"dependents,omitempty"`
	// MoreDependents counts those that the list has no room for.
	MoreDependents int `json:"more_dependents,omitempty"`
	// DependentsUnknown is set where the subscriber's views and functions were not read.
	DependentsUnknown bool `json:"dependents_unknown,omitempty"`
}

// DependentContract is the kind of a contract, beside those of [catalog.DependentKind].
const DependentContract catalog.DependentKind = "contract"

// Basis says how a dependency is known.
type Basis string

// The bases.
const (
	Recorded Basis = "recorded" // PostgreSQL keeps track of it
	ByName   Basis = "by_name"  // a function's body has the names, which may mean something else
	Promised Basis = "promised" // a contract speaks of the object
)

// Dependent is a view, materialized view or function on the subscriber, or a
// contract, that depends on an object.
type Dependent struct {
	Kind catalog.DependentKind `json:"kind"`
	// Name is a view's name as SQL, a function's signature or a contract's id.
	Name string `json:"name"`
	// Version is a contract's.
	Version string `json:"version,omitempty"`
	// Owner is the owning role, or the owner that the contract names, with its Slack Channel.
	Owner   string `json:"owner,omitempty"`
	Channel string `json:"channel,omitempty"`
	Basis   Basis  `json:"basis"`
	// Through is the view or function by way of which it depends, if it does not directly.
	Through string `json:"through,omitempty"`
}

// String returns one line: "view public.totals (owner bi, through public.recent)".
func (d Dependent) String() string {
	var details []string
	if d.Owner != "" {
		details = append(details, "owner "+d.Owner)
	}
	if d.Through != "" {
		details = append(details, "through "+d.Through)
	}
	if d.Basis == ByName {
		details = append(details, "found by name only")
	}
	text := strings.TrimSpace(fmt.Sprintf("%s %s %s", d.Kind, d.Name, d.Version))
	if len(details) == 0 {
		return text
	}
	return fmt.Sprintf("%s (%s)", text, strings.Join(details, ", "))
}
