package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const (
	// secret is a row value, which must show nowhere.
	secret      = "zq-private"
	ownCustomer = "INSERT INTO customers VALUES (7, 'own');"
	newCustomer = "INSERT INTO customers VALUES (7, '" + secret + "') RETURNING xmin"
	conflict    = "row-conflict public.customers"
)

// linkOf is [pgtest.NewLink] for any two servers.
func linkOf(t *testing.T, publisher, subscriber *pgtest.Server) *pgtest.Link {
	t.Helper()
	pub, sub := publisher.NewDB(t), subscriber.NewDB(t)
	pub.Exec(t, shop+"CREATE PUBLICATION pub FOR ALL TABLES")
	sub.Exec(t, shop)
	link := pgtest.Subscribe(t, pub, sub, pgtest.LinkOptions{})
	link.Settle(t)
	return link
}

func workerOf(link *pgtest.Link) string {
	return "FROM pg_stat_subscription WHERE relid IS NULL AND pid IS NOT NULL AND subname = '" + link.Name + "'"
}

// halt writes on the publisher, waits for the worker to die of it, and returns the write's result.
func halt(t *testing.T, link *pgtest.Link, write string) string {
	t.Helper()
	worker := link.Sub.Value(t, "SELECT pid "+workerOf(link))
	result := link.Pub.Value(t, write)
	pgtest.Eventually(t, "the worker to die", func() bool { return link.Sub.Value(t, "SELECT pid "+workerOf(link)) != worker })
	return result
}

// stop disables a subscription, and waits until its slot is free.
func stop(t *testing.T, link *pgtest.Link) {
	t.Helper()
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" DISABLE")
	pgtest.Eventually(t, "the slot to be free", func() bool {
		return link.Sub.Value(t, "SELECT pid "+workerOf(link)) == "" &&
			link.Pub.Value(t, "SELECT active FROM pg_replication_slots WHERE slot_name = '"+link.Name+"'") == "f"
	})
}

// dropSlot takes the slot from under an enabled subscription, and runs more at once. It
// polls by itself: pg_terminate_backend waits in steps as long as the worker takes to come back.
func dropSlot(t *testing.T, link *pgtest.Link, more string) {
	t.Helper()
	link.Pub.Exec(t, fmt.Sprintf(`DO $$ BEGIN
		FOR attempt IN 1..10000 LOOP
			PERFORM pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '%[1]s';
			BEGIN
				PERFORM pg_drop_replication_slot('%[1]s');
				RETURN;
			EXCEPTION WHEN object_in_use THEN
				PERFORM pg_sleep(0.005);
			END;
		END LOOP;
		RAISE 'the slot stays in use';
	END $$; %[2]s`, link.Name, more))
}

// keepWriting commits one small transaction after another, until the test ends.
func keepWriting(t *testing.T, db *pgtest.DB) {
	conn := db.Connect(t, "postgres")
	var writer sync.WaitGroup
	writer.Go(func() {
		for id := 1000; t.Context().Err() == nil; id++ {
			if _, err := conn.Exec(context.Background(), "INSERT INTO orders SELECT $1, 1 FROM pg_sleep(0.005)", id); err != nil {
				t.Error(err)
				return
			}
		}
	})
	t.Cleanup(writer.Wait)
}

func (u *dba) hasState(code int, states ...string) {
	u.t.Helper()
	var doc struct {
		Links []struct{ Health struct{ State string } }
	}
	r := u.run(code, words("check --format json")...)
	if err := json.Unmarshal([]byte(r.stdout), &doc); err != nil || !slices.Contains(states, doc.Links[0].Health.State) {
		u.t.Fatalf("want a state of %q, got %v and %s", states, err, r)
	}
}

var checkWords = words("check")

