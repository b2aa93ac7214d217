package monitor

import (
	"log/slog"
	"testing"
	"time"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/config"
	"github.com/schemalag/schemalag/internal/dsn"
	"github.com/schemalag/schemalag/internal/outbox"
	"github.com/schemalag/schemalag/internal/pgtest"
	"github.com/schemalag/schemalag/internal/status"
	"github.com/schemalag/schemalag/internal/store"
)

// slowPace is that of a large catalog which has just been hashed.
func slowPace() pace {
	return pace{hashedAt: time.Now(), took: [2]time.Duration{time.Second, time.Second}}
}

func TestPaceBoundsTheShareOfHashing(t *testing.T) {
	t.Parallel()
	const seconds = 3600
	for name, c := range map[string]struct {
		took    time.Duration
		sign    catalog.Sign
		percent float64
		gap     time.Duration
	}{
		"a quick hash":                          {16 * time.Millisecond, catalog.Written, 1.61, 0},
		"a slow hash":                           {240 * time.Millisecond, catalog.Written, 1.45, 17 * time.Second},
		"a sign at every probe":                 {90 * time.Millisecond, catalog.Stirred, 1.45, 8 * time.Second},
		"a slow hash and a sign at every probe": {240 * time.Millisecond, catalog.Stirred, 3.01, 8 * time.Second},
	} {
		var p pace
		var spent time.Duration
		start := time.Now()
		for second := range seconds {
			now := start.Add(time.Duration(second) * time.Second)
			if p.due(now, c.sign, tick) {
				p.settle(now, c.took)
				spent += c.took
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

// restingLoop has judged a link, and its publisher has since been written to.
// That one's rest lasts an hour, and no sign of DDL ends it.
func restingLoop(t *testing.T) (*loop, *pgtest.Link) {
	t.Helper()
	link := pgtest.NewLink(t, "CREATE TABLE t (id int PRIMARY KEY)")
	cfg, err := config.Load("", func(string) string { return "" }, config.Overrides{
		Publisher: link.Pub.DSN("app"), Subscriber: link.Sub.DSN("app"), StateDir: t.TempDir(), Stream: "off",
	})
	if err != nil {
		t.Fatal(err)
	}
	d := &daemon{log: slog.New(slog.NewTextHandler(t.Output(), nil))}
	if d.store, err = store.Of(cfg).OpenDaemon(t.Context()); err != nil {
		t.Fatal(err)
	}
	d.outbox = outbox.New(d.store, nil, d.log)
	d.alarm = outbox.NewAlarm(d.outbox, status.Self(), time.Minute)
	l := newLoop(d, cfg.Pairs[0])
	t.Cleanup(func() {
		l.close()
		d.shared.leave(l.pub.shared)
		_ = d.store.Close()
	})
	l.applied = cfg
	if l.restore(t.Context()); !l.refresh(t.Context(), time.Now()) {
		t.Fatal(l.pub.err, l.sub.err)
	}
	link.Pub.Exec(t, "INSERT INTO t VALUES (1)")
	later, resting := time.Now().Add(time.Hour), slowPace()
	resting.hashedAt, resting.hurriedAt, resting.forcedAt = later, later, later
	l.pub.shared.pace, l.pub.shared.lastProbe, l.sub.pace, l.probeAt = resting, attempt{}, pace{}, l.routineAt
	return l, link
}

func TestAChangeOnOneSideWaitsForTheOthersRest(t *testing.T) {
	t.Parallel()
	l, link := restingLoop(t)
	judged := l.outcome
	link.Sub.Exec(t, "ALTER TABLE t ALTER id TYPE smallint")
	if !l.refresh(t.Context(), time.Now()) || !l.sub.stale() || !l.pub.shared.pace.unsure || l.outcome != judged {
		t.Fatalf("the change was missed, or judged at once: %+v", l.pub.shared.pace)
	}
	l.pub.shared.pace.forcedAt, l.pub.shared.lastProbe = time.Time{}, attempt{}
	if !l.refresh(t.Context(), time.Now()) || l.outcome == judged || len(l.outcome.Links[0].Findings) == 0 {
		t.Errorf("the change was not judged after the rest: %+v", l.outcome.All())
	}
}

func TestAnOutageDoesNotEndTheOtherSidesRest(t *testing.T) {
	t.Parallel()
	l, link := restingLoop(t)
	link.Sub.Exec(t, "REVOKE CONNECT ON DATABASE "+link.Sub.Name+" FROM PUBLIC, app")
	l.sub.close()
	// The schedule, too, calls for a probe that leaves no doubt.
	l.failingSince, l.scheduledAt = time.Now(), time.Time{}
	if l.refresh(t.Context(), time.Now()) || l.pub.err != nil || !l.pub.shared.pace.unsure {
		t.Errorf("the publisher was hashed, or the subscriber answered: %+v, %v", l.pub.shared.pace, l.pub.err)
	}
}
