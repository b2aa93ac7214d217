package peek

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

// guardQuery writes a guard's SQL, from the subscriber's own expressions.
type guardQuery struct {
	sub         *catalog.Snapshot
	shape       *catalog.Shape
	root, table *catalog.Table
	x           *catalog.Index
	guard       Guard
	// sent and filled are the select lists that make up a row.
	sent, filled []string
	done         []string
}

func (q *guardQuery) runnable(e *catalog.Expr) bool {
	return e == nil || e.SQL != "" && !slices.ContainsFunc(e.Functions, func(s catalog.Signature) bool {
		f := q.sub.Function(s)
		return f == nil || f.Extension == "" || f.Language != "c"
	})
}

// base leaves out a column's domains, whose constraints could be users' code.
func (q *guardQuery) base(column string) *catalog.TypeRef {
	return values.Of(q.sub, q.table.Column(column).Type).Base()
}

// need makes a column part of the row, and reports whether its value is known.
func (q *guardQuery) need(name string) bool {
	if slices.Contains(q.done, name) {
		return true
	}
	q.done = append(q.done, name)
	c, as := q.root.Column(name), fmt.Sprintf("::%s AS %s", q.base(name).SQL, ident.Quote(name))
	switch place := slices.IndexFunc(q.shape.Columns, func(s catalog.ShapeColumn) bool { return s.Name == name }); {
	case c.Computed():
		q.filled = append(q.filled, "("+c.Default.SQL+")"+as)
		return q.runnable(c.Default) && q.needAll(c.Default.Columns)
	case place >= 0:
		q.guard.reads = append(q.guard.reads, place)
		q.sent = append(q.sent, fmt.Sprintf("u.v%d%s", len(q.guard.reads), as))
	case c.Default == nil && c.Generated == "":
		q.sent = append(q.sent, "NULL"+as)
	case c.Default != nil && c.Default.SQL != "" && !strings.Contains(c.Default.SQL, "("): // a constant
		q.sent = append(q.sent, "("+c.Default.SQL+")"+as)
	default:
		return false
	}
	return true
}

func (q *guardQuery) needAll(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !q.need(name) })
}

func (q *guardQuery) build() (*Guard, bool) {
	x, covered := q.x, "true"
	var keys, matches []string
	var reads []string
	// The keys are listed columns first, as the expressions come in one text.
	ordered := slices.Concat(
		slices.DeleteFunc(slices.Clone(x.Keys), func(k catalog.IndexKey) bool { return k.Column == "" }),
		slices.DeleteFunc(slices.Clone(x.Keys), func(k catalog.IndexKey) bool { return k.Column != "" }))
	names := make([]string, len(ordered))
	for i, key := range ordered {
		if names[i] = fmt.Sprintf("k%d", i); key.Column != "" {
			keys, reads = append(keys, ident.Quote(key.Column)), append(reads, key.Column)
		}
		matches = append(matches, q.match(key, names[i]))
	}
	if x.Exprs != nil {
		keys, reads = append(keys, x.Exprs.SQL), append(reads, x.Exprs.Columns...)
	}
	if x.Predicate != nil {
		covered, reads = x.Predicate.SQL, append(reads, x.Predicate.Columns...)
	}
	// A partition's own index sees only the rows that are routed to it. Its key
	// stands in for its bounds: rows that agree in it go the same way.
	for t := q.table; t != q.root; t = q.sub.Table(t.PartitionOf) {
		key := q.sub.Table(t.PartitionOf).PartitionKey
		if key.Exprs != nil {
			return nil, false
		}
		for _, column := range key.Columns {
			name := fmt.Sprintf("k%d", len(names))
			keys, reads, names = append(keys, ident.Quote(column)), append(reads, column), append(names, name)
			matches = append(matches, q.match(catalog.IndexKey{Column: column}, name))
		}
	}
	if !q.runnable(x.Exprs) || !q.runnable(x.Predicate) || !q.needAll(reads) {
		return nil, false
	}
	q.guard.Index, q.guard.sql = x, q.statement(strings.Join(keys, ", "), names, covered, matches)
	return &q.guard, len(q.guard.reads)+len(q.guard.identity) > 0
}

func (q *guardQuery) match(key catalog.IndexKey, name string) string {
	ref := key.Type
	if key.Column != "" {
		ref = q.base(key.Column)
	}
	operator, collate := cmp.Or(key.Operator, "="), ""
	if t := q.sub.Type(ref.Name); t.Extension != "" && t.Kind == catalog.BaseType {
		operator = fmt.Sprintf("OPERATOR(%s.%s)", ident.Quote(t.Name.Schema), operator)
	}
	if !key.Collation.IsZero() {
		collate = " COLLATE " + key.Collation.String()
	}
	match := fmt.Sprintf("h.%[1]s%[2]s %[3]s s.%[1]s%[2]s", name, collate, operator)
	if q.x.NullsNotDistinct {
		match = fmt.Sprintf("(%s OR h.%[2]s IS NULL AND s.%[2]s IS NULL)", match, name)
	}
	return match
}

func (q *guardQuery) statement(keys string, names []string, covered string, matches []string) string {
	var identity []string
	for place, c := range q.shape.Columns {
		if c.Key {
			q.guard.identity, identity = append(q.guard.identity, place), append(identity, c.Name)
		}
	}
	var arrays, inputs []string
	for i := range len(q.guard.reads) + 2*len(identity) {
		arrays, inputs = append(arrays, fmt.Sprintf("unnest($%d::text[])", i+1)), append(inputs, fmt.Sprintf("v%d", i+1))
	}
	rowAt := func(offset int) string {
		parts := make([]string, len(identity))
		for i, name := range identity {
			parts[i] = fmt.Sprintf("u.v%d::%s", offset+i+1, q.base(name).SQL)
		}
		return "ROW(" + strings.Join(parts, ", ") + ")::text"
	}
	alias, complete := strings.Join(names, ", "), "true"
	if !q.x.NullsNotDistinct {
		complete = "num_nulls(s." + strings.Join(names, ", s.") + ") = 0"
	}
	return fmt.Sprintf(`
		SELECT u.n, CASE WHEN s.covered AND %[1]s THEN ROW(s.%[2]s)::text END, %[3]s, %[4]s,
		       ARRAY(SELECT h.row FROM (SELECT %[5]s, ROW(%[6]s)::text FROM %[7]s WHERE %[8]s) h (%[9]s, row)
		             WHERE s.covered AND %[10]s LIMIT 20)
		FROM ROWS FROM (%[11]s) WITH ORDINALITY u (%[12]s, n)
		LEFT JOIN LATERAL (SELECT %[5]s, true FROM (SELECT %[13]s FROM (SELECT %[14]s) sent) filled WHERE %[8]s) s (%[9]s, covered) ON true
		ORDER BY u.n`,
		complete, strings.Join(names, ", s."), rowAt(len(q.guard.reads)), rowAt(len(q.guard.reads)+len(identity)),
		keys, ident.List(identity), from(q.table), covered, alias, strings.Join(matches, " AND "),
		strings.Join(arrays, ", "), strings.Join(inputs, ", "), strings.Join(append([]string{"*"}, q.filled...), ", "), strings.Join(q.sent, ", "))
}
