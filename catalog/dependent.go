package catalog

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
}

// Use is one thing that a dependent uses.
type Use struct {
	// Of is a table, a view or a type as SQL, or a function's [Signature].
	Of string `json:"of"`
	// Columns are those that it uses of a table or view, unless AllColumns is set.
	Columns    []string `json:"columns,omitempty"`
	AllColumns bool     `json:"all_columns,omitempty"`
	// ByName is set where PostgreSQL records nothing, and a function's body only has the names.
	ByName bool `json:"by_name,omitempty"`
}
