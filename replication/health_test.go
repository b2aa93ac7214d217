package replication

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/schemalag/schemalag/catalog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

const ordersTable = "CREATE TABLE orders (id int PRIMARY KEY, note text);"

type sampleFunc = func(context.Context) (Reading, error)

func sampler(t *testing.T, link *pgtest.Link, role string) sampleFunc {
	t.Helper()
	pub, sub := link.Pub.Connect(t, role), link.Sub.Connect(t, role)
	return func(ctx context.Context) (Reading, error) { return Sample(ctx, pub, sub, link.Name, link.Name) }
}

// observed is a link under observation by a role with no rights.
type observed struct {
	*pgtest.Link
	Assessor
	t      *testing.T
	sample sampleFunc
}

func observe(t *testing.T, link *pgtest.Link) *observed {
	return &observed{Link: link, t: t, sample: sampler(t, link, "app")}
}

// privateLink has a publisher of its own, whose log nothing else moves.
func privateLink(t *testing.T, subscriber *pgtest.Server, settings map[string]string) *pgtest.Link {
	t.Helper()
	sub := subscriber.NewDB(t)
	sub.Exec(t, schema)
	return pgtest.Subscribe(t, privateDB(t, settings), sub, pgtest.LinkOptions{})
}

// until samples until the health is as wanted, and fails if it is in a forbidden state on the way.
func (p *observed) until(what string, wanted func(Health) bool, forbidden ...State) (h Health) {
	p.t.Helper()
	pgtest.Eventually(p.t, what, func() bool {
		r, err := p.sample(p.t.Context())
		if err != nil {
			p.t.Fatal(err)
		}
		if h = p.Add(r); slices.Contains(forbidden, h.State) {
			p.t.Fatalf("before %s: %+v", what, h)
		}
		return wanted(h)
	})
	return h
}

func (p *observed) becomes(state State, forbidden ...State) Health {
	p.t.Helper()
	return p.until("it is "+string(state), func(h Health) bool { return h.State == state }, forbidden...)
}

