package signature

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/peek"
)

const queryTimeout = 30 * time.Second

var (
	//go:embed survey.sql
	surveySQL string
	//go:embed busy.sql
	busySQL string
	//go:embed stats.sql
	statsSQL string
)

// source is a table that has statistics of its own.
type source struct {
	oid catalog.OID
	// analyzed changes with each ANALYZE.
	analyzed string
	// rows is a guess, for one that has no statistics.
	rows float64
	// denied is set if pg_stats shows none of its columns, and deniedColumns if only some.
	denied        bool
	deniedColumns []string
}

func (s source) hides(t Table) bool {
	return s.denied || slices.ContainsFunc(t.Columns, func(c Column) bool { return slices.Contains(s.deniedColumns, c.Name) })
}

// sources lacks the tables that have been dropped.
type sources map[catalog.OID]source

func survey(ctx context.Context, conn *pgx.Conn, tables []Table) (sources, error) {
	var oids []catalog.OID
	for _, t := range tables {
		if oids = append(oids, t.Leaves...); len(t.Leaves) > 0 && t.Leaves[0] != t.OID {
			oids = append(oids, t.OID)
		}
	}
	all := sources{}
	var s source
	err := peek.Query(ctx, conn, queryTimeout, surveySQL, []any{oids},
		[]any{&s.oid, &s.analyzed, &s.rows, &s.denied, &s.deniedColumns}, func() { all[s.oid] = s })
	return all, explain(err)
}

// of returns the sources of a table, and whether they hide something. Partitions
// are preferred to their root, which autovacuum never analyzes.
func (all sources) of(t Table) (own []source, hidden bool) {
	for _, oid := range t.Leaves {
		if s, ok := all[oid]; ok {
			own, hidden = append(own, s), hidden || s.hides(t)
		}
	}
	if root, ok := all[t.OID]; hidden && ok && !root.denied {
		return []source{root}, root.hides(t) || root.analyzed == ""
	}
	return own, hidden
}

func busy(ctx context.Context, conn *pgx.Conn) (map[catalog.OID]bool, error) {
	all := map[catalog.OID]bool{}
	var oid catalog.OID
	return all, explain(peek.Query(ctx, conn, queryTimeout, busySQL, nil, []any{&oid}, func() { all[oid] = true }))
}

// request asks for one source's statistics, as stats.sql takes it.
type request struct {
	OID    catalog.OID `json:"oid"`
	First  bool        `json:"first"`
	Always []string    `json:"always"`
	IfFew  []string    `json:"if_few"`
}

func newRequest(t Table, oid catalog.OID, first bool) request {
	r := request{OID: oid, First: first}
	for _, c := range t.Columns {
		if c.Sort.measured() || c.Enum != nil {
			r.Always = append(r.Always, c.Name)
		} else if c.Sort.labelled() {
			r.IfFew = append(r.IfFew, c.Name)
		}
	}
	return r
}

// answer is one source's statistics, by column.
type answer struct {
	rows    float64
	columns map[string]Stats
}

// readStats has no answer for a source without statistics.
func readStats(ctx context.Context, conn *pgx.Conn, requests []request) (map[catalog.OID]answer, error) {
	answers := map[catalog.OID]answer{}
	var (
		oid    catalog.OID
		rows   float64
		column string
		s      Stats
	)
	dest := []any{&oid, &rows, &column, &s.Sample, &s.Nulls, &s.Distinct, &s.Common, &s.Shares, &s.Bounds}
	for some := range slices.Chunk(requests, batchSize) {
		err := peek.Query(ctx, conn, queryTimeout, statsSQL, []any{some, maxLabels}, dest, func() {
			if answers[oid].columns == nil {
				answers[oid] = answer{rows, map[string]Stats{}}
			}
			if len(s.Common) == len(s.Shares) { // statistics can be imported
				answers[oid].columns[column] = s
			}
		})
		if err != nil {
			return nil, explain(err)
		}
	}
	return answers, nil
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("read the publisher's statistics: %w", err)
}
