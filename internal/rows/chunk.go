package rows

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/peek"
)

type sum struct {
	rows   int64
	hashes string
}

// state sums up the rows that have one id: one row, but for twins in a keyless table.
type state struct{ rows, hash int64 }

func (t *table) sumsOf(ctx context.Context, c chunk) (both[map[int]sum], error) {
	sums := both[map[int]sum]{{}, {}}
	var group errgroup.Group
	for side := range sums {
		group.Go(func() error {
			var bucket int
			var s sum
			sql, args := t.sums(side, c)
			return peek.Query(ctx, t.conns[side], t.timeout(), sql, args, []any{&bucket, &s.rows, &s.hashes}, func() { sums[side][bucket] = s })
		})
	}
	return sums, group.Wait()
}

// differing returns the parts of a range whose sums differ, each small enough to
// list, and the number of the publisher's rows in the range.
func (t *table) differing(ctx context.Context, c chunk) (parts []chunk, rows int64, err error) {
	sums, err := t.sumsOf(ctx, c)
	if err != nil {
		return nil, 0, err
	}
	var all, listed int64
	for bucket := range max(c.buckets, 1) {
		a, b := sums[publisher][bucket], sums[subscriber][bucket]
		size := max(a.rows, b.rows)
		if rows, all = rows+a.rows, all+size; a == b {
			continue
		}
		if listed += size; parts == nil || listed > chunkRows {
			parts, listed = append(parts, c), size
		}
		if last := &parts[len(parts)-1]; c.buckets > 1 {
			last.only = append(last.only, bucket)
		}
	}
	if finer := bucketsFor(all); parts != nil && finer > 4*max(c.buckets, 1) {
		c.buckets = finer
		return t.differing(ctx, c)
	}
	return parts, rows, nil
}

func bucketsFor(rows int64) int { return int(min(rows/bucketRows, maxBuckets)) }

// compare compares one range.
func (t *table) compare(ctx context.Context, c chunk) error {
	parts, rows, err := t.differing(ctx, c)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if r := &t.report; r.Missing+r.Extra+r.Changed >= enough || r.Missing+r.Extra+r.Changed > 0 && t.expired() {
			r.AtLeast = true
			break
		}
		if err := t.drill(ctx, part); err != nil {
			return err
		}
	}
	t.begun, t.report.Compared = true, t.report.Compared+rows
	t.advance(rows)
	return nil
}

// drifted reports whether the rows that have one id differ in a way that replication should have prevented.
func (q *queries) drifted(sent, kept state) bool {
	return sent.rows > kept.rows && !q.MayLack || sent.rows < kept.rows && !q.MayExceed || sent.rows == kept.rows && sent.hash != kept.hash && !q.MayDiffer
}