func TestStates(t *testing.T) {
	t.Parallel()
	p := observe(t, privateLink(t, pgtest.Subscriber(t), map[string]string{"max_slot_wal_keep_size": "16MB"}))
	h := p.becomes(Idle, Halted)
	if r := h.Reading; r.Publisher.Timeline != 1 || r.Publisher.Inserted < r.Publisher.Flushed || r.Publisher.MaxSlotWAL != 16*megabyte || !r.Publisher.Slot.Active || r.Publisher.Slot.SafeWAL <= 0 ||
		!r.Subscriber.OriginHidden || r.Subscriber.RetryInterval.String() != "100ms" || r.Subscriber.Counted != (p.Sub.Server.Major >= 15) || h.OriginAhead {
		t.Errorf("idle: %+v, %+v", h, r.Publisher.Slot)
	}

	writer, id := p.Pub.Connect(t, "postgres"), 1000
	sample := p.sample
	p.sample = func(ctx context.Context) (Reading, error) {
		r, err := sample(ctx)
		id++
		exec(t, writer, fmt.Sprintf("INSERT INTO orders VALUES (%d)", id))
		later, laterErr := sample(ctx)
		r.Publisher.Flushed = later.Publisher.Flushed // as if the write had come between the two sides' readings
		return r, errors.Join(err, laterErr)
	}
	p.becomes(Flowing, Halted)
	p.sample = sample
	p.Settle(t)

	lock := begin(t, p.Sub, "LOCK orders")
	p.Pub.Exec(t, "INSERT INTO orders VALUES (1)")
	p.until("it is slow behind the lock", func(h Health) bool {
		return h.State == Slow && h.Behind > 0 && slices.Equal(h.Reading.Subscriber.Worker.Blockers, []int{int(lock.PgConn().PID())})
	}, Halted)
	exec(t, lock, "ROLLBACK")
	p.becomes(Idle, Halted)

	p.Sub.Exec(t, "INSERT INTO orders VALUES (2)")
	p.Pub.Exec(t, "INSERT INTO orders VALUES (2)")
	h = p.becomes(Halted, CannotConnect)
	if h.MayNotConnect || h.Retained == 0 || !h.RunsOut || (h.Reading.Subscriber.Conflicts["insert_exists"] > 0) != (p.Sub.Server.Major >= 18) {
		t.Errorf("halted: %+v", h)
	}
	var once Assessor
	if h, err := once.Decide(t.Context(), sampler(t, p.Link, "monitor")); err != nil || h.State != Halted && h.State != Slow || h.Reading.Subscriber.Origin == 0 {
		t.Errorf("Decide() = %+v, %v", h, err) // on a loaded machine, one attempt can last long enough to be slow
	}
	p.Sub.Exec(t, "DELETE FROM orders WHERE id = 2")
	p.becomes(Idle)

	p.Sub.Exec(t, "ALTER SUBSCRIPTION "+p.Name+" CONNECTION '"+p.Pub.DSN("nobody")+"'")
	p.until("its worker is gone", func(h Health) bool { return h.Suspect && !h.Reading.Publisher.Slot.Active })
	p.Pub.Exec(t, "INSERT INTO orders VALUES (3)")
	if p.Sub.Server.Major >= 15 || p.Pub.Server.Major >= 17 {
		p.becomes(CannotConnect, Halted)
	} else if h := p.becomes(Halted); !h.MayNotConnect {
		t.Errorf("with no sign of a worker: %+v", h)
	}

	p.Sub.Exec(t, "ALTER SUBSCRIPTION "+p.Name+" DISABLE")
	p.becomes(Disabled)
	p.Pub.Exec(t, strings.Repeat("CREATE TABLE filler (); DROP TABLE filler; SELECT pg_switch_wal();", 4)+"CHECKPOINT")
	p.becomes(SlotLost)
	wantRefusal(t, backlogConfig(t, p.Pub, p.Name), ErrSlotLost)

	p.Pub.Exec(t, "SELECT pg_drop_replication_slot('"+p.Name+"')")
	p.Sub.Exec(t, "ALTER SUBSCRIPTION "+p.Name+" ENABLE")
	p.becomes(SlotMissing)
}

func TestOneRestartIsNoHalt(t *testing.T) {
	t.Parallel()
	for _, retry := range []string{"100ms", "5s"} {
		t.Run(retry, func(t *testing.T) {
			t.Parallel()
			p := observe(t, privateLink(t, pgtest.Start(t, map[string]string{"wal_retrieve_retry_interval": retry}), nil))
			pid := p.becomes(Idle, Halted, CannotConnect).Reading.Subscriber.Worker.PID
			restart := func(server *pgtest.Server) {
				if err := server.Restart(t.Context()); err != nil {
					t.Fatal(err)
				}
				p.sample = sampler(t, p.Link, "app")
			}
			for id, upset := range []func(){
				func() { p.Sub.Exec(t, "ALTER SUBSCRIPTION "+p.Name+" SET (binary = true)") },
				func() { p.Pub.Exec(t, "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots") },
				func() { restart(p.Pub.Server) },
				func() { restart(p.Sub.Server) },
			} {
				upset()
				p.Pub.Exec(t, fmt.Sprintf("INSERT INTO orders VALUES (%d)", id))
				pid = p.until("a new worker has caught up", func(h Health) bool {
					return h.State == Idle && h.Reading.Subscriber.Worker.PID != pid
				}, Halted, CannotConnect).Reading.Subscriber.Worker.PID
			}

			p.Sub.Exec(t, "ALTER TABLE orders DROP note")
			p.Pub.Exec(t, "INSERT INTO orders VALUES (9)")
			p.becomes(Halted, CannotConnect)
		})
	}
}

