package store

import (
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/internal/incident"
)

func TestPruneHistory(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		minute := func(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }
		kept := func(pair string) (minutes []int) {
			for _, e := range must(s.Entries(ctx, pair)) {
				must(s.Load(ctx, e.ID))
				minutes = append(minutes, int(e.TakenAt.Sub(start).Minutes()))
			}
			return minutes
		}
		must(addHistory(ctx, s, "shop", diff.Subscriber, snapshot("db2", "a", 0)))
		check(t, s.SaveLabel(ctx, "shop", catalog.File{Label: "v1", Publisher: snapshot("db1", "labelled", 1)}, false))
		for n := 2; n < 22; n++ {
			must(addHistory(ctx, s, "shop", diff.Publisher, snapshot("db1", fmt.Sprint(n), n)))
		}
		must(addHistory(ctx, s, "reports", diff.Publisher, snapshot("db1", "2", 2)))
		must(s.Tracker("shop").Update(ctx, view(finding("a")), hourly, nil, minute(5).Add(time.Second)))
		late := must(s.draft(ctx, diff.Publisher, snapshot("db1", "3", 30), snapshot("db1", "3", 30).Digest()))

		equal(t, map[string]int64{"snapshots": 14, "catalogs": 13}, must(s.Prune(ctx, minute(20))))
		equal(t, []int{0, 1, 4, 5, 6, 19, 20, 21}, kept("shop"))
		equal(t, []int{2}, kept("reports"))
		equal(t, map[string]int64{}, must(s.Prune(ctx, minute(20))))

		// Its catalog was there when it was drafted.
		check(t, s.write(ctx, func(tx *sql.Tx) error { return late.insert(ctx, tx, "reports", "") }))
		equal(t, []int{2, 30}, kept("reports"))
	})
}

func TestPruneSparesWhatIsOpen(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx, cutoff := openAt(t, place), t.Context(), start.Add(50*time.Hour)
		fill(t, s)
		must(s.db.ExecContext(ctx, `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1)
			INSERT INTO wal_samples SELECT 'shop', 'orders_sub', i, 0, 0 FROM n`, pruneRows))
		recent := sampleStatus()
		recent.Name, recent.At, recent.CheckedAt = "recent", cutoff, cutoff
		check(t, s.SaveStatus(ctx, recent))
		check(t, s.SampleWAL(ctx, recent))
		equal(t, map[string]int64{"questions": int64(len(asking(start).Questions)), "statuses": 1, "wal_samples": pruneRows + 1}, must(s.Prune(ctx, cutoff)))

		for _, in := range must(s.AllIncidents(ctx, false)) {
			if in.State == incident.Repaired {
				check(t, s.Prove(ctx, in.ID, passing))
			}
		}
		update(t, s, 2, finding("open"), finding("acked"))
		equal(t, map[string]int64{}, must(s.Prune(ctx, cutoff))) // its messages wait
		for _, notifier := range both {
			for _, d := range must(s.Pending(ctx, notifier)) {
				check(t, s.Delivered(ctx, d, "a handle"))
			}
		}
		equal(t, map[string]int64{}, must(s.Prune(ctx, start)))
		equal(t, map[string]int64{"incidents": 1, "threads": 1}, must(s.Prune(ctx, cutoff)))
		equal(t, []int{2, 4, 2}, []int{rowsIn(t, s, "incidents"), rowsIn(t, s, "events"), rowsIn(t, s, "conversations")})
		equal(t, true, update(t, s, 2, finding("open"), finding("acked")).Empty())
	})
}
