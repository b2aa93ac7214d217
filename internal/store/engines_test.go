package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schemalag/schemalag/diff"
)

func TestEnginesHaveTheSameColumns(t *testing.T) {
	t.Parallel()
	file, database := openAt(t, newFolder(t)), openAt(t, newDatabase(t))
	want := must(collect(t.Context(), file, only[string], `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT IN ('sqlite_sequence', $1) ORDER BY t.name, cid`, versionTable))
	equal(t, want, must(collect(t.Context(), database, only[string], `SELECT table_name || '.' || column_name FROM information_schema.columns
		WHERE table_schema = $1 AND table_name NOT IN ('daemons', 'division', $2) ORDER BY table_name, ordinal_position`, schema, versionTable)))
	for _, column := range want {
		if table, _, _ := strings.Cut(column, "."); !slices.Contains(tables, table) {
			t.Errorf("a move would leave out %s", table)
		}
	}
}

func TestTextsHoldAnyBytes(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		s, ctx := openAt(t, place), t.Context()
		texts := []string{"a\x00b", "a\x01" + "00b", "a\xffb", "a\xfeb", "a\uFFFDb", "\x01", `'\x00"é`}
		for _, text := range texts {
			odd := finding("a")
			odd.Message = text
			id := must(s.Tracker(text).Update(ctx, view(odd), hourly, nil, start)).Incidents[0].ID
			check(t, s.Repairing(ctx, []diff.ID{odd.ID}, text, start))
			_, events, err := s.Incident(ctx, id)
			check(t, err)
			equal(t, text, events[len(events)-1].Note)
			equal(t, 1, len(must(s.Incidents(ctx, text))))
		}
		// This is longer than an index entry can be.
		long := asking(start)
		for range 400 {
			long.Questions[0].Seen += rand.Text()
		}
		check(t, s.Signatures("shop").Ask(ctx, Origin{}, long, unsent, nil))
	})
}

func TestWritesOfSeveralProcessesTakeTurns(t *testing.T) {
	onBoth(t, func(t *testing.T, place Place) {
		var group errgroup.Group
		for range 3 {
			s := openAt(t, place)
			for range 10 {
				group.Go(func() error {
					return s.write(t.Context(), func(tx *sql.Tx) error {
						var n int
						if err := tx.QueryRowContext(t.Context(), "SELECT revision FROM ack_revision").Scan(&n); err != nil {
							return err
						}
						return failure(tx.ExecContext(t.Context(), "UPDATE ack_revision SET revision = $1", n+1))
					})
				})
			}
		}
		check(t, group.Wait())
		equal(t, []int{30}, must(collect(t.Context(), openAt(t, place), only[int], "SELECT revision FROM ack_revision")))
	})
}

func TestAReadThatIsCutShortIsNoDamage(t *testing.T) {
	s := openAt(t, newFolder(t))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := collect(ctx, s, func(n *int) []any {
		cancel()
		time.Sleep(50 * time.Millisecond) // database/sql notices in a goroutine of its own
		return only(n)
	}, "SELECT revision FROM ack_revision")
	if errors.Is(err, ErrDamaged) {
		t.Error(err)
	}
}
