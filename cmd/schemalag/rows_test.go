package main

import (
	"testing"

	"github.com/schemalag/schemalag/internal/pgtest"
)

func TestCheckRows(t *testing.T) {
	t.Parallel()
	link := pgtest.NewLink(t, shop)
	link.Pub.Exec(t, "INSERT INTO orders VALUES (4711, 1250), (2, 0); INSERT INTO customers VALUES (1, 'Robin')")
	link.Settle(t)
	u := dbaOf(t, link, "monitor")
	contains(t, u.run(0, "check", "--rows").stdout, "all 3, in 2 tables")

	link.Pub.Exec(t, "ALTER TABLE orders ALTER total TYPE numeric USING total / 100")
	u.run(0, "check")
	u.finds(2, words("check --rows=full"), "values-differ public.orders.total")
	lacks(t, u.run(2, "check", "--rows", "--format", "json").stdout, "(4711)", "Robin")
	contains(t, u.run(2, "check", "--rows", "--show-values").stdout, "has silently diverged", "in 1 row", "(id) = (4711)")
	u.run(0, words("check --rows --exclude orders")...)

	dbaOf(t, link, "app").finds(3, words("check --rows"), "rows-unchecked public.customers", "rows-unchecked public.orders")
	for flags, cause := range map[string]string{
		"--rows=some": "neither sample nor full", "--rows=full --rows-budget 1s": "has none",
		"--rows --rows-budget soon": "not a duration", "--show-values": "goes with --rows",
	} {
		contains(t, u.run(3, words("check "+flags)...).stderr, cause)
	}
}
