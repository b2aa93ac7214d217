package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// DependentKind is what sort of thing depends on a table.
type DependentKind string

// The kinds of dependent. Procedures and aggregates count as functions.
const (
	DependentView             DependentKind = "view"
	DependentMaterializedView DependentKind = "materialized view"
	DependentFunction         DependentKind = "function"
)

// Dependent is a view, materialized view or function that is no extension's,
// with what it uses directly.
type Dependent struct {
	Kind DependentKind `json:"kind"`
	// Name is a view's name as SQL, or a function's [Signature].
	Name  string `json:"name"`
	Owner string `json:"owner"`
	Uses  []Use  `json:"uses"`
	// Mentions has the names in a function's body that could be columns, whether or not
	// a table has them now. Nothing else of a body is kept, as it can hold secrets.
	Mentions []string `json:"mentions,omitempty"`
}

// Use is one thing that a dependent uses.
type Use struct {
	// Of is a table, a view or a type as SQL, or a function's [Signature].
	Of string `json:"of"`
	// Columns are those that it uses of a table, unless AllColumns is set.
	Columns    []string `json:"columns,omitempty"`
	AllColumns bool     `json:"all_columns,omitempty"`
	// ByName is set where PostgreSQL records nothing, and a function's body only has the names.
	// Its columns are then among [Dependent.Mentions], and the table may not exist.
	ByName bool `json:"by_name,omitempty"`
}

// compare orders uses by their object, a recorded one first.
func (u Use) compare(other Use) int {
	switch {
	case u.Of != other.Of || u.ByName == other.ByName:
		return cmp.Compare(u.Of, other.Of)
	case u.ByName:
		return 1
	}
	return -1
}

func (d *Dependent) validate() error {
	if !slices.Contains([]DependentKind{DependentView, DependentMaterializedView, DependentFunction}, d.Kind) {
		return fmt.Errorf("kind %q is not known", d.Kind)
	}
	if d.Name == "" || slices.ContainsFunc(d.Uses, func(u Use) bool { return u.Of == "" }) {
		return errors.New("it, or something that it uses, has no name")
	}
	return nil
}
