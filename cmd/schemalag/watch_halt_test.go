package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
)

// keepsPrivate fails the test if a text is in anything that the daemon has written.
func keepsPrivate(t *testing.T, u *dba, d *daemon, slack fakeSlack, texts ...string) {
	t.Helper()
	written := d.log.String() + u.try(words("check --format json")...).stdout + fmt.Sprintf("%+v", slack.Posts())
	if err := filepath.WalkDir(u.stateDir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		written += string(data)
		return err
	}); err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		if at := strings.Index(written, text); at >= 0 {
			t.Errorf("a row value shows: %q", written[max(at-200, 0):min(at+200, len(written))])
		}
	}
}

func TestValueReproducesAPrediction(t *testing.T) {
	t.Parallel()
	const number = "123456.789123"
	for name, c := range map[string]struct{ subscriber, harmless, harmful, finding, says string }{
		"narrower type": {
			"ALTER TABLE customers ALTER name TYPE varchar(3)", "customers VALUES (1, 'abc')", "customers VALUES (2, '" + secret + "')",
			"narrower-type public.customers.name", "is halted",
		},
		"type that quotes the value": {
			"ALTER TABLE customers ALTER name TYPE int USING 0", "customers VALUES (1, '12')", "customers VALUES (2, '" + secret + "')",
			"narrower-type public.customers.name", "is halted",
		},
		"not null": {
			"ALTER TABLE orders ALTER total SET NOT NULL", "orders VALUES (1, " + number + ")", "orders VALUES (2, NULL)",
			"stricter-not-null public.orders.total", "is halted",
		},
		"check": {
			"ALTER TABLE orders ADD CHECK (total < 100)", "orders VALUES (1, 99)", "orders VALUES (2, " + number + ")",
			"stricter-check public.orders.total", "is halted",
		},
		"lossy type": {
			"ALTER TABLE orders ALTER total TYPE numeric(20,2)", "orders VALUES (1, 1.5)", "orders VALUES (2, " + number + ")",
			"lossy-type public.orders.total", "has silently diverged",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			link, slack := pgtest.NewLink(t, shop+"ALTER TABLE orders ALTER total TYPE numeric(14,6)"), newSlack(t)
			link.Sub.Exec(t, c.subscriber)
			u := dbaOf(t, link, "monitor").with(slack.webhook())
			d := u.watch()
			d.logs("costs the publisher")
			slack.next("from before it was watched")
			link.Pub.Exec(t, "INSERT INTO "+c.harmless+"; BEGIN; INSERT INTO "+c.harmful+"; ROLLBACK")
			xid := link.Pub.Value(t, "INSERT INTO "+c.harmful+" RETURNING xmin")
			post := slack.next(link.Name+" "+c.says+" on "+words(c.finding)[1], words(c.finding)[0])
			f := u.json(2, "check").Findings[0]
			contains(t, post.Text, fmt.Sprintf("%s, at LSN %s", xid, f.Transaction.LSN), string(f.Rule))
			slack.nothingElse(link)
			keepsPrivate(t, u, d, slack, secret, number, "123456.79")
		})
	}
}

func TestWatchNamesAConflict(t *testing.T) {
	t.Parallel()
	for _, retry := range words("100ms 5s") {
		t.Run(retry, func(t *testing.T) {
			t.Parallel()
			publisher := pgtest.Start(t, map[string]string{"max_slot_wal_keep_size": "1GB"})
			link, slack := linkOf(t, publisher, pgtest.Start(t, map[string]string{"wal_retrieve_retry_interval": retry})), newSlack(t)
			link.Sub.Exec(t, ownCustomer)
			u := dbaOf(t, link, "monitor").with(slack.webhook())
			d := u.watch()
			keepWriting(t, link.Pub)
			pgtest.Eventually(t, "a second of writes", func() bool { return link.Sub.Value(t, "SELECT count(*) > 200 FROM orders") == "t" })
			xid := link.Pub.Value(t, newCustomer)
			slack.next("is halted on public.customers", "row-conflict", xid+", at LSN", "Retained WAL", "growing by", "left until max_slot_wal_keep_size (1.0 GiB)")

			d.stop()
			d = u.watch()
			link.Sub.Exec(t, "DELETE FROM customers")
			lacks(t, slack.next(unproven, "row-conflict").Text, "catalogs agree")
			link.Settle(t)
			slack.nothingElse(link)
			keepsPrivate(t, u, d, slack, secret)
			d.stop()
			awaitGone(t, link.Pub)
		})
	}
}

