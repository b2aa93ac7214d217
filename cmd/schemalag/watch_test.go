package main

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestWatchPostsDriftAndRepair(t *testing.T) {
	t.Parallel()
	link, slack, hook := pgtest.NewLink(t, shop), newSlack(t), newHook(t)
	u := dbaOf(t, link, "app").with(slack.webhook(), hook.variable())
	d := u.watch()
	contains(t, u.run(3, "watch").stderr, "a schemalag watch is running", fmt.Sprint(d.cmd.Process.Pid))

	link.Pub.Exec(t, addNickname)
	slack.next(link.Name+" will halt on the next write to public.orders", link.Pub.Name, "public.orders.nickname", "on the subscriber",
		"ALTER TABLE public.orders ADD COLUMN nickname text;")
	alert := hook.next("alert")
	if alert.Link != link.Name || alert.Items[0].ID != string(u.json(1, "check").Findings[0].ID) || alert.Steps[0].Side != "subscriber" {
		t.Fatalf("got %+v", alert)
	}

	link.Sub.Exec(t, alert.Steps[0].SQL)
	slack.next(unproven, "public.orders.nickname")
	if ending := hook.next("repaired"); ending.Items[0].ID != alert.Items[0].ID || !ending.Since.Equal(alert.Since) {
		t.Errorf("got %+v after %+v", ending, alert)
	}
	slack.nothingElse(link)

	link.Pub.Exec(t, addHostile)
	lacks(t, slack.next("DROP TABLE customers").Fallback, "<!channel>")
	d.stop()
	lacks(t, d.log.String(), "\x1b", "\u202e", "level=ERROR")
}

func TestWatchIsQuietThroughSafeChanges(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	d := dbaOf(t, link, "monitor").with(slack.webhook()).watch()
	d.logs("streaming")
	pub, sub := link.Pub.Connect(t, "postgres"), link.Sub.Connect(t, "postgres")
	for i := range 40 {
		for _, step := range []struct {
			onPublisher bool
			sql         string
		}{
			{false, "ALTER TABLE orders ADD COLUMN c# int"},
			{true, "ALTER TABLE orders ADD COLUMN c# int"},
			{true, "INSERT INTO orders (id, c#) VALUES (#, 1)"},
			{false, "ALTER TABLE orders ALTER COLUMN c# TYPE bigint"},
			{true, "CREATE INDEX ON orders (c#); COMMENT ON COLUMN orders.c# IS 'new'; CREATE TEMP TABLE t# (a int)"},
			{true, "BEGIN; ALTER TABLE orders ADD COLUMN never int; UPDATE orders SET never = 1; ROLLBACK"},
			{true, "UPDATE orders SET c# = 2; ANALYZE orders; SELECT pg_sleep(0.05)"},
		} {
			conn := sub
			if step.onPublisher {
				conn = pub
			}
			if _, err := conn.Exec(t.Context(), strings.ReplaceAll(step.sql, "#", fmt.Sprint(i))); err != nil {
				t.Fatal(err)
			}
		}
	}
	link.Settle(t)
	// Observations are judged in order too, so this one comes after all the others.
	link.Pub.Exec(t, "BEGIN; CREATE TABLE last_word (id int); INSERT INTO last_word VALUES (1); DROP TABLE last_word; COMMIT")
	slack.next("is halted on public.last_word")
}

func TestWatchDigestsWhatWasThere(t *testing.T) {
	t.Parallel()
	const schema = shop + `SELECT format('CREATE TABLE log%s (line text)', i) FROM generate_series(1, 114) i \gexec`
	link, slack := pgtest.NewLink(t, schema), newSlack(t)
	u := dbaOf(t, link, "app").with(slack.webhook())
	d := u.watch("--remind", "1s")
	slack.next("Digest", "114 findings")
	d.logs("msg=sent")
	d.stop()
	u.watch("--remind", "1s")
	slack.nothingElse(link)
	lacks(t, slack.next("Reminder", "last_word").Text, "log1")
}

