package twin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
)

// The bounds of one side's sample.
const (
	maxSampleRows = 10_000 // of a table
	maxRowBytes   = 16 << 10
	maxSideBytes  = 16 << 20
	sampleLimit   = 10 * time.Second
)

// sampling pins the form of values, and refuses to let row security hide any.
const sampling = `SET LOCAL statement_timeout = '1s'; SET LOCAL row_security = off; SET LOCAL timezone = 'UTC';
	SET LOCAL datestyle = 'ISO'; SET LOCAL intervalstyle = 'postgres'; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex';`

// whyUnread words an error without its message, which can quote a value.
var whyUnread = map[string]string{
	lockNotAvailable:      "they were locked",
	queryCanceled:         "reading took too long",
	insufficientPrivilege: "SELECT is missing or row security applies",
}

// sample takes the first rows of each wanted table, in a transaction for each.
func (s *source) sample(ctx context.Context, limit int, wanted func(catalog.Name) bool) error {
	if limit <= 0 {
		return nil
	}
	s.site.Whole = map[catalog.Name]bool{}
	skipped := map[string][]catalog.Name{}
	deadline, room := time.Now().Add(sampleLimit), maxSideBytes
	for _, table := range s.site.Snapshot.Tables {
		if table.Kind != catalog.OrdinaryTable || !wanted(table.Name) || !s.mayRead(table.Name) {
			continue
		}
		why := "the sample had reached its limit of time or size"
		if room > 0 && time.Now().Before(deadline) {
			err := s.sampleTable(ctx, table, min(limit, maxSampleRows), &room)
			refusal, refused := errors.AsType[*pgconn.PgError](err)
			switch {
			case err == nil:
				continue
			case !refused:
				return err
			}
			if why = whyUnread[refusal.Code]; why == "" {
				why = "reading failed with SQLSTATE " + refusal.Code
			}
		}
		skipped[why] = append(skipped[why], table.Name)
	}
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		s.note("No rows were sampled from the %s's %s: %s.", s.side, listed(skipped[why]), why)
	}
	return nil
}

func (s *source) sampleTable(ctx context.Context, table *catalog.Table, limit int, room *int) error {
	sample := Sample{Table: table.Name}
	var sizes []string
	for _, c := range table.Columns {
		if !c.Computed() {
			sample.Columns = append(sample.Columns, c.Name)
			// This is the stored size, which the server tells without fetching the value.
			sizes = append(sizes, fmt.Sprintf("coalesce(pg_catalog.pg_column_size(%s), 0)::bigint", ident.Quote(c.Name)))
		}
	}
	if len(sizes) == 0 {
		return nil
	}
	// A row that is too large comes as NULLs, so that it is counted and not fetched.
	rows, err := s.read(ctx, fmt.Sprintf("%sSELECT small.* FROM (SELECT %s FROM ONLY %s LIMIT %d) head LEFT JOIN LATERAL (SELECT true, head.* WHERE %s <= %d) small ON true",
		sampling, ident.List(sample.Columns), table.Name, limit, strings.Join(sizes, " + "), maxRowBytes))
	if err != nil {
		return err
	}
	for _, cells := range rows {
		if cells[0] == nil {
			continue
		}
		cells = cells[1:]
		row, size := make([]*string, len(cells)), 0
		for i, cell := range cells {
			if size += len(cell) + 1; cell != nil {
				row[i] = new(string(cell))
			}
		}
		if size <= maxRowBytes && *room > 0 {
			sample.Rows, *room = append(sample.Rows, row), *room-size
		}
	}
	if len(sample.Rows) > 0 {
		s.site.Samples = append(s.site.Samples, sample)
	}
	s.site.Whole[table.Name] = len(rows) < limit && len(sample.Rows) == len(rows)
	return nil
}

// listed names the first few tables, and counts the rest.
func listed(tables []catalog.Name) string {
	const shown = 3
	var names []string
	for _, name := range tables[:min(shown, len(tables))] {
		names = append(names, name.String())
	}
	text := strings.Join(names, ", ")
	if len(tables) > shown {
		text += fmt.Sprintf(" and %d more", len(tables)-shown)
	}
	return text
}
