package meaning

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// fewDecisions bounds the different results that are taken from a reader for one row.
const fewDecisions = 10

// reader is an expression, a SELECT or a view, rewritten to see one row in place of its table.
type reader struct {
	part
	table catalog.Name
	// sql is the reader itself, and with the WITH queries that stand for what it reads.
	sql  string
	with []string
	// rewritten is set if it has the definition of a view in it.
	rewritten bool
	// names has every word of its SQL. wholeRow is set if it can see a column without naming it.
	names    map[string]bool
	wholeRow bool
}

func hasReader(c *contract.Column) bool { return c.Reader != nil || c.ReaderView != nil }

// readerQuery returns a column's reader as a query, and what to call it.
func (p *player) readerQuery(c *contract.Column) (contract.SQL, string) {
	if c.Reader != nil {
		return *c.Reader, "the reader"
	}
	view := p.Find(c.ReaderView.Name)
	const from = "SELECT v.%s FROM "
	head := fmt.Sprintf(from, ident.Quote(c.ReaderView.Column))
	return contract.SQL{Place: c.ReaderView.Place, Query: sqlparse.Query{
		SQL:       head + view.String() + " AS v",
		Relations: []sqlparse.Mention{{Schema: view.Schema, Name: view.Name, Start: len(head), Aliased: true}},
	}}, "the view " + ident.Join(view.Schema, view.Name, c.ReaderView.Column)
}

// reader prepares the reader of a column that has one. l is its table's layout.
func (p *player) reader(ctx context.Context, of contract.Subject, l layout) (*reader, *setback) {
	query, title := p.readerQuery(of.Column)
	r := &reader{part: part{title: title, at: query.Place, home: diff.Subscriber}, table: p.Find(of.Table.Name), names: map[string]bool{}}
	if view := of.Column.ReaderView; view != nil {
		columns, failed := p.layout(ctx, p.reading, p.Find(view.Name))
		switch {
		case failed != nil:
			return nil, failed
		case len(columns) == 0:
			return nil, p.absent(r.part, "there is no such view")
		case !columns.has(view.Column):
			return nil, p.absent(r.part, "the view has no such column")
		}
	}
	s := substitution{player: p, reader: r, standIns: map[catalog.Name]string{r.table: rowName}}
	if failed := s.rewriteReader(ctx, query.Query); failed != nil {
		return nil, failed
	}
	if of.Column.ReaderView != nil && r.sql == query.SQL {
		return nil, &setback{
			at: r.at, message: fmt.Sprintf("%s does not read %s, or only inside a function, so it cannot be given a row", title, r.table),
			probe: "Name a view that has the table in its FROM, or use a reader expression.",
		}
	}
	r.wholeRow = r.wholeRow || of.Column.Reader != nil && (len(query.Relations) > 0 || slices.Contains(query.Columns, r.table.Name))
	for _, f := range l {
		if f.generated && r.names[f.name] {
			r.note(f.filler)
		}
	}
	r.private = p.isPrivate(ctx, p.reading, s.reach)
	return r, nil
}

// note takes in the columns that a query may read. Its words stand for them, since USING makes no reference to one.
func (r *reader) note(q sqlparse.Query) {
	for token := range sqlparse.Tokens(q.SQL) {
		r.names[token.Name()] = true
	}
	r.wholeRow = r.wholeRow || slices.Contains(q.Columns, sqlparse.WholeRow)
}

// needs reports whether the reader may look at a column. A reader that is nil looks at none.
func (r *reader) needs(column string) bool { return r != nil && (r.wholeRow || r.names[column]) }

// over returns a SELECT of results, which are expressions of "decision", for the row that rowSQL gives.
func (r *reader) over(rowSQL, results string) string {
	with := append([]string{fmt.Sprintf("%s AS NOT MATERIALIZED (%s)", rowName, rowSQL)}, r.with...)
	return fmt.Sprintf("WITH %s SELECT %s FROM (SELECT d.decision FROM %s AS %s, LATERAL (%s\n) AS d (decision)) AS decided",
		strings.Join(with, ", "), results, rowName, ident.Quote(r.table.Name), r.sql)
}

// reading is what a reader made of a row.
type reading struct {
	// decisions are its different results. There is none if it left the row out.
	decisions []datum
	// agrees is set if they are the expected one.
	agrees bool
}

// read gives a reader a made-up row. No result counts as NULL. Several results must
// all be the expected one, and decide nothing if only some are.
func (p *player) read(ctx context.Context, r *reader, l layout, values row, expect contract.Value) (reading, *setback) {
	rowSQL, args, private := p.makeRow(ctx, l, values, r.needs)
	who := r.part
	who.private = who.private || private
	sql := r.over(rowSQL+" OFFSET 0", "DISTINCT ON (decision::pg_catalog.text) decision") + fmt.Sprint(" LIMIT ", fewDecisions)
	result, err := p.attempt(ctx, p.reading, r.over("", ""), sql, args...)
	if err != nil {
		return reading{}, p.readerSetback(r, who, err)
	}
	var got reading
	agreeing := 0
	for _, values := range result.Rows {
		d := returned(values[0], result.Types[0], who.private)
		equal, err := p.equal(ctx, p.reading, d, expect)
		if err != nil {
			return reading{}, p.setback(who, err)
		}
		if got.decisions = append(got.decisions, d); equal {
			agreeing++
		}
	}
	if agreeing > 0 && agreeing < len(got.decisions) {
		return reading{}, &setback{
			at: r.at, message: r.title + " gives several rows that disagree, so it makes no one decision",
			probe: "Use a reader with a WHERE that picks the example's row out of the view.",
		}
	}
	got.agrees = agreeing > 0 || len(got.decisions) == 0 && expect.Kind == contract.NullValue
	return got, nil
}

// readerSetback keeps a view from being blamed for what works on a table only:
// system columns, TABLESAMPLE, and a GROUP BY that relies on the primary key.
func (p *player) readerSetback(r *reader, who part, err error) *setback {
	const undefinedColumn, groupingError, notSupported = "42703", "42803", "0A000"
	s := p.setback(who, err)
	if r.rewritten && slices.Contains([]string{undefinedColumn, groupingError, notSupported}, state(err)) {
		s.kind, s.message = undecided, "with one row in place of its table, "+s.message
		s.probe = "List every column in the view's GROUP BY and use no system column, or use a reader expression."
	}
	return s
}

// tell words a reading, after the reader's title.
func (p *player) tell(got reading, of *contract.Column) string {
	switch len(got.decisions) {
	case 0:
		return "gives no row"
	case 1:
		return "gives " + p.show(got.decisions[0], of)
	}
	return "gives several rows, such as " + p.show(got.decisions[0], of)
}
