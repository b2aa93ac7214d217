package monitor

import (
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/pgtest"
)

// slowPace is that of a large catalog which has just been hashed.
func slowPace() pace {
	return pace{hashedAt: time.Now(), took: [2]time.Duration{time.Second, time.Second}}
}

func TestPaceBoundsTheShareOfHashing(t *testing.T) {
	t.Parallel()
	const took, seconds = 80 * time.Millisecond, 3600
	for name, c := range map[string]struct {
		signs   bool
		percent float64
		gap     time.Duration
	}{"writes alone": {false, 0.7, 12 * time.Second}, "a sign at every probe": {true, 1.2, 8 * time.Second}} {
		var p pace
		var spent time.Duration
		start := time.Now()
		for second := range seconds {
			now := start.Add(time.Duration(second) * time.Second)
			if !p.resting(now) || c.signs && p.hurry(now) {
				p.settle(now, took)
				spent += took
			}
			if gap := now.Sub(p.exactAt); gap > c.gap {
				t.Fatalf("%s: in doubt for %s", name, gap)
			}
		}
		if percent := 100 * spent.Seconds() / seconds; percent > c.percent {
			t.Errorf("%s: hashing takes %.2f%%", name, percent)
		}
	}
}

func TestARestingServerIsHashedForASignOfDDL(t *testing.T) {
	t.Parallel()
	db := pgtest.Start(t, map[string]string{"autovacuum": "off"}).NewDB(t)
	address, err := dsn.Parse(db.DSN("app"))
	if err != nil {
		t.Fatal(err)
	}
	s, writer := &server{dsn: address}, db.Connect(t, "postgres")
	defer s.close()
	// step reports whether the probe after a statement has found a change.
	step := func(sql string, maxAge time.Duration) bool {
		t.Helper()
		before := s.mark
		if _, err := writer.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
		if err := s.probeWithin(t.Context(), maxAge); err != nil {
			t.Fatal(err)
		}
		return s.mark.Differs(before)
	}
	flush := "SELECT 1"
	if db.Server.Major >= 15 {
		flush = "SELECT pg_stat_force_next_flush()"
	}
	step("CREATE TABLE t (id int);"+flush, 0)
	if s.pace = slowPace(); step(flush, tick) || s.pace.unsure {
		t.Error("an idle server leaves a doubt")
	}
	if s.pace = slowPace(); !step("ALTER TABLE t ADD a int;"+flush, tick) || s.pace.unsure {
		t.Error("DDL has not ended the rest")
	}
	s.pace = slowPace()
	if s.pace.hurriedAt = time.Now().Add(time.Hour); step("ALTER TABLE t ADD b int;"+flush, tick) || !s.pace.unsure {
		t.Error("a second sign has ended the rest, or has left no doubt")
	}
	if !step(flush, 0) || s.pace.unsure {
		t.Error("a probe that is not routine has rested")
	}
}
