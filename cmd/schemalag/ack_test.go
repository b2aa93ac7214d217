package main

import (
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestAck(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, addNickname+"ALTER TABLE customers ADD COLUMN email text")
	u := dbaOf(t, link, "app")
	email := string(u.json(1, "check").Findings[0].ID)

	u.run(0, "ack", email, "--reason", "unused so far", "--expires", "never")
	contains(t, u.run(1, "check").stdout, "next write to public.orders", "1 acknowledged finding")
	contains(t, u.run(3, words("ack public.orders.nick --reason x")...).stderr, "no finding has")
	u.run(0, words("ack Public.Orders.nickname --reason deploy --expires 2999-01-31")...)
	contains(t, u.run(0, "check", "--all").stdout, "unused so far", "deploy")
	if acks := u.offline().json(0, "ack").Acks; len(acks) != 2 || acks[0].Until+acks[1].Until != "2999-01-31T00:00:00Z" {
		t.Errorf("got %+v", acks)
	}
	u.run(0, "ack", "--remove", email)
	contains(t, u.run(1, "check").stdout, "next write to public.customers")
	u.run(0, words("ack --remove --all")...)

	u.run(0, words("ack --all --reason baseline")...)
	u.run(0, "check")
	link.Sub.Exec(t, "ALTER TABLE customers ADD COLUMN email text")
	contains(t, u.run(0, "check").stdout, "ack --remove "+email)
	contains(t, u.on(u.nowhere(), link.Sub.DSN("app")).run(3, words("ack --all --reason x")...).stderr, "Nothing was acknowledged")

	u.run(0, words("ack --all --reason brief --expires 1s")...)
	pgtest.Eventually(t, "the ack to expire", func() bool { return u.try("check").code == 1 })
}

func TestAckEndsWhenReproduced(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	slack := newSlack(t)
	u := dbaOf(t, link, "monitor").with(slack.webhook())
	d := u.watch("--stream", "on")
	d.logs("streaming")
	link.Pub.Exec(t, addNickname)
	slack.next("will halt")
	u.offline().run(0, words("ack public.orders.nickname --reason unused")...)
	u.run(0, "check")

	link.Pub.Exec(t, "INSERT INTO orders VALUES (1, 1)")
	slack.next("is halted")
	u.run(2, "check")
	if acks := u.json(0, "ack").Acks; len(acks) != 0 {
		t.Errorf("got %+v", acks)
	}
}

func TestBaselineLeavesOutagesOut(t *testing.T) {
	t.Parallel()
	u := newDBA(t)
	u.on(u.nowhere(), u.nowhere()).start().logs("could not be checked")
	if acks := u.json(0, words("ack --all --reason baseline")...).Acks; len(acks) != 0 {
		t.Errorf("got %+v", acks)
	}
	if acks := u.json(0, words("ack publisher --reason maintenance")...).Acks; len(acks) != 1 {
		t.Errorf("got %+v", acks)
	}
}
