package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/internal/peek"
)

// staleLooks is how often a column must be seen to stay different in a row that is being written.
const staleLooks = 4

// mendHot deals with a row that the stream keeps writing, and reports whether it is right now.
//
// An UPDATE carries the whole row, but for large values that it did not change, so
// only a column that stands still on both sides can be wrong. Such a column is read
// from the publisher while the subscriber's row is locked. The value is then no older
// than any that was applied, and the changes still in flight end with it or a newer one.
func (m *mender) mendHot(ctx context.Context, s *suspect, looks [4]holding) (bool, error) {
	earlier, sent, kept, later := looks[0].listed[0], looks[1].listed[0], looks[2].listed[0], looks[3].listed[0]
	s.stale = slices.DeleteFunc(m.unequal(sent, kept), func(i int) bool {
		return earlier.columns[i] != kept.columns[i] || sent.columns[i] != later.columns[i] || s.looks > 0 && !slices.Contains(s.stale, i)
	})
	if s.looks++; len(s.stale) == 0 || s.looks < staleLooks {
		return len(s.stale) == 0, nil
	}
	e := edit{from: &row{}, to: &row{}, columns: s.stale}
	err := m.transact(ctx, false, func(w *writer) ([]edit, error) {
		from, args := m.find(subscriber, chunk{}, []*suspect{s})
		found, _ := w.query(ctx, fmt.Sprintf("SELECT %s, %s%s FOR UPDATE", placeOf, m.columnHashes(subscriber), from), args...)
		if _, err := pgx.ForEachRow(found, []any{&e.to.place, &e.to.columns}, func() error { return nil }); err != nil {
			return nil, err
		}
		from, args = m.find(publisher, chunk{}, []*suspect{s})
		sql := fmt.Sprintf("SELECT %s, %s%s", m.columnHashes(publisher), m.spellings(func(i int) bool { return slices.Contains(s.stale, i) }), from)
		if err := peek.Query(ctx, m.conns[publisher], idleLimit/2, sql, args, []any{&e.from.columns, &e.values}, func() {}); err != nil {
			return nil, onSide(publisher, err)
		}
		if e.to.columns == nil || e.from.columns == nil || slices.ContainsFunc(s.stale, func(i int) bool {
			return e.to.columns[i] != kept.columns[i] || e.from.columns[i] != sent.columns[i]
		}) {
			return nil, errGaveWay
		}
		return m.write(ctx, w, []edit{e}, false)
	})
	if errors.Is(err, errGaveWay) || errors.Is(err, errConflict) {
		return false, nil
	}
	return err == nil, err
}
