package registry

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pattern"
)

// Captured is what a publisher sends.
type Captured struct {
	// Versions are sorted by subject.
	Versions []*Version
	// Locked lists the subjects for which the snapshot lacks the text of an expression.
	Locked []catalog.Name
}

// Capture returns a version of each table that the filter admits, as the
// publications send it. With none named, all of the database's count.
func Capture(snap *catalog.Snapshot, publications []string, filter pattern.Filter) Captured {
	if len(publications) == 0 {
		publications = publicationsOf(snap)
	}
	sent := sentBy(snap, publications)
	// Partitions come and go, so they belong to the subject of their parent.
	viaRoot := *snap
	viaRoot.Publications = nil
	for _, p := range snap.Publications {
		viaRoot.Publications = append(viaRoot.Publications, new(*p))
		viaRoot.Publications[len(viaRoot.Publications)-1].ViaRoot = true
	}
	roots := sentBy(&viaRoot, publications)
	subjects := maps.Clone(roots)
	maps.Copy(subjects, sent)

	var c Captured
	for _, name := range slices.SortedFunc(maps.Keys(subjects), catalog.Name.Compare) {
		t, how := snap.Table(name), subjects[name]
		if !how.Operations.Any() || !filter.Admits(name.Schema, name.Name) || followsRoot(snap, t, how, roots) {
			continue
		}
		_, byName := sent[name]
		if v := capture(snap, t, how, !byName); v != nil {
			c.Versions = append(c.Versions, v)
		} else {
			c.Locked = append(c.Locked, name)
		}
	}
	return c
}

func publicationsOf(snap *catalog.Snapshot) (names []string) {
	for _, p := range snap.Publications {
		names = append(names, p.Name)
	}
	return names
}

func sentBy(snap *catalog.Snapshot, publications []string) map[catalog.Name]diff.Sent {
	return diff.Link{Pair: diff.Pair{Publisher: snap, Publications: publications}}.Sent()
}

// followsRoot reports whether t is a partition of a published table, and has no
// key, constraint or way of being sent of its own.
func followsRoot(snap *catalog.Snapshot, t *catalog.Table, how diff.Sent, roots map[catalog.Name]diff.Sent) bool {
	keys := func(t *catalog.Table) int {
		return len(slices.DeleteFunc(slices.Clone(t.Indexes), func(x catalog.Index) bool { return !enforces(x) || x.Invalid }))
	}
	for root := snap.Table(t.PartitionOf); root != nil && t.Kind == catalog.OrdinaryTable; root = snap.Table(root.PartitionOf) {
		if above, ok := roots[root.Name]; ok {
			return how.Operations == above.Operations && !how.Filtered && len(how.Columns) == len(above.Columns) &&
				t.Identity == root.Identity && keys(t) == keys(root) && len(t.Checks) == len(root.Checks) &&
				!slices.ContainsFunc(t.Columns, func(c catalog.Column) bool { return c.NotNull != root.Column(c.Name).NotNull })
		}
	}
	return false
}

// capture returns nil if the text of an expression is missing.
func capture(snap *catalog.Snapshot, t *catalog.Table, how diff.Sent, byPartition bool) *Version {
	v := &Version{Subject: t.Name, Operations: how.Operations, Identity: t.Identity, Columns: t.Columns, Checks: t.Checks}
	v.Indexes = slices.DeleteFunc(slices.Clone(t.Indexes), func(x catalog.Index) bool { return x.Invalid })
	listed := true
	for _, name := range how.Publications {
		p := snap.Publication(name)
		var entry catalog.PublishedTable
		if i, ok := slices.BinarySearchFunc(p.Tables, t.Name, func(e catalog.PublishedTable, n catalog.Name) int { return e.Name.Compare(n) }); ok {
			entry = p.Tables[i]
		}
		if listed = listed && entry.Columns != nil; how.Filtered && entry.Filter != nil && (p.Operations.Insert || p.Operations.Update) {
			v.Filters = append(v.Filters, entry.Filter)
		}
	}
	for _, c := range how.Columns {
		if listed {
			v.ColumnList = append(v.ColumnList, c.Name)
		} else if c.Computed() {
			v.SendsGenerated = true
		}
	}
	if listed {
		v.keep(v.bearing())
	}
	if key := t.PartitionKey; byPartition {
		if key.Exprs != nil && key.Exprs.SQL == "" {
			return nil
		}
		v.ByPartition = keyText(key)
	}
	if v.gather(snap); slices.ContainsFunc(v.exprs(), func(e *catalog.Expr) bool { return e.SQL == "" }) {
		return nil
	}
	v = v.clone()
	v.scrub()
	return v
}

