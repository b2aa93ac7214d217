package twin

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/pgerr"
)

// madeUpRows is how many rows a table without a sample gets.
const madeUpRows = 3

// loadDirectly loads the rows that do not cross the stream, and returns the
// publisher's tables whose rows do.
func (s *Stage) loadDirectly(ctx context.Context, rows Rows) (streamed []*catalog.Table, err error) {
	t := s.twin
	filled := replicated(t.links, t.sub.template)
	for _, table := range t.pub.template.Tables {
		switch {
		case table.Kind != catalog.OrdinaryTable:
		case s.pub.holds(table, func(name catalog.Name) bool { return t.quiet[name] || slices.Contains(rows.Quiet, name) }):
			loaded, err := s.pub.fill(ctx, table, rows)
			if err == nil {
				err = s.mirror(ctx, table, loaded, filled)
			}
			if err != nil {
				return nil, err
			}
		default:
			streamed = append(streamed, table)
		}
	}
	// Made-up rows would be in the way of a copy, should the table be subscribed later.
	own := Rows{NoSample: rows.NoSample, NoMadeUp: func(name catalog.Name) bool {
		return t.pub.template.Table(name) != nil || rows.NoMadeUp != nil && rows.NoMadeUp(name)
	}}
	for _, table := range t.sub.template.Tables {
		if table.Kind == catalog.OrdinaryTable && !filled[table.Name] {
			if _, err := s.sub.fill(ctx, table, own); err != nil {
				return nil, err
			}
		}
	}
	return streamed, nil
}

// holds reports whether a test, which may be nil, is true of a table or of one that it is a partition of.
func (d *database) holds(table *catalog.Table, test func(catalog.Name) bool) bool {
	for at := range lineage(d.template, table) {
		if test != nil && test(at.Name) {
			return true
		}
	}
	return false
}

// mirror gives the subscriber those of a quiet table's rows that it accepts.
func (s *Stage) mirror(ctx context.Context, table *catalog.Table, rows Sample, filled map[catalog.Name]bool) error {
	for at := range lineage(s.pub.template, table) {
		if target := s.sub.template.Table(at.Name); filled[at.Name] {
			rows.Table = at.Name
			_, err := insert(ctx, s.sub.writer, rows.only(func(name string) bool { return target.Column(name) != nil && !target.Column(name).Computed() }))
			return err
		}
	}
	return nil
}

// fill loads a table's sample, or else made-up rows, and returns what it has loaded.
func (d *database) fill(ctx context.Context, table *catalog.Table, rows Rows) (Sample, error) {
	i := slices.IndexFunc(d.site.Samples, func(s Sample) bool { return s.Table == table.Name })
	if i >= 0 && !d.holds(table, rows.NoSample) {
		loaded, err := insert(ctx, d.writer, d.site.Samples[i])
		if err != nil {
			return Sample{}, err
		}
		if len(loaded.Rows) > 0 {
			return loaded, d.advanceSequences(ctx, table, loaded)
		}
	}
	if d.holds(table, rows.NoMadeUp) {
		return Sample{}, nil
	}
	wanted, known := d.invented[table.Name]
	if !known {
		wanted = newInventor(d.template, table).rows(madeUpRows)
	}
	loaded, err := insert(ctx, d.writer, wanted)
	if err == nil && len(loaded.Rows) == 0 && !known {
		loaded, err = insert(ctx, d.writer, wanted.only(needed(d.template, table)))
	}
	if err != nil {
		return Sample{}, err
	}
	if d.invented[table.Name] = loaded; len(loaded.Rows) == 0 {
		d.barren = append(d.barren, table.Name)
		return loaded, nil
	}
	for at := range lineage(d.template, table) {
		d.madeUp[at.Name] = true
	}
	return loaded, nil
}

// insert returns the rows that the table accepts. The reasons for the others are
// dropped, as they quote values.
func insert(ctx context.Context, conn *pgx.Conn, all Sample) (Sample, error) {
	if len(all.Rows) == 0 {
		return all, nil
	}
	if err := do(ctx, conn, all.insertion()); pgerr.Refusal(err) == nil {
		return all, err
	}
	accepted, one := all, all
	accepted.Rows = nil
	for _, row := range all.Rows {
		one.Rows = [][]*string{row}
		if err := do(ctx, conn, one.insertion()); err == nil {
			accepted.Rows = append(accepted.Rows, row)
		} else if pgerr.Refusal(err) == nil {
			return Sample{}, err
		}
	}
	return accepted, nil
}

func (s Sample) insertion() string {
	if len(s.Columns) == 0 {
		return fmt.Sprintf("INSERT INTO %s SELECT FROM pg_catalog.generate_series(1, %d)", s.Table, len(s.Rows))
	}
	rows := make([]string, len(s.Rows))
	for i, row := range s.Rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = literal(cell)
		}
		rows[i] = "(" + strings.Join(cells, ", ") + ")"
	}
	return fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE VALUES %s", s.Table, ident.List(s.Columns), strings.Join(rows, ", "))
}

func literal(value *string) string {
	if value == nil {
		return "NULL"
	}
	return ident.Literal(*value)
}

// only returns the sample with just some of its columns.
func (s Sample) only(keep func(column string) bool) Sample {
	narrow := Sample{Table: s.Table, Rows: make([][]*string, len(s.Rows))}
	for j, name := range s.Columns {
		if keep(name) {
			narrow.Columns = append(narrow.Columns, name)
			for i, row := range s.Rows {
				narrow.Rows[i] = append(narrow.Rows[i], row[j])
			}
		}
	}
	return narrow
}

var nextValue = regexp.MustCompile(`^nextval\(('(?:[^']|'')*')::regclass\)$`)

// advanceSequences moves a table's sequences past its sample, as they are in production.
func (d *database) advanceSequences(ctx context.Context, table *catalog.Table, rows Sample) error {
	for j, name := range rows.Columns {
		sequence := d.sequenceOf(table, name)
		if sequence == "" {
			continue
		}
		highest := int64(1)
		for _, row := range rows.Rows {
			if row[j] != nil {
				value, _ := strconv.ParseInt(*row[j], 10, 64)
				highest = max(highest, value)
			}
		}
		err := do(ctx, d.writer, fmt.Sprintf("SELECT pg_catalog.setval(s, greatest(%d, pg_catalog.pg_sequence_last_value(s))) FROM CAST(%s AS regclass) s", highest, sequence))
		if err != nil && pgerr.Refusal(err) == nil { // A sequence that cannot go so far is not in the way.
			return err
		}
	}
	return nil
}

// sequenceOf returns an expression for the name of the sequence that fills a column, or "".
func (d *database) sequenceOf(table *catalog.Table, column string) (sequence string) {
	for at := range lineage(d.template, table) {
		switch c := at.Column(column); {
		case c == nil:
		case c.Generated == catalog.IdentityAlways || c.Generated == catalog.IdentityByDefault:
			sequence = fmt.Sprintf("pg_catalog.pg_get_serial_sequence(%s, %s)", ident.Literal(at.Name.String()), ident.Literal(column))
		case c.Default != nil && nextValue.MatchString(c.Default.SQL):
			sequence = nextValue.FindStringSubmatch(c.Default.SQL)[1]
		}
	}
	return sequence
}
