package rows

import (
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
)

// shownKeys is how many keys are given on request.
const shownKeys = 3

type sum struct {
	rows   int64
	hashes string
}

// entry stands for the rows that have one id: one row, but for twins in a keyless table.
type entry struct {
	state
	// version changes whenever one of them is written.
	version int64
	columns []int64
}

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

func (t *table) entries(ctx context.Context, side int, c chunk, ids []string) (map[string]entry, error) {
	entries := map[string]entry{}
	var id string
	var hash, version int64
	var columns []int64
	sql, args := t.list(side, c, ids)
	return entries, peek.Query(ctx, t.conns[side], t.timeout(), sql, args, []any{&id, &hash, &version, &columns}, func() {
		e := entries[id]
		entries[id] = entry{state{e.rows + 1, e.hash + hash}, e.version + version, columns}
	})
}

// differences returns the ids, of a chunk or among those given, whose rows stood
// still on the publisher while the subscriber caught up, and differ there.
func (t *table) differences(ctx context.Context, c chunk, ids []string) (differing []string, found both[map[string]entry], err error) {
	if found[publisher], err = t.entries(ctx, publisher, c, ids); err != nil {
		return nil, found, err
	}
	caughtUp, err := t.catchUp(ctx, ids != nil)
	if err != nil {
		return nil, found, err
	}
	if found[subscriber], err = t.entries(ctx, subscriber, c, ids); err != nil {
		return nil, found, err
	}
	after, err := t.entries(ctx, publisher, c, ids)
	if err != nil {
		return nil, found, err
	}
	for side, entries := range found {
		for id := range maps.Keys(entries) {
			sent, kept := found[publisher][id], found[subscriber][id]
			if side == subscriber && sent.rows > 0 || sent.state != after[id].state || sent.version != after[id].version {
				continue
			}
			if t.drifted(sent.state, kept.state) {
				differing = append(differing, id)
			}
		}
	}
	if differing != nil && !caughtUp {
		return nil, found, errStalled
	}
	slices.Sort(differing)
	return differing, found, nil
}

// drill finds the rows by which a chunk differs. The second look rules out a row
// that came and went on the publisher during the first, or whose commit the
// subscriber had applied before the publisher showed it.
func (t *table) drill(ctx context.Context, c chunk) error {
	ids, first, err := t.differences(ctx, c, nil)
	if err != nil || ids == nil {
		return err
	}
	if len(ids) > 2*enough {
		ids, t.report.AtLeast = ids[:2*enough], true
	}
	if err := t.awaitCommits(ctx, stallAfter); err != nil {
		return err
	}
	ids, found, err := t.differences(ctx, c, ids)
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return found[subscriber][id].version != first[subscriber][id].version })
	var missing, extra int64
	// imbalance is, by column, the hashes of the missing rows less those of the extra ones.
	imbalance := make([]int64, len(t.Columns))
	for _, id := range ids {
		sent, kept := found[publisher][id], found[subscriber][id]
		if t.Keys && t.Key != nil && len(t.report.Keys) < shownKeys {
			key := slices.DeleteFunc(slices.Clone(t.Columns), func(name string) bool { return !slices.Contains(t.Key, name) })
			t.report.Keys = append(t.report.Keys, "("+ident.List(key)+") = "+strings.ToValidUTF8(id, "?"))
		}
		if sent.rows == kept.rows {
			t.report.Changed++
			for i, name := range t.Columns {
				if sent.columns[i] != kept.columns[i] {
					t.report.Columns[name]++
				}
			}
			continue
		}
		missing, extra = missing+max(sent.rows-kept.rows, 0), extra+max(kept.rows-sent.rows, 0)
		hashes := sent.columns
		if kept.rows > sent.rows {
			hashes = kept.columns
		}
		for i, hash := range hashes {
			imbalance[i] += (sent.rows - kept.rows) * hash
		}
	}
	// Without a key, as many rows gone as come, and alike in some column, are most likely the same rows, changed.
	if t.Key == nil && missing > 0 && missing == extra && slices.Contains(imbalance, 0) && slices.ContainsFunc(imbalance, func(n int64) bool { return n != 0 }) {
		for i, name := range t.Columns {
			if imbalance[i] != 0 {
				t.report.Columns[name] += missing
			}
		}
		t.report.Changed += missing
		return nil
	}
	t.report.Missing, t.report.Extra = t.report.Missing+missing, t.report.Extra+extra
	return nil
}
