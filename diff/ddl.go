package diff

import (
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

// This file writes the steps that give the subscriber what the publisher has.

func typeSQL(ref *catalog.TypeRef) string {
	if !ref.Collation.IsZero() && ref.Name.Name != "name" {
		return ref.SQL + " COLLATE " + ref.Collation.String()
	}
	return ref.SQL
}

func (c *comparison) createSchema(name string) []Step {
	if name == "pg_catalog" || slices.Contains(c.sub.Schemas, name) {
		return nil
	}
	return []Step{{Side: Subscriber, Action: CreateSchema, Object: Object{Name: name}}}
}

// createType returns the steps that create a type and whatever it is built
// from, as far as the subscriber lacks them.
func (c *comparison) createType(ref *catalog.TypeRef) []Step { return c.provideType(ref, false) }

// provideType is createType. With replace, a type of that name which does not
// keep the publisher's values is first renamed out of the way.
func (c *comparison) provideType(ref *catalog.TypeRef, replace bool) []Step {
	t, own := c.pub.Type(ref.Name), c.sub.Type(ref.Name)
	unfit := replace && own != nil && t.Extension == "" && !own.RowOfTable &&
		values.Carry(values.Of(c.Publisher, ref), values.Of(c.Subscriber, ref), values.Wire{}).Outcome != values.Kept
	if t.Name.Schema == "pg_catalog" && t.Extension == "" || t.Name.Schema == "information_schema" ||
		own != nil && !unfit || t.RowOfTable && c.sub.Table(t.Name) != nil {
		return nil
	}
	var steps []Step
	if t.Of != nil && t.Extension == "" {
		steps = c.provideType(t.Of, replace)
	}
	if t.Kind == catalog.ArrayType || t.Kind == catalog.MultirangeType { // these come with their element
		return steps
	}
	if unfit {
		steps = append(steps, Step{Side: Subscriber, Action: RenameType, Object: tableObject(t.Name), Name: c.freeName(t.Name, "_old").Name})
	}
	step := Step{Side: Subscriber, Action: CreateType, Object: tableObject(t.Name)}
	switch {
	case t.Extension != "":
		step = Step{Side: Subscriber, Action: CreateExtension, Object: Object{Name: t.Extension}, Name: t.Name.Schema}
	case t.Kind == catalog.EnumType:
		labels := make([]string, len(t.Labels))
		for i, label := range t.Labels {
			labels[i] = ident.Literal(label.Text)
		}
		step.Definition = "ENUM (" + strings.Join(labels, ", ") + ")"
	case t.Kind == catalog.DomainType:
		step.Action, step.Definition = CreateDomain, typeSQL(t.Of)
		if t.NotNull || len(t.Checks) > 0 {
			step.Note = "The domain's constraints are left out: the publisher enforces them."
		}
	case t.Kind == catalog.CompositeType:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			steps = append(steps, c.provideType(field.Type, replace)...)
			fields[i] = ident.Quote(field.Name) + " " + typeSQL(field.Type)
		}
		step.Definition = "(" + strings.Join(fields, ", ") + ")"
	case t.Kind == catalog.RangeType:
		step.Definition = "RANGE (subtype = " + t.Of.SQL + ")"
	default:
		step.Action, step.Note = Decide, "Create type "+t.Name.String()+" as the publisher has it."
	}
	return unique(slices.Concat(steps, c.createSchema(t.Name.Schema), []Step{step}))
}

// createTable returns the steps that create a table which accepts all that is sent.
func (c *comparison) createTable(from *sentTable) []Step {
	steps := c.createSchema(from.Name.Schema)
	if parent := c.sub.Table(from.PartitionOf); parent != nil && (from.Kind == catalog.OrdinaryTable || c.sentAs(from.Name) == nil) &&
		samePartitioning(parent, c.pub.parent(from.Table)) {
		return append(steps, c.createPartition(from.Table, parent))
	}
	if above := c.pub.parent(from.Table); above != nil && (c.sentAs(from.Name) == from) == (from.Kind == catalog.OrdinaryTable) && c.sub.Table(above.Name) == nil {
		if made := c.createParent(above, from); made != nil {
			return unique(append(append(made, steps...), c.createPartition(from.Table, above)))
		}
	}
	var parts, parents []string
	for i := range from.Columns {
		column := &from.Columns[i]
		if sql := c.columnFor(column, from); sql != "" {
			steps, parts = append(steps, c.createType(column.Type)...), append(parts, sql)
		}
	}
	key := keyColumns(lookupIndex(from.Table))
	if key != nil && !slices.ContainsFunc(key, func(name string) bool { return !from.sends(from.Column(name)) }) {
		parts = append(parts, primaryKeySQL(key))
	}
	create := Step{
		Side: Subscriber, Action: CreateTable, Object: tableObject(from.Name), Definition: "(" + strings.Join(parts, ", ") + ")",
		Note: "This has the sent columns and the key. Defaults and other constraints are yours to add.",
	}
	for _, name := range from.Inherits {
		if c.sub.Table(name) != nil {
			parents = append(parents, name.String())
		}
	}
	if parents != nil {
		create.Definition += " INHERITS (" + strings.Join(parents, ", ") + ")"
	}
	return unique(append(steps, create))
}

