package rows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/values"
)

// chunk is a part of a table that can be listed in memory: a range of keys, or
// of that range the rows whose id hashes to one bucket.
type chunk struct {
	// from is the first key, and to the first of the next chunk. Nil is no bound.
	from, to        []string
	buckets, bucket int
	// split is set once a range has been found too large, and given more buckets.
	split bool
}

// queries writes the SQL that compares one table.
type queries struct {
	diff.Mirror
	// sources are the FROM clauses with the row filters.
	sources both[string]
	// columns are the canonical forms, hash is that of a row, and id names a row.
	columns  both[[]string]
	hash, id both[string]
	// keyTypes is set where the table can be cut into ranges of its key.
	keyTypes []string
}

// hashOf hashes twice: a record's hash is a weighted sum of its fields', so in a
// sum over rows, two rows that had exchanged a value would go unnoticed.
func hashOf(exprs ...string) string {
	return "hashint8extended(hash_record_extended(ROW(" + strings.Join(exprs, ", ") + "), 0), 0)"
}

func newQueries(snaps both[*catalog.Snapshot], m diff.Mirror) *queries {
	q, c := &queries{Mirror: m}, canon{snaps}
	tables := both[*catalog.Table]{m.From, m.To}
	typesOf := func(column string) both[*catalog.TypeRef] {
		return each(tables, func(t *catalog.Table) *catalog.TypeRef { return t.Column(column).Type })
	}
	var keys both[[]string]
	for _, name := range m.Columns {
		for side, e := range c.of(both[string]{ident.Quote(name), ident.Quote(name)}, typesOf(name)) {
			if q.columns[side] = append(q.columns[side], e); slices.Contains(m.Key, name) {
				keys[side] = append(keys[side], e)
			}
		}
	}
	var filters []string
	for _, filter := range m.Filters {
		filters = append(filters, filter.SQL)
	}
	for side, t := range tables {
		q.hash[side] = hashOf(append([]string{"0"}, q.columns[side]...)...)
		if q.id[side] = q.hash[side] + "::text"; m.Key != nil {
			q.id[side] = "ROW(" + strings.Join(keys[side], ", ") + ")::text"
		}
		if q.sources[side] = " FROM " + peek.From(t) + " WHERE true"; filters != nil && (side == publisher || m.FiltersFit) {
			q.sources[side] += " AND (" + strings.Join(filters, " OR ") + ")"
		}
	}
	if m.Key != nil && !slices.ContainsFunc(m.Key, func(name string) bool { return !c.sortsAlike(typesOf(name)) }) && indexed(m.To, m.Key[0]) {
		for _, name := range m.Key {
			q.keyTypes = append(q.keyTypes, builtIn(values.Of(snaps[publisher], m.From.Column(name).Type).Base()))
		}
	}
	return q
}

// indexed reports whether a range of the column can be read without the rest.
func indexed(t *catalog.Table, column string) bool {
	return slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool {
		return x.Method == "btree" && x.Keys[0].Column == column && x.Predicate == nil && !x.Invalid
	})
}

func (q *queries) bucketOf(side, buckets int) string {
	if buckets <= 1 {
		return "0"
	}
	return fmt.Sprintf(`abs(hashtextextended(%s COLLATE "C", 0) %% %d)::int`, q.id[side], buckets)
}

// within returns FROM and WHERE for a chunk's range. Keys go as parameters, so
// that no row's value stands in a server's list of queries.
func (q *queries) within(side int, c chunk) (sql string, args []any) {
	sql = q.sources[side]
	for i, bound := range [][]string{c.from, c.to} {
		if bound == nil {
			continue
		}
		params := make([]string, len(bound))
		for k, value := range bound {
			args = append(args, value)
			params[k] = fmt.Sprintf("$%d::text::%s", len(args), ident.Quote(q.keyTypes[k]))
		}
		sql += fmt.Sprintf(" AND (%s) %s (%s)", ident.List(q.Key), []string{">=", "<"}[i], strings.Join(params, ", "))
	}
	return sql, args
}

// sums gives the count and the sum of hashes of each bucket of a range.
func (q *queries) sums(side int, c chunk) (string, []any) {
	from, args := q.within(side, c)
	group := " GROUP BY 1"
	if c.buckets <= 1 {
		group = ""
	}
	return fmt.Sprintf("SELECT %s, count(*), coalesce(sum(%s), 0)::text%s%s", q.bucketOf(side, c.buckets), q.hash[side], from, group), args
}

// list gives each row of a chunk. With ids it gives just those, and their columns' hashes.
func (q *queries) list(side int, c chunk, ids []string) (string, []any) {
	from, args := q.within(side, c)
	if c.buckets > 1 {
		from += fmt.Sprintf(" AND %s = %d", q.bucketOf(side, c.buckets), c.bucket)
	}
	columns := "NULL"
	if ids != nil {
		args = append(args, ids)
		from += fmt.Sprintf(` AND %s COLLATE "C" IN (SELECT unnest($%d::text[]))`, q.id[side], len(args))
		hashes := make([]string, len(q.Columns))
		for i, e := range q.columns[side] {
			hashes[i] = hashOf(e)
		}
		columns = "ARRAY[" + strings.Join(hashes, ", ") + "]"
	}
	return fmt.Sprintf("SELECT %s, %s, xmin::text::int8, %s::int8[]%s", q.id[side], q.hash[side], columns, from), args
}

// cuts gives keys that cut the table into about that many ranges, from a sample of its pages.
func (q *queries) cuts(ranges int, rows int64) string {
	// Rows of one page tend to have neighbouring keys, so it takes many pages a range.
	const rowsPerRange = 1000
	key, texts := ident.List(q.Key), make([]string, len(q.Key))
	for i, name := range q.Key {
		texts[i] = ident.Quote(name) + "::text"
	}
	return fmt.Sprintf(`SELECT DISTINCT ON (part) key FROM (
		SELECT ARRAY[%s] AS key, ntile(%d) OVER w AS part, row_number() OVER w AS n FROM %s TABLESAMPLE SYSTEM (%f) WINDOW w AS (ORDER BY %s)) s
		WHERE part > 1 ORDER BY part, n`, strings.Join(texts, ", "), ranges, peek.From(q.From),
		min(100, 100*float64(min(ranges*rowsPerRange, 1_000_000))/float64(rows)), key)
}
