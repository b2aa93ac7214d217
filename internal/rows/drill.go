package rows

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/schemalag/schemalag/internal/ident"
	"github.com/schemalag/schemalag/internal/peek"
)

const (
	// shownKeys is how many keys are given on request.
	shownKeys = 3
	// hotLooks is how often a row that is being written must differ in the same way.
	hotLooks = 8
)

// entry stands for the rows that have one id.
type entry struct {
	state
	// version changes whenever one of them is written.
	version int64
	columns []int64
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

// difference has the publisher's rows under an id, the subscriber's once it had caught up, and the publisher's again.
type difference struct{ sent, kept, later entry }

func (d difference) still() bool {
	return d.sent.state == d.later.state && d.sent.version == d.later.version
}

// differences returns those of a chunk, or among the ids given. Rows that the publisher
// wrote meanwhile count only if they have a key, and were there before and after.
func (t *table) differences(ctx context.Context, c chunk, ids []string) (map[string]difference, error) {
	sent, err := t.entries(ctx, publisher, c, ids)
	if err != nil {
		return nil, err
	}
	caughtUp, err := t.catchUp(ctx, ids != nil)
	if err != nil {
		return nil, err
	}
	kept, err := t.entries(ctx, subscriber, c, ids)
	if err != nil {
		return nil, err
	}
	later, err := t.entries(ctx, publisher, c, ids)
	if err != nil {
		return nil, err
	}
	found := map[string]difference{}
	for side, entries := range []map[string]entry{publisher: sent, subscriber: kept} {
		// Rows in flight are counted apart, so that they cannot crowd out those that stood still.
		counts := map[bool]int{}
		for id := range entries {
			d := difference{sent[id], kept[id], later[id]}
			hot := t.Key != nil && d.sent.rows == 1 && d.later.rows == 1 && d.kept.rows <= 1
			if side == subscriber && d.sent.rows > 0 || !t.drifted(d.sent.state, d.kept.state) || !d.still() && !hot {
				continue
			}
			if counts[d.still()]++; ids != nil || counts[d.still()] <= 2*enough {
				found[id] = d
			}
		}
		t.report.AtLeast = t.report.AtLeast || ids == nil && counts[true] > 2*enough
	}
	if len(found) > 0 && !caughtUp {
		return nil, errStalled
	}
	return found, nil
}

// drill finds the rows by which a chunk differs. The second look rules out a row
// that came and went on the publisher during the first, or whose commit the
// subscriber had applied before the publisher showed it.
func (t *table) drill(ctx context.Context, c chunk) error {
	first, err := t.differences(ctx, c, nil)
	if err != nil || len(first) == 0 {
		return err
	}
	if err := t.awaitCommits(ctx, stallAfter); err != nil {
		return err
	}
	found, err := t.differences(ctx, c, slices.Collect(maps.Keys(first)))
	if err != nil {
		return err
	}
	hot := map[string]difference{}
	for id, d := range found {
		if !d.still() || !first[id].still() || d.kept.version != first[id].kept.version {
			if delete(found, id); t.Key != nil && d.sent.rows == 1 && d.kept.rows <= 1 {
				hot[id] = d
			}
		}
	}
	if err := t.outlast(ctx, c, hot); err != nil {
		return err
	}
	maps.Copy(found, hot)
	t.count(found)
	return nil
}

// outlast keeps, of rows that are being written, those that the subscriber lacks in
// look after look, or in which a column stands still on both sides and differs. An
// UPDATE mends neither: it finds no row, or leaves out a large value that it did not change.
func (t *table) outlast(ctx context.Context, c chunk, hot map[string]difference) error {
	now := maps.Clone(hot)
	for look := 1; ; look++ {
		maps.DeleteFunc(hot, func(id string, d difference) bool {
			n := now[id]
			if n.sent.rows != 1 || n.kept.rows != d.kept.rows {
				return true
			}
			for i, kept := range d.kept.columns {
				if sent := d.sent.columns[i]; n.sent.columns[i] != sent || n.later.columns[i] != sent || n.kept.columns[i] != kept {
					d.kept.columns[i] = sent
				}
			}
			return slices.Equal(d.sent.columns, d.kept.columns)
		})
		if len(hot) == 0 || look == hotLooks {
			return nil
		}
		var err error
		if now, err = t.differences(ctx, c, slices.Collect(maps.Keys(hot))); err != nil {
			return err
		}
	}
}

func (t *table) count(found map[string]difference) {
	var missing, extra int64
	// imbalance is, by column, the hashes of the missing rows less those of the extra ones.
	imbalance := make([]int64, len(t.Columns))
	for _, id := range slices.Sorted(maps.Keys(found)) {
		sent, kept := found[id].sent, found[id].kept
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
	if t.Key == nil && !t.report.AtLeast && missing > 0 && missing == extra && slices.Contains(imbalance, 0) && slices.ContainsFunc(imbalance, func(n int64) bool { return n != 0 }) {
		for i, name := range t.Columns {
			if imbalance[i] != 0 {
				t.report.Columns[name] += missing
			}
		}
		t.report.Changed += missing
		return
	}
	t.report.Missing, t.report.Extra = t.report.Missing+missing, t.report.Extra+extra
}