// columnFor returns a column of a new table, or "" for one that it does without.
func (c *comparison) columnFor(column *catalog.Column, from *sentTable) string {
	switch {
	case from.sends(column):
		return columnSQL(column)
	case column.Computed() && from.by[0].columnList() == nil && c.sameFunctions(column.Default):
		if formula, ok := c.text(c.pub, column.Default); ok {
			return ident.Quote(column.Name) + " " + generatedSQL(column.Type, formula)
		}
	}
	return ""
}

func generatedSQL(ref *catalog.TypeRef, formula string) string {
	return typeSQL(ref) + " GENERATED ALWAYS AS (" + formula + ") STORED"
}

// sameFunctions reports whether the subscriber has each function that a
// publisher's expression calls, with the same definition.
func (c *comparison) sameFunctions(e *catalog.Expr) bool {
	return !slices.ContainsFunc(e.Functions, func(s catalog.Signature) bool {
		sent, own := c.pub.Function(s), c.sub.Function(s)
		return sent == nil || own == nil || sent.Body != own.Body
	})
}

// createParent returns the steps that create the partitioned table above a sent
// partition, or nil where the partition is better made a plain table.
func (c *comparison) createParent(t *catalog.Table, leaf *sentTable) []Step {
	key := t.PartitionKey
	if key.Exprs != nil || key.Collations != nil || key.Strategy == catalog.ByHash && !c.hashesAlike(t) || leaf.by[0].columnList() != nil {
		return nil
	}
	by := " PARTITION BY " + strings.ToUpper(string(key.Strategy)) + " (" + ident.List(key.Columns) + ")"
	steps := c.createTable(&sentTable{Table: t, by: leaf.by})
	steps[len(steps)-1].Definition += by
	return steps
}

// hashesAlike reports whether a new table's partition key would have the publisher's types, and built-in ones.
func (c *comparison) hashesAlike(t *catalog.Table) bool {
	return !slices.ContainsFunc(t.PartitionKey.Columns, func(name string) bool {
		ref := t.Column(name).Type
		for above := c.pub.parent(t); above != nil; above = c.pub.parent(above) {
			if own := c.sub.Table(above.Name); own != nil && (own.Column(name) == nil || typeSQL(own.Column(name).Type) != typeSQL(ref)) {
				return true
			}
		}
		return ref.Name.Schema != "pg_catalog" || c.pub.Server.Encoding != c.sub.Server.Encoding
	})
}

// freeName returns a name beside the given one that no table or type of the subscriber has.
func (c *comparison) freeName(name catalog.Name, suffix string) catalog.Name {
	for n := 1; ; n++ {
		free := catalog.Name{Schema: name.Schema, Name: ident.WithSuffix(name.Name, suffix, n)}
		if c.sub.Table(free) == nil && c.sub.Type(free) == nil && c.pub.Table(free) == nil {
			return free
		}
	}
}

// createPartition gives the subscriber's parent a partition like the publisher's.
func (c *comparison) createPartition(from, parent *catalog.Table) Step {
	definition := "PARTITION OF " + parent.Name.String()
	if key := keyColumns(lookupIndex(from)); key != nil && primaryKey(parent) == nil {
		definition += " (" + primaryKeySQL(key) + ")"
	}
	return Step{Side: Subscriber, Action: CreateTable, Object: tableObject(from.Name), Definition: definition + " " + from.Bound}
}

func primaryKeySQL(columns []string) string { return "PRIMARY KEY (" + ident.List(columns) + ")" }

func columnSQL(c *catalog.Column) string {
	sql := ident.Quote(c.Name) + " " + typeSQL(c.Type)
	if c.NotNull {
		sql += " NOT NULL"
	}
	return sql
}

// alterable returns the column at the subscriber's table where it has to be
// altered: partitions and heirs take such changes from their parent.
func (c *comparison) alterable(t *catalog.Table, column string) Object {
	has := func(t *catalog.Table) bool { return t != nil && t.Column(column) != nil }
	for range len(c.sub.Tables) {
		next := c.sub.parent(t)
		for _, name := range t.Inherits {
			if parent := c.sub.Table(name); parent != nil && (has(parent) || has(c.pub.Table(name))) {
				next = parent
			}
		}
		if next == nil {
			break
		}
		t = next
	}
	return columnObject(t.Name, column)
}

// unique drops repeated steps, keeping the first of each.
func unique(steps []Step) []Step {
	var kept []Step
	for _, step := range steps {
		if !slices.Contains(kept, step) {
			kept = append(kept, step)
		}
	}
	return kept
}