func TestWatchWaitsOutADeploy(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	d := dbaOf(t, link, "monitor").with(slack.webhook()).watch("--grace", "1h")
	d.logs("streaming")
	link.Pub.Exec(t, addNickname)
	d.logs("verdict=halts")
	link.Sub.Exec(t, addNickname)
	d.logsTimes(2, "verdict=compatible")
	link.Pub.Exec(t, "ALTER TABLE customers ADD COLUMN email text; INSERT INTO customers VALUES (1)")
	slack.next("is halted on public.customers.email")
}

func TestWatchAlertsAfterGraceAndReminds(t *testing.T) {
	t.Parallel()
	link, hook := pgtest.NewLink(t, shop), newHook(t)
	d := dbaOf(t, link, "app").with(hook.variable()).watch(words("--grace 2s --remind 2s --format json")...)
	link.Pub.Exec(t, addNickname)
	alert, reminder := hook.next("alert"), hook.next("reminder")
	if alert.LagSeconds < 2 || reminder.Now.Sub(alert.Now) < 2*time.Second || !reminder.Since.Equal(alert.Since) {
		t.Errorf("got %+v and then %+v", alert, reminder)
	}
	for line := range strings.Lines(d.log.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
}

func TestWatchFollowsTheSchedule(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	d := dbaOf(t, link, "app").with(slack.webhook()).watch(append(words("--probe-interval 1h --stream off --log-level debug --schedule"), "@every 1s")...)
	d.logsTimes(2, "scheduled=true")
	slack.nothingElse(link)
}

func TestWatchIsNotHeldUpByAnotherPair(t *testing.T) {
	t.Parallel()
	// The kernel accepts its connections, and nobody answers.
	hole, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer hole.Close()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	u := newDBA(t).with(slack.webhook(), "SCHEMALAG_CONFIG=c.yaml")
	silent := "postgres://app@" + hole.Addr().String() + "/shop?connect_timeout="
	u.write("c.yaml", "links:\n"+entry("endless", silent+"3600", link.Sub.DSN("app"))+entry("silent", silent+"1", link.Sub.DSN("app"))+
		entry("shop", link.Pub.DSN("app"), link.Sub.DSN("app")))
	d := u.start()
	d.logs("checked pair=shop")
	link.Pub.Exec(t, addNickname)
	contains(t, slack.next().Text+slack.next().Text+slack.next().Text, "public.orders.nickname",
		"silent could not be checked: the publisher could not be read", "endless could not be checked", "OPEN", "no answer in time")
	d.stop()
}

func TestWatchReloads(t *testing.T) {
	t.Parallel()
	first, second := pgtest.NewLink(t, shop), pgtest.NewLink(t, shop)
	old, recent := newSlack(t), newSlack(t)
	u := newDBA(t).with("SCHEMALAG_CONFIG=c.yaml")
	one, two := entry("one", first.Pub.DSN("monitor"), first.Sub.DSN("app")), entry("two", second.Pub.DSN("monitor"), second.Sub.DSN("app"))
	config := func(slack fakeSlack, links string) string {
		return "notify: {slack: {webhook: '" + slack.WebhookURL() + "'}}\nlinks:\n" + links
	}
	u.write("c.yaml", config(old, one))
	d := u.watch()
	d.logs("streaming")

	u.write("c.yaml", config(recent, two)+"shedule: often\n")
	d.signal(syscall.SIGHUP)
	d.logs("the old one stays")
	contains(t, d.log.String(), "c.yaml:4")
	first.Pub.Exec(t, addNickname)
	old.next(first.Name + " will halt")

	u.write("c.yaml", config(recent, one+two))
	d.signal(syscall.SIGHUP)
	d.logs("checked pair=two")
	first.Sub.Exec(t, addNickname)
	recent.next(unproven, first.Name)
	if n := d.count(`saves that)" pair=one`); n != 1 {
		t.Errorf("the stream of an unchanged pair started %d times", n)
	}

	u.write("c.yaml", config(recent, two))
	d.signal(syscall.SIGHUP)
	awaitGone(t, first.Pub)
	first.Pub.Exec(t, "ALTER TABLE orders ADD COLUMN unwatched text")
	recent.nothingElse(second)
	if n := len(old.Posts()); n != 1 {
		t.Errorf("the old webhook got %d posts", n)
	}
}
