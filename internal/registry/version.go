// Package registry keeps the versions of each published table, a subject, as
// files in a user's repository, and judges a new version against them.
// docs/registry.md has the rules.
//
// [Capture] takes versions from a snapshot, and [Parse] reads one from JSON.
// [Subject.Judge] plays two versions as the ends of a link, through package
// diff. These do no I/O and run no SQL. [Load] and the methods of [Registry]
// read and write the folder.
package registry

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// Version is a table as it is sent. It holds nothing that differs between two
// databases with the same schema. Only [Capture], [Parse] and [Gone] make valid
// ones, and nothing changes one afterwards.
type Version struct {
	Subject catalog.Name `json:"subject"`
	// Number counts from 1, and is 0 for a version that is not registered.
	Number int `json:"number,omitempty"`
	// Gone says that the table is no longer published. The rest is then empty.
	Gone bool `json:"gone,omitempty"`

	Operations catalog.Operations `json:"operations,omitzero"`
	// ColumnList is sorted, and nil where the publications have none.
	ColumnList []string `json:"column_list,omitempty"`
	// Filters are the row filters, of which a row has to pass one.
	Filters []*catalog.Expr `json:"row_filters,omitempty"`
	// SendsGenerated is set by publish_generated_columns = stored.
	SendsGenerated bool `json:"sends_generated,omitempty"`
	// ByPartition is the partition key, where rows go out under their partitions' names.
	ByPartition string           `json:"sent_by_partition,omitempty"`
	Identity    catalog.Identity `json:"replica_identity,omitempty"`

	// Columns has those outside the column list only if what is sent depends on them.
	Columns    []catalog.Column    `json:"columns,omitempty"`
	Checks     []catalog.Check     `json:"checks,omitempty"`
	Indexes    []catalog.Index     `json:"indexes,omitempty"`
	Types      []*catalog.Type     `json:"types,omitempty"`
	Functions  []*catalog.Function `json:"functions,omitempty"`
	Collations []catalog.Collation `json:"collations,omitempty"`
}

// Gone returns the version of a table that is no longer published.
func Gone(subject catalog.Name) *Version { return &Version{Subject: subject, Gone: true} }

// clone returns a copy that shares nothing.
func (v *Version) clone() *Version {
	var c Version
	_ = json.Unmarshal(compact(v), &c) // it reads what it wrote
	return &c
}

func (v *Version) table() *catalog.Table {
	return &catalog.Table{
		Name: v.Subject, Kind: catalog.OrdinaryTable, Identity: v.Identity, Columns: v.Columns, Checks: v.Checks, Indexes: v.Indexes,
	}
}

// exprs returns every expression of the version.
func (v *Version) exprs() []*catalog.Expr {
	parts := catalog.Snapshot{Tables: []*catalog.Table{v.table()}, Types: v.Types}
	return slices.AppendSeq(slices.Clone(v.Filters), parts.Exprs())
}

func (v *Version) sends(c *catalog.Column) bool {
	if v.ColumnList != nil {
		return slices.Contains(v.ColumnList, c.Name)
	}
	return !c.Computed() || c.Generated == catalog.Stored && v.SendsGenerated
}

// scrub removes what belongs to one database, and sorts what has no order.
func (v *Version) scrub() {
	checks := func(checks []catalog.Check) {
		for i := range checks {
			checks[i].Inherited, checks[i].NotValid = false, false
		}
		slices.SortFunc(checks, func(a, b catalog.Check) int { return cmp.Compare(a.Name, b.Name) })
	}
	checks(v.Checks)
	for i := range v.Columns {
		c := &v.Columns[i]
		c.Number, c.Comment, c.NotValid = 0, "", false
	}
	for i := range v.Indexes {
		v.Indexes[i].Inherited = false
	}
	for _, t := range v.Types {
		t.OID, t.Comment = 0, ""
		checks(t.Checks)
		for i := range t.Labels {
			t.Labels[i].OID = 0
		}
	}
	for _, f := range v.Functions {
		f.DeniedTo, f.Unqualified = nil, nil
		if f.Extension != "" {
			f.Body = "" // it changes with the extension's release
		}
	}
	for _, e := range v.exprs() {
		e.Fingerprint = ""
	}
	slices.Sort(v.ColumnList)
	slices.SortFunc(v.Filters, func(a, b *catalog.Expr) int { return cmp.Compare(a.SQL, b.SQL) })
	v.Filters = slices.CompactFunc(v.Filters, func(a, b *catalog.Expr) bool { return a.SQL == b.SQL })
	slices.SortFunc(v.Indexes, func(a, b catalog.Index) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(v.Types, func(a, b *catalog.Type) int { return a.Name.Compare(b.Name) })
	slices.SortFunc(v.Functions, func(a, b *catalog.Function) int { return cmp.Compare(a.Signature, b.Signature) })
	slices.SortFunc(v.Collations, func(a, b catalog.Collation) int { return a.Name.Compare(b.Name) })
}

// meaning is equal for the spellings of one expression. A dump and a restore
// change the spelling of some.
func meaning(sql string) string {
	list, err := sqlparse.List(sql)
	if err != nil {
		return "text " + sql
	}
	return sqlparse.New(sqlparse.Array, list...).String()
}

// digest is equal for two versions that send and accept the same. The order of
// columns and the names of constraints and indexes do not count.
func (v *Version) digest() [sha256.Size]byte {
	c := v.clone()
	c.Number = 0
	for _, e := range c.exprs() {
		*e = catalog.Expr{SQL: meaning(e.SQL)}
	}
	c.Types = slices.DeleteFunc(c.Types, func(t *catalog.Type) bool { return t.Name.Schema == "pg_catalog" })
	nameless := func(checks []catalog.Check) {
		for i := range checks {
			checks[i].Name = ""
		}
		sortByContent(checks)
	}
	nameless(c.Checks)
	for _, t := range c.Types {
		nameless(t.Checks)
	}
	for i := range c.Indexes {
		c.Indexes[i].Name, c.Indexes[i].Constraint = "", false
	}
	sortByContent(c.Indexes)
	sortByContent(c.Filters)
	slices.SortFunc(c.Columns, func(a, b catalog.Column) int { return cmp.Compare(a.Name, b.Name) })
	return sha256.Sum256(compact(c))
}

func sortByContent[T any](items []T) {
	slices.SortFunc(items, func(a, b T) int { return slices.Compare(compact(a), compact(b)) })
}

// Same reports whether two versions differ in nothing that a reader could notice.
func (v *Version) Same(other *Version) bool {
	a, b := *v, *other
	a.Number, b.Number = 0, 0
	return reflect.DeepEqual(a, b) || v.digest() == other.digest() // the first is only quicker
}

// enforces tells an index that is a constraint from one that is there for speed.
func enforces(x catalog.Index) bool { return x.Unique || x.Exclusion }

// contract returns the version without the indexes that enforce nothing.
func (v *Version) contract() *Version {
	c := *v
	c.Indexes = slices.DeleteFunc(slices.Clone(v.Indexes), func(x catalog.Index) bool { return !enforces(x) })
	c.gather(&catalog.Snapshot{Types: v.Types, Functions: v.Functions, Collations: v.Collations})
	slices.SortFunc(c.Functions, func(a, b *catalog.Function) int { return cmp.Compare(a.Signature, b.Signature) })
	return &c
}
