package audit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/sqlparse"
)

// maxTrials bounds the values of a column that are cast one by one. Each failure is a line in the server's log.
const maxTrials = 50

// readTypes are what a reader makes of a text column that has a logical type.
var readTypes = map[contract.Logical]string{
	contract.Integer: "bigint", contract.Number: "numeric", contract.Boolean: "boolean",
	contract.Date: "date", contract.Timestamp: "timestamptz", contract.Time: "time",
}

// cast is the conversion of a value of each row.
type cast struct {
	measure
	value string
	from  sqlType
	to    sqlparse.Type
	// report is given the rows that fail, as in "3 of the 12 rows on the subscriber", and any examples.
	report func(rows, examples string)
}

// readerCast returns the measure, if any, of the values that a column's reader cannot cast.
func (r *reading) readerCast(of contract.Subject) []measure {
	name, from, readAs := ident.Quote(of.Column.Name), r.typeOf(of.Column.Name), of.Column.ReadAs
	if from.isText() {
		readAs = cmp.Or(readAs, readTypes[of.Column.Logical])
	}
	to, ok := parseType(readAs)
	if !ok || typeSQL(to) == typeSQL(from.Type) {
		return nil
	}
	return []measure{r.castMeasure(cast{
		measure: measure{of: of, what: fmt.Sprintf("the cast of %s to %s", name, readAs), columns: []string{of.Column.Name}},
		value:   name, from: from, to: to,
		report: func(rows, examples string) {
			fact := fmt.Sprintf("%s have a value in %s that cannot be cast to %s", rows, name, readAs)
			r.brokenByRows(of, breach{
				rule: "contract-cast", message: fact + ", so the reader's query fails." + examples, promised: fmt.Sprintf("the reader casts %s to %s", name, readAs),
				repair: []string{fmt.Sprintf("Have the writer store only what %s takes, and NULL for what is not known.", readAs), "Mend the rows."},
			}, fact)
		},
	})}
}

// castMeasure counts the values that surely fail, and has the server try those in doubt.
func (r *reading) castMeasure(c cast) measure {
	works := "NULL::boolean" // a cast from another type than text does not go by the value's text
	if c.from.isText() {
		works = castable(c.value+"::text", c.to, r.Snapshot(r.side).Server)
	}
	fails, doubtful := "NOT ("+works+")", fmt.Sprintf("%s IS DISTINCT FROM NULL AND (%s) IS NULL", c.value, works)
	m := c.measure
	m.counts = []string{countIf(fails), countIf(doubtful)}
	m.judge = func(ctx context.Context, t tally) {
		var tried trial
		if t.counts[1] > 0 {
			tried = r.try(ctx, c, r.from(t.scope, c.columns)+" WHERE "+doubtful)
		}
		n := t.counts[0] + tried.rows
		switch {
		case n == 0 && tried.err != nil:
			r.failed(c.of, c.at, c.what, tried.err)
		case n == 0:
			r.passed(c.what, t)
		default:
			rows, examples := r.among(n, t), r.examples(ctx, t.scope, c.value, condition{fails, c.columns})
			if tried.partial || tried.err != nil {
				rows = "At least " + rows
			}
			if examples == "" && r.run.ShowValues && tried.values != nil {
				examples = forExample(tried.values[:min(3, len(tried.values))])
			}
			c.report(rows, examples)
		}
	}
	return m
}

// trial is what real casts have shown.
type trial struct {
	// rows failed, with these values. More may if it is partial.
	rows    int64
	values  []string
	partial bool
	err     error
}

// try casts the values in doubt all at once, and if that fails, the most frequent ones singly.
func (r *reading) try(ctx context.Context, c cast, doubtful string) (t trial) {
	_, err := r.session.Query(ctx, fmt.Sprintf("SELECT count(%s::%s) FROM %s", c.value, typeSQL(c.to), doubtful))
	if causeOf(err) != fence.BadValue {
		return trial{err: err}
	}
	// Of equally frequent ones the longest come first, as a number that is out of range is.
	found, err := r.session.Query(ctx, fmt.Sprintf(
		"SELECT v, count(*) FROM (SELECT %s::text AS v FROM %s) AS doubtful GROUP BY v ORDER BY 2 DESC, length(v) DESC, v LIMIT %d", c.value, doubtful, maxTrials+1))
	t.partial = err != nil || len(found.Rows) > maxTrials
	for _, row := range found.Rows[:min(maxTrials, len(found.Rows))] {
		_, err := r.session.Query(ctx, fmt.Sprintf("SELECT $1::text::%s::%s IS NULL", typeSQL(c.from.Type), typeSQL(c.to)), row[0])
		if causeOf(err) == fence.BadValue {
			t.rows, t.values = t.rows+number(row[1]), append(t.values, fmt.Sprintf("%.60s", *row[0]))
		} else if err != nil {
			t.partial = true
			break
		}
	}
	t.rows = max(t.rows, 1)
	return t
}