// situations are what check must tell apart, however often the worker retries.
var situations = map[string]func(*testing.T, *pgtest.Link, *dba){
	"running": func(t *testing.T, link *pgtest.Link, u *dba) {
		u.hasState(0, "idle", "flowing") // others write to the server too
		keepWriting(t, link.Pub)
		u.hasState(0, "idle", "flowing", "slow")
		u.run(0, "backlog")
	},
	"slow": func(t *testing.T, link *pgtest.Link, u *dba) {
		// Unlike ACCESS EXCLUSIVE, this takes no transaction ID, for which new slots would wait.
		if _, err := link.Sub.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK orders IN EXCLUSIVE MODE"); err != nil {
			t.Fatal(err)
		}
		link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1)")
		pgtest.Eventually(t, "the worker to wait", func() bool { return link.Sub.Value(t, "SELECT pg_blocking_pids(pid) <> '{}' "+workerOf(link)) == "t" })
		u.hasState(0, "slow")
		contains(t, dbaOf(t, link, "app").run(0, "check").stdout, "is compatible", "is slow")
		contains(t, u.run(0, "backlog").stdout, "1 transaction waits, and none is known to fail", "State: slow")
	},
	"disabled": func(t *testing.T, link *pgtest.Link, u *dba) {
		stop(t, link)
		u.finds(2, checkWords, "subscription-disabled "+link.Name)
		u.hasState(2, "disabled")
		contains(t, u.run(2, "backlog").stdout, "(subscription-disabled); nothing waits")
	},
	"cannot connect": func(t *testing.T, link *pgtest.Link, u *dba) {
		link.Sub.Exec(t, fmt.Sprintf("ALTER SUBSCRIPTION %s CONNECTION '%s'", link.Name, link.Pub.DSN("nobody")))
		pgtest.Eventually(t, "the worker to go", func() bool { return link.Sub.Value(t, "SELECT received_lsn "+workerOf(link)) == "" })
		u.finds(2, checkWords, "not-connecting "+link.Name)
	},
	"missing slot": func(t *testing.T, link *pgtest.Link, u *dba) {
		dropSlot(t, link, "")
		pgtest.Eventually(t, "the worker to go", func() bool { return link.Sub.Value(t, "SELECT pid "+workerOf(link)) == "" })
		u.finds(1, checkWords, "missing-slot "+link.Name)
		contains(t, u.run(1, "backlog").stdout, "missing-slot", "could not be read")
		contains(t, u.run(3, words("backlog --rescue r.jsonl")...).stderr, "no slot")
	},
	"failing sync": func(t *testing.T, link *pgtest.Link, u *dba) {
		const table = "CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1);"
		link.Pub.Exec(t, table)
		link.Sub.Exec(t, table+"ALTER SUBSCRIPTION "+link.Name+" REFRESH PUBLICATION")
		// An attempt that is slow to fail, as while its slot waits for other tests' writes, looks like a copy.
		pgtest.Eventually(t, "the failing sync", func() bool {
			out := u.try("check").stdout
			return strings.Contains(out, "public.late  sync-failing") && strings.Contains(out, "holds rows already")
		})
	},
	"halted, with LOGIN only": func(t *testing.T, link *pgtest.Link, _ *dba) {
		link.Pub.Exec(t, addNickname)
		halt(t, link, "INSERT INTO orders VALUES (1, 1)")
		f := dbaOf(t, link, "app").finds(2, checkWords, "unexplained-halt "+link.Name, missingNickname).Findings[0]
		contains(t, f.Message+f.Probe, "The likely cause is missing-column on public.orders.nickname", "ALTER ROLE app REPLICATION;")
	},
	"halted, with no origin right": func(t *testing.T, link *pgtest.Link, u *dba) {
		link.Sub.Exec(t, ownCustomer)
		halt(t, link, newCustomer)
		f := u.on(link.Pub.DSN("monitor"), link.Sub.DSN("app")).finds(2, checkWords, "unexplained-halt public.customers").Findings[0]
		contains(t, f.Probe, "GRANT EXECUTE ON FUNCTION pg_catalog.pg_show_replication_origin_status() TO app;")
	},
	"halted, with no SELECT": func(t *testing.T, link *pgtest.Link, u *dba) {
		link.Sub.Exec(t, ownCustomer+"GRANT EXECUTE ON FUNCTION pg_show_replication_origin_status() TO app")
		xid := halt(t, link, newCustomer)
		u = u.on(link.Pub.DSN("monitor"), link.Sub.DSN("app"))
		f := u.finds(2, checkWords, "unexplained-halt public.customers").Findings[0]
		contains(t, fmt.Sprint(f.Probe, f.Transaction.XID), "GRANT SELECT ON public.customers TO app;", xid)
		link.Sub.Exec(t, "GRANT SELECT ON public.customers TO app")
		u.finds(2, checkWords, conflict)
		u.hasState(2, "halted")
		lacks(t, u.run(2, "check").stdout, secret)
	},
	"halted on an excluded table": func(t *testing.T, link *pgtest.Link, u *dba) {
		link.Sub.Exec(t, "ALTER TABLE customers ALTER name TYPE varchar(3)")
		halt(t, link, newCustomer)
		u.finds(2, words("check --exclude customers"), "narrower-type public.customers.name")
	},
	"restarting worker": func(t *testing.T, link *pgtest.Link, u *dba) {
		for _, role := range words("monitor app") {
			link.Sub.Exec(t, "SELECT pg_terminate_backend(pid, 5000) "+workerOf(link))
			link.Pub.Exec(t, "INSERT INTO orders SELECT count(*), 1 FROM orders")
			dbaOf(t, link, role).finds(0, checkWords)
		}
		u.finds(0, checkWords)
	},
}

