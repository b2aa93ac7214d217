package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/backlog"
	"github.com/schemalag/schemalag/internal/pgtest"
)

type listing struct {
	backlog.Listing
	Complete bool
}

func (u *dba) backlog(code int, flags ...string) listing {
	u.t.Helper()
	var doc struct{ Links []listing }
	r := u.run(code, append(words("backlog --format json"), flags...)...)
	if err := json.Unmarshal([]byte(r.stdout), &doc); err != nil || len(doc.Links) != 1 {
		u.t.Fatalf("%v: %s", err, r)
	}
	return doc.Links[0]
}

// verdicts has each transaction's verdict, and the rule and count of its reasons.
func (l listing) verdicts() string {
	var all []string
	for _, e := range l.Transactions {
		parts := []string{string(e.Verdict)}
		for _, r := range e.Reasons {
			parts = append(parts, fmt.Sprintf("%s×%d", r.Rule, r.Changes))
		}
		all = append(all, strings.Join(parts, " "))
	}
	return strings.Join(all, ", ")
}

func TestBacklogListsWhatWaits(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Sub.Exec(t, ownCustomer+"ALTER TABLE orders ADD CHECK (total < 100)")
	xid := halt(t, link, "INSERT INTO customers VALUES (6, 'bystander');"+newCustomer)
	link.Pub.Exec(t, `INSERT INTO orders VALUES (1, 1); INSERT INTO orders VALUES (2, 200), (3, 3), (4, 400);
		BEGIN;`+addNickname+`DELETE FROM orders WHERE id = 1; ALTER TABLE orders DROP nickname; COMMIT`)
	u := dbaOf(t, link, "monitor")

	l := u.backlog(2)
	if got, want := l.verdicts(), "refused row-conflict×1, clear, refused stricter-check×2, refused missing-column×1"; got != want || !l.Complete || l.Totals.Changes != 7 {
		t.Fatalf("got %s and %+v, want %s", got, l.Totals, want)
	}
	for _, format := range words("text markdown nagios json") {
		out := u.run(2, "backlog", "--format", format).stdout
		contains(t, out, fmt.Sprintf("stops at transaction %s, LSN %s: row-conflict on public.customers", xid, l.Stop.LSN), "customers_pkey", "orders_total_check1")
		lacks(t, out, secret, "SKIP")
		shown := u.run(2, "backlog", "--show-values", "--format", format).stdout
		contains(t, shown, secret, "400")
		lacks(t, shown, "bystander")
	}
	contains(t, u.run(2, "backlog").stdout, "State: halted. Retained WAL:", "public.customers: 2 inserts", "public.orders: 4 inserts, 1 delete")

	contains(t, dbaOf(t, link, "app").run(2, "backlog").stdout, "is halted (unexplained-halt)", "Retained WAL", "ALTER ROLE app REPLICATION;")
	contains(t, u.on(u.nowhere(), link.Sub.DSN("app")).run(3, "backlog").stdout, "the publisher could not be read")
	awaitGone(t, link.Pub)
}

func TestBacklogFoldsAndAdmitsItsLimits(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	if _, err := link.Sub.Connect(t, "postgres").Exec(t.Context(), "BEGIN; LOCK orders IN EXCLUSIVE MODE"); err != nil {
		t.Fatal(err)
	}
	link.Pub.Exec(t, "DO 'BEGIN FOR i IN 1..1200 LOOP INSERT INTO orders VALUES (i, 1); COMMIT; END LOOP; END'")
	u := dbaOf(t, link, "monitor")
	contains(t, u.run(3, words("backlog --max-bytes 1kB")...).stdout, "read only in part", "NOT READ TO THE END: --max-bytes")
	contains(t, u.run(3, words("backlog --max-time 1ms")...).stdout, "read only in part", "NOT READ TO THE END: --max-time")
	contains(t, u.run(3, words("backlog --max-bytes 1kB --rescue r.jsonl")...).stderr, "nothing was saved", "Raise --max-time")

	link.Sub.Exec(t, ownCustomer)
	xid := link.Pub.Value(t, newCustomer)
	out := u.run(2, words("backlog --max-time 10m")...).stdout
	contains(t, out, "stops at transaction "+xid, "1,181 more transactions", "1,201 transactions with 1,201 changes; 1 cannot be applied", "public.orders: 1,200 inserts")
	if lines := strings.Count(out, "\n"); lines > 40 {
		t.Errorf("%d lines:\n%s", lines, out)
	}
}

// A worker that runs applies the very rows whose keys are being looked up.
func TestBacklogOfARunningWorkerHasNoConflict(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Sub.Exec(t, `CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.002); RETURN NULL; END';
		CREATE TRIGGER nap AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION nap(); ALTER TABLE orders ENABLE REPLICA TRIGGER nap`)
	u := dbaOf(t, link, "monitor")
	u.run(0, "--version")
	link.Pub.Exec(t, "DO 'BEGIN FOR i IN 1..800 LOOP INSERT INTO orders VALUES (i, 1); COMMIT; END LOOP; END'")
	r := u.try("backlog")
	if lacks(t, r.stdout, "row-conflict", "stops at"); r.code == 2 {
		t.Error(r)
	}
}
