package diff

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
)

func findIndex(t *catalog.Table, match func(*catalog.Index) bool) *catalog.Index {
	for i := range t.Indexes {
		if match(&t.Indexes[i]) {
			return &t.Indexes[i]
		}
	}
	return nil
}

// canIdentify reports whether PostgreSQL would take the index as a replica identity.
func canIdentify(t *catalog.Table, x *catalog.Index) bool {
	// A partitioned table's index counts while some partition still lacks it.
	return x.Unique && !x.Deferrable && x.Predicate == nil && x.Exprs == nil && (!x.Invalid || x.Primary && t.Kind == catalog.PartitionedTable) &&
		!slices.ContainsFunc(x.Keys, func(k catalog.IndexKey) bool { return !t.Column(k.Column).NotNull })
}

// primaryKey returns the primary key if it can identify rows, or nil.
func primaryKey(t *catalog.Table) *catalog.Index {
	return findIndex(t, func(x *catalog.Index) bool { return x.Primary && canIdentify(t, x) })
}

// identityIndex returns the index that is the table's replica identity, or nil.
// If the index of USING INDEX is dropped, the primary key does not step in.
func identityIndex(t *catalog.Table) *catalog.Index {
	switch t.Identity {
	case catalog.IdentityDefault:
		return primaryKey(t)
	case catalog.IdentityIndex:
		return findIndex(t, func(x *catalog.Index) bool { return x.Identity && canIdentify(t, x) })
	case catalog.IdentityFull, catalog.IdentityNothing:
	}
	return nil
}

// identityColumns returns the columns whose old values a table logs.
func identityColumns(t *catalog.Table) []string {
	if t.Identity != catalog.IdentityFull {
		return keyColumns(identityIndex(t))
	}
	names := make([]string, len(t.Columns))
	for i := range t.Columns {
		names[i] = t.Columns[i].Name
	}
	return names
}

// keyColumns returns the keys of an index, which may be nil, that are columns.
func keyColumns(x *catalog.Index) []string {
	if x == nil {
		return nil
	}
	var names []string
	for _, key := range x.Keys {
		if key.Column != "" {
			names = append(names, key.Column)
		}
	}
	return names
}

// outside returns the names that are not among the others.
func outside(names, others []string) []string {
	var rest []string
	for _, name := range names {
		if !slices.Contains(others, name) {
			rest = append(rest, name)
		}
	}
	return rest
}

// lookups names the operations that need a replica identity: "UPDATE and DELETE".
func lookups(o catalog.Operations, conjunction string) string {
	o.Insert, o.Truncate = false, false
	return strings.ReplaceAll(strings.ToUpper(o.String()), ", ", " "+conjunction+" ")
}
