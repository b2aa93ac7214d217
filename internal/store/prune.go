package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/schemalag/schemalag/diff"
)

// One transaction of pruning deletes at most so many rows, or catalogs, which are large.
const (
	pruneRows     = 500
	pruneCatalogs = 10
)

// Prune deletes what has been history since before the cutoff, in transactions
// so short that no alert waits for them, and returns how much of each table went.
// Labels stay, and so does all that an open incident or a waiting message needs.
func (s *Store) Prune(ctx context.Context, cutoff time.Time) (map[string]int64, error) {
	p := pruning{s, cutoff, map[string]int64{}}
	for _, step := range []func(context.Context) error{p.history, p.incidents, p.samples, p.leftovers} {
		if err := step(ctx); err != nil {
			return p.deleted, err
		}
	}
	return p.deleted, nil
}

// PruneSamples is [Store.Prune] for the samples of WAL alone.
func (s *Store) PruneSamples(ctx context.Context, cutoff time.Time) (map[string]int64, error) {
	p := pruning{s, cutoff, map[string]int64{}}
	return p.deleted, p.samples(ctx)
}

type pruning struct {
	store   *Store
	cutoff  time.Time
	deleted map[string]int64
}

// sweep deletes the rows that meet a condition, a batch at a time. key names the columns that identify a row.
func (p pruning) sweep(ctx context.Context, table, key string, batch int64, condition string, args ...any) error {
	statement := fmt.Sprintf("DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)", table, key, condition, batch)
	for {
		if n, err := p.delete(ctx, table, statement, args...); err != nil || n < batch {
			return err
		}
	}
}

func (p pruning) delete(ctx context.Context, table, statement string, args ...any) (n int64, err error) {
	err = p.store.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, statement, args...)
		if err == nil {
			n, err = result.RowsAffected()
		}
		return err
	})
	if err == nil && n > 0 {
		p.deleted[table] += n
	}
	return n, err
}

func (p pruning) incidents(ctx context.Context) error {
	cutoff := asMicros{&p.cutoff}
	err := p.sweep(ctx, "incidents", "id", pruneRows, `final = 1 AND ended_at < $1
		AND NOT EXISTS (SELECT 1 FROM events WHERE incident = incidents.id AND at >= $1)
		AND thread NOT IN (SELECT id FROM threads WHERE closed = 0 UNION SELECT thread FROM outbox WHERE thread <> '')`, cutoff)
	if err != nil {
		return err
	}
	return p.sweep(ctx, "threads", "id", pruneRows, "closed = 1 AND told_at < $1 AND id NOT IN (SELECT thread FROM incidents UNION SELECT thread FROM outbox)", cutoff)
}

func (p pruning) samples(ctx context.Context) error {
	cutoff := asMicros{&p.cutoff}
	// Link by link, so that each batch finds its rows by the key.
	links, err := collect(ctx, p.store, func(l *[2]string) []any { return []any{&l[0], &l[1]} }, "SELECT DISTINCT pair, link FROM wal_samples")
	if err != nil {
		return err
	}
	for _, l := range links {
		if err := p.sweep(ctx, "wal_samples", "pair, link, at", pruneRows, "pair = $1 AND link = $2 AND at < $3", l[0], l[1], cutoff); err != nil {
			return err
		}
	}
	return nil
}

func (p pruning) leftovers(ctx context.Context) error {
	cutoff := asMicros{&p.cutoff}
	if err := p.sweep(ctx, "questions", "pair, asked_at, subject", pruneRows, "asked_at < $1", cutoff); err != nil {
		return err
	}
	return p.sweep(ctx, "statuses", "pair", pruneRows, "at < $1", cutoff)
}

func (p pruning) history(ctx context.Context) error {
	pairs, err := collect(ctx, p.store, only[string], "SELECT DISTINCT pair FROM snapshots WHERE label IS NULL AND taken_at < $1", asMicros{&p.cutoff})
	if err != nil {
		return err
	}
	for _, pair := range pairs {
		if err := p.historyOf(ctx, pair); err != nil {
			return err
		}
	}
	return p.sweep(ctx, "catalogs", "digest", pruneCatalogs, "NOT EXISTS (SELECT 1 FROM snapshots WHERE snapshots.digest = catalogs.digest)")
}

func (p pruning) historyOf(ctx context.Context, pair string) error {
	entries, err := p.store.Entries(ctx, pair)
	if err != nil {
		return err
	}
	began, err := collect(ctx, p.store, func(t *time.Time) []any { return []any{asMicros{t}} },
		"SELECT DISTINCT since FROM incidents WHERE pair = $1 AND (final = 0 OR ended_at IS NULL)", pair)
	if err != nil {
		return err
	}
	var spare []EntryID
	for _, side := range []diff.Side{diff.Publisher, diff.Subscriber} {
		own := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Side != side })
		spare = append(spare, spareEntries(own, p.cutoff, began)...)
	}
	for batch := range slices.Chunk(spare, pruneRows) {
		ids, args := "$1", []any{batch[0]}
		for i, id := range batch[1:] {
			ids, args = fmt.Sprintf("%s, $%d", ids, i+2), append(args, id)
		}
		if _, err := p.delete(ctx, "snapshots", "DELETE FROM snapshots WHERE id IN ("+ids+")", args...); err != nil {
			return err
		}
	}
	return nil
}

// spareEntries picks what can go of one side's entries, which are in order of
// time. The last one before the cutoff stays, as the next is a change from it. So
// do the two on either side of the change with which an open incident began.
func spareEntries(entries []Entry, cutoff time.Time, began []time.Time) (spare []EntryID) {
	before := func(t time.Time) int {
		n, _ := slices.BinarySearchFunc(entries, t, func(e Entry, t time.Time) int { return e.TakenAt.Compare(t) })
		return n
	}
	needed := map[int]bool{}
	for _, t := range began {
		// The servers' clocks are not ours, so the change may also be the next entry.
		n := before(t)
		needed[n-2], needed[n-1], needed[n] = true, true, true
	}
	var latest EntryID
	for _, e := range entries {
		latest = max(latest, e.ID)
	}
	for i, e := range entries[:max(0, before(cutoff)-1)] {
		if e.Label == "" && e.ID != latest && !needed[i] {
			spare = append(spare, e.ID)
		}
	}
	return spare
}
