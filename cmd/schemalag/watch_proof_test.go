package main

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

const nicknamedOrder = "INSERT INTO orders VALUES (1, 1, '" + secret + "') RETURNING xmin"

func (u *dba) openState() *sql.DB {
	u.t.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(u.stateDir(), "state.db")+"?_pragma=busy_timeout(60000)")
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { _ = db.Close() })
	return db
}

// awaitSample lets the daemon keep the failed transaction, as any person's pace would.
func (u *dba) awaitSample() {
	u.t.Helper()
	db := u.openState()
	pgtest.Eventually(u.t, "a sample of the failed transaction", func() (kept bool) {
		if err := db.QueryRowContext(u.t.Context(), `SELECT EXISTS (SELECT 1 FROM exhibits WHERE CAST(content AS TEXT) LIKE '%"failed"%')`).Scan(&kept); err != nil {
			u.t.Fatal(err)
		}
		return kept
	})
}

func TestWatchProvesARepair(t *testing.T) {
	t.Parallel()
	subscriber := pgtest.Start(t, map[string]string{"track_commit_timestamp": "on"})
	link, slack := linkOf(t, pgtest.Publisher(t), subscriber), newSlack(t)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	d := u.watch()
	d.logs("streaming")
	link.Pub.Exec(t, addNickname)
	slack.next("will halt")
	xid := link.Pub.Value(t, nicknamedOrder)
	slack.next("is halted on public.orders.nickname", xid+", at LSN")
	u.awaitSample()

	d.signal(syscall.SIGHUP)
	d.logs("reloaded")
	link.Sub.Exec(t, addNickname)
	slack.next(unproven, "public.orders.nickname")
	slack.next(verified, "public.orders.nickname", "proven by commit origin", xid)
	slack.nothingElse(link)
	d.stop()
	lacks(t, d.log.String()+fmt.Sprint(slack.Posts()), secret, "level=ERROR")
	awaitGone(t, link.Pub)
}

func TestWatchWaitsForAWriteToProveARepair(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	d := u.watch()
	link.Pub.Exec(t, addNickname)
	slack.next("will halt")
	link.Sub.Exec(t, addNickname)
	slack.next(unproven)
	d.logs("grade=not-exercised")
	d.stop()
	lacks(t, fmt.Sprint(slack.Posts()), verified)

	u.watch()
	link.Pub.Value(t, nicknamedOrder)
	slack.next(verified, "public.orders.nickname")
}

func TestWatchSaysWhatASkipLost(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	link.Sub.Exec(t, "ALTER TABLE customers ALTER name TYPE varchar(3)")
	xid := halt(t, link, newCustomer)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	d := u.watch()
	slack.next("is halted on public.customers.name")
	u.awaitSample()

	skip := fmt.Sprintf("ALTER SUBSCRIPTION %s SKIP (lsn = '%s')", link.Name, u.json(2, "check").Findings[0].Transaction.LSN)
	if link.Sub.Server.Major < 15 { // which has no SKIP
		skip = fmt.Sprintf("SELECT pg_replication_origin_advance('pg_' || oid, '%s') FROM pg_subscription WHERE subname = '%s'",
			link.Pub.Value(t, "SELECT pg_current_wal_insert_lsn()"), link.Name)
	}
	pgtest.Eventually(t, "the skip to be taken", func() bool { return link.Sub.Try(skip) == nil })
	link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1)")
	link.Settle(t)
	contains(t, slack.until("lost changes to public.customers.name"), xid, "repair --rows")
	d.stop()
	lacks(t, d.log.String()+fmt.Sprint(slack.Posts()), secret, verified)
}
