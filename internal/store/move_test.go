package store

import (
	"errors"
	"testing"
	"time"

	"github.com/schemalag/schemalag/diff"
	"github.com/schemalag/schemalag/notify"
)

func TestMoveThereAndBack(t *testing.T) {
	t.Parallel()
	places, ctx := []Place{newFolder(t), newDatabase(t), newFolder(t)}, t.Context()
	first := openAt(t, places[0])
	fill(t, first)
	check(t, first.SaveExhibit(ctx, must(first.AllIncidents(ctx, false))[1].ID, nil))
	check(t, first.SaveMemory(ctx, "odd\x00\xff", memory()))
	later := sampleStatus()
	later.Name = "many"
	for range 2*moveRows + 1 {
		later.CheckedAt = later.CheckedAt.Add(time.Second)
		check(t, first.SampleWAL(ctx, later))
	}
	// The highest id is no longer in the table.
	check(t, first.Say(ctx, notify.Message{}, []string{"other"}))
	sent := must(first.Pending(ctx, "other"))[0]
	check(t, first.Delivered(ctx, sent, ""))
	want := must(first.Counts(ctx))

	for i, to := range places[1:] {
		equal(t, want, must(Move(ctx, places[i], to)))
	}
	for _, place := range places {
		s := openAt(t, place)
		equal(t, want, must(s.Counts(ctx)))
		isSample(t, s, version)
		equal(t, memory(), must(s.Memory(ctx, "odd\x00\xff")))
		equal(t, 1, len(must(s.Acks(ctx))))
		check(t, s.Say(ctx, notify.Message{}, []string{"other"}))
		equal(t, sent.ID+1, must(s.Pending(ctx, "other"))[0].ID)
		must(addHistory(ctx, s, "shop", diff.Publisher, snapshot("db1", "c", 3)))
		update(t, s, 2)
	}
}

func TestMoveRefuses(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		other, ctx := newFolder(t), t.Context()
		refused := func(from, to Place, want error) {
			t.Helper()
			if _, err := Move(ctx, from, to); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		refused(place, other, ErrNoState)
		s := openAt(t, place)
		failsWith(t, failure(Move(ctx, place, place)), "both the source and the target")

		fill(t, openAt(t, other))
		mend := refuse(t, s, "wal_samples", "ours = 7")
		failsWith(t, failure(Move(ctx, other, place)), "copy wal_samples")
		check(t, s.vacant(ctx, s.db))
		mend()

		daemonAt(t, place)
		refused(other, place, ErrLocked)
		refused(place, newFolder(t), ErrLocked)
		refused(place, other, ErrOccupied)
	})
}
