package peek

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/values"
)

// conflictSQL runs with an empty search_path, so its bare names are pg_catalog's.
//
//go:embed conflict.sql
var conflictSQL string

//go:embed borrowed.sql
var borrowedSQL string

// constant matches a default that is the same for every row and role.
var constant = regexp.MustCompile(`^(true|false|[0-9'][^(]*)$`)

// guardQuery writes a guard's SQL, from the subscriber's own expressions.
type guardQuery struct {
	sub   *catalog.Snapshot
	shape *catalog.Shape
	// root is the table that changes are sent to, and table the one that has x: itself or a partition.
	root, table *catalog.Table
	x           *catalog.Index

	// reads are the sent columns that the index needs, and identity those that name a row.
	reads, identity []string
	// readsOwn is set if it needs a column that is not sent, too.
	readsOwn bool
	// keyless is set if the apply worker compares whole rows to find one.
	keyless bool
	// builtIn is set if the index compares an extension's type as a built-in one.
	builtIn bool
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

// castable reports whether a column's base type has no domain inside it either.
func (q *guardQuery) castable(column string) bool { return !q.checked(q.base(column)) }

func (q *guardQuery) checked(ref *catalog.TypeRef) bool {
	t := q.sub.Type(ref.Name)
	return len(t.Checks) > 0 || t.Of != nil && q.checked(t.Of) ||
		slices.ContainsFunc(t.Fields, func(f catalog.Field) bool { return q.checked(f.Type) })
}

func (q *guardQuery) place(column string) int {
	return slices.IndexFunc(q.shape.Columns, func(c catalog.ShapeColumn) bool { return c.Name == column })
}

// need makes a column part of the row, and reports whether its value is known.
func (q *guardQuery) need(name string) bool {
	if slices.Contains(q.done, name) {
		return true
	}
	q.done = append(q.done, name)
	c, as := q.root.Column(name), fmt.Sprintf("::%s AS %s", q.base(name).SQL, ident.Quote(name))
	switch {
	case !q.castable(name):
		return false
	case c.Computed():
		q.filled = append(q.filled, "("+c.Default.SQL+")"+as)
		return q.runnable(c.Default) && all(c.Default.Columns, q.need)
	case q.place(name) >= 0:
		q.reads = append(q.reads, name)
		q.sent = append(q.sent, fmt.Sprintf("u.v%d%s", len(q.reads), as))
	case c.Default == nil && c.Generated == "" && q.sub.Type(c.Type.Name).Default == nil:
		q.sent, q.readsOwn = append(q.sent, "NULL"+as), true
	case c.Default != nil && constant.MatchString(c.Default.SQL):
		q.sent, q.readsOwn = append(q.sent, "("+c.Default.SQL+")"+as), true
	default:
		return false
	}
	return true
}

func all(names []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !holds(name) })
}

// plan works out which columns are needed, and reports whether the index can be guarded.
func (q *guardQuery) plan() bool {
	var needed []string
	for _, key := range q.x.Keys {
		// Another type's operator class, or one that compares bytes, has an equality of its own.
		if c := key.Class; q.x.Unique && !c.IsZero() && (c.Schema != q.typeOf(key).Name.Schema || !strings.HasSuffix(c.Name, "_pattern_ops")) {
			return false
		}
		if key.Column != "" {
			needed = append(needed, key.Column)
		}
	}
	for _, e := range []*catalog.Expr{q.x.Exprs, q.x.Predicate} {
		if !q.runnable(e) {
			return false
		} else if e != nil {
			needed = append(needed, e.Columns...)
		}
	}
	// A partition's own index sees only the rows that are routed to it.
	for t := q.table; q.table != q.root && !t.PartitionOf.IsZero(); t = q.sub.Table(t.PartitionOf) {
		key := q.sub.Table(t.PartitionOf).PartitionKey
		if key.Exprs != nil {
			return false
		}
		needed = append(needed, key.Columns...)
	}
	q.chooseIdentity()
	return all(needed, q.need) && all(q.identity, q.castable) && len(q.reads)+len(q.identity) > 0
}

// chooseIdentity names rows as the apply worker finds them: by the subscriber's
// replica identity or primary key, or else by all that the publisher sends as the key.
func (q *guardQuery) chooseIdentity() {
	indexes := q.root.Indexes
	i := slices.IndexFunc(indexes, func(x catalog.Index) bool { return x.Identity })
	if i < 0 {
		i = slices.IndexFunc(indexes, func(x catalog.Index) bool { return x.Primary })
	}
	if i >= 0 {
		for _, key := range indexes[i].Keys {
			q.identity = append(q.identity, key.Column)
		}
		if all(q.identity, func(name string) bool { return q.place(name) >= 0 }) {
			return
		}
	}
	q.identity, q.keyless = nil, q.shape.Identity == catalog.IdentityFull
	for _, c := range q.shape.Columns {
		if c.Key {
			q.identity = append(q.identity, c.Name)
		}
	}
}

func (q *guardQuery) typeOf(key catalog.IndexKey) *catalog.Type {
	if key.Column != "" {
		return q.sub.Type(q.base(key.Column).Name)
	}
	return q.sub.Type(key.Type.Name)
}