func keyText(key *catalog.PartitionKey) string {
	var parts []string
	for _, column := range key.Columns {
		if column != "" {
			parts = append(parts, ident.Quote(column))
		}
	}
	if key.Exprs != nil {
		parts = append(parts, key.Exprs.SQL)
	}
	return fmt.Sprintf("%s (%s)", key.Strategy, strings.Join(parts, ", "))
}

// bearing returns the columns of the column list, and those that decide what is sent.
func (v *Version) bearing() []string {
	names := slices.Clone(v.ColumnList)
	for _, filter := range v.Filters {
		names = append(names, filter.Columns...)
	}
	for _, x := range v.Indexes {
		if x.Identity || x.Primary && v.Identity == catalog.IdentityDefault {
			names = append(names, indexReads(x)...)
		}
	}
	for _, c := range v.Columns {
		if c.Computed() && slices.Contains(names, c.Name) {
			names = append(names, c.Default.Columns...)
		}
	}
	return names
}

func indexReads(x catalog.Index) []string {
	var names []string
	for _, key := range x.Keys {
		if key.Column != "" {
			names = append(names, key.Column)
		}
	}
	for _, e := range []*catalog.Expr{x.Exprs, x.Predicate} {
		if e != nil {
			names = append(names, e.Columns...)
		}
	}
	return names
}

// keep drops the other columns, and the constraints and indexes that read them.
func (v *Version) keep(columns []string) {
	other := func(name string) bool { return !slices.Contains(columns, name) }
	v.Columns = slices.DeleteFunc(slices.Clone(v.Columns), func(c catalog.Column) bool { return other(c.Name) })
	v.Checks = slices.DeleteFunc(slices.Clone(v.Checks), func(c catalog.Check) bool { return slices.ContainsFunc(c.Expr.Columns, other) })
	v.Indexes = slices.DeleteFunc(slices.Clone(v.Indexes), func(x catalog.Index) bool { return slices.ContainsFunc(indexReads(x), other) })
	for i := range v.Indexes {
		v.Indexes[i].Include = slices.DeleteFunc(slices.Clone(v.Indexes[i].Include), other)
	}
}

// userCast matches a cast to a type that is not built in.
var userCast = regexp.MustCompile(`::((?:"(?:[^"]|"")+"|\w+)\.(?:"(?:[^"]|"")+"|\w+))`)

// gather sets the types, functions and collations to those of snap that the version uses.
func (v *Version) gather(snap *catalog.Snapshot) {
	v.Types, v.Functions, v.Collations = nil, nil, nil
	var refs []*catalog.TypeRef
	collations := map[catalog.Name]bool{}
	for _, c := range v.Columns {
		refs = append(refs, c.Type)
	}
	for _, x := range v.Indexes {
		for _, key := range x.Keys {
			refs, collations[key.Collation] = append(refs, key.Type), true
		}
	}
	// A domain brings expressions, and an expression may bring a domain.
	for known := -1; known < len(v.Types); {
		known = len(v.Types)
		for _, e := range v.exprs() {
			for _, cast := range userCast.FindAllStringSubmatch(e.SQL, -1) {
				if ref := new(catalog.TypeRef); ref.Name.UnmarshalText([]byte(cast[1])) == nil {
					refs = append(refs, ref)
				}
			}
			for _, signature := range e.Functions {
				if f := snap.Function(signature); f != nil && !slices.Contains(v.Functions, f) {
					v.Functions = append(v.Functions, f)
				}
			}
		}
		for ; len(refs) > 0; refs = refs[1:] {
			ref := cmp.Or(refs[0], &catalog.TypeRef{})
			collations[ref.Collation] = true
			if t := snap.Type(ref.Name); t != nil && !slices.Contains(v.Types, t) {
				v.Types, refs = append(v.Types, t), append(refs, t.Of)
				for _, field := range t.Fields {
					refs = append(refs, field.Type)
				}
			}
		}
	}
	slices.SortFunc(v.Types, func(a, b *catalog.Type) int { return a.Name.Compare(b.Name) })
	v.Collations = slices.DeleteFunc(slices.Clone(snap.Collations), func(c catalog.Collation) bool { return !collations[c.Name] })
}
