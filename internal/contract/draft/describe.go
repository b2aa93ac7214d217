package draft

import (
	"cmp"
	"slices"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// table is what the catalog guarantees of every row of a table.
type table struct {
	contract.Table
	comment string
	// key is the primary key, if all of its columns are drafted.
	key []string
}

func describe(snap *catalog.Snapshot, t *catalog.Table, columns []catalog.Column) table {
	out := table{Table: contract.Table{Name: t.Name}, comment: t.Comment}
	unique := map[string]bool{}
	// A query also reads the rows of a table's heirs, which its keys do not bind.
	hasHeirs := slices.ContainsFunc(snap.Tables, func(other *catalog.Table) bool { return slices.Contains(other.Inherits, t.Name) })
	for _, index := range t.Indexes {
		var keys []string
		for _, key := range index.Keys {
			if slices.ContainsFunc(columns, func(c catalog.Column) bool { return c.Name == key.Column }) {
				keys = append(keys, key.Column)
			}
		}
		switch {
		case !index.Unique || index.Invalid || index.Predicate != nil || hasHeirs || len(keys) < len(index.Keys):
		case index.Primary:
			out.key = keys
		case len(keys) == 1:
			unique[keys[0]] = true
		}
	}
	for _, c := range columns {
		column := describeColumn(snap, t, c)
		column.Unique = unique[c.Name]
		out.Columns = append(out.Columns, column)
	}
	return out
}

func describeColumn(snap *catalog.Snapshot, t *catalog.Table, c catalog.Column) *contract.Column {
	column := &contract.Column{Name: c.Name, Physical: c.Type.SQL, Required: c.NotNull && !c.NotValid, Definition: c.Comment}
	values := listedBy(t.Checks, func(n *sqlparse.Node) bool { return n.Op == sqlparse.Column && n.Text == c.Name })
	ref, base := c.Type, snap.Type(c.Type.Name)
	for base != nil && base.Kind == catalog.DomainType {
		if values == nil {
			values = listedBy(base.Checks, func(n *sqlparse.Node) bool { return n.Op == sqlparse.Value })
		}
		column.Definition = cmp.Or(column.Definition, base.Comment)
		ref, base = base.Of, snap.Type(base.Of.Name)
	}
	switch {
	case base != nil && base.Kind == catalog.ArrayType:
		column.Logical = contract.Array
	case base != nil && base.Kind == catalog.EnumType:
		column.Logical = contract.String
		if values == nil {
			for _, label := range base.Labels {
				values = append(values, contract.Value{Kind: contract.TextValue, Text: label.Text})
			}
		}
	case ref.Name.Schema == "pg_catalog":
		column.Logical = logicalTypes[ref.Name.Name]
	}
	if len(values) > 0 {
		column.Rules = []contract.Rule{{Metric: contract.InvalidValues, Values: values}}
	}
	return column
}

// logicalTypes leaves out the types for which the standard has no word, and JSON, which need not be an object.
var logicalTypes = map[string]contract.Logical{
	"text": contract.String, "varchar": contract.String, "bpchar": contract.String, "uuid": contract.String,
	"int2": contract.Integer, "int4": contract.Integer, "int8": contract.Integer,
	"numeric": contract.Number, "float4": contract.Number, "float8": contract.Number, "money": contract.Number,
	"date": contract.Date, "timestamp": contract.Timestamp, "timestamptz": contract.Timestamp, "time": contract.Time, "timetz": contract.Time,
	"bool": contract.Boolean,
}

// listedBy returns the values of the first check that all rows meet and that reads "subject IN (constants)".
func listedBy(checks []catalog.Check, isSubject func(*sqlparse.Node) bool) []contract.Value {
	for _, check := range checks {
		if n, err := sqlparse.Expr(check.Expr.SQL); err == nil && !check.NotValid && !check.NotEnforced {
			if values := listed(n, isSubject); values != nil {
				return values
			}
		}
	}
	return nil
}

func listed(n *sqlparse.Node, isSubject func(*sqlparse.Node) bool) (values []contract.Value) {
	switch n.Op {
	case sqlparse.And:
		for _, arg := range n.Args {
			if values = listed(arg, isSubject); values != nil {
				break
			}
		}
		return values
	case sqlparse.Or:
		for _, arg := range n.Args {
			more := listed(arg, isSubject)
			if more == nil && (arg.Op != sqlparse.IsNull || !isSubject(arg.Args[0])) {
				return nil
			}
			values = append(values, more...)
		}
		return values
	case sqlparse.Any, sqlparse.Operator:
		if n.Schema != "" || n.Text != "=" || len(n.Args) != 2 || !isSubject(withoutCastToText(n.Args[0])) {
			return nil
		}
		if n.Op == sqlparse.Operator {
			return constants(n.Args[1:])
		}
		if n.Args[1].Op == sqlparse.Array {
			return constants(n.Args[1].Args)
		}
	}
	return nil
}

func withoutCastToText(n *sqlparse.Node) *sqlparse.Node {
	if n.Op == sqlparse.Cast && n.Type.Schema == "" && n.Type.Name == "text" {
		return n.Args[0]
	}
	return n
}

// constants returns nil unless all are. A NULL among them would make the check pass every value.
func constants(nodes []*sqlparse.Node) (values []contract.Value) {
	for _, n := range nodes {
		for n.Op == sqlparse.Cast && len(n.Type.Mods) == 0 {
			n = n.Args[0]
		}
		switch n.Op {
		case sqlparse.String:
			values = append(values, contract.Value{Kind: contract.TextValue, Text: n.Text})
		case sqlparse.Number:
			values = append(values, contract.Value{Kind: contract.NumberValue, Text: n.Text})
		default:
			return nil
		}
	}
	return values
}
