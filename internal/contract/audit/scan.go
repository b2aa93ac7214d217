package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemalag/schemalag/internal/contract"
	"github.com/schemalag/schemalag/internal/contract/fence"
	"github.com/schemalag/schemalag/internal/ident"
)

// batchSize keeps a query's counts below PostgreSQL's limit of 1,664 columns.
const batchSize = 300

// measure is a question to a table's rows. Many share one query.
type measure struct {
	of contract.Subject
	at contract.Place
	// what names the question, as in "the NULLs in amount".
	what    string
	columns []string
	// counts are aggregates that give whole numbers, for judge.
	counts []string
	judge  func(context.Context, tally)
	// refused, if set, takes the error for a value that counts cannot be computed from.
	refused func(error)
}

// tally is the answer to a measure.
type tally struct {
	scope
	rows   int64
	counts []int64
}

// condition is SQL that is true of some rows, with the columns that it reads.
type condition struct {
	sql     string
	columns []string
}

func countIf(condition string) string { return "count(*) FILTER (WHERE " + condition + ")" }

func causeOf(err error) fence.Cause {
	if f, ok := errors.AsType[*fence.Failure](err); ok {
		return f.Cause
	}
	return ""
}

// scan takes the measures on the first of the scopes that can be read in time.
func (r *reading) scan(ctx context.Context, measures []measure, scopes []scope) {
	for batch := range slices.Chunk(measures, batchSize) {
		err := r.take(ctx, batch, scopes[0])
		for causeOf(err) == fence.TimedOut && len(scopes) > 1 {
			r.tooLong, scopes = r.tooLong || scopes[0].whole, scopes[1:]
			err = r.take(ctx, batch, scopes[0])
		}
		ownFault := slices.Contains([]fence.Cause{fence.Denied, fence.Writes, fence.Undefined, fence.BadValue, fence.Invalid}, causeOf(err))
		switch m := batch[0]; {
		case err == nil:
		case !ownFault && len(batch) > 1:
			r.failed(r.of, contract.Place{}, "the rows of "+r.table.Name.String(), err)
		case len(batch) > 1: // one measure must not keep the others from being taken
			r.scan(ctx, batch[:len(batch)/2], scopes)
			r.scan(ctx, batch[len(batch)/2:], scopes)
		case causeOf(err) == fence.BadValue && m.refused != nil:
			m.refused(err)
		default:
			r.failed(m.of, m.at, m.what, err)
		}
	}
}

// take runs one query for the measures, and judges them if it succeeds.
func (r *reading) take(ctx context.Context, measures []measure, s scope) error {
	list, columns := []string{"count(*)"}, []string(nil)
	for _, m := range measures {
		list, columns = append(list, m.counts...), append(columns, m.columns...)
	}
	result, err := r.session.Query(ctx, fmt.Sprintf("SELECT %s FROM %s", strings.Join(list, ",\n"), r.from(s, columns)))
	if err != nil {
		return err
	}
	counts := make([]int64, len(list))
	for i, text := range result.Rows[0] {
		counts[i] = number(text)
	}
	t, rest := tally{s, counts[0], counts}, counts[1:]
	if s.enough {
		r.events = t
	} else {
		r.values = t
	}
	for _, m := range measures {
		t.counts, rest = rest[:len(m.counts)], rest[len(m.counts):]
		m.judge(ctx, t)
	}
	return nil
}

// number reads the result of a count.
func number(text *string) int64 {
	n, _ := strconv.ParseInt(*text, 10, 64)
	return n
}

// passed records that the rows which were read do not break a promise.
func (r *reading) passed(what string, t tally) {
	if t.whole || t.enough {
		r.result.Held++
	} else if !slices.Contains(r.unsettled, what) {
		r.unsettled, r.part = append(r.unsettled, what), t.scope
	}
}

// examples quotes a few values of the rows that meet a condition, if the user has asked for values.
func (r *reading) examples(ctx context.Context, s scope, value string, where condition) string {
	if !r.run.ShowValues {
		return ""
	}
	result, err := r.session.Query(ctx, fmt.Sprintf("SELECT DISTINCT v FROM (SELECT left((%s)::text, 60) AS v FROM %s WHERE %s LIMIT 1000) AS found WHERE v IS NOT NULL ORDER BY 1 LIMIT 3",
		value, r.from(s, where.columns), where.sql))
	if err != nil || len(result.Rows) == 0 {
		return ""
	}
	var values []string
	for _, row := range result.Rows {
		values = append(values, *row[0])
	}
	return forExample(values)
}

func forExample(values []string) string {
	return " For example: " + ident.Printable(literals(values)) + "."
}
