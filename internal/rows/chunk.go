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

// compare compares one range.
func (t *table) compare(ctx context.Context, c chunk) error {
	sums, err := t.sumsOf(ctx, c)
	if err != nil {
		return err
	}
	var differing []int
	var rows, largest int64
	for bucket := range max(c.buckets, 1) {
		a, b := sums[publisher][bucket], sums[subscriber][bucket]
		if rows += a.rows; a != b {
			differing, largest = append(differing, bucket), max(largest, a.rows, b.rows)
		}
	}
	if finer := max(c.buckets, 1) * int(1+largest/chunkRows); largest > maxListed && c.buckets < finer && finer <= maxBuckets && !c.split {
		c.buckets, c.split = finer, true
		return t.compare(ctx, c)
	}
	for _, c.bucket = range differing {
		if r := &t.report; r.Missing+r.Extra+r.Changed >= enough || r.Missing+r.Extra+r.Changed > 0 && t.expired() {
			r.AtLeast = true
			break
		}
		if err := t.drill(ctx, c); err != nil {
			return err
		}
	}
	t.begun, t.report.Compared, t.done = true, t.report.Compared+rows, t.done+rows
	if t.Progress != nil {
		t.Progress(t.done, max(t.total, t.done))
	}
	return nil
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
			if sent.rows > kept.rows && !t.MayLack || sent.rows < kept.rows && !t.MayExceed || sent.rows == kept.rows && sent.hash != kept.hash && !t.MayDiffer {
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
// that came and went on the publisher during the first.
func (t *table) drill(ctx context.Context, c chunk) error {
	ids, _, err := t.differences(ctx, c, nil)
	if err != nil || ids == nil {
		return err
	}
	if len(ids) > 2*enough {
		ids, t.report.AtLeast = ids[:2*enough], true
	}
	ids, found, err := t.differences(ctx, c, ids)
	if err != nil {
		return err
	}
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
	// As many rows gone as come, and alike in some column, are most likely the same rows, changed.
	if missing > 0 && missing == extra && slices.Contains(imbalance, 0) && slices.ContainsFunc(imbalance, func(n int64) bool { return n != 0 }) {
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
