package oracle

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
)

// The bounds of a search on the publisher. No index leads to a row by its age.
const (
	// searchPages are read at a table's end, where new rows mostly go, and as many at random.
	searchPages = 1024
	// searchTables is how many tables or partitions are tried, and searchTime when no more is begun.
	searchTables = 20
	searchTime   = 2 * time.Second
)

//go:embed sql/busiest.sql
var busiestSQL string

// haystack is a table that holds rows, with the mirror that they are sent through.
type haystack struct {
	target
	leaf *catalog.Table
}

// haystacks returns where to search, the most written first.
func (s *Session) haystacks(ctx context.Context, targets []target) ([]haystack, error) {
	pub, byName := s.Link.Publisher, map[catalog.Name]target{}
	for _, t := range targets {
		byName[t.From.Name] = t
	}
	var oids []uint32
	all := map[uint32]haystack{}
	for _, leaf := range pub.Tables {
		for _, name := range lineage(pub, leaf.Name) {
			if t, ok := byName[name]; ok && leaf.Kind == catalog.OrdinaryTable && (t.within.IsZero() || slices.Contains(lineage(pub, leaf.Name), t.within)) {
				all[uint32(leaf.OID)], oids = haystack{t, leaf}, append(oids, uint32(leaf.OID))
				break
			}
		}
	}
	var oid uint32
	var sorted []haystack
	err := s.ask(ctx, diff.Publisher, busiestSQL, []any{oids}, []any{&oid}, func() { sorted = append(sorted, all[oid]) })
	return sorted[:min(len(sorted), searchTables)], err
}

// needle is a row that the publisher has written since a mark.
type needle struct {
	*probe
	// fits is set if its values exercise the subject.
	fits bool
}

// search returns the oldest rows written since that transaction, among which a
// skipped one would be, and the newest that fit. It leaves out what DDL has rewritten.
func (p *place) search(ctx context.Context, h haystack, since uint32) (needles []needle, err error) {
	var pages int64
	err = p.ask(ctx, diff.Publisher, "SELECT coalesce(pg_relation_size($1::oid), 0) / current_setting('block_size')::int",
		[]any{uint32(h.leaf.OID)}, []any{&pages}, func() {})
	if err != nil || pages == 0 {
		return nil, err
	}
	key, limit := p.Key, rowsOf(p.keyless)
	if p.keyless {
		key = p.Columns
	}
	texts := make([]string, len(key))
	for i, name := range key {
		if texts[i] = textSQL(name); p.keyless {
			texts[i] = fmt.Sprintf("left(%s, %d)", texts[i], longestPart+1)
		}
	}
	part := func(sample, where string) string {
		return fmt.Sprintf(`SELECT ctid AS at, age(xmin) AS age, %s AS fits FROM %s %s WHERE %s AND %s
			AND age(xmin) BETWEEN 0 AND (SELECT least(age($1::text::xid) & 2147483647, 1000000000))
			AND NOT xmin = ANY (ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = $2 UNION ALL SELECT xmin FROM pg_class WHERE oid = $2))`,
			h.fitsSQL(), peek.From(h.leaf), sample, where, p.sent())
	}
	written := part("", "true")
	if tail := fmt.Sprintf("'(%d,0)'::tid", pages-searchPages); pages > 2*searchPages {
		written = part("", "ctid >= "+tail) + " UNION ALL " + part(fmt.Sprintf("TABLESAMPLE SYSTEM (%g)", 100*float64(searchPages)/float64(pages)), "ctid < "+tail)
	}
	sql := fmt.Sprintf(`WITH written AS (%s) SELECT ARRAY[%s]::text[], %s FROM %s WHERE ctid = ANY (ARRAY(
		(SELECT at FROM written ORDER BY age DESC LIMIT %[5]d) UNION (SELECT at FROM written WHERE fits ORDER BY age LIMIT %[5]d)))`,
		written, strings.Join(texts, ", "), h.fitsSQL(), peek.From(h.leaf), limit)
	var found []*string
	var fits bool
	err = p.ask(ctx, diff.Publisher, sql, []any{fmt.Sprint(since), uint32(h.leaf.OID)}, []any{&found, &fits}, func() {
		row := Row{Operation: catalog.Update, Key: map[string]backlog.Value{}}
		for i, text := range found {
			if text == nil {
				row.Key[key[i]] = backlog.Value{}
			} else if !p.keyless || len(*text) <= longestPart {
				row.Key[key[i]] = backlog.Value{Text: append([]byte{}, *text...)}
			}
		}
		needles = append(needles, needle{&probe{place: p, Row: row, columns: p.counting(p.Columns)}, fits})
	})
	return needles, err
}

func (t target) fitsSQL() string {
	switch {
	case t.column == "":
		return "true"
	case t.null:
		return "num_nulls(" + ident.Quote(t.column) + ") = 1"
	}
	return "num_nulls(" + ident.Quote(t.column) + ") = 0"
}
