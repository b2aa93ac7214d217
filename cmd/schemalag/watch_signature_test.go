package main

import (
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestWatchAsksAboutAShiftOnce(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop+"CREATE TABLE payments (id int PRIMARY KEY, amount bigint, status text) WITH (autovacuum_enabled = off);"), newSlack(t)
	link.Pub.Exec(t, "INSERT INTO payments SELECT i, 1000 + 7 * i, 'complete' FROM generate_series(1, 1000) i; ANALYZE payments")
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	flags := []string{"--signatures", "@every 1s", "--remind", "1s", "--log-level", "debug"}
	const read = `msg="read signatures"`
	d := u.watch(flags...)
	d.logs(read)
	d.stop()

	link.Pub.Exec(t, "UPDATE payments SET amount = amount / 100, status = '"+secret+"'; ANALYZE payments")
	d = u.watch(flags...)
	slack.next("Question", "public.payments.amount", "about 1/100", "public.payments.status", "had not been seen", "role postgres", "not proof")
	d.logs("topic=scale-shift")
	contains(t, u.run(0, "history").stdout, "2 questions about meaning", "(changed in meaning) column public.payments.amount")
	contains(t, u.run(0, "history", "--format", "json").stdout, `"questions": true`, `"category": "changed-in-meaning"`)
	lacks(t, u.run(0, "history", "--exclude", "public.payments").stdout, "question")
	lacks(t, u.run(0, "incidents").stdout, "payments")
	keepsPrivate(t, u, d, slack, secret)
	d.stop()

	u.watch(flags...).logs(read)
	slack.nothingElse(link)
}

func TestWatchSaysOnceThatStatisticsAreHidden(t *testing.T) {
	t.Parallel()
	link, slack := pgtest.NewLink(t, shop), newSlack(t)
	d := dbaOf(t, link, "app").with(slack.webhook()).watch("--signatures", "@every 1s", "--log-level", "debug")
	const hidden = "Signatures cannot watch all the data of 2 tables"
	d.logs(hidden)
	link.Pub.Exec(t, "COMMENT ON COLUMN orders.total IS 'In dollars <!channel>'")
	lacks(t, slack.next("has public.orders.total changed its meaning?", "In dollars").Fallback, "<!channel>")
	d.logsTimes(2, "hidden=2")
	if n := d.count(hidden); n != 1 {
		t.Errorf("it was said %d times", n)
	}
}
