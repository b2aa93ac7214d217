package twin

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/logic"
)

// inventor makes up rows for one table that is not partitioned.
type inventor struct {
	snap  *catalog.Snapshot
	table *catalog.Table
	// facts describe the rows that are wanted, from the best to those that will do.
	facts []*logic.Row
	// bound has the columns that the facts speak of.
	bound []string
	progress
}

// progress is what keeps a table's rows apart.
type progress struct {
	next int
	// recent has the last few values of each bound column.
	recent map[string][]string
}

func newInventor(snap *catalog.Snapshot, table *catalog.Table) *inventor {
	v := &inventor{snap: snap, table: table, progress: progress{recent: map[string][]string{}}}
	var columns []logic.Column
	var checks, formulas, bounds, filters []logic.Expr
	for _, c := range table.Columns {
		required := c.NotNull
		for t := snap.Type(c.Type.Name); t != nil && t.Kind == catalog.DomainType; t = snap.Type(t.Of.Name) {
			required = required || t.NotNull
			for _, check := range t.Checks {
				checks = append(checks, logic.Of(check.Expr).Bind(c.Name))
			}
		}
		if c.Computed() {
			formulas = append(formulas, logic.Computed(c.Name, logic.Of(c.Default)))
		}
		columns = append(columns, logic.Column{Name: c.Name, Type: c.Type, NotNull: required})
	}
	for _, check := range table.Checks {
		if !check.NotEnforced {
			checks = append(checks, logic.Of(check.Expr))
		}
	}
	for at := range lineage(snap, table) {
		if !at.PartitionOf.IsZero() {
			bounds = append(bounds, boundOf(snap, at))
		}
		for _, publication := range snap.Publications {
			if i := slices.IndexFunc(publication.Tables, func(p catalog.PublishedTable) bool { return p.Name == at.Name && p.Filter != nil }); i >= 0 {
				filters = append(filters, logic.Of(publication.Tables[i].Filter))
			}
		}
	}
	read := logic.And(slices.Concat(checks, bounds, filters)...).Columns()
	for _, c := range table.Columns {
		if c.Computed() && slices.Contains(read, c.Name) {
			read = append(read, c.Default.Columns...)
		}
	}
	for _, c := range table.Columns {
		if !c.Computed() && slices.Contains(read, c.Name) {
			v.bound = append(v.bound, c.Name)
		}
	}
	add := func(checks []logic.Expr, holds ...[]logic.Expr) {
		v.facts = append(v.facts, &logic.Row{Publisher: snap, Columns: columns, Checks: checks, Holds: slices.Concat(holds...)})
	}
	if len(filters) > 0 {
		add(checks, formulas, bounds, filters)
	}
	add(checks, formulas, bounds)
	if len(checks) > 0 && len(bounds) > 0 {
		add(nil, bounds)
	}
	return v
}

// boundOf returns the condition under which a row of its parent belongs in a partition.
func boundOf(snap *catalog.Snapshot, partition *catalog.Table) logic.Expr {
	bounds := []string{partition.Bound}
	for _, t := range snap.Tables {
		if partition.Bound == "DEFAULT" && t.PartitionOf == partition.PartitionOf && t != partition {
			bounds = append(bounds, t.Bound)
		}
	}
	return logic.Partitions(snap.Table(partition.PartitionOf).PartitionKey, bounds)[0]
}

// rows returns the next rows. Columns of unknown types are left to their defaults.
func (v *inventor) rows(count int) Sample {
	sample := Sample{Table: v.table.Name}
	for _, c := range v.table.Columns {
		if !c.Computed() && plainValue(v.snap, c.Type, 0) != nil {
			sample.Columns = append(sample.Columns, c.Name)
		}
	}
	for range count {
		values := map[string]*string{}
		for _, name := range sample.Columns {
			c := v.table.Column(name)
			values[name] = plainValue(v.snap, c.Type, v.next+v.offset(c))
		}
		v.next++
		for _, facts := range v.facts {
			if v.solve(facts, values) {
				break
			}
		}
		row := make([]*string, len(sample.Columns))
		for i, name := range sample.Columns {
			row[i] = values[name]
		}
		sample.Rows = append(sample.Rows, row)
	}
	return sample
}

// offset keeps a row's columns apart. Keys have none, so that foreign keys tend to hold.
func (v *inventor) offset(c *catalog.Column) int {
	if v.isKey(c.Name) || strings.HasSuffix(strings.ToLower(c.Name), "id") {
		return 0
	}
	return 53 * int(c.Number)
}

func (v *inventor) isKey(column string) bool {
	return slices.ContainsFunc(v.table.ForeignKeys, func(k catalog.ForeignKey) bool { return slices.Contains(k.Columns, column) }) ||
		slices.ContainsFunc(v.table.Indexes, func(index catalog.Index) bool {
			return index.Unique && slices.ContainsFunc(index.Keys, func(k catalog.IndexKey) bool { return k.Column == column })
		})
}

// solve changes the bound columns so that the facts hold, if it finds a way. Column
// by column, it takes the first wish that leaves a row possible.
func (v *inventor) solve(facts *logic.Row, values map[string]*string) bool {
	var granted []logic.Expr
	var example []logic.Cell
	for _, name := range v.bound {
		for _, wish := range v.wishes(name, values[name]) {
			more := append(slices.Clip(granted), wish)
			if result := facts.Implies(logic.Not(logic.And(more...))); result.Verdict == logic.Broken && !result.NoExample && !result.Raises {
				granted, example = more, result.Example
				break
			}
		}
	}
	for _, cell := range example {
		if values[cell.Column] = nil; !cell.Null {
			recent := v.recent[cell.Column]
			values[cell.Column], v.recent[cell.Column] = &cell.Text, append(recent[max(0, len(recent)-madeUpRows):], cell.Text)
		}
	}
	return len(example) > 0
}

// wishes lists what a column's value should be, best first.
func (v *inventor) wishes(name string, plain *string) []logic.Expr {
	compare := func(operator, value string) logic.Expr {
		return logic.Parse(ident.Quote(name) + " " + operator + " " + ident.Literal(value))
	}
	var wishes, fresh []logic.Expr
	if plain != nil {
		wishes = append(wishes, compare("=", *plain))
	}
	recent := v.recent[name]
	for _, value := range recent {
		fresh = append(fresh, compare("<>", value))
	}
	switch {
	case len(recent) > 0:
		wishes = append(wishes, compare(">", recent[len(recent)-1]), logic.And(fresh...))
	case plain != nil && strings.Trim(*plain, "0123456789.") == "":
		wishes = append(wishes, compare(">", "6"), compare("<>", "0"))
	}
	return append(wishes, logic.NotNull(name), logic.Not(logic.NotNull(name)))
}

// needed returns a test for the columns that a row cannot leave to their defaults.
func needed(snap *catalog.Snapshot, table *catalog.Table) func(string) bool {
	return func(name string) bool {
		for at := range lineage(snap, table) {
			if key := at.PartitionKey; key != nil && (slices.Contains(key.Columns, name) || key.Exprs != nil && slices.Contains(key.Exprs.Columns, name)) {
				return true
			}
		}
		c := table.Column(name)
		return c.Default == nil && (c.NotNull || snap.Type(c.Type.Name).NotNull)
	}
}
