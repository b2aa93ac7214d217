package main

import (
	"strings"
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestContractInit(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, "CREATE TABLE payments (id int PRIMARY KEY, amount bigint); GRANT SELECT ON payments TO app")
	link.Sub.Exec(t, "CREATE TABLE local (id int)")
	u := dbaOf(t, link, "app")

	contains(t, u.run(0, words("contract init -o c.yaml")...).stdout, "public.payments.amount", "which currency")
	text := u.read("c.yaml")
	u.run(0, words("contract check c.yaml")...)
	contains(t, u.offline().run(1, words("contract lint c.yaml")...).stdout, "public.payments.amount", "no unit")

	piped := u.on("", link.Sub.DSN("app")).run(0, words("contract init")...)
	if piped.stdout != text || !strings.Contains(piped.stderr, "which currency") {
		t.Errorf("the subscriber alone gave %s", piped)
	}
	contains(t, u.run(3, words("contract init -o c.yaml --id other")...).stderr, "exists already")
	contains(t, u.run(3, words("contract init -o c.yaml --force nothing")...).stderr, "has no table nothing")
	if u.read("c.yaml") != text {
		t.Error("a refused draft changed the file")
	}
}
