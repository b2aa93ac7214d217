package main

import (
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const (
	toEuros  = "ALTER TABLE orders ALTER total TYPE numeric USING total / 100;"
	compared = `msg="compared rows"`
	doubted  = "may have been rewritten"
)

func filledShop(t *testing.T) (*pgtest.Link, fakeSlack) {
	t.Helper()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1250), (2, 0); INSERT INTO customers VALUES (7, '"+secret+"')")
	link.Settle(t)
	return link, newSlack(t)
}

func TestWatchComparesARewrittenTable(t *testing.T) {
	t.Parallel()
	link, slack := filledShop(t)
	link.Sub.Exec(t, "INSERT INTO customers VALUES (8, 'in a table that is not concerned')")
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	d := u.watch()
	link.Pub.Exec(t, toEuros)
	slack.next("has silently diverged on public.orders.total", "values-differ", "in 1 row")
	u.run(0, "check") // it compares no rows, and so ends nothing

	// Neither a restart nor a lock is taken for a repair.
	d.stop()
	holder := link.Sub.Connect(t, "postgres")
	if _, err := holder.Exec(t.Context(), "BEGIN; LOCK orders"); err != nil {
		t.Fatal(err)
	}
	d = u.watch()
	d.logs("unread=1")
	if _, err := holder.Exec(t.Context(), "ROLLBACK"); err != nil {
		t.Fatal(err)
	}
	d.logs("differing=1")
	slack.nothingElse(link)

	link.Sub.Exec(t, "UPDATE orders SET total = total / 100")
	d.signal(syscall.SIGHUP)
	slack.next("the rows agree again on public.orders.total")
	slack.next(verified, "public.orders.total")
	keepsPrivate(t, u, d, slack, secret)
	d.stop()
}

func TestWatchSeesARewriteFromWhileItWasDown(t *testing.T) {
	t.Parallel()
	link, slack := filledShop(t)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	u.watch().stop()
	link.Pub.Exec(t, "ALTER TABLE orders ADD paid bool DEFAULT true; ALTER TABLE orders ALTER paid DROP DEFAULT")
	d := u.watch()
	slack.next("missing-column")
	d.logs(doubted)
	// The comparison waits for the column, whose old rows stay NULL here.
	link.Sub.Exec(t, "ALTER TABLE orders ADD paid bool")
	contains(t, slack.until("values-differ"), "public.orders.paid", "in 2 rows")
}

func TestMaintenanceAndEqualRewritesAreQuiet(t *testing.T) {
	t.Parallel()
	link, slack := filledShop(t)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	d := u.watch("--schedule", "@every 1s", "--log-level", "debug")
	for _, sql := range []string{"VACUUM FULL orders", "CLUSTER orders USING orders_pkey", "TRUNCATE customers"} {
		link.Pub.Exec(t, sql)
	}
	link.Settle(t)
	d.logsTimes(d.count("scheduled=true")+2, "scheduled=true")
	if entries := u.json(0, "history").Entries; len(entries) != 2 {
		t.Errorf("the history has more than each side's first snapshot: %+v", entries)
	}
	for _, db := range []*pgtest.DB{link.Sub, link.Pub} {
		db.Exec(t, "ALTER TABLE customers ALTER id TYPE bigint")
	}
	d.logs("tables=1 equal=1")
	lacks(t, d.log.String(), "tables=2 equal", "side=publisher tables=2")
	link.Pub.Exec(t, "ALTER TABLE orders ADD last_word text")
	slack.next("public.orders.last_word")
}

func TestWatchComparesAfterConflicts(t *testing.T) {
	t.Parallel()
	link, slack := filledShop(t)
	link.Sub.Exec(t, "DELETE FROM customers")
	flags := words("--rows-schedule off")
	if link.Sub.Server.Major < 18 { // which counts none, so that only the schedule finds it
		flags[1] = "@every 1s"
	}
	d := dbaOf(t, link, "monitor").with(slack.webhook()).watch(flags...)
	link.Pub.Exec(t, "UPDATE customers SET name = 'other'")
	slack.next("rows-differ", "public.customers", "lacks 1 row")
	d.stop()
}

func TestScheduledRowsWithoutSelect(t *testing.T) {
	t.Parallel()
	link, slack := filledShop(t)
	link.Pub.Exec(t, toEuros)
	u := dbaOf(t, link, "app").with(slack.webhook())
	flags := []string{"--rows-schedule", "@every 1s", "--rows-triggered", "off", "--remind", "1s"}
	d := u.watch(flags...)
	slack.next("could not read every table", "may not read", "schemalag doctor")
	link.Pub.Exec(t, toEuros)
	d.logsTimes(2, compared)
	d.stop()
	if n := d.count("rows could not be compared"); n != 1 || d.count(doubted) > 0 {
		t.Errorf("it warned %d times, or a trigger is on", n)
	}

	d = u.watch(flags...)
	d.logs("unread=2")
	for _, db := range []*pgtest.DB{link.Pub, link.Sub} {
		db.Exec(t, "GRANT SELECT ON orders TO app")
	}
	slack.next("values-differ", "public.orders.total")
}