func TestFailingSyncs(t *testing.T) {
	t.Parallel()
	const tables = "CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE TABLE c (id int); CREATE TABLE \"Bad one\" (id int);"
	pub, sub := privateDB(t, nil), pgtest.Start(t, nil).NewDB(t)
	pub.Exec(t, tables+`INSERT INTO "Bad one" VALUES (1); DROP TABLE orders, marker`)
	sub.Exec(t, tables+`ALTER TABLE "Bad one" ADD CHECK (id > 1)`)
	p := observe(t, pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{With: "copy_data = true"}))
	p.until("only the failing table is left", func(h Health) bool {
		if len(h.FailingSyncs) > 0 && !slices.Equal(h.FailingSyncs, []catalog.Name{public("Bad one")}) {
			t.Fatalf("failing: %v", h.FailingSyncs)
		}
		return len(h.FailingSyncs) == 1 && len(h.Reading.Subscriber.Syncs) == 1 && h.Decided()
	}, Halted)
	sub.Exec(t, `ALTER TABLE "Bad one" DROP CONSTRAINT "Bad one_id_check"`)
	p.until("it is repaired", func(h Health) bool { return len(h.FailingSyncs)+len(h.Reading.Subscriber.Syncs) == 0 }, Halted)

	t.Log("copies that take long, and one that waits its turn")
	more := strings.NewReplacer("TABLE ", "TABLE more_").Replace("CREATE TABLE a (id int); CREATE TABLE b (id int); CREATE TABLE c (id int);")
	pub.Exec(t, more)
	sub.Exec(t, more)
	begin(t, pub, "SELECT pg_current_xact_id()") // the workers' slots wait for it
	sub.Exec(t, "ALTER SUBSCRIPTION "+p.Name+" REFRESH PUBLICATION")
	began := p.clock
	p.until("they have taken long", func(h Health) bool {
		if len(h.FailingSyncs) > 0 {
			t.Fatalf("failing: %v", h.FailingSyncs)
		}
		return p.clock-began > 2*startTime && h.Decided() && len(h.Reading.Subscriber.Syncs) == 3
	}, Halted)
}

func TestOriginAhead(t *testing.T) {
	link := pgtest.NewLink(t, ordersTable)
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	pgtest.Eventually(t, "the origin is moved", func() bool {
		return link.Sub.Try("SELECT pg_replication_origin_advance('pg_' || oid, 'FF/0') FROM pg_subscription WHERE subname = '"+link.Name+"'") == nil
	})
	ahead := func(h Health) bool { return h.OriginAhead }
	(&observed{t: t, sample: sampler(t, link, "monitor")}).until("the origin shows it", ahead)
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" ENABLE")
	observe(t, link).until("the worker shows it", ahead)
}

func TestSampleThroughAPoolerAndPastLocks(t *testing.T) {
	link := pgtest.NewLink(t, ordersTable)
	var conns []*pgx.Conn
	for _, db := range []*pgtest.DB{link.Pub, link.Sub} {
		defer exec(t, begin(t, db, "LOCK orders"), "ROLLBACK")
		conn, err := pgx.Connect(t.Context(), db.Pgbouncer(t, "app"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		conns = append(conns, conn)
	}
	for range 2 {
		if r, err := Sample(t.Context(), conns[0], conns[1], link.Name, link.Name); err != nil || r.Subscriber.Worker.PID == 0 || r.Publisher.Slot == nil {
			t.Errorf("Sample() = %+v, %v", r, err)
		}
	}
	if _, err := Sample(t.Context(), conns[0], conns[1], `it's \ none`, link.Name); !errors.Is(err, ErrNoSubscription) {
		t.Errorf("with no such subscription, the error is %v", err)
	}
	if r, err := Sample(t.Context(), conns[0], conns[1], link.Name, ""); err != nil || r.Publisher.Slot != nil {
		t.Errorf("with no slot, Sample() = %+v, %v", r, err)
	}
	if log, err := os.ReadFile(link.Sub.Server.LogPath()); err != nil || strings.Contains(string(log), "app@"+link.Sub.Name+" ") {
		t.Errorf("sampling left a line in the subscriber's log (%v)", err)
	}
}