func TestCheckTellsHowASubscriptionIs(t *testing.T) {
	t.Parallel()
	for retry, subscriber := range map[string]*pgtest.Server{
		"quick retry": pgtest.Subscriber(t), "default retry": pgtest.Start(t, map[string]string{"wal_retrieve_retry_interval": "5s"}),
	} {
		for name, situation := range situations {
			t.Run(retry+"/"+name, func(t *testing.T) {
				t.Parallel()
				link := linkOf(t, pgtest.Publisher(t), subscriber)
				situation(t, link, dbaOf(t, link, "monitor"))
			})
		}
	}
}

func TestCheckSeesALostSlot(t *testing.T) {
	t.Parallel()
	link := linkFrom(t, pgtest.Start(t, map[string]string{"max_slot_wal_keep_size": "1MB"}))
	u := dbaOf(t, link, "monitor")
	u.hasState(0, "idle")
	contains(t, u.run(0, "backlog").stdout, "nothing waits")
	stop(t, link)
	pgtest.Eventually(t, "the slot to be lost", func() bool {
		link.Pub.Exec(t, "UPDATE orders SET total = 1; SELECT pg_logical_emit_message(true, '', ''); SELECT pg_switch_wal(); CHECKPOINT")
		return link.Pub.Value(t, "SELECT wal_status FROM pg_replication_slots") == "lost"
	})
	link.Sub.Exec(t, "ALTER SUBSCRIPTION "+link.Name+" ENABLE")
	u.finds(2, checkWords, "missing-slot "+link.Name)
	u.hasState(2, "slot-lost")
	contains(t, u.run(2, "backlog").stdout, "is halted (missing-slot)", "the slot is lost")
}

func TestCheckGivesTheHeadroom(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, "ALTER TABLE orders ALTER id TYPE bigint; INSERT INTO orders VALUES (2000000123, 1)")
	out := dbaOf(t, link, "monitor").run(1, "check").stdout
	contains(t, out, "at 93% of the subscriber's integer")
	lacks(t, out, "2000000123")
	lacks(t, dbaOf(t, link, "app").run(1, "check").stdout, "%")
}
