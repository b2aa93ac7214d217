package diff

import (
	"slices"

	"github.com/schemalag/schemalag/catalog"
)

// membership is how one publication sends one table's rows.
type membership struct {
	publication *catalog.Publication
	// as is the table whose name the rows are sent under, level steps above.
	as    *catalog.Table
	level int
	// listed is the entry for as, if the publication names it.
	listed *catalog.PublishedTable
	// whole is set where the publication takes in all tables, or as's schema.
	whole bool
}

// member resolves a publication for one table as pgoutput does. Rows go out
// under the table's own name, or with publish_via_partition_root under that of
// its highest published ancestor.
func (s *side) member(p *catalog.Publication, t *catalog.Table) (m membership, ok bool) {
	if t.Unlogged || !t.IsTable() {
		return m, false
	}
	for at, level := t, 0; at != nil; at, level = s.parent(at), level+1 {
		here := membership{publication: p, as: at, level: level, whole: p.AllTables || slices.Contains(p.Schemas, at.Name.Schema)}
		if i, found := slices.BinarySearchFunc(p.Tables, at.Name, func(e catalog.PublishedTable, n catalog.Name) int {
			return e.Name.Compare(n)
		}); found {
			here.listed = &p.Tables[i]
		}
		included := here.whole || here.listed != nil
		if level == 0 || included && p.ViaRoot {
			m = here
		}
		ok = ok || included
	}
	return m, ok && (t.Kind != catalog.PartitionedTable || p.ViaRoot)
}

func (m membership) filter() *catalog.Expr {
	if m.listed == nil {
		return nil
	}
	return m.listed.Filter
}

func (m membership) columnList() []string {
	if m.listed == nil {
		return nil
	}
	return m.listed.Columns
}

func (m membership) sends(c *catalog.Column) bool {
	if list := m.columnList(); list != nil {
		return slices.Contains(list, c.Name)
	}
	return !c.Computed() || c.Generated == catalog.Stored && m.publication.Generated
}

// sentTable is the writer projection of one table: what goes out under its name.
type sentTable struct {
	*catalog.Table
	operations catalog.Operations
	// sources are the tables whose rows these are: itself, or its partitions.
	sources []*catalog.Table
	// by has the publications that decide its columns and row filter.
	by []membership
}

// resolve returns the writer projection of publications, sorted by table name.
func (s *side) resolve(publications []string) []*sentTable {
	return s.resolveAmong(s.Tables, publications)
}

// resolveAmong is resolve for the rows of some tables, which are sorted by name.
func (s *side) resolveAmong(tables []*catalog.Table, publications []string) []*sentTable {
	var existing []*catalog.Publication
	for _, name := range publications {
		if p := s.Publication(name); p != nil {
			existing = append(existing, p)
		}
	}
	sent, all := make(map[*catalog.Table]*sentTable, len(tables)), make([]*sentTable, 0, len(tables))
	for _, t := range tables {
		var by []membership
		var operations catalog.Operations
		for _, p := range existing {
			m, ok := s.member(p, t)
			if !ok {
				continue
			}
			operations = operations.Union(p.Operations)
			if len(by) > 0 && m.level > by[0].level {
				by = nil
			}
			if len(by) == 0 || m.level == by[0].level {
				by = append(by, m)
			}
		}
		if len(by) == 0 {
			continue
		}
		as := by[0].as
		entry := sent[as]
		if entry == nil {
			entry = &sentTable{Table: as, by: by}
			sent[as], all = entry, append(all, entry)
		}
		entry.operations = entry.operations.Union(operations)
		if t.Kind == catalog.OrdinaryTable {
			entry.sources = append(entry.sources, t)
		}
	}
	// Only roots can be out of order, so this is quick.
	slices.SortFunc(all, func(a, b *sentTable) int { return a.Name.Compare(b.Name) })
	return all
}

// sends reports whether the column, which may be nil, goes out.
func (t *sentTable) sends(c *catalog.Column) bool {
	return c != nil && slices.ContainsFunc(t.by, func(m membership) bool { return m.sends(c) })
}

// filters returns the row filters, of which one is true of each new row that is
// sent. It is nil where some publication sends every row.
func (t *sentTable) filters() []*catalog.Expr {
	var filters []*catalog.Expr
	for _, m := range t.by {
		if !writesRows(m.publication.Operations) {
			continue
		}
		if m.whole || m.filter() == nil {
			return nil
		}
		filters = append(filters, m.filter())
	}
	return filters
}

// arriving returns the operations that the subscriber sees. An UPDATE that takes
// a row into or out of a row filter is sent as an INSERT or a DELETE.
func (t *sentTable) arriving() catalog.Operations {
	if t.operations.Update && t.filters() != nil {
		return t.operations.Union(catalog.Operations{Insert: true, Delete: true})
	}
	return t.operations
}

func (t *sentTable) publications() []string {
	names := make([]string, len(t.by))
	for i, m := range t.by {
		names[i] = m.publication.Name
	}
	return names
}

// writesRows reports whether new values cross, and findsRows whether the
// subscriber has to look for an old row.
func writesRows(o catalog.Operations) bool { return o.Insert || o.Update }
func findsRows(o catalog.Operations) bool  { return o.Update || o.Delete }