func TestRepairEndsAHaltOnceBeforeTheRetry(t *testing.T) {
	t.Parallel()
	link, slack := linkOf(t, pgtest.Publisher(t), pgtest.Start(t, map[string]string{"wal_retrieve_retry_interval": "5s"})), newSlack(t)
	link.Sub.Exec(t, "ALTER TABLE customers ALTER name TYPE varchar(3)")
	halt(t, link, newCustomer)
	d := dbaOf(t, link, "monitor").with(slack.webhook()).watch("--log-level", "debug")
	slack.next("is halted on public.customers.name")
	d.logs("state=halted")
	link.Sub.Exec(t, "ALTER TABLE customers ALTER name TYPE text")
	slack.next(unproven)
	link.Settle(t)
	slack.nothingElse(link)
}

func TestWatchFindsTheCauseBehindTheFirst(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	link.Sub.Exec(t, ownCustomer+"INSERT INTO orders VALUES (1, 1)")
	dbaOf(t, link, "monitor").with(slack.webhook()).watch()
	link.Pub.Exec(t, newCustomer)
	second := link.Pub.Value(t, "INSERT INTO orders VALUES (1, 2) RETURNING xmin")
	slack.next("is halted on public.customers")
	link.Sub.Exec(t, "DELETE FROM customers")
	both := slack.next().Text + slack.next().Text
	contains(t, both, unproven, "is halted on public.orders", second+", at LSN")
	lacks(t, both, "unexplained")
	link.Sub.Exec(t, "DELETE FROM orders")
	slack.next(unproven, "public.orders")
	slack.nothingElse(link)
}

func TestUnexplainedHaltOutlastsARestart(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	link.Sub.Exec(t, ownCustomer)
	u := dbaOf(t, link, "app").with(slack.webhook())
	d := u.watch()
	link.Pub.Exec(t, newCustomer)
	slack.next("unexplained-halt", "ALTER ROLE app REPLICATION;")
	d.stop()
	u.watch().logs("verdict=halts")
	link.Sub.Exec(t, "DELETE FROM customers")
	slack.next(unproven, "unexplained-halt")
	slack.nothingElse(link)
}

var slotCopy = regexp.MustCompile(`statement: .*pg_copy_logical_replication_slot`)

func TestStuckSubscriptionIsSeldomScanned(t *testing.T) {
	t.Parallel()
	publisher := pgtest.Start(t, map[string]string{"log_statement": "all"})
	link, slack := linkFrom(t, publisher), newSlack(t)
	link.Sub.Exec(t, ownCustomer)
	halt(t, link, newCustomer)
	count := func(pattern *regexp.Regexp) int {
		log, err := os.ReadFile(publisher.LogPath())
		if err != nil {
			t.Fatal(err)
		}
		return len(pattern.FindAll(log, -1))
	}
	began := time.Now()
	d := dbaOf(t, link, "monitor").with(slack.webhook()).watch("--stream", "off", "--log-level", "debug")
	slack.next("row-conflict")
	// Neither DDL elsewhere, on either side, nor the readings since are a reason to look again.
	for i := range 5 {
		table := fmt.Sprintf("CREATE SCHEMA s%d", i)
		for _, db := range []*pgtest.DB{link.Pub, link.Sub} {
			before := d.count("took snapshots")
			db.Exec(t, table)
			d.logsTimes(before+1, "took snapshots")
		}
	}
	d.stop()
	const firstRescan = 15 * time.Second
	// One scan finds the cause, and one keeps the failed transaction for the oracle.
	if scans, lived := count(slotCopy), time.Since(began); scans < 1 || scans > 2+int(lived/firstRescan) {
		t.Errorf("the backlog was read %d times in %s", scans, lived)
	}
	awaitGone(t, link.Pub)
}
