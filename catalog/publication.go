package catalog

import "strings"

// Operations is a set of the kinds of write.
type Operations struct {
	Insert   bool `json:"insert,omitempty"`
	Update   bool `json:"update,omitempty"`
	Delete   bool `json:"delete,omitempty"`
	Truncate bool `json:"truncate,omitempty"`
}

// Union returns the operations that are in either set.
func (o Operations) Union(p Operations) Operations {
	return Operations{o.Insert || p.Insert, o.Update || p.Update, o.Delete || p.Delete, o.Truncate || p.Truncate}
}

// Intersect returns the operations that are in both sets.
func (o Operations) Intersect(p Operations) Operations {
	return Operations{o.Insert && p.Insert, o.Update && p.Update, o.Delete && p.Delete, o.Truncate && p.Truncate}
}

// Any reports whether the set has a member.
func (o Operations) Any() bool { return o != Operations{} }

// String lists the operations as the publish option does: insert, update.
func (o Operations) String() string {
	var names []string
	for i, in := range [...]bool{o.Insert, o.Update, o.Delete, o.Truncate} {
		if in {
			names = append(names, [...]string{"insert", "update", "delete", "truncate"}[i])
		}
	}
	return strings.Join(names, ", ")
}

// Publication is a publication as it was defined, not yet resolved to tables.
type Publication struct {
	Name       string     `json:"name"`
	Operations Operations `json:"operations"`
	AllTables  bool       `json:"all_tables,omitempty"`
	ViaRoot    bool       `json:"via_root,omitempty"`
	// Generated is set by publish_generated_columns = stored.
	Generated bool             `json:"generated,omitempty"`
	Schemas   []string         `json:"schemas,omitempty"`
	Tables    []PublishedTable `json:"tables,omitempty"`
}

// PublishedTable is a table that a publication names.
type PublishedTable struct {
	Name Name `json:"name"`
	// OID is the entry's own. A table with a greater one was made after the entry.
	OID OID `json:"oid"`
	// Columns is the column list, or nil.
	Columns []string `json:"columns,omitempty"`
	Filter  *Expr    `json:"filter,omitempty"`
}