// match compares two values of a key as its index does.
func (q *guardQuery) match(key catalog.IndexKey, a, b string) string {
	operator, collate := cmp.Or(key.Operator, "="), ""
	if t := q.typeOf(key); t.Extension != "" && t.Kind == catalog.BaseType && !q.builtIn {
		operator = fmt.Sprintf("OPERATOR(%s.%s)", ident.Quote(t.Name.Schema), operator)
	}
	if !key.Collation.IsZero() {
		collate = " COLLATE " + key.Collation.String()
	}
	match := fmt.Sprintf("%[1]s%[2]s %[3]s %[4]s%[2]s", a, collate, operator, b)
	if q.x.NullsNotDistinct {
		// IS NULL is also true of a composite whose fields are all NULL.
		match = fmt.Sprintf("(%s OR %[2]s IS NULL AND %[3]s IS NULL AND num_nulls(%[2]s, %[3]s) = 2)", match, a, b)
	}
	return match
}

func (q *guardQuery) statement(ctx context.Context, conn *pgx.Conn) (string, error) {
	x, covered, routed := q.x, "true", new("true")
	if q.table != q.root {
		if err := query(ctx, conn, "SELECT pg_get_partition_constraintdef($1::text::regclass)", []any{q.table.Name.String()}, []any{&routed}, func() {}); err != nil {
			return "", err
		}
	}
	if x.Unique && slices.ContainsFunc(x.Keys, func(k catalog.IndexKey) bool { return q.typeOf(k).Extension != "" }) {
		// A snapshot does not tell citext's own operator class from text's.
		name := catalog.Name{Schema: q.table.Name.Schema, Name: x.Name}
		if err := query(ctx, conn, borrowedSQL, []any{name.String()}, []any{&q.builtIn}, func() {}); err != nil {
			return "", err
		}
	}
	// The keys are listed columns first, as the expressions come in one text.
	ordered := slices.Concat(
		slices.DeleteFunc(slices.Clone(x.Keys), func(k catalog.IndexKey) bool { return k.Column == "" }),
		slices.DeleteFunc(slices.Clone(x.Keys), func(k catalog.IndexKey) bool { return k.Column != "" }))
	var keys, names, matches, keyed []string
	for i, key := range ordered {
		name := fmt.Sprintf("k%d", i)
		if names = append(names, name); key.Column != "" {
			keys = append(keys, ident.Quote(key.Column))
		}
		// A key that does not conflict with itself, such as NULL or an empty range, is none.
		matches, keyed = append(matches, q.match(key, "h."+name, "s."+name)), append(keyed, q.match(key, "s."+name, "s."+name))
	}
	if x.Exprs != nil {
		keys = append(keys, x.Exprs.SQL)
	}
	if x.Predicate != nil {
		covered = x.Predicate.SQL
	}
	var arrays, inputs []string
	for i := range len(q.reads) + 2*len(q.identity) + 1 {
		arrays, inputs = append(arrays, fmt.Sprintf("unnest($%d::text[])", i+1)), append(inputs, fmt.Sprintf("v%d", i+1))
	}
	old := q.identityAt(len(q.reads) + len(q.identity))
	return strings.NewReplacer(
		"{arrays}", list(arrays), "{inputs}", list(inputs[:len(inputs)-1]), "{sent}", list(q.sent), "{filled}", list(append([]string{"*"}, q.filled...)),
		"{keys}", list(keys), "{names}", list(names), "{new key}", "s."+strings.Join(names, ", s."),
		"{covered}", covered, "{routed}", *cmp.Or(routed, new("true")), "{keyed}", strings.Join(keyed, " AND "), "{matches}", strings.Join(matches, " AND "),
		"{new row}", rowText(list(q.identityAt(len(q.reads)))), "{old row}", rowText(list(old)), "{own row}", rowText(ident.List(q.identity)),
		"{table}", From(q.table), "{found}", q.found(old),
	).Replace(conflictSQL), nil
}

// identityAt returns the identity's values, which follow so many inputs.
func (q *guardQuery) identityAt(offset int) []string {
	parts := make([]string, len(q.identity))
	for i, name := range q.identity {
		parts[i] = fmt.Sprintf("u.v%d::%s", offset+i+1, q.base(name).SQL)
	}
	return parts
}

// found looks for the row that a change is for. With no key that takes a scan,
// which is made only where the answer decides a conflict.
func (q *guardQuery) found(old []string) string {
	own, oldRow := rowText(ident.List(q.identity)), rowText(list(old))
	if q.keyless || len(old) == 0 {
		return fmt.Sprintf(`CASE WHEN %[1]s = ANY (c.holders) THEN %[1]s
			WHEN cardinality(c.holders) > 0 THEN (SELECT %[2]s FROM %[3]s t WHERE %[2]s = %[1]s LIMIT 1) END`, oldRow, own, From(q.root))
	}
	matches := make([]string, len(old))
	for i, name := range q.identity {
		matches[i] = q.match(catalog.IndexKey{Column: name}, ident.Quote(name), old[i])
	}
	return fmt.Sprintf("(SELECT %s FROM %s t WHERE %s LIMIT 1)", own, From(q.root), strings.Join(matches, " AND "))
}

func list(items []string) string { return strings.Join(items, ", ") }

func rowText(items string) string { return "ROW(" + items + ")::text" }
