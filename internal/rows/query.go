package rows

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
)

// chunk is a range of keys, or of that range the rows that hash to some of its buckets.
type chunk struct {
	// from is the first key, and to the first of the next range. Nil is no bound.
	from, to []string
	buckets  int
	// only has the buckets that belong to it, or is nil for all.
	only []int
}

// queries writes the SQL that compares one table.
type queries struct {
	diff.Mirror
	// sources are the FROM clauses with the row filters.
	sources both[string]
	// columns are the canonical forms, hash is that of a row, and id names a row.
	// Rows with the same group, which is a hash too, fall into the same bucket.
	columns         both[[]string]
	hash, id, group both[string]
	// keyTypes is set where both sides can look up each other's keys, and ranged
	// where the table can also be cut into ranges of them.
	keyTypes []string
	ranged   bool
}

// hashOf hashes twice: a record's hash is a weighted sum of its fields', so in a
// sum over rows, two rows that had exchanged a value would go unnoticed.
func hashOf(exprs ...string) string {
	return "hashint8extended(hash_record_extended(ROW(" + strings.Join(append([]string{"0"}, exprs...), ", ") + "), 0), 0)"
}

func newQueries(snaps both[*catalog.Snapshot], m diff.Mirror) *queries {
	q, c := &queries{Mirror: m}, canon{snaps}
	tables := both[*catalog.Table]{m.From, m.To}
	typesOf := func(column string) both[*catalog.TypeRef] {
		return each(tables, func(t *catalog.Table) *catalog.TypeRef { return t.Column(column).Type })
	}
	var keys, hashed both[[]string]
	for _, name := range m.Columns {
		quick := c.quick(ident.Quote(name), typesOf(name))
		for side, e := range c.of(both[string]{ident.Quote(name), ident.Quote(name)}, typesOf(name)) {
			hashed[side] = append(hashed[side], cmp.Or(quick, e))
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
		if q.group[side] = hashOf(keys[side]...); m.Key == nil {
			q.group[side] = hashOf(hashed[side]...)
		}
		if q.hash[side] = hashOf(hashed[side]...); m.MayDiffer && m.Key != nil {
			q.hash[side] = q.group[side]
		}
		if q.id[side] = "ROW(" + strings.Join(keys[side], ", ") + ")::text"; m.Key == nil {
			// The row's hash will not do: it has 32 bits, and repeats within a large table.
			q.id[side] = `hashtextextended(ROW(` + strings.Join(q.columns[side], ", ") + `)::text COLLATE "C", 0)::text`
		}
		if q.sources[side] = " FROM " + peek.From(t) + " WHERE true"; filters != nil && (side == publisher || m.FiltersFit) {
			q.sources[side] += " AND (" + strings.Join(filters, " OR ") + ")"
		}
	}
	q.ranged = m.Key != nil && indexed(m.To, m.Key[0])
	for _, name := range m.Key {
		// A NULL is in no range, and equals no key.
		shared := c.sharedType(typesOf(name))
		if shared == "" || !m.To.Column(name).NotNull {
			q.keyTypes, q.ranged = nil, false
			break
		}
		q.keyTypes, q.ranged = append(q.keyTypes, shared), q.ranged && c.sortsAlike(typesOf(name))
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
	return fmt.Sprintf("abs(%s %% %d)::int", q.group[side], buckets)
}

// within returns FROM and WHERE for a chunk. Keys go as parameters, so
// that no row's value stands in a server's list of queries.
func (q *queries) within(side int, c chunk) (sql string, args []any) {
	sql, args = q.bounds(c)
	if c.only != nil {
		args = append(args, c.only)
		sql += fmt.Sprintf(" AND %s IN (SELECT unnest($%d::int[]))", q.bucketOf(side, c.buckets), len(args))
	}
	return q.sources[side] + sql, args
}

func (q *queries) bounds(c chunk) (sql string, args []any) {
	for i, bound := range [][]string{c.from, c.to} {
		if bound == nil {
			continue
		}
		params := make([]string, len(bound))
		for k, value := range bound {
			args = append(args, value)
			params[k] = fmt.Sprintf("$%d::text::%s", len(args), q.keyTypes[k])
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
	columns := "NULL::int8[]"
	if ids != nil {
		args = append(args, ids)
		from, columns = from+q.among(side, len(args)), q.columnHashes(side)
	}
	return fmt.Sprintf("SELECT %s, %s, xmin::text::int8, %s%s", q.id[side], q.hash[side], columns, from), args
}

// among is the condition that a row's id is in the array which is that parameter.
func (q *queries) among(side, param int) string {
	return fmt.Sprintf(` AND %s COLLATE "C" IN (SELECT unnest($%d::text[]))`, q.id[side], param)
}

// columnHashes is an array with a hash for each column, which is 0 for NULL.
func (q *queries) columnHashes(side int) string {
	hashes := make([]string, len(q.Columns))
	for i, name := range q.Columns {
		hashes[i] = fmt.Sprintf("CASE WHEN num_nulls(%s) = 0 THEN %s ELSE 0 END", ident.Quote(name), hashOf(q.columns[side][i]))
	}
	return "ARRAY[" + strings.Join(hashes, ", ") + "]::int8[]"
}

// keyTexts is an array of the key's values.
func (q *queries) keyTexts() string {
	texts := make([]string, len(q.keyTypes))
	for i := range texts {
		texts[i] = "concat(" + ident.Quote(q.Key[i]) + ")"
	}
	return "ARRAY[" + strings.Join(texts, ", ") + "]::text[]"
}

// cuts gives keys that cut a range into about that many, from a sample of the table's pages.
func (q *queries) cuts(c chunk, ranges int, rows int64) (string, []any) {
	// Rows of one page tend to have neighbouring keys, so it takes many pages a range.
	const rowsPerRange = 1000
	bounds, args := q.bounds(c)
	return fmt.Sprintf(`SELECT DISTINCT ON (part) key FROM (
		SELECT %s AS key, ntile(%d) OVER w AS part, row_number() OVER w AS n FROM %s TABLESAMPLE SYSTEM (%f) WHERE true%s WINDOW w AS (ORDER BY %s)) s
		WHERE part > 1 ORDER BY part, n`, q.keyTexts(), ranges, peek.From(q.From),
		min(100, 100*float64(min(max(ranges, 20)*rowsPerRange, 1_000_000))/float64(rows)), bounds, ident.List(q.Key)), args
}
