package rows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
	"github.com/schemalag/schemalag/internal/values"
)

// write locks the edits' rows, notes those that lose a value, and writes. With swap,
// rows are updated by deleting them all and putting them back, which no unique index minds.
func (m *mender) write(ctx context.Context, w *writer, edits []edit, swap bool) ([]edit, error) {
	var deletes, updates, inserts []edit
	for _, e := range edits {
		switch {
		case e.from == nil:
			deletes = append(deletes, e)
		case e.to == nil:
			inserts = append(inserts, e)
		default:
			updates = append(updates, e)
			// No UPDATE can set such a column.
			swap = swap || slices.ContainsFunc(e.columns, func(i int) bool { return m.To.Column(m.Columns[i]).Generated == catalog.IdentityAlways })
		}
	}
	if err := m.lock(ctx, w, slices.Concat(deletes, updates)); err != nil {
		return nil, err
	}
	if places := targets(deletes); places != nil {
		sql := fmt.Sprintf("DELETE FROM %s WHERE %s RETURNING NULL::int8[]", peek.From(m.To), atPlaces)
		if err := m.store(ctx, w, deletes, sql, []any{tids(places), places}); err != nil {
			return nil, err
		}
	}
	if updates != nil {
		sql, args := m.update(updates, swap)
		if err := m.store(ctx, w, updates, sql+" RETURNING "+m.columnHashes(subscriber), args); err != nil {
			return nil, err
		}
	}
	if inserts != nil {
		sql, args := m.insert(inserts)
		if err := m.store(ctx, w, inserts, sql+" RETURNING "+m.columnHashes(subscriber), args); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

func targets(edits []edit) (places []place) {
	for _, e := range edits {
		places = append(places, e.to.place)
	}
	return places
}

// lock gives way unless the subscriber's rows are still the versions that were judged.
func (m *mender) lock(ctx context.Context, w *writer, edits []edit) error {
	if edits == nil {
		return nil
	}
	byPlace, columns := map[place]edit{}, ""
	for _, e := range edits {
		if byPlace[e.to.place] = e; e.destroys() {
			columns = ", *"
		}
	}
	places := targets(edits)
	found, _ := w.query(ctx, fmt.Sprintf("SELECT %s%s FROM %s WHERE %s FOR UPDATE", placeOf, columns, peek.From(m.To), atPlaces), asText, tids(places), places)
	defer found.Close()
	for found.Next() {
		e := byPlace[place(found.RawValues()[0])]
		if delete(byPlace, e.to.place); !e.destroys() {
			continue
		}
		why := overwritten
		if e.from == nil {
			why = deleted
		}
		if err := note(&w.lost, m.To.Name, why, found.FieldDescriptions()[1:], found.RawValues()[1:]); err != nil {
			return err
		}
	}
	if found.Err() == nil && len(byPlace) > 0 {
		return errGaveWay
	}
	return found.Err()
}

// store runs a statement that returns its rows' column hashes, and checks that they are the intended ones.
func (m *mender) store(ctx context.Context, w *writer, edits []edit, sql string, args []any) error {
	balance := make([]int64, len(m.Columns))
	for _, e := range edits {
		for i := range balance {
			switch {
			case e.from == nil:
			case e.to == nil || slices.Contains(e.columns, i):
				balance[i] += e.from.columns[i]
			default:
				balance[i] += e.to.columns[i]
			}
		}
	}
	var hashes []int64
	found, _ := w.query(ctx, sql, args...)
	tag, err := pgx.ForEachRow(found, []any{&hashes}, func() error {
		for i, hash := range hashes {
			balance[i] -= hash
		}
		return nil
	})
	if err != nil {
		return err
	}
	if tag.RowsAffected() != int64(len(edits)) {
		return fmt.Errorf("%w: a trigger or a rule that fires on a replica drops the writes", ErrNotKept)
	}
	var changed []string
	for i, name := range m.Columns {
		if balance[i] != 0 {
			changed = append(changed, name)
		}
	}
	if changed != nil {
		return fmt.Errorf("%w: a type, or a trigger that fires on a replica, changes those of %s", ErrNotKept, ident.List(changed))
	}
	return nil
}

// input is a set of rows that goes to the server as an array for each column.
type input struct {
	arrays, names []string
	args          []any
}

// add returns the name by which a statement reads the column. No user's column is likely to have it.
func (in *input) add(texts []*string) string {
	in.args = append(in.args, texts)
	in.arrays = append(in.arrays, fmt.Sprintf("unnest($%d::text[])", len(in.args)))
	in.names = append(in.names, fmt.Sprintf(`"schemalag %d"`, len(in.args)))
	return in.names[len(in.names)-1]
}

func (in *input) from() string {
	return fmt.Sprintf(`ROWS FROM (%s) AS "schemalag input" (%s)`, strings.Join(in.arrays, ", "), strings.Join(in.names, ", "))
}

func texts(edits []edit, of func(edit) *string) []*string {
	texts := make([]*string, len(edits))
	for n, e := range edits {
		texts[n] = of(e)
	}
	return texts
}

// value adds a column's values. They are read as the type without its length and
// domains, as a cast would cut them to fit where the assignment refuses them.
func (m *mender) value(in *input, edits []edit, i int) string {
	base := values.Of(m.link.Subscriber, m.To.Column(m.Columns[i]).Type).Base()
	return in.add(texts(edits, func(e edit) *string {
		if e.to != nil && !slices.Contains(e.columns, i) {
			return nil
		}
		return e.values[i]
	})) + "::" + base.Name.String()
}

func (m *mender) insert(edits []edit) (string, []any) {
	var in input
	in.add(make([]*string, len(edits))) // there may be no column to write
	var names, exprs []string
	for i, name := range m.Columns {
		if !m.To.Column(name).Computed() {
			names, exprs = append(names, name), append(exprs, m.value(&in, edits, i))
		}
	}
	return fmt.Sprintf("%s SELECT %s FROM %s", m.into(names), strings.Join(exprs, ", "), in.from()), in.args
}

func (m *mender) into(columns []string) string {
	if columns == nil {
		return "INSERT INTO " + m.To.Name.String()
	}
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE", m.To.Name, ident.List(columns))
}

func (m *mender) update(edits []edit, swap bool) (string, []any) {
	in := input{args: []any{tids(targets(edits))}}
	match := "ctid = ANY ($1::tid[]) AND " + placeOf + " = " + in.add(texts(edits, func(e edit) *string { return (*string)(&e.to.place) }))
	mask := in.add(texts(edits, func(e edit) *string {
		mask := []byte(strings.Repeat("-", len(m.Columns)))
		for _, i := range e.columns {
			mask[i] = '+'
		}
		return new(string(mask))
	}))
	var sets, all []string
	stored := columnNames(m.To, func(c *catalog.Column) bool { return !c.Computed() })
	for _, name := range stored {
		expr, i := ident.Quote(name), slices.Index(m.Columns, name)
		if slices.ContainsFunc(edits, func(e edit) bool { return slices.Contains(e.columns, i) }) {
			expr = fmt.Sprintf("CASE WHEN substr(%s, %d, 1) = '+' THEN %s ELSE %s END", mask, i+1, m.value(&in, edits, i), expr)
			sets = append(sets, ident.Quote(name)+" = "+expr)
		}
		all = append(all, expr+" AS "+ident.Quote(name))
	}
	if !swap {
		return fmt.Sprintf("UPDATE %s SET %s FROM %s WHERE %s", peek.From(m.To), strings.Join(sets, ", "), in.from(), match), in.args
	}
	// Counting the deleted rows has them all gone before the first is put back.
	return fmt.Sprintf("WITH gone AS (DELETE FROM %s USING %s WHERE %s RETURNING %s) %s SELECT * FROM gone WHERE (SELECT count(*) FROM gone) > 0",
		peek.From(m.To), in.from(), match, strings.Join(all, ", "), m.into(stored)), in.args
}
