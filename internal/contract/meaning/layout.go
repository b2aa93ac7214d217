package meaning

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

//go:embed layout.sql
var layoutSQL string

// layout is the columns of a table or view on one side. It is empty if there is none of that name.
type layout []field

type field struct {
	name string
	// sqlType is as DDL spells it, and base the name in pg_type of what is under its domains.
	sqlType, base string
	collation     string
	// filler is the default, or the formula of a generated column. Its SQL is empty if it has none that may run.
	filler    sqlparse.Query
	generated bool
}

func (p *player) layout(ctx context.Context, side diff.Side, table catalog.Name) (layout, *setback) {
	result, err := p.query(ctx, side, layoutSQL, &table.Schema, &table.Name)
	if err != nil {
		return nil, p.setback(part{title: "the query for the columns of " + table.String(), home: side}, err)
	}
	var l layout
	for _, r := range result.Rows {
		f := field{name: *r[0], sqlType: *r[1], base: *r[2], collation: *r[3], generated: *r[5] == "t"}
		if filler, err := fence.Vet(*r[4]); err == nil {
			f.filler = filler
		}
		l = append(l, f)
	}
	return l, nil
}

func (l layout) index(name string) int {
	return slices.IndexFunc(l, func(f field) bool { return f.name == name })
}

func (l layout) has(name string) bool { return l.index(name) >= 0 }

// with adds the columns that a version declares and the table lacks. With retype, declared types replace real ones.
func (l layout) with(t *contract.Table, retype bool) layout {
	l = slices.Clone(l)
	for _, c := range t.Columns {
		switch i := l.index(c.Name); {
		case i < 0:
			l = append(l, declaredField(c))
		case retype && c.Physical != "":
			l[i] = declaredField(c)
		}
	}
	return l
}

var plainTypes = map[contract.Logical]string{
	contract.Date: "date", contract.Timestamp: "timestamptz", contract.Time: "time", contract.Number: "numeric",
	contract.Integer: "int8", contract.Object: "jsonb", contract.Array: "jsonb", contract.Boolean: "bool",
}

// declaredField spells a declared type anew from its parse, so that it can be nothing but a type.
func declaredField(c *contract.Column) field {
	t, ok := parseType(c.Physical)
	if !ok {
		t = sqlparse.Type{Name: cmp.Or(plainTypes[c.Logical], "text")}
	}
	f := field{name: c.Name, sqlType: ident.Join(t.Schema, t.Name), base: t.Name}
	if len(t.Mods) > 0 {
		f.sqlType += "(" + strings.Trim(asJSON(t.Mods), "[]") + ")"
	}
	if t.Array {
		f.sqlType += "[]"
	}
	return f
}

func parseType(text string) (sqlparse.Type, bool) {
	node, err := sqlparse.Expr("x::" + text)
	if err != nil || node.Op != sqlparse.Cast {
		return sqlparse.Type{}, false
	}
	return node.Type, true
}

// store returns an expression as the column would hold it. A cast does that,
// except that it cuts a string which a column would refuse as too long.
func (f field) store(expr string) string {
	if slices.Contains([]string{"varchar", "bpchar", "bit", "varbit"}, strings.TrimPrefix(f.base, "_")) {
		return fmt.Sprintf("(SELECT s.v FROM pg_catalog.json_to_record(pg_catalog.json_build_object('v', %s::pg_catalog.text)) AS s (v %s))", expr, f.sqlType)
	}
	return fmt.Sprintf("CAST(%s AS %s)", expr, f.sqlType)
}

// null returns a NULL of the column's type. A domain may refuse one that is cast to it, but not an empty result.
func (f field) null() string { return fmt.Sprintf("(SELECT NULL::%s WHERE false)", f.sqlType) }

// as returns an entry of a select list that looks like the column.
func (f field) as(expr string) string {
	if f.collation != "" {
		expr += " COLLATE " + f.collation
	}
	return expr + " AS " + ident.Quote(f.name)
}

// makeRow returns a SELECT of one row with all the layout's columns. Of those that
// r lacks and the reader needs, generated ones are computed, and the others have
// their default if only built-in functions make it. The rest are NULL.
func (p *player) makeRow(ctx context.Context, l layout, r row, needs func(column string) bool) (sql string, args []*string, private bool) {
	var plain, complete []string
	for _, f := range l {
		inner, outer := f.null(), ident.Quote(f.name)
		switch d, given := r[f.name]; {
		case given:
			args, private = append(args, parameter(f.takes(d.Value))), private || d.private
			inner = f.store(fmt.Sprintf("$%d::pg_catalog.text", len(args)))
		case f.filler.SQL == "" || !needs(f.name):
		case f.generated:
			outer, private = f.as(f.store(fence.Scalar(f.filler))), private || p.isPrivate(ctx, p.reading, reachOf(f.filler))
		case !p.isPrivate(ctx, p.reading, reachOf(f.filler)):
			inner = f.store(fence.Scalar(f.filler))
		}
		plain, complete = append(plain, f.as(inner)), append(complete, outer)
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT %s OFFSET 0) AS plain", strings.Join(complete, ", "), strings.Join(plain, ", ")), args, private
}
