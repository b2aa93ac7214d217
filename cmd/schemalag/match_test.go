package main

import (
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestAnotherPublisherWithTheSameSlotName(t *testing.T) {
	t.Parallel()
	production := pgtest.NewLink(t, shop)
	staging := pgtest.Start(t, nil).NewDB(t)
	staging.Exec(t, shop+"CREATE PUBLICATION pub FOR ALL TABLES; SELECT pg_create_logical_replication_slot('"+production.Name+"', 'pgoutput')")
	u := newDBA(t).on(staging.DSN("app"), production.Sub.DSN("app"))
	doc := u.finds(3, words("check"), "unmatched-subscription "+production.Name)
	contains(t, doc.Headline, "may be reading from another publisher")
}

func TestWatchTellsALaterNotifierWhatStands(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop+"CREATE TABLE keyless (n int);"), newSlack(t)
	link.Pub.Exec(t, addNickname)
	u := dbaOf(t, link, "app")
	d := u.watch()
	d.logs("msg=digest")
	d.stop()

	d = u.with(slack.webhook()).watch()
	slack.next("public.orders.nickname")
	slack.next("Digest", "public.keyless")
	d.stop()

	u.with(slack.webhook()).watch()
	slack.nothingElse(link)
}

func TestWatchSaysThatASubscriptionIsGone(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	link.Pub.Exec(t, "CREATE PUBLICATION nothing")
	second := pgtest.Subscribe(t, link.Pub, link.Sub, pgtest.LinkOptions{Publications: "nothing"})
	second.Settle(t)
	dbaOf(t, link, "app").with(slack.webhook()).watch()
	link.Sub.Exec(t, "DROP SUBSCRIPTION "+second.Name)
	slack.next(second.Name + " was dropped")
	slack.nothingElse(link)
}

func TestASavedMomentNeverLooksLive(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	u := dbaOf(t, link, "app")
	u.run(0, words("snapshot --label before")...)
	link.Pub.Exec(t, addNickname)
	contains(t, u.offline().run(3, "diff", "before").stderr, "no database was given")
	contains(t, u.offline().json(0, "diff", "before", "before").Headline, "is compatible, as saved on ")
	lacks(t, u.json(1, "diff", "before").Headline, "as saved")
}

func TestRepairInAChainBeginsWithTheLastReader(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Sub.Exec(t, "CREATE PUBLICATION onward FOR TABLE orders")
	link.Pub.Exec(t, addNickname)
	contains(t, dbaOf(t, link, "app").run(1, "check").stdout, "in onward. Add the column on its own subscribers first")
}
