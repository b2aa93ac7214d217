// Package rows compares the rows of a link's tables, to find what no catalog shows, and mends them.
//
// A table is cut into ranges of its key, and each server sums the hashes of a
// range's rows, so little but sums crosses the network. A range whose sums differ
// is listed row by row. A row counts as different only if it stood still on the
// publisher while the subscriber caught up, twice over: rows in flight are no alarm.
//
// Only [Mend] and [Remove] write, and on the subscriber alone. Every other query is read-only,
// and gives way to locks. A table that has no key, or whose key sorts differently on
// the two sides, takes one scan.
package rows

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/peek"
)

const (
	// chunkRows is the size that ranges are aimed at, and the most rows that are listed at
	// once. A range that differs is summed again in buckets of about bucketRows.
	chunkRows, bucketRows = 50_000, 100
	// maxRanges and maxBuckets bound the plan of one table.
	maxRanges, maxBuckets = 100_000, 1 << 16
	// enough is how many differing rows of one table are counted.
	enough = 1000
	// longestScan bounds one query where there is no budget.
	longestScan = time.Hour
)

// Options say how much is compared.
type Options struct {
	// Budget is the time after which no further chunk is begun, or 0 to read everything.
	Budget time.Duration
	// Keys asks for the keys of a few rows that differ.
	Keys bool
	// Halted saves waiting for a subscriber that is known not to catch up.
	Halted bool
	// Progress, if set, is told how many of about how many rows are done.
	Progress func(done, total int64)
}

type run struct {
	Options
	link  diff.Link
	conns both[*pgx.Conn]
	// deadline is zero if there is no budget.
	deadline time.Time
	// stalled is set once the subscriber has failed to catch up.
	stalled bool
	// flushedUpTo is a position in the publisher's log before which every commit is on disk.
	flushedUpTo int64
	done, total int64
}

// table is the comparison of one table, under way.
type table struct {
	*run
	*queries
	report diff.RowReport
	// todo has the ranges that are left, and begun says that one is not.
	todo           []chunk
	begun, givenUp bool
}

// Compare compares the tables of a link. With a budget, the tables take turns, and
// each has its ranges compared in random order. An error means that a server did not answer.
func Compare(ctx context.Context, link diff.Link, pub, sub *pgx.Conn, options Options) ([]diff.RowReport, error) {
	r := &run{Options: options, link: link, stalled: options.Halted, conns: both[*pgx.Conn]{pub, sub}}
	if options.Budget > 0 {
		r.deadline = time.Now().Add(options.Budget)
	}
	return r.compareAll(ctx)
}

func (r *run) compareAll(ctx context.Context) ([]diff.RowReport, error) {
	var tables []*table
	for _, m := range r.link.Mirrors() {
		if err := catalog.Deparse(ctx, r.conns[publisher], slices.Values(m.Filters)); err != nil {
			return nil, err
		}
		t := &table{run: r, queries: newQueries(both[*catalog.Snapshot]{r.link.Publisher, r.link.Subscriber}, m)}
		t.report = diff.RowReport{Table: m.From.Name, Columns: map[string]int64{}}
		if err := t.settle(t.plan(ctx, chunk{})); err != nil {
			return nil, err
		}
		tables, r.total = append(tables, t), r.total+t.report.Estimated
	}
	// Short turns come first, so that a long one cannot use up their time.
	turn := func(t *table) int64 { return t.report.Estimated / int64(max(len(t.todo), 1)) }
	queue := slices.SortedStableFunc(slices.Values(tables), func(a, b *table) int { return cmp.Compare(turn(a), turn(b)) })
	for ; len(queue) > 0 && !r.expired(); queue = queue[1:] {
		t := queue[0]
		if len(t.todo) == 0 {
			continue
		}
		if err := t.settle(t.compare(ctx, t.todo[0])); err != nil {
			return nil, err
		}
		if len(t.todo) > 0 {
			t.todo = t.todo[1:]
			queue = append(queue, t)
		}
	}
	reports := make([]diff.RowReport, len(tables))
	for i, t := range tables {
		reports[i] = t.finish()
	}
	return reports, nil
}

func (r *run) advance(rows int64) {
	if r.done += rows; r.Progress != nil {
		r.Progress(r.done, max(r.total, r.done))
	}
}

func (r *run) expired() bool { return !r.deadline.IsZero() && time.Now().After(r.deadline) }

// timeout is how long one query may take.
func (r *run) timeout() time.Duration {
	if r.deadline.IsZero() {
		return longestScan
	}
	return max(time.Until(r.deadline), 3*time.Second)
}

var (
	errStalled     = errors.New("they differ, and the subscriber is not catching up, so its backlog may explain that")
	errUncommitted = errors.New("commits on the publisher are waiting for a synchronous standby")
	errUncut       = errors.New("the time ran out, and with no key that both sides index and sort alike it cannot be sampled")
	errFilter      = errors.New("its row filter could not be read, as the table was locked")
)

// settle gives up on the table after an error that leaves the connections usable.
func (t *table) settle(err error) error {
	if !peek.Unanswered(err) && !errors.Is(err, errStalled) && !errors.Is(err, errUncommitted) && !errors.Is(err, errFilter) {
		return err
	}
	if errors.Is(err, peek.ErrGaveUp) && !errors.Is(err, peek.ErrBadValue) && t.expired() {
		if t.begun { // the budget has cut a range short, and those before it are the sample
			t.todo, t.givenUp = nil, true
			return nil
		}
		if !t.ranged {
			err = errUncut
		}
	}
	t.report.Unchecked, t.todo, t.givenUp = err.Error(), nil, true
	return nil
}

// plan cuts a range, which may be the whole table, into those to do.
func (t *table) plan(ctx context.Context, whole chunk) error {
	if slices.ContainsFunc(t.Filters, func(e *catalog.Expr) bool { return e.SQL == "" }) {
		return errFilter
	}
	t.todo = []chunk{whole}
	if t.expired() {
		return nil
	}
	var plan []struct {
		Plan struct {
			Rows float64 `json:"Plan Rows"`
		}
	}
	pub := t.conns[publisher]
	if err := peek.Query(ctx, pub, t.timeout(), "EXPLAIN (FORMAT JSON) SELECT"+t.sources[publisher], nil, []any{&plan}, func() {}); err != nil {
		return err
	}
	t.report.Estimated = int64(plan[0].Plan.Rows)
	parts := int(t.report.Estimated / chunkRows)
	if parts < 2 {
		return nil
	}
	if !t.ranged {
		t.todo[0].buckets = bucketsFor(t.report.Estimated)
		return nil
	}
	var key []string
	sql, args := t.cuts(whole, min(parts, maxRanges), t.report.Estimated)
	err := peek.Query(ctx, pub, t.timeout(), sql, args, []any{&key}, func() {
		t.todo[len(t.todo)-1].to = key
		t.todo = append(t.todo, chunk{from: key})
	})
	if !t.deadline.IsZero() {
		rand.Shuffle(len(t.todo), func(i, j int) { t.todo[i], t.todo[j] = t.todo[j], t.todo[i] })
	}
	return err
}

func (t *table) finish() diff.RowReport {
	r := t.report
	r.At, r.Whole = time.Now().UTC(), len(t.todo) == 0 && !t.givenUp
	if r.Estimated = max(r.Estimated, r.Compared); r.Whole {
		r.Estimated = r.Compared
	}
	if !t.begun && r.Unchecked == "" {
		r.Unchecked = "the time ran out before their turn"
	}
	return r
}
